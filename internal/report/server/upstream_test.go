package server

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/report/reporttest"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
)

// serveFiles serves a store of upstream's files, as official runs.
func serveFiles(t *testing.T, files map[string]any, options ...Option) (*httptest.Server, *store.Store) {
	t.Helper()
	db := filepath.Join(t.TempDir(), "results.db")
	s, err := store.OpenOrCreate(t.Context(), db)
	check(t, err)
	t.Cleanup(func() { s.Close() })
	_, err = store.IngestPaths(t.Context(), db, []string{reporttest.Files(t, files)}, ingest.Given{}, runfolder.Official)
	check(t, err)
	return listen(t, s, options...), s
}

func twoUpstreamRuns() map[string]any {
	point := reporttest.Point
	files := map[string]any{
		"runs.json":      []object{{"databaseId": 1, "createdAt": "2026-08-03T10:00:00Z"}, {"databaseId": 2, "createdAt": "2026-08-04T10:00:00Z"}},
		"1/agg_bmk.json": []object{point(4, 200, object{"mean_ttft": 1, "p99_ttft": 2}), point(8, 350)},
		"2/agg_bmk.json": []object{
			point(4, 210, object{"image": "engine:2"}),
			point(4, 900, object{"scenario_type": "agentic-coding", "isl": nil, "osl": nil, "kv_offloading": "dram", "p90_itl": 0.02}),
		},
		"2/run_stats.json":          object{"b200-nv": object{"n_success": 1, "total": 2}, "b200-dgxc": object{"n_success": 3, "total": 3}},
		"2/changelog_metadata.json": reporttest.Changelog(),
	}
	maps.Copy(files, reporttest.EvalFolder("2/eval_dsr1", 32))
	return files
}

func fetch(t *testing.T, site *httptest.Server, method, path string, header ...string) (http.Response, string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, site.URL+path, nil)
	check(t, err)
	if len(header) > 0 {
		request.Header.Set(header[0], header[1])
	}
	response, err := site.Client().Do(request)
	check(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(t, err)
	return *response, string(body)
}

// wantItems checks a list's length, and some keys of each item.
func wantItems(t *testing.T, list any, wantJSON ...string) {
	t.Helper()
	items, _ := list.([]any)
	if len(items) != len(wantJSON) {
		t.Fatalf("got %v, want %d items", list, len(wantJSON))
	}
	for i, item := range items {
		wantKeys(t, item.(object), wantJSON[i])
	}
}

func TestUpstreamsRoutes(t *testing.T) {
	site, _ := serveFiles(t, twoUpstreamRuns())
	wantItems(t, get[any](t, site, "benchmarks/history?model=dsr1&isl=1024&osl=1024", 200),
		`{"date": "2026-08-03", "conc": 4, "metrics": {"tput_per_gpu": 200, "median_intvty": 100, "p99_ttft": 2}}`, `{"conc": 8}`, `{"date": "2026-08-04"}`)
	wantItems(t, get[any](t, site, "benchmarks/history?model=dsr1&benchmarkType=agentic_traces", 200),
		`{"isl": null, "offload_mode": "on", "workflow_run_id": "2", "run_started_at": "2026-08-04T10:00:00Z",
		"metrics": {"tput_per_gpu": 900, "p90_itl": 0.02, "p90_intvty": 50, "offload_mode": "on", "kv_offloading": "dram"}}`)
	wantItems(t, get[any](t, site, "reliability", 200), `{"hardware": "b200", "date": "2026-08-04", "n_success": 4, "total": 5}`)
	wantItems(t, get[any](t, site, "latest-images", 200), `{"model": "dsr1", "isl": 1024, "image": "engine:2", "date": "2026-08-04"}`, `{"isl": null}`)
	wantItems(t, get[any](t, site, "runs", 200), `{"run_id": "2", "valid": 2, "evals": 1, "jobs_failed": 1}`, `{"run_id": "1"}`)
	wantItems(t, get[any](t, site, "runs?before=2&limit=1", 200), `{"run_id": "1"}`)

	day := get[object](t, site, "workflow-info?date=2026-08-04", 200)
	wantItems(t, day["runs"], `{"github_run_id": "2", "conclusion": "failure", "run_attempt": 1, "created_at": "2026-08-04T10:00:00Z", "date": "2026-08-04"}`)
	wantItems(t, day["changelogs"], `{"workflow_run_id": "2", "date": "2026-08-04", "base_ref": "aaa", "head_ref": "bbb",
		"config_keys": ["base"], "description": "New image", "pr_link": "https://example.com/pull/1"}`)
	wantItems(t, day["configs"], `{"isl": 1024}`, `{"isl": null}`)
	wantItems(t, day["runConfigs"], `{"github_run_id": "2", "hardware": "b200"}`, `{"github_run_id": "2"}`)

	overlay := get[object](t, site, "../unofficial-run?runId=2,1,2", 200)
	wantItems(t, overlay["runInfos"], `{"id": 2, "status": "completed"}`, `{"id": 1, "conclusion": "success"}`)
	wantItems(t, overlay["benchmarks"], `{"run_id": "2"}`, `{"run_id": "2"}`, `{"run_id": "1"}`, `{"run_id": "1"}`)
	wantItems(t, overlay["evaluations"], `{"task": "gsm8k"}`)

	for route, status := range map[string]int{
		"benchmarks/history?model=dsr1": 400, "workflow-info?date=yesterday": 400, "runs?before=x": 400, "runs?before=9": 404,
		"../unofficial-run": 400, "../unofficial-run?runId=1,x": 400, "../unofficial-run?runId=9": 404,
		"eval-samples": 400, "eval-samples?eval_result_id=9": 404, "eval-samples?eval_result_id=9&filter=odd": 400,
	} {
		if get[object](t, site, route, status)["error"] == nil {
			t.Errorf("%s gives no error", route)
		}
	}
}

