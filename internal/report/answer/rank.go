package answer

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/infersweep/infersweep/internal/base/numeral"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/metric"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// A Ranking orders the curves of one model and workload. Its lists are never nil.
type Ranking struct {
	Subject
	// Question is as it was understood, with the usual choices filled in.
	Question Question       `json:"question"`
	X        metric.XAxis   `json:"x_axis"`
	Y        metric.Metric  `json:"y_axis"`
	Prices   hardware.Table `json:"prices"`
	// Ranked has the best first. LeftOut has the curves that cannot be ranked.
	Ranked  []Entry `json:"ranked"`
	LeftOut []Entry `json:"left_out"`
	// Notes are sentences that a reader of this ranking should see.
	Notes []string `json:"notes"`
}

// DetailedEntries is how many of the first entries are described at length.
const DetailedEntries = 3

// An Entry is one curve's answer.
type Entry struct {
	curve.Title
	// Rank counts from 1. An entry that is left out has a Reason instead, and has
	// the keys of an [Offer] only if the reason is below_range or above_range.
	Rank   int    `json:"rank,omitzero"`
	Reason Reason `json:"reason,omitzero"`
	// Lead is over the next entry.
	Lead *Lead `json:"lead,omitempty"`
	// Contender is set on the first entry, and on each that it does not lead by
	// more than the noise.
	Contender bool `json:"contender"`
	*Offer
}

// A Reason says why a curve is not ranked.
type Reason struct {
	// Code is below_range, above_range, over_ttft, no_figure, no_price, no_power,
	// no_valid_points, failed_eval, simulated or real.
	Code    string `json:"code"`
	Message string `json:"message"`
}

// An Offer is what a curve gives at one interactivity. What is unknown is absent.
type Offer struct {
	// Basis is measured or interpolated. Out of range, the figures are those of
	// the nearest point, and not of the target.
	Basis metric.Basis `json:"basis"`
	// Value is on the ranking's y axis, and Noise is its uncertainty, as the
	// logarithm of a ratio: 0.05 is about 5%.
	Value         float64 `json:"value"`
	Noise         float64 `json:"noise"`
	Interactivity float64 `json:"interactivity"`
	// Interval is Value, less and more its Noise.
	Interval model.Interval `json:"interval"`
	// Range is the lowest and highest interactivity of the frontier.
	Range [2]float64 `json:"range"`
	Conc  int        `json:"conc"`
	// Throughput for each GPU, Cost and Energy count the question's tokens.
	Throughput float64 `json:"throughput,omitzero"`
	Cost       float64 `json:"cost,omitzero"`
	Energy     float64 `json:"energy,omitzero"`
	// Values has every metric, by key.
	Values map[string]float64 `json:"values"`
	// Point is the one to launch. Where the figures are interpolated, it is the
	// faster neighbour, which meets the limits, and Slower is the other.
	Point  Measurement  `json:"point"`
	Slower *Measurement `json:"slower_point,omitempty"`
	Evals  []Eval       `json:"evals"`

	// Capacity meets the demand at these figures. Where they are interpolated,
	// PointCapacity meets it with copies of Point, as that was measured.
	Capacity      *Capacity `json:"capacity,omitempty"`
	PointCapacity *Capacity `json:"point_capacity,omitempty"`
	Fleet         *Fleet    `json:"fleet,omitempty"`
	// FastestWithinCost is the highest interactivity within the question's MaxCost.
	FastestWithinCost float64 `json:"fastest_within_cost,omitzero"`

	point store.Entry
}

// A Measurement is a point as a ranking gives it.
type Measurement struct {
	ID            int64              `json:"id,string"`
	RunID         int64              `json:"run_id,string"`
	Date          string             `json:"date"`
	DateAssumed   bool               `json:"date_assumed,omitempty"`
	Standing      runfolder.Standing `json:"standing"`
	ConfigKey     string             `json:"config_key,omitempty"`
	Image         *string            `json:"image"`
	Parallelism   string             `json:"parallelism"`
	GPUs          int                `json:"num_gpus"`
	Conc          int                `json:"conc"`
	Interactivity float64            `json:"interactivity"`
	TTFT          float64            `json:"ttft,omitzero"`
	Value         float64            `json:"value,omitzero"`
	Commands      []curve.Command    `json:"commands"`
	Notes         []model.Reason     `json:"notes,omitempty"`
}

