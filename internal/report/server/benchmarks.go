package server

import (
	"context"
	"maps"
	"net/url"
	"regexp"
	"strconv"
	"time"

	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/result"
)

// A row is a point as upstream's API gives it.
type row struct {
	ID int64 `json:"id,string"`
	curve.Point
	// Workers and RunURL are null: a run folder has neither.
	Workers    any     `json:"workers"`
	RunURL     *string `json:"run_url"`
	Date       string  `json:"date"`
	CurveDate  string  `json:"curve_date"`
	CurveRunID int64   `json:"curve_workflow_run_id,string"`

	// The keys from here on are ours.

	RunID    int64           `json:"run_id,string"`
	Standing result.Standing `json:"standing"`
}

func newRow(c store.Curve, p store.Point) row {
	return row{ID: p.ID, Point: p.Point, Date: p.Run.Date, CurveDate: c.Run.Date, CurveRunID: c.Run.ID, RunID: p.Run.ID, Standing: p.Run.Standing}
}

var (
	sequenceName     = regexp.MustCompile(`^([0-9]+k?/[0-9]+k?|agentic-traces)$`)
	calculatorMetric = regexp.MustCompile(`^((input_|output_)?tput_per_gpu|(median|p75|p90)_(intvty|itl|e2el))$`)
)

func benchmarks(ctx context.Context, r *store.Reader, params url.Values) (any, error) {
	q, err := parseTime(params)
	if err != nil {
		return nil, err
	}
	if q.Models, err = modelKeys(ctx, r, params.Get("model")); err != nil {
		return nil, err
	}
	calculator := params.Get("view") == "calculator"
	if calculator {
		if q.Sequence = params.Get("sequence"); !sequenceName.MatchString(q.Sequence) {
			return nil, badRequest("Unknown calculator sequence")
		}
	}
	latest, err := r.Latest(ctx, q)
	rows := []row{}
	for _, c := range latest {
		for _, p := range c.Points {
			if calculator {
				maps.DeleteFunc(p.Metrics, func(name string, _ float64) bool { return !calculatorMetric.MatchString(name) })
				p.Launch, p.Intervals = nil, nil
			}
			rows = append(rows, newRow(c, p))
		}
	}
	return rows, err
}

func availability(ctx context.Context, r *store.Reader, _ url.Values) (any, error) {
	return r.Availability(ctx)
}

// parseTime reads the parameters that choose a time in history.
func parseTime(params url.Values) (store.Query, error) {
	q := store.Query{Date: params.Get("date"), OnlyDate: params.Get("exact") == "true", OnlyRun: params.Get("exactRun") == "true"}
	if _, err := time.Parse(time.DateOnly, q.Date); err != nil && q.Date != "" {
		return q, badRequest("Invalid date format (YYYY-MM-DD required)")
	}
	// Upstream ignores a runId that is not a number.
	if id, err := strconv.ParseUint(params.Get("runId"), 10, 63); err == nil {
		q.RunID = int64(id)
	}
	return q, nil
}

// modelKeys takes a display name or a key: a built-in one, or one in the store.
func modelKeys(ctx context.Context, r *store.Reader, name string) ([]string, error) {
	keys, known := curve.ModelKeys(name)
	if known {
		return keys, nil
	}
	stored, err := r.HasModel(ctx, keys[0])
	if err == nil && !stored {
		err = badRequest("Unknown model")
	}
	return keys, err
}
