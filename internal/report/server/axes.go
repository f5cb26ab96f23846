package server

import (
	"context"
	"net/http"
	"net/url"

	"github.com/infersweep/infersweep/internal/base/hardware"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/metric"
	"github.com/infersweep/infersweep/internal/result"
)

type pricesKey struct{}

// WithPrices makes a [Handler] use a table in place of the newest embedded one.
func WithPrices(h http.Handler, prices hardware.Table) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), pricesKey{}, prices)))
	})
}

// parsePrices reads prices, the date of an embedded table, and price and power,
// lists such as h200=2.5,b200=4. A request never names a file.
func parsePrices(ctx context.Context, params url.Values) (prices hardware.Table, err error) {
	prices, ok := ctx.Value(pricesKey{}).(hardware.Table)
	if !ok {
		prices = hardware.Default()
	}
	if date := params.Get("prices"); date != "" {
		if prices, err = hardware.Dated(date); err != nil {
			return prices, badRequest(err.Error())
		}
	}
	own, err := hardware.ParseOwn(params.Get("price"), params.Get("power"))
	if err != nil {
		return prices, badRequest(err.Error())
	}
	return prices.With(own), nil
}

// axes are those of a chart. They are chosen by the parameters metric (a key of
// Metrics), xmode, percentile, and those of [parsePrices].
type axes struct {
	// XMetric and YMetric name the figures of a point's metrics that X and Y follow from.
	XMetric string        `json:"x_metric"`
	YMetric string        `json:"y_metric"`
	X       metric.XAxis  `json:"x_axis"`
	Y       metric.Metric `json:"y_axis"`
	// Metrics are all the choices for Y.
	Metrics []metric.Metric `json:"metrics"`
	Prices  hardware.Table  `json:"prices"`
}

func parseAxes(ctx context.Context, params url.Values, sequence string) (a axes, err error) {
	if a.X, err = metric.NewXAxis(params.Get("xmode"), params.Get("percentile"), sequence == curve.AgenticSequence); err != nil {
		return a, badRequest(err.Error())
	}
	if a.Y, err = metric.ByKey(params.Get("metric")); err != nil {
		return a, badRequest(err.Error())
	}
	a.XMetric, a.YMetric, a.Metrics = a.X.Metric, a.Y.Source(), metric.All
	a.Prices, err = parsePrices(ctx, params)
	return a, err
}

// A place is where a point lies on a chart's axes, with 95% intervals. What the
// point lacks is absent, and without both X and Y it is not drawn.
type place struct {
	X         float64         `json:"x,omitzero"`
	Y         float64         `json:"y,omitzero"`
	XInterval result.Interval `json:"x_interval,omitzero"`
	YInterval result.Interval `json:"y_interval,omitzero"`
}

func (a axes) place(p curve.Point) (at place) {
	if x, ok := a.X.Of(p); ok {
		at.X, at.XInterval = x, p.Intervals[a.X.Metric]
	}
	figures := metric.FiguresOf(p, a.Prices)
	if y, ok := a.Y.Of(figures); ok {
		at.Y = y
	}
	if in, ok := a.Y.Interval(p, figures); ok {
		at.YInterval = in
	}
	return at
}

// draw puts the points of curves on the axes, and finds their frontiers and the
// best among them on each accelerator.
func (a axes) draw(curves []chartCurve) {
	keys, fronts := make([]curve.Key, len(curves)), make([]metric.Front, len(curves))
	for i, c := range curves {
		points := make([]curve.Point, len(c.Points))
		for j, p := range c.Points {
			points[j], c.Points[j].place = p.Point, a.place(p.Point)
		}
		keys[i], fronts[i] = c.Key, metric.NewFront(points, a.X, a.Y, a.Prices)
		curves[i].Frontier = fronts[i].Indexes()
	}
	for i, wins := range metric.BestPerChip(keys, fronts, a.Y) {
		curves[i].BestPerChip = wins
	}
}
