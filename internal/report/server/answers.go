package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/numeral"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/report/answer"
	"github.com/infersweep/infersweep/internal/report/compare"
	"github.com/infersweep/infersweep/internal/report/export"
	"github.com/infersweep/infersweep/internal/report/store"
)

// best gives an [answer.Ranking]. It takes the parameters of [parseScope], and
// the JSON keys of [answer.Question].
func best(ctx context.Context, r *store.Reader, params url.Values) (any, error) {
	scope, prices, err := parseScope(ctx, params)
	if err != nil {
		return nil, err
	}
	q := answer.Question{
		By: params.Get("by"), Tokens: params.Get("tokens"), Tier: params.Get("tier"), Percentile: params.Get("percentile"),
	}
	err = cmp.Or(
		parseSwitch(params, "measured", &q.Measured),
		parseSwitch(params, "simulated", &q.Simulated),
		parseNumber(params, "interactivity", numeral.TokenRate, &q.Interactivity),
		parseNumber(params, "max_ttft", numeral.Time, &q.MaxTTFT),
		parseNumber(params, "max_cost", numeral.Dollars, &q.MaxCost),
		parseNumber(params, "demand", numeral.TokenRate, &q.Demand),
		parseNumber(params, "users", numeral.Count, &q.Users),
		parseNumber(params, "megawatts", numeral.Megawatts, &q.Megawatts),
	)
	if err != nil {
		return nil, err
	}
	return answered(answer.Best(ctx, r, scope, q, prices))
}

// trend gives an [answer.Trend]. It takes metric, interactivity, percentile, and
// the parameters of [parseScope] but for those of a run.
func trend(ctx context.Context, r *store.Reader, params url.Values) (any, error) {
	scope, prices, err := parseScope(ctx, params)
	if err != nil {
		return nil, err
	}
	scope.When = store.Query{Date: scope.When.Date}
	q := answer.TrendQuestion{Metric: params.Get("metric"), Percentile: params.Get("percentile")}
	if err := parseNumber(params, "interactivity", numeral.TokenRate, &q.Interactivity); err != nil {
		return nil, err
	}
	return answered(answer.Trends(ctx, r, scope, q, prices))
}

// comparison gives a [compare.Report] of the run runId against the run baseline
// or, without one, against the official curves before it.
func comparison(ctx context.Context, r *store.Reader, params url.Values) (any, error) {
	id, err := strconv.ParseInt(params.Get("runId"), 10, 64)
	if err != nil {
		return nil, badRequest("runId must be the id of a run")
	}
	candidate, err := compare.RunSide(ctx, r, id)
	if err != nil {
		return nil, err
	} else if params.Get("baseline") == "" {
		return compare.WithHistory(ctx, r, candidate)
	}
	baselineID, err := strconv.ParseInt(params.Get("baseline"), 10, 64)
	if err != nil {
		return nil, badRequest("baseline must be the id of a run")
	}
	baseline, err := compare.RunSide(ctx, r, baselineID)
	return compare.Sides(baseline, candidate), err
}

// exportCSV gives the points of the latest curves. It takes the parameters of
// [parseScope]; without a model or a sequence, it has them all.
func exportCSV(ctx context.Context, r *store.Reader, params url.Values) (any, error) {
	scope, prices, err := parseScope(ctx, params)
	if err != nil {
		return nil, err
	}
	if err := answer.CheckPrices(ctx, r, prices); err != nil {
		return answered(nil, err)
	}
	curves, err := scope.Curves(ctx, r)
	return answered(csvRows(export.Points(curves, prices)), err)
}

// csvRows are an answer that is written as CSV.
type csvRows [][]any

func (rows csvRows) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	_ = export.WriteCSV(w, rows) // fails only when the client has gone
}

// parseScope reads model and sequence; the lists vendor, hardware, framework, precision,
// serving and speculation; and the parameters of [parseTime] and [parsePrices].
func parseScope(ctx context.Context, params url.Values) (s answer.Scope, prices hardware.Table, err error) {
	s = answer.Scope{
		Model: params.Get("model"), Sequence: params.Get("sequence"),
		Hardware: listOf(params, "hardware"), Frameworks: listOf(params, "framework"), Precisions: listOf(params, "precision"),
		Vendors: listOf(params, "vendor"), Serving: listOf(params, "serving"), Speculation: listOf(params, "speculation"),
	}
	if s.When, err = parseTime(params); err != nil {
		return s, prices, err
	}
	prices, err = parsePrices(ctx, params)
	return s, prices, err
}

func listOf(params url.Values, name string) []string {
	if text := strings.TrimSpace(params.Get(name)); text != "" {
		return strings.Split(text, ",")
	}
	return nil
}

// parseNumber reads an optional parameter into value.
func parseNumber(params url.Values, name string, unit numeral.Unit, value *float64) (err error) {
	if text := params.Get(name); text != "" {
		if *value, err = unit.Float(text); err != nil {
			return badRequest(fmt.Sprintf("%s is %q: %v", name, text, err))
		}
	}
	return nil
}

// parseSwitch reads an optional parameter into value.
func parseSwitch(params url.Values, name string, value *bool) (err error) {
	if text := params.Get(name); text != "" {
		if *value, err = numeral.Switch(text); err != nil {
			return badRequest(fmt.Sprintf("%s is %q: %v", name, text, err))
		}
	}
	return nil
}

// answered makes a question that was put wrongly a bad request.
func answered(body any, err error) (any, error) {
	if !errors.As(err, new(answer.QuestionError)) {
		return body, err
	} else if fix := diag.Fix(err); fix != "" {
		return nil, badRequest(err.Error() + ": " + fix)
	}
	return nil, badRequest(err.Error())
}
