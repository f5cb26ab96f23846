package answer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/metric"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// MaxOverlays is the most runs, and the most days, that a chart is compared with.
const MaxOverlays = 16

// A ChartQuestion asks for a chart. Its zero values take the usual choices.
type ChartQuestion struct {
	Metric, XMode, Percentile string
	// Runs, whatever their standing, and the curves as they stood on Dates are
	// drawn over the others. Where the scope names no model or workload, the
	// chart takes one that the first run has.
	Runs  []store.Run
	Dates []string
}

// A Chart is the curves of one model and workload on two axes. Its lists are never nil.
type Chart struct {
	Subject
	// Dates are the days on which this model and workload were measured, newest first.
	Dates []string `json:"dates"`
	// XMetric and YMetric name the figures of a point's metrics that X and Y follow from.
	XMetric string         `json:"x_metric"`
	YMetric string         `json:"y_metric"`
	X       metric.XAxis   `json:"x_axis"`
	Y       metric.Metric  `json:"y_axis"`
	Prices  hardware.Table `json:"prices"`
	// YLimit is the y that the workload's limits set, if they set one.
	YLimit float64 `json:"y_limit,omitzero"`
	// Curves has the overlays last.
	Curves []ChartCurve `json:"curves"`
	// Envelopes has one for each accelerator that has a frontier. Overlays are no part of them.
	Envelopes []Envelope `json:"envelopes"`
	// LogX and LogY are set where a linear scale would flatten most points.
	LogX bool `json:"log_x"`
	LogY bool `json:"log_y"`
	// Undrawn are sentences that name the accelerators whose points lack a figure for the axes.
	Undrawn []string `json:"undrawn"`
	// Runs are those that the points come from, and the store's newest if it has
	// none to draw, so that older curves are not taken for its result.
	Runs []Run `json:"runs"`
	// Notes are sentences that a reader of this chart should see.
	Notes []string `json:"notes"`
}

// A ChartCurve is a curve with its own frontier.
type ChartCurve struct {
	// An overlay's ID is that of its curve, then ~r and its run.
	curve.Title
	Points []ChartRow `json:"points"`
	// Frontier holds indexes of Points, in order of rising x.
	Frontier []int `json:"frontier"`
	// Line joins the points of the frontier.
	Line []Stretch `json:"line"`
	// BestPerChip is set on a curve that holds a stretch of its accelerator's envelope.
	BestPerChip bool `json:"best_per_chip"`
	Overlay     bool `json:"overlay,omitempty"`
	// Compared is set on a curve that an overlay is to be seen beside.
	Compared bool `json:"compared,omitempty"`
}

// A Row is a stored point, with its run and what a reader needs to repeat it.
type Row struct {
	ID int64 `json:"id,string"`
	curve.Row
	RunID       int64              `json:"run_id,string"`
	Date        string             `json:"date"`
	DateAssumed bool               `json:"date_assumed,omitempty"`
	Standing    runfolder.Standing `json:"standing"`
	Parallelism string             `json:"parallelism"`
	Commands    []curve.Command    `json:"commands"`
	// Output is the output tokens a second for each GPU of the whole deployment.
	Output         float64        `json:"output_only,omitzero"`
	OutputInterval model.Interval `json:"output_only_interval,omitzero"`
}

// NewRow returns p as answers give it.
func NewRow(p store.Entry) Row {
	figures := metric.FiguresOf(p.Member, hardware.Table{})
	row := Row{
		ID: p.ID, Row: p.Row(), RunID: p.Run.ID, Date: p.Run.Date, DateAssumed: p.Run.DateAssumed, Standing: p.Run.Standing,
		Parallelism: p.DescribeTopology(), Commands: p.Commands(), Output: figures.Throughput(metric.Output),
	}
	// The figure that was measured may count fewer GPUs. Its interval is then scaled as it is.
	for _, name := range []string{model.OutputThroughput, model.OutputThroughputAllGPUs} {
		if in, ok := p.Intervals[name]; ok && figures[name] > 0 {
			share := row.Output / figures[name]
			row.OutputInterval = model.Interval{in[0] * share, in[1] * share}
		}
	}
	return row
}