func TestAConfigKeepsItsReleasedID(t *testing.T) {
	const released = `[{"model":"dsr1","hardware":"b200","framework":"sglang","precision":"fp8","spec_method":"none","disagg":false,` +
		`"benchmark_type":"","isl":null,"osl":null,"offload_mode":"off","simulated":false},{"is_multinode":false,` +
		`"prefill_tp":8,"prefill_pp":1,"prefill_dcp_size":1,"prefill_pcp_size":1,"prefill_ep":1,"prefill_dp_attention":false,"prefill_num_workers":0,"num_prefill_gpu":8,` +
		`"decode_tp":8,"decode_pp":1,"decode_dcp_size":1,"decode_pcp_size":1,"decode_ep":1,"decode_dp_attention":false,"decode_num_workers":0,"num_decode_gpu":8,"num_gpus":8}]` + "\n"
	hash := fnv.New64a()
	hash.Write([]byte(released))
	var scores ingest.Scores
	check(t, json.Unmarshal([]byte(released), &[]any{&scores.Key, &scores.APITopology}))
	scores.Workload, scores.Conc = model.Lengths(1024, 1024), 64
	if got, want := configID(scores), hash.Sum64()&runfolder.MaxRunID; got != want {
		t.Errorf("got %d, want %d", got, want)
	}
}

func TestSamplesComeInPages(t *testing.T) {
	site, _ := serveFiles(t, twoUpstreamRuns())
	evals := get[[]object](t, site, "evaluations", 200)
	wantKeys(t, evals[0], `{"task": "gsm8k", "conc": 32, "disagg": false, "num_decode_gpu": 8, "date": "2026-08-04", "timestamp": "2026-08-04T10:00:00Z", "has_samples": true}`)
	for query, want := range map[string]string{
		"": "[0 1 2] 3 0", "&filter=failed": "[1] 1 0", "&filter=passed&offset=1": "[2] 2 1", "&limit=1&offset=1": "[1] 3 1",
		"&offset=99": "[] 3 99", "&limit=2&doc_id=2&filter=failed": "[2] 3 2",
	} {
		page, docs := get[samplePage](t, site, fmt.Sprint("eval-samples?eval_result_id=", evals[0]["id"], query), 200), []int{}
		for _, s := range page.Samples {
			docs = append(docs, s.DocID)
		}
		if got := fmt.Sprint(docs, page.Total, page.Offset); got != want || page.PassedTotal != 2 || page.FailedTotal != 1 {
			t.Errorf("%q gives %+v, want questions, total and offset %s", query, page, want)
		}
	}
}

func TestOurAnswersCanBeIngestedAgain(t *testing.T) {
	site, _ := serveFiles(t, twoUpstreamRuns())
	const route = "/api/v1/benchmarks?model=dsr1"
	_, rows := fetch(t, site, http.MethodGet, route)
	again, _ := serveFiles(t, map[string]any{"rows.json": rows})
	if _, got := fetch(t, again, http.MethodGet, route); got != strings.ReplaceAll(rows, "T10:00", "T00:00") {
		t.Errorf("got\n%s\nwant, but for the time of day\n%s", got, rows)
	}
}

// corrected holds our answers where upstream's is at fault.
var corrected = map[string]string{
	"runner index without pool":           `{"hardware": "mi355x"}`,
	"unknown hardware":                    `{"hardware": "l40s"}`,
	"unknown model":                       `{"model": "tinyllama"}`,
	"expert parallel on one node":         `{"num_prefill_gpu": 8, "num_decode_gpu": 8}`,
	"2025 mtp field":                      `{"spec_method": "mtp"}`,
	"single node with worker counts of 1": `{"disagg": false, "prefill_num_workers": 0, "decode_num_workers": 0}`,
	"lengths in the row only":             `{"isl": 8192, "osl": 1024}`,
}

func TestRowsAreNormalisedAsUpstreamDoes(t *testing.T) {
	type vector struct {
		Name, Ours    string
		Row, Upstream object
	}
	var vectors struct {
		Points []vector `json:"benchmark_rows"`
		Evals  []vector `json:"eval_rows"`
	}
	if err := runfolder.ReadJSON(testbed.Shared(t, "vectors/dashboard/normalise.json"), &vectors); err != nil || len(vectors.Evals) == 0 {
		t.Fatalf("no vectors: %v", err)
	}
	all, files := slices.Concat(vectors.Points, vectors.Evals), map[string]any{}
	var runs []object
	for i, v := range all {
		files[fmt.Sprint(1+i, "/agg.json")] = v.Row
		runs = append(runs, object{"databaseId": 1 + i, "createdAt": "2026-08-03T10:00:00Z"})
	}
	files["runs.json"] = runs
	site, _ := serveFiles(t, files)
	for i, v := range all {
		t.Run(v.Name, func(t *testing.T) {
			var got struct{ Benchmarks, Evaluations []object }
			_, body := fetch(t, site, http.MethodGet, fmt.Sprint("/api/unofficial-run?runId=", 1+i))
			check(t, json.Unmarshal([]byte(body), &got))
			rows := slices.Concat(got.Benchmarks, got.Evaluations)
			delete(v.Upstream, "skipped")
			if v.Ours != "" {
				check(t, json.Unmarshal([]byte(corrected[v.Name]), &v.Upstream))
			}
			if len(rows) != min(len(v.Upstream), 1) {
				t.Fatalf("got %s, want %v", body, v.Upstream)
			} else if len(rows) > 0 {
				wantKeys(t, rows[0], string(reporttest.Bytes(t, v.Upstream)))
			}
		})
	}
}
