package experiment

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/numeral"
	"github.com/infersweep/infersweep/internal/experiment/trial"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/run/worker"
)

// This file has the goal of the highest rate within the limits. All rates of a
// setup are then one cell, whose figure is that rate for each GPU.

const rateNote = "A variant's rate is the highest that was measured within the limits. It may serve more, up to the next that was tried."

func (g *Goal) ranksRates() bool { return g.metric() == trial.RequestRate }

// readRate returns the reading of the highest rate among the records of one cell.
func (g *Goal) readRate(records []*model.Point) reading {
	var points []model.Point
	for _, record := range records {
		if record == nil {
			return reading{}
		}
		p := *record
		if score := g.judge(g.readingOf(p, 1)); score.Figure == 0 || score.Margin < 0 {
			p.Verdict = model.Failed // it misses the goal's own limits
		}
		points = append(points, p)
	}
	best, _ := model.HighestRate(points)
	if best < 0 {
		return reading{}
	}
	return g.readingOf(points[best], points[best].Rate/float64(points[best].GPUs))
}

// refuseTie names no winner where the best two variants reached the same step of
// a list, which says nothing of their order.
func (s *Summary) refuseTie() {
	w := s.Winner
	if w == nil || w.Lead == nil || !s.Goal.ranksRates() || math.Abs(w.Lead.Change) > 1e-9 {
		return
	}
	s.Winner = nil
	s.Conclusion = fmt.Sprintf("There is no winner for %s: %s and %s both reach %s. Give the recipe rates just above theirs, or search: true.",
		s.Goal, w.Variant, w.Over, numeral.Figure(w.Figure))
}

// assumeRateGoal gives variants that differ only in how they serve one workload's
// rates that goal. At a rate that both sustain, two variants have the same throughput.
func (r *Request) assumeRateGoal(plans []*sweep.Plan) {
	var points []worker.PointSpec
	for _, plan := range plans {
		for _, job := range plan.Jobs {
			points = append(points, job.Points...)
		}
	}
	if r.Goal != nil || len(r.Axes) == 0 || len(points) == 0 || !points[0].Identity.Traffic.OpenLoop {
		return
	}
	if !slices.ContainsFunc(points, func(p worker.PointSpec) bool { return !sameWork(p.Identity, points[0].Identity) }) {
		r.Goal = &Goal{Maximize: trial.RequestRate.Name}
	}
}

// sameWork reports whether two points can be ranked.
func sameWork(a, b model.Identity) bool {
	return a.ConfigKey == b.ConfigKey && a.Workload == b.Workload
}

var errNoRates = diag.WithFix(errors.New("--maximize request-rate needs points at rates"),
	"add to the recipe, under bench: request-rate: [1, 2, 4] and goodput: {ttft: 500}")
