package answer

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/report/compare"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/metric"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// A Trend is a metric at one interactivity, over time. A workload that has none is read
// at the point that a ranking takes, and Interactivity is then 0. Its lists are never nil.
type Trend struct {
	Subject
	Interactivity float64        `json:"interactivity"`
	X             metric.XAxis   `json:"x_axis"`
	Y             metric.Metric  `json:"y_axis"`
	Prices        hardware.Table `json:"prices"`
	Lines         []Line         `json:"lines"`
}

// A Line is the history of one curve. It ends at its last measurement.
type Line struct {
	curve.Title
	// Steps has one for each run, oldest first. A day may have several.
	Steps []Step `json:"steps"`
}

// A Step is a curve as one run left it.
type Step struct {
	Date        string             `json:"date"`
	DateAssumed bool               `json:"date_assumed,omitempty"`
	Time        time.Time          `json:"time"`
	RunID       int64              `json:"run_id,string"`
	Standing    runfolder.Standing `json:"standing"`
	// Value is absent unless Basis is measured or interpolated. Basis and Range
	// are absent if no valid point has the figures.
	Value    float64        `json:"value,omitzero"`
	Noise    float64        `json:"noise,omitzero"`
	Interval model.Interval `json:"interval,omitzero"`
	Basis    metric.Basis   `json:"basis,omitempty"`
	Range    [2]float64     `json:"range,omitzero"`
	// Gap is the interactivity of the points on either side, if Basis is wide_gap.
	Gap [2]float64 `json:"gap,omitzero"`

	// The keys from here to Differences are those of [compare.Curve]. They judge
	// the throughput of the whole curve against the earlier runs, whatever Y is.

	Verdict      compare.Verdict      `json:"verdict"`
	MedianChange *float64             `json:"median_change"`
	Lost         []compare.Row        `json:"lost"`
	Differences  []compare.Difference `json:"differences"`
	// Notes are those of the run's points, with the points that have each.
	Notes []string `json:"notes,omitempty"`
	// Changelog has the entries of the run that bear on this curve.
	Changelog []Change `json:"changelog"`
}

// A TrendQuestion asks for a trend. Its zero values take the usual choices.
type TrendQuestion struct {
	Metric, Percentile string
	Interactivity      float64
}

// usualInteractivity is upstream's, in tokens a second for each user.
const usualInteractivity = 35

// Trends returns the history of the curves in scope.
func Trends(ctx context.Context, r *store.Reader, scope Scope, q TrendQuestion, prices hardware.Table) (Trend, error) {
	sub, err := scope.subject(ctx, r)
	if err := cmp.Or(err, checkNumber("interactivity", q.Interactivity), CheckPrices(ctx, r, prices)); err != nil {
		return Trend{}, err
	}
	x, xErr := metric.NewXAxis(metric.Interactivity, q.Percentile, sub.Workload)
	q.Interactivity = cmp.Or(q.Interactivity, usualInteractivity)
	if !sub.Workload.ByInteractivity() {
		q.Interactivity, q.Metric = 0, cmp.Or(q.Metric, usualOrder(sub.Workload).Key)
	}
	y, yErr := metric.Pick(q.Metric, sub.Workload, x.Percentile)
	if err := cmp.Or(xErr, yErr); err != nil {
		return Trend{}, QuestionError{err}
	}
	t := Trend{sub, q.Interactivity, x, y, prices, []Line{}}
	histories, err := r.Timelines(ctx, scope.query(sub))
	if err != nil {
		return Trend{}, err
	}
	for i := range histories {
		histories[i] = scope.narrow(histories[i])
	}
	histories = slices.DeleteFunc(histories, func(h []store.Curve) bool { return len(h) == 0 })
	withModel := slices.ContainsFunc(histories, func(h []store.Curve) bool { return h[0].Model != histories[0][0].Model })
	for _, history := range histories {
		line := Line{Title: history[0].Title(withModel)}
		for i, c := range history {
			entries, err := r.Changelog(ctx, c.Run.ID)
			if err != nil {
				return Trend{}, err
			}
			step := t.step(history[:i], c)
			step.Changelog = changesOf(c, entries)
			line.Steps = append(line.Steps, step)
		}
		t.Lines = append(t.Lines, line)
	}
	return t, nil
}

func (t Trend) step(earlier []store.Curve, c store.Curve) Step {
	judged := compare.Judge(earlier, c)
	s := Step{
		Date: c.Run.Date, DateAssumed: c.Run.DateAssumed, Time: c.Run.When(), RunID: c.Run.ID, Standing: c.Run.Standing,
		Verdict: judged.Verdict, MedianChange: judged.MedianChange, Lost: judged.Lost, Differences: judged.Differences, Notes: judged.PointNotes(),
	}
	if !c.ByInteractivity() {
		offer, _ := usualRanking(t.Subject, t.X, t.Prices).pointOffer(c)
		if offer != nil && valueOf(t.Y, offer.figures) > 0 {
			s.Basis, s.Value, s.Noise = metric.AtPoint, valueOf(t.Y, offer.figures), offer.Noise
			s.Interval = around(s.Value, s.Noise)
		}
		return s
	}
	front := metric.FrontierFor(c.Members(), t.X, t.Y, t.Prices)
	if len(front.Places) == 0 {
		return s
	}
	at := front.At(t.Interactivity)
	value, ok := t.Y.Of(at.Figures)
	if !ok {
		return s
	}
	s.Basis, s.Range = at.Basis, front.Range()
	switch {
	case curve.WideGap(at.Low, at.High):
		// A guess would move with the choice of points that a run measured. So would
		// the faster point, which a ranking takes.
		s.Basis, s.Gap = metric.InWideGap, [2]float64{at.Low.X, at.High.X}
	case at.Basis.InRange():
		s.Value, s.Noise = value, noise(c.Points, at, t.X, t.Y)
		s.Interval = around(value, s.Noise)
	}
	return s
}
