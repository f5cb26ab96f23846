package server

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/answer"
	"github.com/infersweep/infersweep/internal/report/reporttest"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/runfolder"
)

var record = reporttest.Record

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func serve(t *testing.T, runs ...*runfolder.Folder) *httptest.Server {
	t.Helper()
	return listen(t, storeOf(t, runs...))
}

func storeOf(t *testing.T, runs ...*runfolder.Folder) *store.Store {
	t.Helper()
	s, err := store.OpenOrCreate(t.Context(), filepath.Join(t.TempDir(), "results.db"))
	check(t, err)
	t.Cleanup(func() { s.Close() })
	for _, f := range runs {
		_, err := s.Ingest(t.Context(), f.Dir, "")
		check(t, err)
	}
	return s
}

func get[T any](t *testing.T, site *httptest.Server, route string, wantStatus int) (body T) {
	t.Helper()
	response, err := site.Client().Get(site.URL + "/api/v1/" + route)
	check(t, err)
	defer response.Body.Close()
	if response.StatusCode != wantStatus {
		t.Errorf("%s: status %d, want %d", route, response.StatusCode, wantStatus)
	}
	check(t, json.NewDecoder(response.Body).Decode(&body))
	return body
}

type object = map[string]any

func wantKeys(t *testing.T, got object, wantJSON string) {
	t.Helper()
	var want object
	check(t, json.Unmarshal([]byte(wantJSON), &want))
	for key, value := range want {
		if have, ok := got[key]; !ok || !cmp.Equal(have, value) {
			t.Errorf("%s is %#v (present: %v), want %#v", key, have, ok, value)
		}
	}
}

func twoDays(t *testing.T) *httptest.Server {
	return serve(t,
		reporttest.Run(t, 1, "2026-08-03T10:00:00Z", record(8, 90, 200, func(r *model.Point) { r.EP = 8 }),
			record(4, 60, 100, func(r *model.Point) { r.ISL, r.ConfigKey = 8192, "long" })),
		reporttest.Run(t, 2, "2026-08-04T10:00:00Z",
			record(8, 80, 350, func(r *model.Point) {
				r.EP, r.Image = 8, ""
				r.Metrics.Set("mean_ttft", 0.5)
			}),
			record(16, 60, 500, reporttest.Failed)),
		reporttest.Run(t, 3, "2026-08-04T11:00:00Z", record(1, 9, 9, func(r *model.Point) { r.ModelPrefix, r.Simulated = "x'; DROP TABLE runs--", true })))
}

func TestRowsHaveUpstreamsShape(t *testing.T) {
	site := twoDays(t)
	rows := get[[]object](t, site, "benchmarks?model=DeepSeek-R1-0528", 200)
	if _, isText := rows[0]["id"].(string); !isText || len(rows) != 2 {
		t.Fatalf("got %v, want 2 rows with ids as strings", rows)
	}
	wantKeys(t, rows[0], `{"model": "dsr1", "hardware": "b200", "framework": "sglang", "precision": "fp8", "spec_method": "none",
		"disagg": false, "is_multinode": false, "prefill_tp": 8, "prefill_ep": 8, "prefill_dp_attention": false, "prefill_num_workers": 0,
		"decode_tp": 8, "decode_ep": 8, "decode_dp_attention": false, "decode_num_workers": 0, "num_prefill_gpu": 8, "num_decode_gpu": 8,
		"benchmark_type": "single_turn", "offload_mode": "off", "isl": 1024, "osl": 1024, "conc": 8, "image": null, "recipe_fingerprint": null,
		"metrics": {"tput_per_gpu": 350, "median_intvty": 80, "mean_ttft": 0.5}, "workers": null, "date": "2026-08-04", "run_url": null,
		"curve_date": "2026-08-04", "curve_workflow_run_id": "2", "run_id": "2", "verdict": "valid", "standing": "unofficial", "simulated": false}`)

	rows = get[[]object](t, site, "benchmarks?model=dsr1&view=calculator&sequence=1k/1k", 200)
	wantKeys(t, rows[0], `{"metrics": {"tput_per_gpu": 350, "median_intvty": 80}}`)

	days := get[[]object](t, site, "availability", 200)
	if len(days) != 4 {
		t.Fatalf("got %v, want 4 days", days)
	}
	wantKeys(t, days[0], `{"model": "dsr1", "isl": 1024, "osl": 1024, "precision": "fp8", "hardware": "b200", "framework": "sglang",
		"spec_method": "none", "disagg": false, "benchmark_type": "single_turn", "date": "2026-08-03"}`)
	wantKeys(t, days[3], `{"simulated": true}`)
}

func TestParametersChooseRows(t *testing.T) {
	site := twoDays(t)
	for query, wantRuns := range map[string]string{
		"model=dsr1":                                "21",
		"model=dsr1&date=2026-08-03":                "11",
		"model=dsr1&date=2026-08-04&exact=true":     "2",
		"model=dsr1&date=2026-08-04&runId=1":        "11",
		"model=dsr1&runId=2&exactRun=true":          "2",
		"model=dsr1&runId=newest":                   "21",
		"model=dsr1&view=calculator&sequence=8k/1k": "1",
		"model=x'%3B+DROP+TABLE+runs--":             "3",
		"model=dsr1&exact=maybe&view=other":         "21",
		"model=GLM-5":                               "",
	} {
		rows, got := get[[]object](t, site, "benchmarks?"+query, 200), ""
		for _, row := range rows {
			got += row["run_id"].(string)
		}
		if got != wantRuns || rows == nil {
			t.Errorf("%s gives rows of runs %q, want an array of %q", query, got, wantRuns)
		}
	}
}

