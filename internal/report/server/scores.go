package server

import (
	"cmp"
	"context"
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
	Dates   []string        `json:"dates"`
	Filters filters         `json:"filters"`
	Scores  []summary.Score `json:"scores"`
	// Linked has every model and task that the runs of unofficialRun scored.
	Linked []scored `json:"linked"`
}

type scored struct {
	Model string `json:"model"`
	Task  string `json:"task"`
}

type scoreParams struct {
	Model string `query:"model" doc:"A model's key or display name. The one measured last unless set."`
	Task  string `query:"task" doc:"The name of an eval, such as gsm8k. The one measured last unless set."`
	DateParam
	FilterParams
	OverlayParam
}

func scores(ctx context.Context, r *store.Reader, in *scoreParams) (scoreboard, error) {
	scope := in.scope()
	when, err := in.query()
	if err != nil {
		return scoreboard{}, err
	}
	runs, err := in.overlayRuns(ctx, r)
	if err != nil {
		return scoreboard{}, err
	}
	shown, err := r.Evals(ctx)
	if err != nil {
		return scoreboard{}, err
	}
	overlays := make([][]store.Eval, len(runs))
	for i, run := range runs {
		if overlays[i], err = r.RunEvals(ctx, run.ID); err != nil {
			return scoreboard{}, err
		}
	}
	b := newScoreboard(in.Model, in.Task, append(slices.Clone(shown), slices.Concat(overlays...)...))
	b.Linked = scoredBy(slices.Concat(overlays...))
	chosen := func(evals []store.Eval) []store.Eval {
		return slices.DeleteFunc(evals, func(e store.Eval) bool { return !b.has(e) || !scope.Admits(e.Key, e.Topology(e.Disagg)) })
	}
	b.Scores = summary.Scores(slices.DeleteFunc(chosen(shown), func(e store.Eval) bool {
		return when.Date != "" && e.Run.Date > when.Date || slices.ContainsFunc(runs, func(run store.Run) bool { return run.ID == e.Run.ID })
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

func scoredBy(evals []store.Eval) []scored {
	all := []scored{}
	for _, e := range evals {
		all = append(all, scored{curve.ModelName(e.Model), e.Task})
	}
	slices.SortFunc(all, func(a, b scored) int { return cmp.Or(cmp.Compare(a.Model, b.Model), cmp.Compare(a.Task, b.Task)) })
	return slices.Compact(all)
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
		b.Task = cmp.Or(b.Task, e.Task)
		if b.Task == e.Task {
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

type rateParams struct {
	Range period `query:"range" doc:"A period that ends today. Unless set, three months or, if they have no job, all time."`
	From  day    `query:"from" doc:"The first day that counts, in place of a range."`
	To    day    `query:"to" doc:"The last day that counts, in place of a range."`
}

func successRates(ctx context.Context, r *store.Reader, in *rateParams) (datedRates, error) {
	counts, err := r.Reliability(ctx)
	if err != nil {
		return datedRates{}, err
	}
	rates, err := summary.SuccessRates(counts, summary.Period{Range: string(in.Range), From: string(in.From), To: string(in.To)}, time.Now())
	if err != nil {
		return datedRates{}, badRequest(err.Error())
	}
	guessed := slices.ContainsFunc(counts, func(c ingest.JobCount) bool { return c.DateAssumed && rates.From <= c.Date && c.Date <= rates.To })
	return datedRates{rates, guessed}, nil
}