// Best ranks the latest curves in scope. Throughput is always over all GPUs.
func Best(ctx context.Context, r *store.Reader, scope Scope, q Question, prices hardware.Table) (Ranking, error) {
	sub, err := scope.subject(ctx, r)
	if err := cmp.Or(err, CheckPrices(ctx, r, prices)); err != nil {
		return Ranking{}, err
	}
	curves, err := r.Latest(ctx, scope.query(sub))
	if err != nil {
		return Ranking{}, err
	}
	evals, err := evalsOf(ctx, r, scope.query(sub))
	if err != nil {
		return Ranking{}, err
	}
	curves = scope.narrow(curves)
	passed, emptied, reduced := withoutFailedEvals(curves, evals)
	ranking, err := Rank(sub, passed, q, prices)
	if err != nil {
		return Ranking{}, err
	}
	for _, c := range emptied {
		ranking.LeftOut = append(ranking.LeftOut, Entry{Title: c.Title(severalModels(curves)), Reason: Reason{"failed_eval", "it failed an eval: " + c.eval.String()}})
	}
	for _, c := range reduced {
		ranking.Notes = append(ranking.Notes, fmt.Sprintf("%s is ranked without the points that failed an eval: %s.", c.Name(), c.eval))
	}
	for _, e := range ranking.Ranked {
		e.Evals = scoresFor(e.point, evals)
		if e.Contender && slices.ContainsFunc(e.Evals, Eval.failed) {
			ranking.Notes = append(ranking.Notes, e.Name+" failed an eval: check its answers before you trust its speed.")
		}
	}
	return ranking, err
}

// Rank ranks curves of one subject, and leaves their evals empty. If the question
// names no order and no curve has a price, it ranks by throughput.
func Rank(sub Subject, curves []store.Curve, q Question, prices hardware.Table) (Ranking, error) {
	r, err := rank(sub, curves, q, prices)
	unpriced := slices.ContainsFunc(r.LeftOut, func(e Entry) bool { return e.Reason.Code == noPrice })
	if q.By != "" || !unpriced || len(r.Ranked) > 0 || slices.ContainsFunc(r.LeftOut, func(e Entry) bool { return e.Offer != nil }) {
		return r, err
	}
	q.By = string(metric.Throughput)
	r, err = rank(sub, curves, q, prices)
	r.Notes = append(r.Notes, "The table has no price for these accelerators, so they are ranked by throughput. Give your own prices to rank by cost.")
	return r, err
}

const noPrice = "no_price"

func rank(sub Subject, curves []store.Curve, q Question, prices hardware.Table) (Ranking, error) {
	if err := q.complete(); err != nil {
		return Ranking{}, err
	}
	x, err := metric.NewXAxis(metric.Interactivity, q.Percentile, sub.workload())
	if err != nil {
		return Ranking{}, QuestionError{err}
	}
	q.Percentile = x.Percentile
	q.Simulated = q.Simulated || len(curves) > 0 && !slices.ContainsFunc(curves, func(c store.Curve) bool { return !c.Simulated })
	r := Ranking{sub, q, x, q.metric(metric.Kind(q.By)), prices, []Entry{}, []Entry{}, curveNotes(curves)}
	for _, c := range curves {
		e := Entry{Title: c.Title(severalModels(curves))}
		if e.Offer, e.Reason = r.offer(c); e.Reason.Code == "" {
			r.Ranked = append(r.Ranked, e)
		} else {
			r.LeftOut = append(r.LeftOut, e)
		}
	}
	r.rankFasterCurves()
	slices.SortStableFunc(r.Ranked, r.compare)
	for i, e := range r.Ranked {
		r.Ranked[i].Contender = !newLead(r.Ranked[0], e).BeyondNoise
		r.Ranked[i].Rank = i + 1
		if i+1 < len(r.Ranked) {
			r.Ranked[i].Lead = newLead(r.Ranked[i], r.Ranked[i+1])
		}
	}
	r.addNotes()
	return r, nil
}

