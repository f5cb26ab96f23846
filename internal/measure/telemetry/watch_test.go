package telemetry

import (
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/runfolder"
)

// A script answers with its pages in turn, and then with the last. Each takes so long.
type script struct {
	pages []string
	takes time.Duration
	calls int
}

func (s *script) RoundTrip(*http.Request) (*http.Response, error) {
	text := s.pages[min(s.calls, len(s.pages)-1)]
	s.calls++
	time.Sleep(s.takes)
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(text))}, nil
}

func (s *script) watch(t *testing.T, length time.Duration) (seen Readings) {
	synctest.Test(t, func(t *testing.T) {
		w := WatchEngine(t.Context(), Route{URL: "http://engine:1/metrics", Transport: s})
		time.Sleep(length)
		seen = w.Stop(t.Context())
	})
	return seen
}

func TestEachDataParallelRankIsAWorker(t *testing.T) {
	s := script{pages: []string{`sglang:num_running_reqs{dp_rank="0",tp_rank="0"} 0`, `
		sglang:num_running_reqs{dp_rank="0",tp_rank="0"} 7
		sglang:num_running_reqs{dp_rank="0",tp_rank="1"} 7
		sglang:num_running_reqs{dp_rank="1",tp_rank="2"} 2
		sglang:num_queue_reqs{dp_rank="1",tp_rank="2"} 5
		sglang:token_usage{dp_rank="1",tp_rank="2"} NaN
		sglang:realtime_tokens_total{dp_rank="1",tp_rank="2",mode="decode"} 40
		sglang:realtime_tokens_total{dp_rank="1",tp_rank="2",mode="prefill_compute"} 900
		sglang:prompt_tokens_total 100
		sglang:cached_tokens_total 25`}}
	seen := s.watch(t, 0)
	got := map[string]map[string]float64{}
	for _, sample := range seen.Samples {
		got[sample.Worker] = sample.Values
	}
	want := map[string]map[string]float64{
		"engine:1 rank 0": {"running": 7, "cache_hit_rate": 0.25},
		"engine:1 rank 1": {"running": 2, "waiting": 5, "generated_tokens": 40},
	}
	if diff := cmp.Diff(want, got); diff != "" || !seen.Whole || seen.Ranks != 2 || seen.Preset != "sglang" {
		t.Errorf("%+v (-want +got):\n%s", seen, diff)
	}
}

func TestWorkersThatTakeTurnsAtOneAddressGiveNoFigures(t *testing.T) {
	s := script{pages: []string{"vllm:num_preemptions_total 5", "vllm:num_preemptions_total 2", "vllm:num_preemptions_total 9"}}
	if seen := s.watch(t, time.Second); seen.Whole || seen.Figures != nil {
		t.Errorf("got %+v", seen)
	}
}

func TestSamplingTakesAHundredthOfTheServersTime(t *testing.T) {
	const length = 10 * time.Minute
	for _, takes := range []time.Duration{time.Millisecond, 20 * time.Millisecond, 80 * time.Millisecond} {
		s := script{pages: []string{"vllm:num_requests_running 1"}, takes: takes}
		s.watch(t, length)
		if share := float64(s.calls) * float64(takes) / float64(length); share > 0.012 || s.calls < 60 {
			t.Errorf("%d readings of %v took %.1f%% of the time", s.calls, takes, 100*share)
		}
	}
}

func TestAServerWithNoMetricsIsNotSampled(t *testing.T) {
	s := script{pages: []string{"<html>"}}
	if seen := s.watch(t, time.Minute); s.calls > 2 || seen.Whole {
		t.Errorf("%d calls gave %+v", s.calls, seen)
	}
}

func TestAGPUThatKeepsItsClockIsNotThrottled(t *testing.T) {
	dir := t.TempDir()
	rows := `9,n,0,u,,100,1980,,,,,,
11,n,0,u,,700,1950,,,,power,,
12,n,0,u,,700,1950,,,,power,,
13,n,0,u,,700,1950,,,,power,,
9,n,1,u,,100,1980,,,,,,
11,n,1,u,,700,1200,,,,power,,
12,n,1,u,,700,1400,,,,thermal,,
13,n,1,u,,500,1980,,,,,,
`
	if err := os.WriteFile(runfolder.GPUSamplesPath(dir), []byte(rows), 0o644); err != nil {
		t.Fatal(err)
	}
	if got, want := WorstThrottling(dir, Window{Start: 10, End: 14}), (Throttling{Samples: 3, Slowed: 2, ClockMHz: 1300}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
