package server

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/report/answer"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/report/reporttest"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/runfolder"
)

func getText(t *testing.T, site *httptest.Server, route string) (status int, mediaType, text string) {
	t.Helper()
	response, err := site.Client().Get(site.URL + "/api/v1/" + route)
	check(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(t, err)
	return response.StatusCode, response.Header.Get("Content-Type"), string(body)
}

func putInJob(t *testing.T, f *runfolder.Folder, name, text string) {
	t.Helper()
	path := filepath.Join(f.JobDir("base"), name)
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, []byte(text), 0o644))
}

func TestARunHasItsJobsAndEveryPoint(t *testing.T) {
	run := reporttest.Run(t, 7, "2026-08-03T10:00:00Z", record(4, 90, 200), record(8, 1, 1, reporttest.Failed), record(16, 60, 500))
	check(t, run.Append(runfolder.Event{State: runfolder.StateMeasuring}))
	putInJob(t, run, "status.json", `{"state": "measuring", "point": "conc32", "done": 5, "total": 320}`)
	putInJob(t, run, "conc4/requests.jsonl", `{"outcome": "ok", "start_s": 0, "end_s": 1, "ttft_ms": 40}`+"\n")
	putInJob(t, run, "conc4/gpu_samples.csv", "time_unix,node,index,power_w\n1000,n,0,300\n1001,n,0,500\n")
	putInJob(t, run, "conc16/aiperf_artifacts/profile_export.jsonl", strings.ReplaceAll(`
		{"metadata": {"conversation_id": "a", "benchmark_phase": "warmup", "request_start_ns": 1700000000000000000, "request_end_ns": 1700000001000000000}}
		{"metadata": {"conversation_id": "a", "turn_index": 1, "request_start_ns": 1700000002000000000, "request_end_ns": 1700000004000000000},
			"metrics": {"time_to_first_token": {"value": 500}, "input_sequence_length": {"value": 1000.0}, "usage_prompt_cache_read_tokens": 750, "blocks": 10, "theoretical_hit_blocks": 9}}
		{"metadata": {"conversation_id": "b", "request_start_ns": 1700000003000000000}, "error": {"type": "Timeout"}}`, ",\n", ","))
	site := serve(t, run)

	page := get[struct {
		State  string
		Jobs   []object
		Points []object
	}](t, site, "runs/7", 200)
	if page.State != "measuring" || len(page.Jobs) != 1 || len(page.Points) != 3 {
		t.Fatalf("got %+v", page)
	}
	wantKeys(t, page.Jobs[0], `{"name": "base", "state": "measuring", "point": "conc32", "done": 5, "total": 320}`)
	point := func(i int) object { return get[object](t, site, "runs/7/points/"+page.Points[i]["id"].(string), 200) }

	wantKeys(t, page.Points[0], `{"name": "B200 SGLang FP8", "sequence": "1k/1k", "job": "base", "has_requests": true, "has_power": true}`)
	wantKeys(t, point(0)["power"].(object), `{"mean": [[0, 300], [1, 500]]}`)
	wantKeys(t, point(0)["requests"].(object)["distributions"].([]any)[0].(object), `{"key": "ttft", "median": 40}`)

	wantKeys(t, page.Points[1], `{"verdict": "failed", "has_requests": false}`)
	wantKeys(t, point(1), `{"requests": null, "power": null}`)

	replay := point(2)["requests"].(object)
	wantKeys(t, replay, `{"kept": 3, "failed": 1, "warmup": 1, "lanes": 2}`)
	wantKeys(t, replay["cache"].(object), `{"measured": 0.75, "ideal": 0.9}`)
	wantKeys(t, replay["timeline"].([]any)[1].(object), `{"lane": 0, "start_s": 2, "first_token_s": 2.5, "end_s": 4, "conversation": "a", "turn": 1}`)

	for _, route := range []string{"runs/8", "runs/x", "runs/7/points/1", "runs/8/log?job=base", "curves?unofficialRun=8", "compare?runId=7&baseline=8"} {
		get[object](t, site, route, http.StatusNotFound)
	}
}

func TestARunSaysHowLongItsJobsTook(t *testing.T) {
	start := time.Date(2026, 8, 3, 10, 0, 0, 0, time.UTC)
	page := runPage{Run: answer.NewRun(store.Run{StartedAt: start, JobsEnded: 2})}
	page.addJobs([]ingest.Job{
		{StartedAt: start.Add(time.Minute), EndedAt: start.Add(5 * time.Minute)},
		{EndedAt: start.Add(time.Second)}, // cancelled in the queue
		{StartedAt: start.Add(6 * time.Minute)},
	})
	if page.Took != 300 || page.JobsTotal != 3 || *page.Jobs[0].Took != 240 || page.Jobs[1].Took != nil || page.Jobs[2].Took != nil {
		t.Errorf("got %+v", page)
	}
}

func TestALogIsBoundedTextFromItsOwnJob(t *testing.T) {
	run := reporttest.Run(t, 7, "2026-08-03T10:00:00Z", record(4, 90, 200))
	putInJob(t, run, "engine.log", strings.Repeat("<html>old\n", ingest.MaxLogSize/5)+"the end\n")
	outside := filepath.Join(run.Dir, "outside.log")
	check(t, os.WriteFile(outside, []byte("private"), 0o644))
	check(t, os.Symlink(outside, filepath.Join(run.JobDir("base"), "link.log")))
	site := serve(t, run)
	status, mediaType, text := getText(t, site, "runs/7/log?job=base")
	if status != 200 || !strings.HasPrefix(mediaType, "text/plain") || !strings.HasSuffix(text, "the end\n") || len(text) > ingest.MaxLogSize+100 {
		t.Errorf("status %d, type %s, %d bytes", status, mediaType, len(text))
	}
	for _, at := range [][2]string{{"base", "link.log"}, {"base", "../../outside.log"}, {"..", "outside.log"}, {"base", outside}, {"base", "conc4/result.json"}} {
		get[object](t, site, "runs/7/log?"+url.Values{"job": {at[0]}, "name": {at[1]}}.Encode(), http.StatusNotFound)
	}
}
