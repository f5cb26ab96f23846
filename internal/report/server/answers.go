package server

import (
	"context"
	"net/http"
	"reflect"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/infersweep/infersweep/internal/report/answer"
	"github.com/infersweep/infersweep/internal/report/compare"
	"github.com/infersweep/infersweep/internal/report/export"
	"github.com/infersweep/infersweep/internal/report/store"
)

type bestParams struct {
	ScopeParams
	TimeParams
	PercentileParam
	By            rankBy    `query:"by" doc:"What to rank by: cost unless set, rate for a workload by rate, and texts for embeddings and rerank."`
	Tokens        tokenKind `query:"tokens" doc:"Which tokens count: the total unless set."`
	Tier          priceTier `query:"tier" doc:"The tier of the price table."`
	Measured      toggle    `query:"measured" doc:"Only measured points count, and nothing between them."`
	Simulated     toggle    `query:"simulated" doc:"The simulated curves are ranked, and not the real ones."`
	Interactivity tokenRate `query:"interactivity" doc:"Output tokens a second for each user."`
	MaxTTFT       seconds   `query:"max_ttft" doc:"The most seconds to the first token."`
	MaxLatency    seconds   `query:"max_latency" doc:"The most seconds to the end of a reply."`
	Adapt         toggle    `query:"adapt" doc:"The parts of the question that the workload has no use for are dropped, and not refused."`
	MaxCost       dollars   `query:"max_cost" doc:"The most USD for a million tokens."`
	Demand        tokenRate `query:"demand" doc:"Tokens a second to serve."`
	Users         count     `query:"users" doc:"How many users to serve at once."`
	Megawatts     megawatts `query:"megawatts" doc:"The power that a fleet may draw."`
}

type ranking struct {
	answer.Ranking
	Suggestion
}

// TransformSchema says which of an entry's keys are certain in each list.
func (ranking) TransformSchema(r huma.Registry, s *huma.Schema) *huma.Schema {
	require := func(list string, keys ...string) {
		s.Properties[list].Items = &huma.Schema{AllOf: []*huma.Schema{s.Properties[list].Items}, Required: keys}
	}
	require("ranked", append(huma.SchemaFromType(r, reflect.TypeFor[answer.Offer]()).Required, "rank")...)
	require("left_out", "reason")
	return s
}

func best(ctx context.Context, r *store.Reader, in *bestParams) (ranking, error) {
	scope, prices, err := in.scopeAt(ctx, in.TimeParams)
	if err != nil {
		return ranking{}, err
	}
	q := answer.Question{
		By: string(in.By), Tokens: string(in.Tokens), Tier: string(in.Tier), Percentile: string(in.Percentile),
		Measured: in.Measured.on, Simulated: in.Simulated.on, Adapt: in.Adapt.on, MaxLatency: in.MaxLatency.value,
		Interactivity: in.Interactivity.value, MaxTTFT: in.MaxTTFT.value, MaxCost: in.MaxCost.value,
		Demand: in.Demand.value, Users: in.Users.value, Megawatts: in.Megawatts.value,
	}
	found, err := answer.Best(ctx, r, scope, q, prices)
	var ranges []speedRange
	for _, e := range slices.Concat(found.Ranked, found.LeftOut) {
		if e.Offer != nil {
			ranges = append(ranges, e.Range)
		}
	}
	return ranking{found, suggest(found.Question.Interactivity, ranges)}, err
}

type trendParams struct {
	ScopeParams
	DateParam
	MetricParams
	Interactivity tokenRate `query:"interactivity" doc:"Output tokens a second for each user."`
}

type trend struct {
	answer.Trend
	Suggestion
	Range speedRange `json:"range,omitzero" doc:"The lowest and highest interactivity of the newest frontiers."`
}

func trends(ctx context.Context, r *store.Reader, in *trendParams) (trend, error) {
	scope, prices, err := in.scopeAt(ctx, in.DateParam)
	if err != nil {
		return trend{}, err
	}
	q := answer.TrendQuestion{Metric: string(in.Metric), Percentile: string(in.Percentile), Interactivity: in.Interactivity.value}
	found, err := answer.Trends(ctx, r, scope, q, prices)
	var all, newest []speedRange
	for _, line := range found.Lines {
		for i, step := range line.Steps {
			all = append(all, step.Range)
			if i == len(line.Steps)-1 {
				newest = append(newest, step.Range)
			}
		}
	}
	return trend{found, suggest(found.Interactivity, all), enclosing(newest)}, err
}

type compareParams struct {
	RunID    int64 `query:"runId" required:"true" doc:"The id of the run to judge."`
	Baseline int64 `query:"baseline" minimum:"1" doc:"The id of a run to compare with, in place of the official curves."`
}

func comparison(ctx context.Context, r *store.Reader, in *compareParams) (compare.Report, error) {
	candidate, err := compare.RunSide(ctx, r, in.RunID)
	if err != nil {
		return compare.Report{}, err
	}
	if in.Baseline == 0 {
		return compare.WithHistory(ctx, r, candidate)
	}
	baseline, err := compare.RunSide(ctx, r, in.Baseline)
	return compare.Sides(baseline, candidate), err
}

type exportParams struct {
	ScopeParams
	TimeParams
}

// exportCSV gives the points of the latest curves: without a model or a sequence, of them all.
func exportCSV(ctx context.Context, r *store.Reader, in *exportParams) (csvRows, error) {
	scope, prices, err := in.scopeAt(ctx, in.TimeParams)
	if err != nil {
		return nil, err
	}
	if err := answer.CheckPrices(ctx, r, prices); err != nil {
		return nil, err
	}
	curves, err := scope.Curves(ctx, r)
	return export.Points(scope, curves, prices), err
}

// csvRows are an answer that is written as CSV.
type csvRows [][]any

func (rows csvRows) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	_ = export.WriteCSV(w, rows) // fails only when the client has gone
}