func (r Ranking) compare(a, b Entry) int { return curve.Better(a.Value, b.Value, r.Y.LowerIsBetter) }

// rankFasterCurves ranks each curve that is faster than asked at every point, if its
// slowest point already wins or ties. That point meets the limits as measured,
// so without it the winner would be wrong. Any other such curve could be better
// at the target than its points show, and has no known place.
func (r *Ranking) rankFasterCurves() {
	inRange := slices.Clone(r.Ranked)
	contends := func(e Entry) bool {
		if len(inRange) == 0 {
			return true
		}
		leader := slices.MinFunc(inRange, r.compare)
		return r.compare(e, leader) < 0 || !newLead(leader, e).BeyondNoise
	}
	r.LeftOut = slices.DeleteFunc(r.LeftOut, func(e Entry) bool {
		if e.Reason.Code != string(metric.BelowRange) || !contends(e) {
			return false
		}
		e.Reason, e.Basis = Reason{}, metric.AtPoint
		r.Ranked = append(r.Ranked, e)
		return true
	})
}

// eligible returns the points of c that may be ranked, or why there are none.
func (r Ranking) eligible(c store.Curve) ([]store.Entry, Reason) {
	if c.Simulated && !r.Question.Simulated {
		return nil, Reason{"simulated", "simulated curves are not ranked with real ones"}
	} else if !c.Simulated && r.Question.Simulated {
		return nil, Reason{"real", "real curves are not ranked with simulated ones"}
	}
	ttft, limit := r.X.In(metric.TTFT), r.Question.MaxTTFT
	has := func(m metric.Metric, p store.Entry) bool {
		_, ok := m.Of(metric.FiguresOf(p.Member, r.Prices))
		return ok
	}
	lacking := Reason{"no_power", "the table has no power for " + c.Hardware}
	if r.Y.Kind == metric.Cost {
		lacking = Reason{noPrice, fmt.Sprintf("the table has no %s price for %s", r.Y.Tier, c.Hardware)}
	}
	points := slices.Clone(c.Points)
	for _, test := range []struct {
		keep   func(store.Entry) bool
		reason Reason
	}{
		{func(p store.Entry) bool { return p.Verdict == model.Valid }, Reason{"no_valid_points", "all its points are suspect"}},
		{func(p store.Entry) bool { return p.Metrics[r.X.Metric] > 0 }, Reason{"no_figure", "no point has " + r.X.Metric}},
		{func(p store.Entry) bool { return metric.FiguresOf(p.Member, r.Prices)[r.Y.Source()] > 0 }, Reason{"no_figure", "no point has " + sourceInWords(r.Y)}},
		{func(p store.Entry) bool { return has(r.Y, p) }, lacking},
		{func(p store.Entry) bool { return limit == 0 || p.Metrics[ttft.Metric] > 0 }, Reason{"no_figure", "no point has " + ttft.Metric}},
		{func(p store.Entry) bool { return limit == 0 || p.Metrics[ttft.Metric] <= limit }, Reason{"over_ttft", fmt.Sprintf("no point has a %s TTFT within %g s", ttft.Percentile, limit)}},
	} {
		if points = slices.DeleteFunc(points, func(p store.Entry) bool { return !test.keep(p) }); len(points) == 0 {
			return nil, test.reason
		}
	}
	return points, Reason{}
}