func TestFaultsAreJSON(t *testing.T) {
	site := twoDays(t)
	for _, tc := range []struct {
		route  string
		status int
		want   string
	}{
		{"benchmarks", 400, "Unknown model"},
		{"benchmarks?model=nothing", 400, "Unknown model"},
		{"benchmarks?model=dsr1&date=2026-02-30", 400, "date must be a day, as YYYY-MM-DD"},
		{"benchmarks?model=dsr1&view=calculator", 400, "view=calculator needs a sequence, such as 8k/1k or agentic-traces"},
		{"benchmarks?model=dsr1&runId=77", 404, "Unknown run"},
		{"best?interactivity=fast", 400, `interactivity is "fast": that is not a number`},
		{"eval-samples?eval_result_id=1&filter=x", 400, `filter is "x": expected value to be one of "all, passed, failed"`},
		{"compare", 400, "runId is missing"},
		{"runs?before=x", 400, `before is "x": invalid integer`},
		{"tco-feed?date=", 400, "date must be a day, as YYYY-MM-DD"},
		{"nothing", 404, "Not found"},
	} {
		if diff := cmp.Diff(object{"error": tc.want}, get[object](t, site, tc.route, tc.status)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", tc.route, diff)
		}
	}
}

func TestTheChartOpensOnWhatWasMeasuredLast(t *testing.T) {
	site := twoDays(t)
	wantKeys(t, get[object](t, site, "curves", 200), `{"model": "x'; drop table runs--", "models": ["DeepSeek-R1-0528", "x'; drop table runs--"]}`)
	wantKeys(t, get[object](t, site, "curves?model=dsr1", 200),
		`{"model": "DeepSeek-R1-0528", "sequence": "1k/1k", "sequences": ["1k/1k", "8k/1k"], "dates": ["2026-08-04", "2026-08-03"]}`)
	wantKeys(t, get[object](t, serve(t), "curves", 200), `{"models": [], "curves": [], "runs": []}`)
}

func TestTheChartNamesANewerRunThatFailed(t *testing.T) {
	runs := get[answer.Chart](t, serve(t,
		reporttest.Run(t, 1, "2026-08-03T10:00:00Z", record(4, 90, 200)),
		reporttest.Run(t, 2, "2026-08-04T10:00:00Z", record(4, 90, 200, reporttest.Failed))), "curves", 200).Runs
	if len(runs) != 2 || runs[1].ID != 2 || runs[1].Failed != 1 {
		t.Errorf("got %+v, want run 1, and run 2 with its failed point", runs)
	}
}

func TestTheChartHasAFrontierForEachCurve(t *testing.T) {
	as := func(config string, edit reporttest.Edit) reporttest.Edit {
		return func(r *model.Point) { r.ModelPrefix, r.ConfigKey = "glm5", config; edit(r) }
	}
	plain := as("plain", func(*model.Point) {})
	site := serve(t, reporttest.Run(t, 1, "2026-08-03T10:00:00Z",
		record(4, 90, 200, plain), record(8, 99, 999, plain, reporttest.Suspect), record(16, 60, 500, plain), record(32, 20, 400, plain),
		record(4, 1, 1, as("sim", func(r *model.Point) { r.Simulated = true })),
		record(4, 1, 1, as("label", func(r *model.Point) { r.Label = "a,b" })),
		record(4, 1, 1, as("newer", func(r *model.Point) { r.ModelPrefix = "glm5.1" }))))
	got := map[string][]int{}
	for _, c := range get[answer.Chart](t, site, "curves", 200).Curves {
		got[c.ID] = c.Frontier
	}
	want := map[string][]int{
		"b200_sglang~fp8~model.glm5": {2, 0}, "b200_sglang~fp8~simulated~model.glm5": {0},
		"b200_sglang~fp8~label.a%2Cb~model.glm5": {0}, "b200_sglang~fp8~model.glm5.1": {0},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("frontiers (-want +got):\n%s", diff)
	}
}

func TestThePageComesFromTheBinary(t *testing.T) {
	site := serve(t)
	for path, want := range map[string]string{"/?g_model=a": `src="/assets/main.js"`, "/assets/main.js": "/api/v1/", "/assets/notices.txt": "preact"} {
		response, err := site.Client().Get(site.URL + path)
		check(t, err)
		body, err := io.ReadAll(response.Body)
		response.Body.Close()
		if err != nil || response.StatusCode != http.StatusOK || !strings.Contains(string(body), want) {
			t.Errorf("%s: status %d, error %v, or no %q in it", path, response.StatusCode, err, want)
		}
		if got := response.Header.Get("Content-Security-Policy"); !strings.HasPrefix(got, "default-src 'self'") {
			t.Errorf("%s: the policy is %q", path, got)
		}
		if got := response.Request.URL.RequestURI(); path[1] == '?' && got != "/inference?g_model=a" {
			t.Errorf("%s led to %s", path, got)
		}
	}
}
