package review

import (
	"fmt"
	"math"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/plan/policy"
)

// checkEvals holds each planned eval's scores against the base's thresholds.
func checkEvals(c *change, f *findings) {
	if !c.needEvidence(f, len(c.plan.Evals), "the plan has no evals") {
		return
	}
	thresholds, err := policy.LoadThresholds(c.base.files)
	if err != nil {
		f.ask(nowhere, "unread-policy", "the thresholds of the base cannot be read", "Are the scores good enough?").in("base").Detail = []string{err.Error()}
		return
	}
	proofs := slices.DeleteFunc(slices.Clone(c.evidence.proofs), func(p proof) bool { return !p.Row.EvalOnly })
	lowest := math.Inf(1)
	for _, p := range proofs {
		if p.grade < doubtful {
			continue
		}
		before, scores := len(f.list), p.scores()
		for _, s := range scores {
			floor, rule := thresholds.For(p.ModelPrefix).Of(s.task)
			if judgeScore(f, p, s, floor, rule != "min-score", thresholds.File != "").in(p.run.String()).of(p.Row.Key); s.value < lowest {
				lowest = s.value
				f.judged("the lowest score of %s is %.4f, against %v", diag.Count(len(proofs), "eval"), lowest, floor)
			}
		}
		open := slices.ContainsFunc(f.list[before:], func(n *Finding) bool { return n.Status.Open() })
		if len(scores) == 0 {
			f.fail(nowhere, "no-score", q(p.name())+" has no score", "give the run's eval results, or sweep again").in(p.run.String()).of(p.Row.Key)
		} else if p.gate != nil && !open && p.grade == sound && len(p.gate.Reasons) > 0 {
			f.ask(nowhere, "eval-gate", fmt.Sprintf("%s did not pass the run's own gate: %s", q(p.name()), q(p.gate.Reasons[0].Message)), "Is the eval sound?").in(p.run.String()).of(p.Row.Key)
		}
	}
	reportProofs(f, proofs, "eval")
}

type score struct {
	task, name string
	value      float64 // NaN for one that is no number
}

// scores returns all that a threshold applies to.
func (p proof) scores() (all []score) {
	if p.gate != nil {
		for _, check := range p.gate.Checks {
			if all = append(all, score{check.Task, check.Name, math.NaN()}); check.Value != nil {
				all[len(all)-1].value = *check.Value
			}
		}
		return all
	}
	for _, e := range p.evals {
		all = append(all, score{e.Task, "score", e.Score()})
		if flexible, ok := e.Metrics["em_flexible"]; ok {
			all = append(all, score{e.Task, "em_flexible", flexible})
		}
	}
	return all
}

// judgeScore takes the default floor as a pass only in a project that states no thresholds.
func judgeScore(f *findings, p proof, s score, floor float64, stated, hasThresholds bool) *Finding {
	what := fmt.Sprintf("%s of %s has %s %.4f", q(s.task), q(p.name()), q(s.name), s.value)
	switch {
	case math.IsNaN(s.value):
		return f.fail(nowhere, "no-score", fmt.Sprintf("%s of %s is no number", q(s.name), q(p.name())), sweepAgain)
	case s.value >= floor && (stated || !hasThresholds):
		return f.pass(nowhere, "score", fmt.Sprintf("%s, against %v", what, floor))
	case stated:
		return f.fail(nowhere, "low-score", fmt.Sprintf("%s, below the threshold %v", what, floor), "find what costs the accuracy; `infersweep eval compare` lists the questions that were lost")
	}
	return f.ask(nowhere, "no-threshold", what+", and the base has no threshold for the task", "Is this score good enough?")
}
