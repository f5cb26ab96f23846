package review

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/plan/changelog"
	"github.com/infersweep/infersweep/internal/report/compare"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/store"
)

// Results are what some runs measured of the head, beside the official results.
// A point that is out of date has no part in them.
type Results struct {
	// Runs are the ids of those that have one.
	Runs []int64 `json:"runs"`
	// Points are planned, and Measured of them are valid for the head.
	Points    int  `json:"points"`
	Measured  int  `json:"measured"`
	Simulated bool `json:"simulated"`
	// Speed is nil with no store, and with no point.
	Speed *compare.Report `json:"speed,omitempty"`
	Evals []EvalResult    `json:"evals"`
	// Launches are read from the launch files, so they hold for scripts too.
	Launches []LaunchDifference `json:"launch_differences"`
}

// A LaunchDifference is a flag or variable of the engine that differs between
// the merge base and the head. An empty side means that it is not set.
type LaunchDifference struct {
	Setting string   `json:"setting"`
	From    string   `json:"from"`
	To      string   `json:"to"`
	Configs []string `json:"configs"`
}

func (r *Results) name() string {
	var ids []string
	for _, id := range r.Runs {
		ids = append(ids, strconv.FormatInt(id, 10))
	}
	if ids == nil {
		return "the run"
	}
	return "run " + strings.Join(ids, " with ")
}

// points returns the valid and the suspect points that hold for the head.
func (e *evidence) points() (points []curve.Member) {
	for _, p := range e.proofs {
		if p.grade >= doubtful && p.point != nil {
			points = append(points, *p.point)
		}
	}
	return points
}

func (c *change) summarize(ctx context.Context) error {
	e := c.evidence
	e.Runs, e.Evals, e.Launches = []int64{}, []EvalResult{}, c.launchDifferences()
	for _, r := range e.runs {
		if r.ID != 0 {
			e.Runs = append(e.Runs, r.ID)
		}
	}
	for _, p := range e.proofs {
		if p.Row.EvalOnly {
			e.addEvals(p)
		} else if e.Points++; p.grade == sound {
			e.Measured++
		}
		e.Simulated = e.Simulated || p.point != nil && p.point.Simulated || len(p.evals) > 0 && p.evals[0].Simulated
	}
	if c.Store == "" {
		return nil
	}
	s, err := store.Open(ctx, c.Store)
	if err != nil {
		return err
	}
	defer s.Close()
	return s.Read(ctx, func(r *store.Reader) error {
		if err := c.compareSpeed(ctx, r); err != nil {
			return err
		}
		return e.compareEvals(ctx, r)
	})
}

func (c *change) compareSpeed(ctx context.Context, r *store.Reader) error {
	e := c.evidence
	side := compare.PointSide(e.name(), e.points(), e.Runs...)
	if len(side.Curves) == 0 {
		return nil
	}
	speed, err := compare.WithHistory(ctx, r, side)
	if e.Speed = &speed; err != nil || !slices.ContainsFunc(c.plan.Entries, func(e changelog.Entry) bool { return e.AppendOnly }) {
		return err
	}
	e.kept = map[curve.Key][]curve.Member{}
	for i := range speed.Curves {
		speed.Curves[i].Lost = []compare.Row{}
	}
	for _, measured := range side.Curves {
		history, err := r.Before(ctx, measured.Key, measured.Run)
		if err != nil {
			return err
		}
		if len(history) > 0 {
			e.kept[measured.Key] = history[len(history)-1].Members()
		}
	}
	return nil
}

// launchDifferences compares the points that an old config has on both sides.
func (c *change) launchDifferences() []LaunchDifference {
	all := []LaunchDifference{}
	add := func(key, name, from, to string) {
		i := slices.IndexFunc(all, func(d LaunchDifference) bool { return d.Setting == name && d.From == from && d.To == to })
		if i < 0 {
			i, all = len(all), append(all, LaunchDifference{Setting: name, From: from, To: to})
		}
		if !slices.Contains(all[i].Configs, key) {
			all[i].Configs = append(all[i].Configs, key)
		}
	}
	for _, a := range c.affected {
		if a.old == nil {
			continue
		}
		for _, change := range a.changes() {
			add(a.Key, change.Field, change.From, change.To)
		}
		before, after := engineSettings(c.fork.lanesOf(a.old)), engineSettings(c.head.lanesOf(a.Config))
		for _, point := range slices.Sorted(maps.Keys(before)) {
			if after[point] == nil {
				continue
			}
			both := maps.Clone(before[point])
			maps.Copy(both, after[point])
			for _, name := range slices.Sorted(maps.Keys(both)) {
				from, to := before[point][name], after[point][name]
				// An image or a model is listed once, under that word.
				if from != to && !slices.ContainsFunc(a.changes(), func(c Change) bool { return c.From == from && c.To == to }) {
					add(a.Key, name, from, to)
				}
			}
		}
	}
	return all
}

// engineSettings returns the values of each setting, by point.
func engineSettings(lanes []*lane) map[string]map[string]string {
	all := map[string]map[string]string{}
	for _, l := range lanes {
		for _, p := range l.all() {
			values := map[string][]string{}
			for _, s := range p.settings {
				name := s.name
				if !strings.Contains(name, ".") {
					name = s.shown
				}
				if s.engine && !s.mapping {
					values[name] = append(values[name], s.value)
				}
			}
			all[p.point] = map[string]string{}
			for name, v := range values {
				all[p.point][name] = strings.Join(slices.Compact(slices.Sorted(slices.Values(v))), " or ")
			}
		}
	}
	return all
}
