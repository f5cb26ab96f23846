package cli

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/sweep"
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

func TestAResumeCountsEachPointOnce(t *testing.T) {
	point := func(conc int, verdict model.Verdict) (p model.Point) {
		p.Conc, p.Fingerprint, p.Verdict = conc, model.Fingerprint(fmt.Sprint(conc)), verdict
		return p
	}
	var out strings.Builder
	first := point(1, model.Valid)
	view := newRunView(&out, sweep.Report{Jobs: []sweep.JobReport{{Planned: 3, Measured: 1}}, Points: []model.Point{first}})
	view.update(sweep.Update{Finished: []model.Point{first, point(2, model.Failed), point(2, model.Valid), point(4, model.Valid)}})
	if got := fmt.Sprint(regexp.MustCompile(`\d/3|conc \d`).FindAllString(out.String(), -1)); got != "[2/3 conc 2 2/3 conc 2 3/3 conc 4]" {
		t.Errorf("got\n%s", out.String())
	}
}
