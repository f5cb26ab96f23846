package server

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/infersweep/infersweep/internal/base/numeral"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// An upstreamRow is a point as upstream's API gives it.
type upstreamRow struct {
	ID int64 `json:"id,string"`
	curve.Row
	// Workers and RunURL are null for the point of a run folder.
	Workers    any     `json:"workers"`
	RunURL     *string `json:"run_url"`
	Date       string  `json:"date"`
	CurveDate  string  `json:"curve_date"`
	CurveRunID int64   `json:"curve_workflow_run_id,string"`
	// Upstream gives the next two for agentic points alone.
	WorkflowRunID int64     `json:"workflow_run_id,string,omitzero"`
	RunStartedAt  time.Time `json:"run_started_at,omitzero"`

	// The keys from here on are ours.

	RunID        int64              `json:"run_id,string"`
	Standing     runfolder.Standing `json:"standing"`
	DateAssumed  bool               `json:"date_assumed,omitempty"`
	KVOffloading string             `json:"kv_offloading,omitempty"`
	Client       string             `json:"client,omitempty"`
	Requests     int                `json:"num_requests_total,omitempty"`
	Succeeded    int                `json:"num_requests_successful,omitempty"`

	// Metrics is upstream's key again. It also has the words that upstream keeps
	// among an agentic point's figures.
	Metrics map[string]any `json:"metrics"`
}

func newUpstreamRow(c store.Curve, p store.Entry) upstreamRow {
	r := upstreamRow{
		ID: p.ID, Row: p.Row(), Workers: p.Workers, RunURL: runURL(p.Run), Date: p.Run.Date, CurveDate: c.Run.Date, CurveRunID: c.Run.ID,
		RunID: p.Run.ID, Standing: p.Run.Standing, DateAssumed: p.Run.DateAssumed,
		KVOffloading: p.KVOffloading, Client: p.Client, Requests: p.Requests, Succeeded: p.Succeeded,
	}
	r.Metrics = make(map[string]any, len(p.Metrics))
	for name, value := range p.Metrics {
		r.Metrics[name] = value
	}
	if p.Kind == model.Replay {
		r.WorkflowRunID, r.RunStartedAt = p.Run.ID, p.Run.StartedAt
		r.Metrics["offload_mode"] = p.OffloadMode
	}
	if p.KVOffloading != "" {
		r.Metrics["kv_offloading"] = p.KVOffloading
	}
	return r
}

func runURL(run store.Run) *string {
	if run.URL == "" {
		return nil
	}
	return new(run.URL + "/attempts/" + strconv.Itoa(run.Attempt))
}

var (
	leftOutOfHistory = regexp.MustCompile(`^(mean|std)_(ttft|tpot|itl|e2el|intvty)$`)
	sequenceName     = regexp.MustCompile(`^([0-9]+k?/[0-9]+k?|agentic-traces)$`)
	calculatorMetric = regexp.MustCompile(`^((input_|output_)?tput_per_gpu|(median|p75|p90)_(intvty|itl|e2el))$`)
)

const viewCalculator = "calculator"

type benchmarkParams struct {
	Model string `query:"model" required:"true" doc:"A model's key or display name."`
	TimeParams
	View     rowView `query:"view" doc:"Only the figures that a calculator needs, of one sequence."`
	Sequence string  `query:"sequence" doc:"With view=calculator, a workload: lengths such as 8k/1k, or agentic-traces. Without it, the whole sequence of a workload that upstream lacks, whose points are otherwise left out."`
}