func (r Ranking) offer(c store.Curve) (*Offer, Reason) {
	points, reason := r.eligible(c)
	if points == nil {
		return nil, reason
	}
	q, members := r.Question, store.Curve{Points: points}.Members()
	front := metric.FrontierFor(members, r.X, r.Y, r.Prices)
	at := front.At(q.Interactivity)
	if q.Measured || q.Interactivity == 0 {
		// On the metric's own frontier, the slowest point within the limit is the best.
		front = metric.NewFrontier(members, r.X, r.Y, r.Prices)
		if at = front.At(q.Interactivity); at.Basis != metric.AboveRange {
			at = front.At(at.High.X)
		}
	}
	o := &Offer{
		Basis: at.Basis, Noise: noise(points, at, r.X, r.Y), Interactivity: at.X, Range: front.Range(), Conc: at.Figures.Conc(),
		Throughput: at.Figures.Throughput(q.Tokens), Values: at.Figures.Values(), point: points[at.High.Index], Evals: []Eval{},
	}
	o.Value, o.Cost, o.Energy = o.Values[r.Y.Key], o.Values[q.metric(metric.Cost).Key], o.Values[q.metric(metric.Energy).Key]
	o.Point, o.Interval = r.measurement(o.point), around(o.Value, o.Noise)
	if q.MaxCost > 0 {
		o.FastestWithinCost, _ = metric.FrontierFor(members, r.X, q.metric(metric.Cost), r.Prices).FastestWithin(q.metric(metric.Cost), q.MaxCost)
	}
	within := ""
	if q.MaxTTFT > 0 {
		within = " within the limit on TTFT"
	}
	switch at.Basis {
	case metric.BelowRange:
		reason = Reason{string(at.Basis), fmt.Sprintf("its frontier%s starts at %.1f tok/s/user, with %s %s", within, at.X, numeral.Amount(o.Value), r.Y.Unit)}
	case metric.AboveRange:
		return o, Reason{string(at.Basis), fmt.Sprintf("its frontier%s ends at %.1f tok/s/user", within, at.X)}
	case metric.Interpolated:
		faster := front.At(at.High.X)
		o.Slower, o.PointCapacity = new(r.measurement(points[at.Low.Index])), newCapacity(q, faster.Figures, userPace(points, faster), o.Point.GPUs)
	}
	pace := userPace(points, at)
	o.Capacity, o.Fleet = newCapacity(q, at.Figures, pace, o.Point.GPUs), NewFleet(q.Megawatts, at.Figures, q.Tier, pace)
	return o, reason
}

func (r Ranking) measurement(p store.Entry) Measurement {
	return Measurement{
		ID: p.ID, RunID: p.Run.ID, Date: p.Run.Date, DateAssumed: p.Run.DateAssumed, Standing: p.Run.Standing, ConfigKey: p.ConfigKey, Image: p.Row().Image,
		Parallelism: p.DescribeTopology(), GPUs: p.GPUs, Conc: p.Conc, Interactivity: p.Metrics[r.X.Metric], TTFT: p.Metrics[r.X.In(metric.TTFT).Metric],
		Value: metric.FiguresOf(p.Member, r.Prices).Values()[r.Y.Key], Commands: p.Commands(), Notes: p.Notes,
	}
}

func (r *Ranking) addNotes() {
	note := func(format string, args ...any) { r.Notes = append(r.Notes, fmt.Sprintf(format, args...)) }
	if r.Question.Simulated {
		note("These results are simulated, and say nothing about real hardware.")
	}
	if slices.ContainsFunc(r.Ranked, func(e Entry) bool { return e.Point.Standing != runfolder.Official }) {
		note("These results are not official.")
	}
	if slices.ContainsFunc(r.Ranked, func(e Entry) bool { return e.Point.DateAssumed }) {
		note("Some dates are guessed from the times of files, so these may not be the latest results. Ingest them again with --date.")
	}
	if !r.workload().HasLengths() && slices.ContainsFunc(r.Ranked, func(e Entry) bool { return e.Label != r.Ranked[0].Label }) {
		note("These curves have different labels, so they may not have replayed the same traces in the same way.")
	}
	for _, e := range r.Ranked[:min(len(r.Ranked), DetailedEntries)] {
		if e.Contender && e.Slower != nil && e.Point.Interactivity > wideGap*e.Slower.Interactivity {
			note("%s was not measured between %.1f and %.1f tok/s/user. Its figures are a rough guess, and likely too good: measure there, or rank measured points.",
				e.Name, e.Slower.Interactivity, e.Point.Interactivity)
		}
	}
	if target := r.Question.Interactivity; target > 0 && !r.Question.Measured {
		for _, e := range r.Ranked[:min(len(r.Ranked), DetailedEntries)] {
			if e.Contender && e.Interactivity > target {
				note("%s is ranked at %.1f tok/s/user, where its frontier starts, and not at %g.", e.Name, e.Interactivity, target)
			}
		}
	}
}