// A ChartRow is a point and its place on the axes, with 95% intervals. What it
// lacks is absent, and Lacks is then set. Otherwise an absent Y is 0, as a goodput may be.
type ChartRow struct {
	Row
	X         float64        `json:"x,omitzero"`
	Y         float64        `json:"y,omitzero"`
	XInterval model.Interval `json:"x_interval,omitzero"`
	YInterval model.Interval `json:"y_interval,omitzero"`
	Status    string         `json:"status" enum:"frontier,dominated,suspect,no_figure,within_limits,over_limits,not_sustained"`
	// Lacks says why a point is not drawn, as in "no rental price".
	Lacks string `json:"lacks,omitempty"`
	// OnEnvelope is set if no curve of its accelerator is better at its x.
	OnEnvelope bool `json:"on_envelope,omitempty"`
}

// Draw returns the chart of the latest curves in scope. A model or workload that
// was never measured gives a chart with no curves, which offers the others.
func Draw(ctx context.Context, r *store.Reader, scope Scope, q ChartQuestion, prices hardware.Table) (Chart, error) {
	sub, err := scope.subject(ctx, r, q.Runs...)
	if err != nil && !errors.As(err, new(QuestionError)) {
		return Chart{}, err
	}
	if err := CheckPrices(ctx, r, prices); err != nil {
		return Chart{}, err
	}
	x, xErr := metric.NewXAxis(q.XMode, q.Percentile, sub.Workload)
	y, yErr := metric.Pick(q.Metric, sub.Workload, x.Percentile)
	if err := cmp.Or(xErr, yErr); err != nil {
		return Chart{}, QuestionError{err}
	}
	c := Chart{
		Subject: sub, XMetric: x.Metric, YMetric: y.Source(), X: x, Y: y, Prices: prices,
		YLimit: y.Limit(sub.Workload.Traffic.Limits), Curves: []ChartCurve{}, Envelopes: []Envelope{}, Runs: []Run{},
	}
	query := scope.query(sub)
	latest, err := latestWithEvals(ctx, r, query)
	if err != nil {
		return Chart{}, err
	}
	latest, overlays, err := q.overlays(ctx, r, query, latest)
	if err != nil {
		return Chart{}, err
	}
	c.add(scope.narrow(latest), scope.narrow(overlays))
	if c.Dates, err = r.Dates(ctx, query.Models, sub.Sequence); err != nil {
		return Chart{}, err
	}
	run, found, err := r.NewestRun(ctx)
	if found && run.Valid+run.Suspect+run.Evals == 0 && query.Date == "" && query.RunID == 0 {
		c.addRun(run)
	}
	return c, err
}

// overlays returns the curves to draw over the latest ones. None is drawn twice:
// a run's curve takes the place of the same among the latest, and a day's is
// left out if it has not changed since.
func (q ChartQuestion) overlays(ctx context.Context, r *store.Reader, of store.Query, latest []store.Curve) (under, over []store.Curve, err error) {
	among := func(curves []store.Curve, c store.Curve) bool {
		return slices.ContainsFunc(curves, func(other store.Curve) bool { return other.Key == c.Key && other.Run.ID == c.Run.ID })
	}
	for _, run := range q.Runs {
		curves, err := latestWithEvals(ctx, r, store.Query{Models: of.Models, Sequence: of.Sequence, RunID: run.ID, OnlyRun: true})
		if err != nil {
			return nil, nil, err
		}
		over = append(over, curves...)
	}
	under = slices.DeleteFunc(latest, func(c store.Curve) bool { return among(over, c) })
	if len(q.Dates) > MaxOverlays {
		return nil, nil, wrong("a chart is compared with at most %d days", MaxOverlays)
	}
	for _, date := range q.Dates {
		if _, err := time.Parse(time.DateOnly, date); err != nil {
			return nil, nil, wrong("%.40q is not a day as YYYY-MM-DD", date)
		}
		curves, err := latestWithEvals(ctx, r, store.Query{Models: of.Models, Sequence: of.Sequence, Date: date})
		if err != nil {
			return nil, nil, err
		}
		over = append(over, slices.DeleteFunc(curves, func(c store.Curve) bool { return among(under, c) || among(over, c) })...)
	}
	return under, over, nil
}

