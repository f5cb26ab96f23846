package review

import (
	"context"
	"encoding/json"
	"math"
	"slices"

	"github.com/infersweep/infersweep/internal/base/stats"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/report/store"
)

// An EvalVerdict says whether a score has moved beyond chance.
type EvalVerdict string

// The verdicts.
const (
	Drop       EvalVerdict = "drop"
	Gain       EvalVerdict = "gain"
	Noise      EvalVerdict = "noise"
	NoBaseline EvalVerdict = "no_baseline"
)

// An EvalResult is one task of a planned eval, beside the newest official one of
// the same curve, topology and concurrency.
type EvalResult struct {
	Name  string  `json:"name"`
	Task  string  `json:"task"`
	Score float64 `json:"score"`
	// Suspect is set if it asked anything but the whole published task.
	Suspect     bool        `json:"suspect,omitempty"`
	Verdict     EvalVerdict `json:"verdict"`
	Before      *float64    `json:"before,omitempty"`
	BaselineRun int64       `json:"baseline_run_id,string,omitzero"`
	// Paired is there if both sides kept their questions. Without it, a change is
	// beyond chance if it exceeds twice its standard error.
	Paired *Paired `json:"paired,omitempty"`

	eval ingest.Eval
}

// Paired counts the questions that both sides asked, and those that flipped.
type Paired struct {
	Questions int `json:"questions"`
	Lost      int `json:"lost"`
	Gained    int `json:"gained"`
	// P is the two-sided p-value of McNemar's exact test.
	P float64 `json:"p"`
}

func (e *evidence) addEvals(p proof) {
	for _, eval := range p.evals {
		if p.grade >= doubtful {
			e.Evals = append(e.Evals, EvalResult{Name: p.name(), Task: eval.Task, Score: eval.Score(), Suspect: eval.Verdict != model.Valid, Verdict: NoBaseline, eval: eval})
		}
	}
}

func (e *evidence) compareEvals(ctx context.Context, r *store.Reader) error {
	for i := range e.Evals {
		now := &e.Evals[i]
		history, err := r.Evals(ctx, now.eval.Model)
		if err != nil {
			return err
		}
		like := now.eval.Member()
		history = slices.DeleteFunc(history, func(old store.Eval) bool {
			return slices.Contains(e.Runs, old.Run.ID) || old.Task != now.Task || !sameEval(old.Scores, like) || old.GPUs != like.GPUs ||
				old.Simulated != like.Simulated || old.Label != like.Label || old.Verdict != model.Valid && !now.Suspect
		})
		if len(history) > 0 {
			if err := now.compare(ctx, r, history[len(history)-1]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *EvalResult) compare(ctx context.Context, r *store.Reader, old store.Eval) error {
	e.Before, e.BaselineRun, e.Verdict = new(old.Score()), old.Run.ID, Noise
	if e.eval.HasSamples && old.HasSamples {
		var after []ingest.Sample
		before, err := r.Samples(ctx, old.ID)
		if err != nil {
			return err
		}
		data, err := e.eval.Samples.Read()
		if err != nil {
			return err
		}
		if err := json.Unmarshal(data, &after); err != nil {
			return err
		}
		e.Paired = pair(before, after)
	}
	change := e.Score - *e.Before
	beyond := math.Abs(change) > 2*math.Hypot(standardError(e.eval.Scores), standardError(old.Scores))
	if p := e.Paired; p != nil {
		change, beyond = float64(p.Gained-p.Lost), p.P < 0.05
	}
	if beyond && change < 0 {
		e.Verdict = Drop
	} else if beyond {
		e.Verdict = Gain
	}
	return nil
}

// standardError is infinite where a row states none, so that nothing is beyond it.
func standardError(s ingest.Scores) float64 {
	if se, stated := s.StdErr(); stated {
		return se
	}
	return math.Inf(1)
}

// pair returns nil if the two have no question in common.
func pair(before, after []ingest.Sample) *Paired {
	asked, p := map[int]ingest.Sample{}, Paired{}
	for _, s := range before {
		asked[s.DocID] = s
	}
	for _, b := range after {
		a, ok := asked[b.DocID]
		if !ok || a.Question != b.Question || a.Target != b.Target {
			continue
		}
		if p.Questions++; a.Passed && !b.Passed {
			p.Lost++
		} else if b.Passed && !a.Passed {
			p.Gained++
		}
	}
	if p.P = stats.McNemar(p.Lost, p.Gained); p.Questions == 0 {
		return nil
	}
	return &p
}
