package cli

import (
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/worker"
)

func TestAPointThatTimeEndsGoesByTheClock(t *testing.T) {
	for _, tc := range []struct {
		status      worker.Status
		doing       string
		done, total int
	}{
		{worker.Status{Point: "p", WarmingUp: true, Done: 3, Total: 44}, "p warm-up", 3, 44},
		{worker.Status{Point: "p", Done: 70, Seconds: 90, LimitSeconds: 3600}, "p 1m30s of 1h0m0s, 70 requests", 90, 3600},
		{worker.Status{Point: "p", Done: 70, Total: 80, Seconds: 90, LimitSeconds: 3600}, "p", 70, 80},
	} {
		if doing, done, total := jobProgress(tc.status); doing != tc.doing || done != tc.done || total != tc.total {
			t.Errorf("%+v: got %q, %d of %d", tc.status, doing, done, total)
		}
	}
}

func TestOnlyAnAgenticPointShowsItsCacheHits(t *testing.T) {
	var fixed, cold model.Point
	cold.Verdict = model.Valid
	cold.Metrics.Set("measured_cache_hit_rate", 0.0)
	if line := pointLine(cold); !strings.HasSuffix(line, ", 0.0% cached") || strings.Contains(pointLine(fixed), "cached") {
		t.Errorf("got %q", line)
	}
	if both := pointsTable([]model.Point{fixed, cold}); !strings.Contains(both, "0.0%") || strings.Contains(pointsTable([]model.Point{fixed}), "Cached") {
		t.Errorf("got\n%s", both)
	}
}