func (c *Chart) add(latest, overlays []store.Curve) {
	all := slices.Concat(latest, overlays)
	c.Notes = curveNotes(all)
	withModel := severalModels(all)
	byRate := c.Workload.Traffic.OpenLoop
	var fronts []metric.Frontier
	for i, stored := range all {
		var front metric.Frontier
		if !byRate {
			front = metric.NewFrontier(stored.Members(), c.X, c.Y, c.Prices)
		}
		drawn := ChartCurve{Title: stored.Title(withModel), Frontier: front.Indexes(), Line: []Stretch{}, Overlay: i >= len(latest)}
		for n, p := range stored.Points {
			drawn.Points = append(drawn.Points, c.place(p, slices.Contains(drawn.Frontier, n)))
			c.addRun(p.Run)
		}
		if drawn.Overlay {
			drawn.Title = drawn.OfRun(stored.Run.ID, overlayName(stored, overlays))
		} else if !byRate {
			fronts = append(fronts, metric.NewFrontier(rankable(stored), c.X, c.Y, c.Prices))
		}
		for _, s := range front.Line(c.X) {
			drawn.Line = append(drawn.Line, newStretch(drawn.ID, s))
		}
		if byRate {
			joinRates(&drawn, stored)
		}
		c.Curves = append(c.Curves, drawn)
	}
	if byRate {
		c.markHighestRates(latest)
	}
	c.addEnvelopes(fronts)
	c.markCompared()
	c.chooseScales()
	c.Undrawn = c.undrawn()
}

func (c *Chart) chooseScales() {
	var xs, ys []float64
	for _, drawn := range c.Curves {
		for _, p := range drawn.Points {
			if p.Lacks == "" {
				xs, ys = append(xs, p.X), append(ys, p.Y)
			}
		}
	}
	c.LogX, c.LogY = metric.Crowded(xs), metric.Crowded(ys)
	if slices.Contains(ys, 0) {
		c.LogX, c.LogY = false, false
	}
}

func overlayName(c store.Curve, overlays []store.Curve) string {
	sameDay := func(other store.Curve) bool {
		return other.Key == c.Key && other.Run.Date == c.Run.Date && other.Run.ID != c.Run.ID
	}
	switch {
	case c.Run.Standing != runfolder.Official:
		return fmt.Sprintf("%s run %d", c.Run.Standing, c.Run.ID)
	case slices.ContainsFunc(overlays, sameDay):
		return fmt.Sprintf("%s, run %d", c.Run.Date, c.Run.ID)
	}
	return c.Run.Date
}

func (c *Chart) addRun(run store.Run) {
	if !slices.ContainsFunc(c.Runs, func(other Run) bool { return other.ID == run.ID }) {
		c.Runs = append(c.Runs, NewRun(run))
	}
}

func (c *Chart) place(p store.Entry, onFrontier bool) ChartRow {
	at := ChartRow{Row: NewRow(p)}
	figures := metric.FiguresOf(p.Member, c.Prices)
	if y, ok := c.Y.Of(figures); ok {
		at.Y = y
	} else if _, measured := p.Metrics[c.Y.Source()]; !measured || !c.Y.MayBeZero() {
		at.Lacks = c.lacking(figures)
	}
	if in, ok := c.Y.Interval(p.Member, figures); ok {
		at.YInterval = in
	}
	if x, ok := c.X.Of(p.Member); ok {
		at.X, at.XInterval = x, p.Intervals[c.X.Metric]
	} else {
		at.Lacks = noFigureFor(c.X.Label)
	}
	switch {
	case p.Rate > 0:
		at.Status = rateStatus(p)
	case p.Verdict == model.Suspect:
		at.Status = "suspect"
	case at.Lacks != "":
		at.Status = "no_figure"
	case onFrontier:
		at.Status = "frontier"
	default:
		at.Status = "dominated"
	}
	return at
}
