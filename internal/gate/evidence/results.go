package evidence

import (
	"context"
	"slices"

	"github.com/infersweep/infersweep/internal/gate/change"
	"github.com/infersweep/infersweep/internal/gate/review"
	"github.com/infersweep/infersweep/internal/report/compare"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/store"
)

// Points returns the valid and the doubtful points that hold for the head.
func (e *Evidence) Points() (points []curve.Member) {
	for _, m := range e.Matches {
		if m.Grade >= Doubtful && m.point != nil {
			points = append(points, *m.point)
		}
	}
	return points
}

// summarize fills in the results.
func (e *Evidence) summarize(ctx context.Context, location string) error {
	results := &e.Results
	results.Runs = []int64{}
	results.Evals = []review.EvalResult{}
	results.Launches = launchDifferences(e.change)
	for _, r := range e.runsUsed() {
		if r.ID != 0 {
			results.Runs = append(results.Runs, r.ID)
		}
	}
	for _, m := range e.Matches {
		if m.point != nil && m.point.Simulated || len(m.evals) > 0 && m.evals[0].Simulated {
			results.Simulated = true
		}
		if m.Row.EvalOnly {
			continue
		}
		results.Points++
		if m.Grade == Valid && !m.Skipped {
			results.Measured++
		}
	}
	if location == "" {
		return e.addEvals(ctx, nil)
	}
	s, err := store.Open(ctx, location)
	if err != nil {
		return err
	}
	defer s.Close()
	return s.Read(ctx, func(r *store.Reader) error {
		if err := e.compareSpeed(ctx, r); err != nil {
			return err
		}
		return e.addEvals(ctx, r)
	})
}

// runsUsed returns the runs that a result for the head comes from, or else the first one.
func (e *Evidence) runsUsed() []*Run {
	used := slices.DeleteFunc(slices.Clone(e.Runs), func(r *Run) bool {
		return !slices.ContainsFunc(e.Matches, func(m Match) bool { return m.Run == r && m.Grade > Stale })
	})
	if len(used) == 0 {
		return e.Runs[:1]
	}
	return used
}

func (e *Evidence) compareSpeed(ctx context.Context, r *store.Reader) error {
	side := compare.PointSide(e.Results.Name(), e.Points(), e.Results.Runs...)
	if len(side.Curves) == 0 {
		return nil
	}
	speed, err := compare.WithHistory(ctx, r, side)
	if err != nil {
		return err
	}
	e.Results.Speed = &speed
	if !e.change.AppendOnly() {
		return nil
	}
	// The old points stay on their curves, so none is lost.
	for i := range speed.Curves {
		speed.Curves[i].Lost = []compare.Row{}
	}
	e.Kept = map[curve.Key][]curve.Member{}
	for _, measured := range side.Curves {
		history, err := r.Before(ctx, measured.Key, measured.Run)
		if err != nil {
			return err
		}
		if len(history) > 0 {
			e.Kept[measured.Key] = history[len(history)-1].Members()
		}
	}
	return nil
}

// launchDifferences lists each difference once, with the configs that have it.
func launchDifferences(c *change.Change) []review.LaunchDifference {
	all := []review.LaunchDifference{}
	for _, config := range c.Configs {
		for _, found := range c.Differences(config) {
			i := slices.IndexFunc(all, func(d review.LaunchDifference) bool {
				return d.Setting == found.Field && d.From == found.From && d.To == found.To
			})
			if i < 0 {
				i = len(all)
				all = append(all, review.LaunchDifference{Setting: found.Field, From: found.From, To: found.To})
			}
			all[i].Configs = append(all[i].Configs, config.Key)
		}
	}
	return all
}
