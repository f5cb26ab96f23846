package evidence

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/stats"
	"github.com/infersweep/infersweep/internal/gate/review"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/report/store"
)

// A Score is one figure of an eval that a threshold applies to.
type Score struct {
	Task, Name string
	Value      float64 // NaN for one that is no number
}

// Scores returns those of a planned eval.
func (m Match) Scores() (all []Score) {
	if m.Gate != nil {
		for _, check := range m.Gate.Checks {
			score := Score{check.Task, check.Name, math.NaN()}
			if check.Value != nil {
				score.Value = *check.Value
			}
			all = append(all, score)
		}
		return all
	}
	for _, e := range m.evals {
		all = append(all, Score{e.Task, "score", e.Score()})
		if flexible, ok := e.Metrics[ingest.FlexibleScore]; ok {
			all = append(all, Score{e.Task, ingest.FlexibleScore, flexible})
		}
	}
	return all
}

// Compares reports whether a task of the eval is judged against a reference.
func (m Match) Compares(task string) bool {
	return slices.ContainsFunc(m.Tasks, func(t model.TaskResult) bool { return t.Task == task && t.Fidelity != nil })
}

// GateReasons returns why the eval failed its run's gate, less the tasks that compare.
func (m Match) GateReasons() []model.Reason {
	if m.Gate == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(m.Gate.Reasons), func(r model.Reason) bool {
		task, _, _ := strings.Cut(r.Message, ":")
		return m.Compares(task)
	})
}

// addEvals adds each task of the evals that hold for the head. It compares them with
// the official ones, unless r is nil.
func (e *Evidence) addEvals(ctx context.Context, r *store.Reader) error {
	for _, m := range e.Matches {
		if m.Grade < Doubtful {
			continue
		}
		for _, eval := range m.evals {
			result := review.EvalResult{Name: m.Name(), Task: eval.Task, Score: eval.Score(), Suspect: eval.Verdict != model.Valid, Verdict: review.NoBaseline, Finding: eval.Finding}
			if m.Compares(eval.Task) { // with its own reference, so an earlier score says nothing
				result.Verdict = review.OwnReference
			} else if r != nil {
				if err := e.compareEval(ctx, r, eval, &result); err != nil {
					return err
				}
			}
			e.Results.Evals = append(e.Results.Evals, result)
		}
	}
	return nil
}

// compareEval compares an eval with the newest official one that is like it, if there is one.
func (e *Evidence) compareEval(ctx context.Context, r *store.Reader, eval ingest.Eval, result *review.EvalResult) error {
	history, err := r.Evals(ctx, eval.Model)
	if err != nil {
		return err
	}
	like := eval.Member()
	history = slices.DeleteFunc(history, func(old store.Eval) bool {
		return slices.Contains(e.Results.Runs, old.Run.ID) || old.Task != eval.Task || !sameEval(old.Scores, like) || old.GPUs != like.GPUs ||
			old.Simulated != like.Simulated || old.Label != like.Label || old.Verdict != model.Valid && !result.Suspect
	})
	if len(history) == 0 {
		return nil
	}
	old := history[len(history)-1]
	result.Before, result.BaselineRun = new(old.Score()), old.Run.ID
	if eval.HasSamples && old.HasSamples {
		before, err := r.Samples(ctx, old.ID)
		if err != nil {
			return err
		}
		after, err := eval.ReadSamples()
		if err != nil {
			return err
		}
		result.Paired = pair(before, after)
	}
	result.Verdict = evalVerdict(old.Scores, eval.Scores, result.Paired)
	return nil
}

func evalVerdict(before, after ingest.Scores, paired *review.Paired) review.EvalVerdict {
	difference := after.Score() - before.Score()
	margin := 2 * math.Hypot(standardError(after), standardError(before))
	significant := math.Abs(difference) > margin
	if paired != nil {
		difference = float64(paired.Gained - paired.Lost)
		significant = paired.P < 0.05
	}
	switch {
	case paired == nil && math.IsNaN(margin):
		return review.Unjudged
	case !significant:
		return review.Noise
	case difference < 0:
		return review.Drop
	}
	return review.Gain
}

// standardError returns the one that a row states, or else that of a share of its
// questions. With neither, it is NaN.
func standardError(s ingest.Scores) float64 {
	if se, stated := s.StdErr(); stated {
		return se
	}
	share, questions := s.Score(), s.Metrics["n_eff"]
	if questions < 2 || share < 0 || share > 1 {
		return math.NaN()
	}
	return math.Sqrt(share * (1 - share) / (questions - 1))
}

// pair returns nil if the two have no question in common.
func pair(before, after []ingest.Sample) *review.Paired {
	asked := map[int]ingest.Sample{}
	for _, s := range before {
		asked[s.DocID] = s
	}
	var p review.Paired
	for _, now := range after {
		old, ok := asked[now.DocID]
		if !ok || old.Question != now.Question || old.Target != now.Target {
			continue
		}
		p.Questions++
		if old.Passed && !now.Passed {
			p.Lost++
		} else if now.Passed && !old.Passed {
			p.Gained++
		}
	}
	if p.Questions == 0 {
		return nil
	}
	p.P = stats.McNemar(p.Lost, p.Gained)
	return &p
}
