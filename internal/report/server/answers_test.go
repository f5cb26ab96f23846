package server

import (
	"net/http"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/reporttest"
)

func TestWrongQuestionsAreBadRequests(t *testing.T) {
	site := twoDays(t)
	for _, route := range []string{
		"best?by=x", "best?interactivity=fast", "best?demand=NaN", "best?model=dsr2", "best?model=dsr1&sequence=9/9", "best?price=b200=-1", "best?prices=prices.yaml",
		"trend?metric=x", "trend?percentile=p1", "curves?xmode=x", "curves?compare=yesterday", "curves?unofficialRun=x", "curves?unofficialRun=1" + strings.Repeat(",1", 16),
		"compare", "compare?runId=1&baseline=x", "export.csv?model=dsr2",
		"tco-feed?tiers=0", "tco-feed?tiers=30,30", "tco-feed?workloads=8k", "tco-feed?alpha=1", "tco-feed?view=scores&weights=1", "tco-feed?view=scores&workload_weights=0,0",
	} {
		if body := get[object](t, site, route, http.StatusBadRequest); body["error"] == nil {
			t.Errorf("%s: got %v", route, body)
		}
	}
}

func TestTheFeedReadsEachAcceleratorAtItsTiers(t *testing.T) {
	output := func(v float64) reporttest.Edit { return reporttest.Figure("output_tput_per_gpu", v) }
	site := serve(t, reporttest.Run(t, 1, "2026-08-03T10:00:00Z",
		record(64, 10, 2000, output(1000)), record(4, 50, 400, output(200), func(r *model.Point) { r.Framework = "vllm" }),
		record(8, 99, 9999, output(9999), reporttest.Suspect), record(16, 99, 9999, output(9999), func(r *model.Point) { r.Simulated = true })))
	const route = "tco-feed?model=dsr1&tiers=5,30,60"
	_, _, text := getText(t, site, route+"&format=csv")
	const rest = ",2,10,50,2026-08-03,2026-08-03\n"
	if _, rows, _ := strings.Cut(text, "\n"); rows != "b200,1024x1024,5,1000,clamped_low"+rest+"b200,1024x1024,30,525,interpolated"+rest+"b200,1024x1024,60,0,unreachable"+rest {
		t.Errorf("got:\n%s", text)
	}
	// (1000 + 2 × 525 + 0) / 4 is 512.5, and input adds half as much again.
	wantKeys(t, get[object](t, site, route+"&view=scores&weights=1,2,1&alpha=0.5", 200)["rows"].([]any)[0].(object),
		`{"score": 768.75, "workload_scores": {"1024x1024": 512.5, "8192x1024": null}, "unreachable_tiers": 1, "clamped_tiers": 1}`)
}
