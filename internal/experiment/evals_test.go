package experiment

import (
	"errors"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/worker"
)

func TestAVariantThatFailsItsEvalsNeverWins(t *testing.T) {
	c := progress{Design: &Design{Request: Request{Goal: &Goal{}, Evals: true}, Cells: []string{"point"}}}
	for name, figure := range []float64{100, 300, 200} {
		c.Variants = append(c.Variants, Variant{Name: string(rune('a' + name)), Jobs: []worker.Job{{}}})
		c.records = append(c.records, record{full: []pass{{{figure: figure, interactivity: 1, ttft: 1}}}})
	}
	c.evals.outcomes = map[int]*EvalOutcome{}
	failed := &EvalOutcome{Reasons: []model.Reason{{Message: "differs"}}}
	for _, want := range []int{1, 2, 0} {
		if got := c.nextToEvaluate(); got != want {
			t.Fatalf("variant %d is evaluated next, want %d", got, want)
		}
		c.evals.outcomes[want] = &EvalOutcome{Passed: true}
		s := c.summary(true)
		if c.nextToEvaluate() != -1 || s.Winner.Variant != c.Variants[want].Name || s.checkEvals() != nil {
			t.Errorf("once variant %d passes: %s", want, s.Conclusion)
		}
		c.evals.outcomes[want] = failed
	}
	if s := c.summary(true); s.Winner != nil || !errors.Is(s.checkEvals(), ErrEvalsFailed) {
		t.Errorf("once all fail: %s", s.Conclusion)
	}
}