func benchmarks(ctx context.Context, r *store.Reader, in *benchmarkParams) ([]upstreamRow, error) {
	q, err := in.query()
	if err != nil {
		return nil, err
	}
	if q.Models, err = modelKeys(ctx, r, in.Model); err != nil {
		return nil, err
	}
	calculator := in.View == viewCalculator
	if calculator {
		q.Sequence = curve.SequenceOf(in.Sequence)
		if !sequenceName.MatchString(q.Sequence) {
			return nil, badRequest("view=calculator needs a sequence, such as 8k/1k or agentic-traces")
		}
	}
	latest, err := r.Latest(ctx, q)
	// A client of upstream's would take a rate, or an embedding, for a point of a closed loop.
	named := func(c store.Curve) bool { return !c.IsUpstreams() && c.Sequence() == in.Sequence }
	ours := slices.ContainsFunc(latest, named)
	latest = slices.DeleteFunc(latest, func(c store.Curve) bool { return !named(c) && (ours || !c.IsUpstreams()) })
	latest = slices.DeleteFunc(latest, hosted)
	rows := []upstreamRow{}
	for _, c := range latest {
		for _, p := range c.Points {
			if calculator {
				maps.DeleteFunc(p.Metrics, func(name string, _ float64) bool { return !calculatorMetric.MatchString(name) })
				p.Launch, p.Intervals = nil, nil
			}
			rows = append(rows, newUpstreamRow(c, p))
		}
	}
	return rows, err
}

// hosted curves have no rows in upstream's API, whose clients divide by GPUs.
func hosted(c store.Curve) bool { return c.PaidByToken }

type historyParams struct {
	Model string       `query:"model" required:"true" doc:"A model's key or display name."`
	ISL   looseInt     `query:"isl" doc:"The input length, in tokens."`
	OSL   looseInt     `query:"osl" doc:"The output length, in tokens."`
	Kind  workloadKind `query:"benchmarkType" doc:"With agentic_traces, isl and osl are not needed."`
}

func benchmarkHistory(ctx context.Context, r *store.Reader, in *historyParams) ([]upstreamRow, error) {
	workload := model.Workload{Kind: model.Replay}
	if model.WorkloadKind(in.Kind) != model.Replay {
		isl, _ := numeral.Tokens.Int(string(in.ISL))
		osl, _ := numeral.Tokens.Int(string(in.OSL))
		if isl <= 0 || osl <= 0 {
			return nil, badRequest("give isl and osl, or benchmarkType=agentic_traces")
		}
		workload = model.Lengths(isl, osl)
	}
	models, err := modelKeys(ctx, r, in.Model)
	if err != nil {
		return nil, err
	}
	timelines, err := r.Timelines(ctx, store.Query{Models: models, Sequence: workload.Sequence()})
	curves := slices.DeleteFunc(slices.Concat(timelines...), hosted)
	slices.SortStableFunc(curves, func(a, b store.Curve) int { return a.Run.When().Compare(b.Run.When()) })
	rows := []upstreamRow{}
	for _, c := range curves {
		for _, p := range c.Points {
			maps.DeleteFunc(p.Metrics, func(name string, _ float64) bool { return leftOutOfHistory.MatchString(name) })
			p.Launch = nil
			rows = append(rows, newUpstreamRow(c, p))
		}
	}
	return rows, err
}

// An image is the one that a curve was last measured with.
type image struct {
	curve.Key
	Image       string `json:"image"`
	Date        string `json:"date"`
	DateAssumed bool   `json:"date_assumed,omitempty"`
}

func latestImages(ctx context.Context, r *store.Reader, _ *noParams) ([]image, error) {
	available, err := r.Curves(ctx)
	if err != nil {
		return nil, err
	}
	var q store.Query
	for _, a := range available {
		if !slices.Contains(q.Models, a.Model) {
			q.Models = append(q.Models, a.Model)
		}
	}
	latest, err := r.Latest(ctx, q)
	images := []image{}
	for _, c := range latest {
		first := len(images)
		for _, p := range c.Points {
			if p.Image != "" && !slices.ContainsFunc(images[first:], func(i image) bool { return i.Image == p.Image }) {
				images = append(images, image{c.Key, p.Image, c.Run.Date, c.Run.DateAssumed})
			}
		}
	}
	return images, err
}

func availability(ctx context.Context, r *store.Reader, _ *noParams) ([]store.Availability, error) {
	return r.Availability(ctx)
}

// modelKeys takes a display name or a key: a built-in one, or one in the store.
func modelKeys(ctx context.Context, r *store.Reader, name string) ([]string, error) {
	keys, known := curve.ModelKeys(name)
	if known {
		return keys, nil
	}
	stored, err := r.HasModel(ctx, keys[0])
	if err == nil && !stored {
		err = errUnknownModel
	}
	return keys, err
}
