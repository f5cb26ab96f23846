package answer

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/store"
)

// A Score is the result of an eval.
type Score struct {
	Task string `json:"task"`
	// Score and StdErr are shares of 1.
	Score       float64 `json:"score"`
	StdErr      float64 `json:"stderr,omitzero"`
	Date        string  `json:"date"`
	DateAssumed bool    `json:"date_assumed,omitempty"`
	// Suspect is set if the score is not that of the whole published task.
	Suspect bool `json:"suspect,omitempty"`
	// Floor is the least score that passes.
	Floor      float64 `json:"floor,omitzero"`
	GatePassed *bool   `json:"gate_passed,omitempty"`
	// Finding is what the task says besides its score, such as the verdict of fidelity.
	Finding string `json:"finding,omitempty"`

	compares bool
}

// NewScore returns the score that stands for an eval.
func NewScore(e store.Eval) Score {
	stdErr, _ := e.StdErr()
	return Score{e.Task, e.Score(), stdErr, e.Run.Date, e.Run.DateAssumed, e.Verdict != model.Valid, e.Floor, e.GatePassed, e.Finding, e.Compares()}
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
	text += " on " + store.DateText(e.Date, e.DateAssumed)
	switch {
	case e.Score.Score < e.Floor:
		text += fmt.Sprintf(", below the floor of %.4g%%", 100*e.Floor)
	case e.compares:
		verdict, _, _ := strings.Cut(e.Finding, ":")
		text += ", verdict " + verdict
	case e.failed():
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

// disqualifies reports whether the score shows wrong answers. One of a part of
// its task must be below the floor by more than chance. To differ from a
// reference is not to be wrong, so that takes a floor which the project has stated.
func (s Score) disqualifies() bool {
	switch {
	case s.Suspect:
		return s.Score+2*s.StdErr < s.Floor
	case s.compares:
		return s.Score < s.Floor
	}
	return s.failed()
}

// keepsOut reports whether an eval keeps a point out of every answer. A variant that
// fails any cannot win its experiment, and so wins no ranking either.
func (s Score) keepsOut(p store.Entry) bool {
	isVariant := p.Boots > 0 && p.Label != ""
	return isVariant && s.failed() || !p.Simulated && s.disqualifies()
}

// evalNote returns what a reader must know of a ranked entry's evals, or "".
func evalNote(e Entry) string {
	failed := slices.DeleteFunc(slices.Clone(e.Evals), func(s Eval) bool { return !s.failed() })
	switch {
	case len(failed) == 0:
		return ""
	case len(failed) == 1 && failed[0].compares:
		return fmt.Sprintf("%s is not shown to answer as its reference does. Its fidelity: %s.", e.Name, failed[0].Finding)
	}
	return e.Name + " has not passed an eval: check its answers before you trust its speed."
}

// failedEval returns the eval that keeps a point out of every answer. That is one
// that speaks for the point, or else the newest of its topology, so that a pass of
// another topology hides no failure.
func failedEval(p store.Entry, evals []store.Eval) (Eval, bool) {
	ofTopology := slices.DeleteFunc(slices.Clone(evals), func(e store.Eval) bool { return !ofConfig(p, e) || !sameTopology(p, e) })
	for _, e := range slices.Concat(scoresFor(p, evals), scoresFor(p, ofTopology)) {
		if e.keepsOut(p) {
			return e, true
		}
	}
	return Eval{}, false
}

// A failedCurve is one with points that an eval keeps out.
type failedCurve struct {
	store.Curve
	eval Eval
}

// withoutFailedEvals leaves out the points that have a [failedEval], since speed with
// wrong answers is no result. It returns the curves that lost all their points, and some.
func withoutFailedEvals(curves []store.Curve, evals []store.Eval) (kept []store.Curve, emptied, reduced []failedCurve) {
	for _, c := range curves {
		var passed []store.Entry
		var cause Eval
		for _, p := range c.Points {
			if e, failed := failedEval(p, evals); failed {
				cause = e
			} else {
				passed = append(passed, p)
			}
		}
		if len(passed) == 0 {
			emptied = append(emptied, failedCurve{c, cause})
			continue
		}
		if len(passed) < len(c.Points) {
			reduced = append(reduced, failedCurve{c, cause})
		}
		c.Points = passed
		kept = append(kept, c)
	}
	return kept, emptied, reduced
}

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

// scoresFor chooses one eval of each task among those of p's config, whatever
// their lengths: a whole one before a suspect one, then one of the same launch,
// then the newest. Of several in one run it takes the lowest.
func scoresFor(p store.Entry, oldestFirst []store.Eval) []Eval {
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
		if !ofConfig(p, e) || e.Verdict == model.Failed {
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

func sameLaunch(p store.Entry, e store.Eval) bool {
	sameImage := e.Run.ID == p.Run.ID
	if p.Image != "" && e.Image != "" {
		sameImage = p.Image == e.Image
	}
	return sameImage && sameTopology(p, e)
}

func sameTopology(p store.Entry, e store.Eval) bool {
	return e.DescribeTopology() == p.Topology.Describe()
}

// ofConfig reports whether an eval is of p's curve, and not known to be of another config.
func ofConfig(p store.Entry, e store.Eval) bool {
	key := e.Key
	key.Workload, key.OffloadMode = p.Workload, p.OffloadMode
	return key == p.Key && (e.ConfigKey == "" || p.ConfigKey == "" || e.ConfigKey == p.ConfigKey)
}
