package checks

import (
	"fmt"
	"math"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/gate/evidence"
	"github.com/infersweep/infersweep/internal/gate/review"
	"github.com/infersweep/infersweep/internal/plan/policy"
)

// checkEvals holds each planned eval's scores against the base's thresholds.
func checkEvals(c *checker, f *findings) {
	if !c.needEvidence(f, len(c.Plan.Evals), "the plan has no evals") {
		return
	}
	thresholds, err := policy.LoadThresholds(c.Base.Files)
	if err != nil {
		f.ask(nowhere, "unread-policy", "the thresholds of the base cannot be read", "Are the scores good enough?").placeIn("base").Detail = []string{err.Error()}
		return
	}
	matches := slices.DeleteFunc(slices.Clone(c.evidence.Matches), func(m evidence.Match) bool { return !m.Row.EvalOnly })
	lowest := math.Inf(1)
	for _, m := range matches {
		if m.Grade < evidence.Doubtful {
			continue
		}
		before := len(f.list)
		for _, s := range m.Scores() {
			floor, rule := thresholds.For(m.ModelPrefix).Of(s.Task)
			if rule == "min-score" && m.Compares(s.Task) { // whose verdict is another check's
				continue
			}
			judgeScore(f, m, s, floor, rule != "min-score", thresholds.File != "").placeIn(m.Run.String()).forConfig(m.Row.Key)
			if s.Value < lowest {
				lowest = s.Value
				f.passByDefault("the lowest score of %s is %.4f, against %v", diag.Count(len(matches), "eval"), lowest, floor)
			}
		}
		judgeGate(f, m, before)
	}
	reportMatches(f, matches, "eval")
}

// judgeGate adds what is wrong with an eval besides its scores, whose findings start at before.
func judgeGate(f *findings, m evidence.Match, before int) {
	for _, task := range m.Tasks {
		if len(task.ServerFaults) > 0 {
			f.fail(nowhere, "server-fault", review.Quote(m.Name())+" has "+review.Quote(task.Finding()), "check the engine's parser of tool calls").placeIn(m.Run.String()).forConfig(m.Row.Key)
		}
	}
	reasons := m.GateReasons()
	open := slices.ContainsFunc(f.list[before:], func(n *finding) bool { return n.Status.Open() })
	if len(m.Scores()) == 0 {
		f.fail(nowhere, "no-score", review.Quote(m.Name())+" has no score", "give the run's eval results, or sweep again").placeIn(m.Run.String()).forConfig(m.Row.Key)
	} else if !open && m.Grade == evidence.Valid && len(reasons) > 0 {
		f.ask(nowhere, "eval-gate", fmt.Sprintf("%s did not pass the run's own gate: %s", review.Quote(m.Name()), review.Quote(reasons[0].Message)), "Is the eval sound?").placeIn(m.Run.String()).forConfig(m.Row.Key)
	}
}

// judgeScore takes the default floor as a pass only in a project that states no thresholds.
func judgeScore(f *findings, m evidence.Match, s evidence.Score, floor float64, stated, hasThresholds bool) *finding {
	what := fmt.Sprintf("%s of %s has %s %.4f", review.Quote(s.Task), review.Quote(m.Name()), review.Quote(s.Name), s.Value)
	switch {
	case math.IsNaN(s.Value):
		return f.fail(nowhere, "no-score", fmt.Sprintf("%s of %s is no number", review.Quote(s.Name), review.Quote(m.Name())), sweepAgain)
	case s.Value >= floor && (stated || !hasThresholds):
		return f.pass(nowhere, "score", fmt.Sprintf("%s, against %v", what, floor))
	case stated:
		return f.fail(nowhere, "low-score", fmt.Sprintf("%s, below the threshold %v", what, floor), "find what costs the accuracy; `infersweep eval compare` lists the questions that were lost")
	}
	return f.ask(nowhere, "no-threshold", what+", and the base has no threshold for the task", "Is this score good enough?")
}
