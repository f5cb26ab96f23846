package server

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/report/answer"
	"github.com/infersweep/infersweep/internal/report/store"
)

type curveParams struct {
	ScopeParams
	TimeParams
	MetricParams
	OverlayParam
	XMode   xMode    `query:"xmode" doc:"The figure on the x axis: interactivity unless set, or the usual one of a workload that has none."`
	Compare []string `query:"compare" doc:"Days whose curves are drawn over the others."`
}

func curves(ctx context.Context, r *store.Reader, in *curveParams) (answer.Chart, error) {
	scope, prices, err := in.scopeAt(ctx, in.TimeParams)
	if err != nil {
		return answer.Chart{}, err
	}
	runs, err := in.overlayRuns(ctx, r)
	if err != nil {
		return answer.Chart{}, err
	}
	q := answer.ChartQuestion{Metric: string(in.Metric), XMode: string(in.XMode), Percentile: string(in.Percentile), Dates: in.Compare, Runs: runs}
	return answer.Draw(ctx, r, scope, q, prices)
}

// OverlayParam names the runs that are drawn over the others.
type OverlayParam struct {
	Overlays idList `query:"unofficialRun" doc:"The ids of runs of any standing, to draw over the others."`
}

// overlayRuns returns each of those runs once.
func (p OverlayParam) overlayRuns(ctx context.Context, r *store.Reader) (runs []store.Run, err error) {
	if len(p.Overlays) > answer.MaxOverlays {
		return nil, badRequest(fmt.Sprintf("unofficialRun may list at most %d runs", answer.MaxOverlays))
	}
	for _, item := range p.Overlays {
		id, err := strconv.ParseInt(strings.TrimSpace(item), 10, 64)
		if err != nil {
			return nil, badRequest(fmt.Sprintf("unofficialRun holds %.40q, which is not the id of a run", item))
		}
		run, err := r.Run(ctx, id)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(runs, func(other store.Run) bool { return other.ID == id }) {
			runs = append(runs, run)
		}
	}
	return runs, nil
}
