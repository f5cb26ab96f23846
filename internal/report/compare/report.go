package compare

import (
	"context"
	"slices"

	"github.com/infersweep/infersweep/internal/report/store"
)

// A Report is a whole comparison. Its lists are never nil.
type Report struct {
	// Baseline and Candidate name the two sides, for people.
	Baseline  string `json:"baseline"`
	Candidate string `json:"candidate"`
	// Verdict is the most severe of the curves'.
	Verdict Verdict `json:"verdict"`
	// LikeForLike is set if there are pairs, and no curve has differences.
	LikeForLike bool `json:"like_for_like"`
	// Curves has the most severe first.
	Curves []Curve `json:"curves"`
	// Notes are sentences that a reader of this report should see.
	Notes []string `json:"notes"`
}

// WithHistory compares a side with the official runs before it or, in a store
// that has none, with all the runs before it. The side need not be stored.
func WithHistory(ctx context.Context, r *store.Reader, candidate Side) (Report, error) {
	var curves []Curve
	measured := slices.Clone(candidate.Curves)
	for _, key := range candidate.failed {
		measured = append(measured, store.Curve{Key: key})
	}
	for _, now := range measured {
		history, err := r.Before(ctx, now.Key, candidate.run)
		if err != nil {
			return Report{}, err
		}
		// Files may be compared after they were ingested.
		history = slices.DeleteFunc(history, func(c store.Curve) bool {
			return c.Run.ID == candidate.run.ID || slices.Contains(candidate.ownRuns, c.Run.ID)
		})
		c := Judge(history, now)
		if len(history) > 0 && len(now.Points) > 0 {
			c.separateKept(history[len(history)-1], now)
		}
		curves = append(curves, c)
	}
	baseline := Side{Name: "the earlier runs"}
	if r.Official {
		baseline.Name = "the official curves before it"
	}
	return newReport(baseline, candidate, curves), nil
}

// Sides compares any two sides.
func Sides(baseline, candidate Side) Report {
	find := func(among []store.Curve, c store.Curve) int {
		return slices.IndexFunc(among, func(other store.Curve) bool { return other.Unnamed() == c.Unnamed() })
	}
	gone := slices.DeleteFunc(slices.Clone(baseline.Curves), func(c store.Curve) bool { return find(candidate.Curves, c) >= 0 })
	var curves []Curve
	for _, now := range candidate.Curves {
		if i := find(baseline.Curves, now); i >= 0 {
			curves = append(curves, Judge(baseline.Curves[i:i+1], now))
			continue
		}
		c := Judge(nil, now)
		for i, other := range gone {
			if d := keyDifferences(other.Key, now.Key); i == 0 || len(d) < len(c.Differences) {
				c.Differences = d
			}
		}
		curves = append(curves, c)
	}
	for _, before := range gone {
		curves = append(curves, Judge([]store.Curve{before}, store.Curve{Key: before.Key, Run: candidate.run}))
	}
	return newReport(baseline, candidate, curves)
}

// Fails reports whether a watch for regressions must raise an alarm: a curve has
// regressed, or a regression could not have been seen.
func (r Report) Fails() bool {
	return r.Verdict == Regression || r.Verdict == MethodChanged || r.Verdict == NotMeasured
}

var bySeverity = []Verdict{Regression, MethodChanged, Improvement, NoChange, TooFewPoints, NoBaseline, NotMeasured}

func newReport(baseline, candidate Side, curves []Curve) Report {
	r := Report{Baseline: baseline.Name, Candidate: candidate.Name, Verdict: NotMeasured, Curves: append([]Curve{}, curves...)}
	r.Notes = slices.Compact(append([]string{}, slices.Concat(baseline.Notes, candidate.Notes)...))
	slices.SortStableFunc(r.Curves, func(a, b Curve) int { return slices.Index(bySeverity, a.Verdict) - slices.Index(bySeverity, b.Verdict) })
	if len(curves) > 0 {
		r.Verdict = r.Curves[0].Verdict
	}
	r.LikeForLike = slices.ContainsFunc(curves, func(c Curve) bool { return len(c.Pairs) > 0 }) &&
		!slices.ContainsFunc(curves, func(c Curve) bool { return len(c.Differences) > 0 })
	// A run may span models and workloads, which a curve's own title leaves out.
	for i := range r.Curves {
		r.Curves[i].Title = r.Curves[i].FullTitle()
	}
	return r
}
