package server

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/report/answer"
	"github.com/infersweep/infersweep/internal/report/store"
)

// curves gives an [answer.Chart]. It takes metric, xmode and percentile; the
// lists unofficialRun and compare, of runs and days to draw over the curves; and
// the parameters of [parseScope].
func curves(ctx context.Context, r *store.Reader, params url.Values) (any, error) {
	scope, prices, err := parseScope(ctx, params)
	if err != nil {
		return nil, err
	}
	q := answer.ChartQuestion{Metric: params.Get("metric"), XMode: params.Get("xmode"), Percentile: params.Get("percentile"), Dates: listOf(params, "compare")}
	if q.Runs, err = overlayRuns(ctx, r, params); err != nil {
		return nil, err
	}
	return answered(answer.Draw(ctx, r, scope, q, prices))
}

// overlayRuns returns the runs that unofficialRun lists, each once.
func overlayRuns(ctx context.Context, r *store.Reader, params url.Values) (runs []store.Run, err error) {
	items := listOf(params, "unofficialRun")
	if len(items) > answer.MaxOverlays {
		return nil, badRequest(fmt.Sprintf("unofficialRun may list at most %d runs", answer.MaxOverlays))
	}
	for _, item := range items {
		id, err := strconv.ParseInt(strings.TrimSpace(item), 10, 64)
		if err != nil {
			return nil, badRequest(fmt.Sprintf("unofficialRun holds %.40q, which is not the id of a run", item))
		}
		run, err := r.Run(ctx, id)
		if err != nil {
			return nil, err
		} else if !slices.ContainsFunc(runs, func(other store.Run) bool { return other.ID == id }) {
			runs = append(runs, run)
		}
	}
	return runs, nil
}
