package answer

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/result"
)

// A Score is the result of an eval.
type Score struct {
	Task string `json:"task"`
	// Score and StdErr are shares of 1.
	Score  float64 `json:"score"`
	StdErr float64 `json:"stderr,omitzero"`
	Date   string  `json:"date"`
	// Suspect is set if the score is not that of the whole published task.
	Suspect    bool  `json:"suspect,omitempty"`
	GatePassed *bool `json:"gate_passed,omitempty"`
}

// NewScore returns the score that stands for an eval.
func NewScore(e store.Eval) Score {
	stdErr, _ := e.StdErr()
	return Score{e.Task, e.Score(), stdErr, e.Run.Date, e.Verdict != result.Valid, e.GatePassed}
}

// An Eval is the score of a point's curve on one task.
type Eval struct {
	Score
	// SameLaunch is set if it ran on the topology and image of the point.
	SameLaunch bool `json:"same_launch"`
}

func (e Eval) String() string {
	text := fmt.Sprintf("%s %.1f%%", e.Task, 100*e.Score.Score)
	if e.StdErr > 0 {
		text += fmt.Sprintf(" ±%.1f", 100*e.StdErr)
	}
	if text += " on " + e.Date; e.failed() {
		text += ", which fails its gate"
	}
	if e.Suspect {
		text += ", suspect"
	}
	if !e.SameLaunch {
		text += ", from another launch of this curve"
	}
	return text
}

func (s Score) failed() bool { return s.GatePassed != nil && !*s.GatePassed }

// evalsOf returns the evals that had been made at q's time, oldest first.
func evalsOf(ctx context.Context, r *store.Reader, q store.Query) ([]store.Eval, error) {
	if q.RunID != 0 && q.OnlyRun {
		return r.RunEvals(ctx, q.RunID)
	}
	var until store.Run
	evals, err := r.Evals(ctx, q.Models...)
	if err == nil && q.RunID != 0 {
		until, err = r.Run(ctx, q.RunID)
	}
	return slices.DeleteFunc(evals, func(e store.Eval) bool {
		return q.Date != "" && e.Run.Date > q.Date || q.RunID != 0 && e.Run.StartedAt.After(until.StartedAt)
	}), err
}

// scoresFor chooses one eval of each task among those of p's curve, whatever
// their lengths: a whole one before a suspect one, then one of the same launch,
// then the newest. Of several in one run it takes the lowest.
func scoresFor(p store.Point, oldestFirst []store.Eval) []Eval {
	type choice struct {
		Eval
		runID int64
	}
	worth := func(e Eval) (n int) {
		if !e.Suspect {
			n += 2
		}
		if e.SameLaunch {
			n++
		}
		return n
	}
	chosen := map[string]choice{}
	for _, e := range oldestFirst {
		key := e.Key
		if key.Workload, key.OffloadMode = p.Workload, p.OffloadMode; key != p.Key || e.Verdict == result.Failed {
			continue
		}
		next := choice{Eval{NewScore(e), sameLaunch(p, e)}, e.Run.ID}
		last, seen := chosen[e.Task]
		if order := cmp.Compare(worth(next.Eval), worth(last.Eval)); !seen || order > 0 || order == 0 && (next.runID != last.runID || next.Score.Score < last.Score.Score) {
			chosen[e.Task] = next
		}
	}
	scores := []Eval{}
	for _, task := range slices.Sorted(maps.Keys(chosen)) {
		scores = append(scores, chosen[task].Eval)
	}
	return scores
}

func sameLaunch(p store.Point, e store.Eval) bool {
	sameImage := e.Run.ID == p.Run.ID
	if p.Image != nil && e.Image != "" {
		sameImage = *p.Image == e.Image
	}
	return sameImage && e.Parallelism() == p.Topology.Parallelism() && (e.ConfigKey == "" || p.ConfigKey == "" || e.ConfigKey == p.ConfigKey)
}
