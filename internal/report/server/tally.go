package server

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/report/summary"
)

// A scoreboard is all that the evaluation page draws: the scores of one model
// on one task, and the other choices. Its lists are never nil.
type scoreboard struct {
	Models []string `json:"models"`
	Model  string   `json:"model"`
	Tasks  []string `json:"tasks"`
	Task   string   `json:"task"`
	// Dates are the days with evals of this model and task, newest first.
	Dates   []string            `json:"dates"`
	Filters map[string][]option `json:"filters"`
	Scores  []summary.Score     `json:"scores"`
}

// scores gives a [scoreboard]. It takes model and task, which default to those
// measured last; date; unofficialRun; and the parameters of [facets].
func scores(ctx context.Context, r *store.Reader, params url.Values) (any, error) {
	scope, _, err := parseScope(ctx, params)
	if err != nil {
		return nil, err
	}
	runs, err := overlayRuns(ctx, r, params)
	if err != nil {
		return nil, err
	}
	shown, err := r.Evals(ctx)
	if err != nil {
		return nil, err
	}
	overlays := make([][]store.Eval, len(runs))
	for i, run := range runs {
		if overlays[i], err = r.RunEvals(ctx, run.ID); err != nil {
			return nil, err
		}
	}
	b := newScoreboard(params.Get("model"), params.Get("task"), append(slices.Clone(shown), slices.Concat(overlays...)...))
	chosen := func(evals []store.Eval) []store.Eval {
		return slices.DeleteFunc(evals, func(e store.Eval) bool { return !b.has(e) || !scope.Admits(e.Key, e.Topology(e.Disagg)) })
	}
	b.Scores = summary.Scores(slices.DeleteFunc(chosen(shown), func(e store.Eval) bool {
		return scope.When.Date != "" && e.Run.Date > scope.When.Date || slices.ContainsFunc(runs, func(run store.Run) bool { return run.ID == e.Run.ID })
	}))
	for _, evals := range overlays {
		for _, s := range summary.Scores(chosen(evals)) {
			s.Overlay = true
			b.Scores = append(b.Scores, s)
		}
	}
	slices.SortStableFunc(b.Scores, summary.HighestFirst)
	return b, nil
}

// newScoreboard fills in the choices. An empty one takes that of the last eval.
func newScoreboard(model, task string, evals []store.Eval) scoreboard {
	b := scoreboard{Model: model, Task: task, Models: []string{}, Tasks: []string{}, Dates: []string{}}
	if len(evals) > 0 {
		b.Model = cmp.Or(b.Model, curve.ModelName(evals[len(evals)-1].Model))
	}
	models, _ := curve.ModelKeys(b.Model)
	if named, _ := curve.ModelKeys(curve.ModelName(models[0])); slices.Equal(named, models) {
		b.Model = curve.ModelName(models[0])
	}
	var keys []curve.Key
	for _, e := range slices.Backward(evals) {
		b.Models = append(b.Models, curve.ModelName(e.Model))
		if !slices.Contains(models, e.Model) {
			continue
		}
		b.Tasks = append(b.Tasks, e.Task)
		if b.Task = cmp.Or(b.Task, e.Task); b.Task == e.Task {
			b.Dates, keys = append(b.Dates, e.Run.Date), append(keys, e.Key)
		}
	}
	for _, list := range []*[]string{&b.Models, &b.Tasks, &b.Dates} {
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
	slices.Reverse(b.Dates)
	b.Filters = filtersOf(keys)
	return b
}

func (b scoreboard) has(e store.Eval) bool {
	return e.Task == b.Task && (e.Model == b.Model || curve.ModelName(e.Model) == b.Model)
}

// datedRates also says whether a run in the period has a guessed date.
type datedRates struct {
	summary.Rates
	DateAssumed bool `json:"date_assumed,omitempty"`
}

// successRates gives the [datedRates] of the period that range names.
func successRates(ctx context.Context, r *store.Reader, params url.Values) (any, error) {
	counts, err := r.Reliability(ctx)
	if err != nil {
		return nil, err
	}
	rates, err := summary.SuccessRates(counts, params.Get("range"), time.Now())
	if err != nil {
		return nil, badRequest(err.Error())
	}
	guessed := slices.ContainsFunc(counts, func(c ingest.JobCount) bool { return c.DateAssumed && rates.From <= c.Date && c.Date <= rates.To })
	return datedRates{rates, guessed}, nil
}
