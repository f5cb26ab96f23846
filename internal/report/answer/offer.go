package answer

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/metric"
	"github.com/infersweep/infersweep/internal/report/store"
)

// otherWorld keeps simulated curves and real ones apart.
func (r Ranking) otherWorld(c store.Curve) Reason {
	switch {
	case c.Simulated && !r.Question.Simulated:
		return Reason{"simulated", "simulated curves are not ranked with real ones"}
	case !c.Simulated && r.Question.Simulated:
		return Reason{"real", "real curves are not ranked with simulated ones"}
	}
	return Reason{}
}

// offer returns the best that a curve gives within the limits, or why it gives nothing.
func (r Ranking) offer(c store.Curve) (*Offer, Reason) {
	if reason := r.otherWorld(c); reason.Code != "" {
		return nil, reason
	}
	if !c.ByInteractivity() {
		return r.pointOffer(c)
	}
	points, reason := r.eligible(c)
	if points == nil {
		return nil, reason
	}
	q := r.Question
	front := metric.FrontierFor(membersOf(points), r.X, r.Y, r.Prices)
	groups := [][]store.Entry{points}
	if q.hasDemand() {
		// A demand buys copies of one deployment. A small one may have the lowest
		// bill, though it lies far below the curve's frontier.
		groups = byDeployment(points)
	}
	var offers []*Offer
	for _, group := range groups {
		if o := r.bestOffer(group); o != nil {
			offers = append(offers, o)
		}
	}
	if offers == nil {
		return r.tooSlow(points, front)
	}
	offers = slices.DeleteFunc(offers, func(o *Offer) bool { return o.RankValue == 0 })
	if len(offers) == 0 {
		return nil, Reason{"no_figure", "no point has a known output throughput, by which users are counted"}
	}
	best := slices.MinFunc(offers, r.compareOffers)
	best.Range = front.Range()
	best.FastestWithinCost = r.fastestWithinCost(points)
	return best, Reason{}
}

// compareOffers puts the better first. Of equal bills, that is the one with more room to grow.
func (r Ranking) compareOffers(a, b *Offer) int {
	return cmp.Or(curve.Better(a.RankValue, b.RankValue, r.Y.LowerIsBetter), curve.Better(a.Value, b.Value, r.Y.LowerIsBetter))
}

func membersOf(points []store.Entry) []curve.Member { return store.Curve{Points: points}.Members() }

// sameDeployment reports whether two points of a curve differ only in their load.
func sameDeployment(a, b store.Entry) bool {
	return a.ConfigKey == b.ConfigKey && a.Topology == b.Topology
}

func byDeployment(points []store.Entry) (groups [][]store.Entry) {
	for _, p := range points {
		i := slices.IndexFunc(groups, func(group []store.Entry) bool { return sameDeployment(group[0], p) })
		if i < 0 {
			groups = append(groups, []store.Entry{p})
		} else {
			groups[i] = append(groups[i], p)
		}
	}
	return groups
}

// tooSlow describes a curve that never reaches the target, by its fastest point.
func (r Ranking) tooSlow(points []store.Entry, front metric.Frontier) (*Offer, Reason) {
	o := r.newOffer(points, front.At(r.Question.Interactivity))
	o.Range = front.Range()
	within := ""
	if r.Question.MaxTTFT > 0 {
		within = " within the limit on TTFT"
	}
	if r.Question.MaxLatency > 0 {
		within = " within the limits on latency"
	}
	return o, Reason{string(metric.AboveRange), fmt.Sprintf("its frontier%s ends at %.1f tok/s/user", within, o.Interactivity)}
}

// bestOffer returns the best point that is fast enough or, if that is better, the
// reading between two close points. It is nil if no point is fast enough.
func (r Ranking) bestOffer(points []store.Entry) *Offer {
	q := r.Question
	front := metric.NewFrontier(membersOf(points), r.X, r.Y, r.Prices)
	at := front.At(q.Interactivity)
	if at.Basis == metric.AboveRange {
		// A point that is slow from end to end is off the frontier, but may meet the limits.
		fast := slices.DeleteFunc(slices.Clone(points), func(p store.Entry) bool { return p.Metrics[r.X.Metric] < q.Interactivity })
		if len(fast) == 0 {
			return nil
		}
		return r.bestOffer(fast)
	}
	// On the metric's own frontier, the slowest point within the limit is the best.
	o := r.newOffer(points, front.At(at.High.X))
	along := metric.FrontierFor(membersOf(points), r.X, r.Y, r.Prices)
	between := along.At(q.Interactivity)
	if q.Measured || between.Basis != metric.Interpolated {
		return r.sized(o)
	}
	estimate := r.newOffer(points, between)
	slower := points[between.Low.Index]
	switch {
	case curve.Better(estimate.Value, o.Value, r.Y.LowerIsBetter) >= 0:
		return r.sized(o)
	case curve.WideGap(between.Low, between.High):
		o.stretchTo(estimate, r.measurement(slower).Value, r.Y.LowerIsBetter)
		o.Gap = newGap(slower, estimate, r.X)
		return r.sized(o)
	}
	estimate.Gap = newGap(slower, estimate, r.X)
	estimate.Slower = new(r.measurement(slower))
	estimate.oneBoot = estimate.oneBoot || bootedOnce(slower)
	r.sized(estimate)
	faster := r.sized(r.newOffer(points, along.At(between.High.X)))
	estimate.PointCapacity = faster.Capacity
	if !sameDeployment(slower, estimate.point) {
		estimate.Fleet = faster.Fleet // no one deployment gives the figures between two
	}
	return estimate
}

func newGap(slower store.Entry, between *Offer, x metric.XAxis) *Gap {
	faster := between.Point
	g := &Gap{From: slower.Metrics[x.Metric], To: faster.Interactivity}
	g.Measure = fmt.Sprintf("%s, at a concurrency above %d", faster.Parallelism, faster.Conc)
	if sameDeployment(slower, between.point) {
		g.Measure = fmt.Sprintf("%s, at a concurrency of about %d", faster.Parallelism, between.Conc)
	}
	return g
}

// newOffer returns the figures of a reading of some points.
func (r Ranking) newOffer(points []store.Entry, at metric.Reading) *Offer {
	q, point := r.Question, points[at.High.Index]
	o := &Offer{
		Basis: at.Basis, Noise: noise(points, at, r.X, r.Y), Interactivity: at.X, Conc: at.Figures.Conc(),
		Throughput: at.Figures.Throughput(q.Tokens), Values: at.Figures.Values(), Point: r.measurement(point), Evals: []Eval{},
		point: point, figures: withOutput(at.Figures, point.Workload), oneBoot: bootedOnce(point),
	}
	o.Value = valueOf(r.Y, at.Figures)
	o.Cost = o.Values[q.metric(metric.Cost).Key]
	o.Energy = o.Values[q.metric(metric.Energy).Key]
	o.Interval = around(o.Value, o.Noise)
	return o
}

// stretchTo widens the interval on its good side, to what an estimate over a wide
// gap allows. Nothing in the gap is better than the slower point.
func (o *Offer) stretchTo(estimate *Offer, slower float64, lowerIsBetter bool) {
	if lowerIsBetter {
		o.Interval[0] = min(o.Interval[0], max(estimate.Interval[0], slower))
	} else {
		o.Interval[1] = max(o.Interval[1], min(estimate.Interval[1], slower))
	}
}

// sized adds what the demand and the budget of power take, and the value to rank by.
func (r Ranking) sized(o *Offer) *Offer {
	q, pace := r.Question, r.userPace(o)
	needed := q.gpusNeeded(o.figures, pace)
	o.Capacity = newCapacity(needed, o.Point.GPUs, o.figures, q.Tier)
	o.Fleet = NewFleet(q.Megawatts, o.Point.GPUs, o.figures, q.Tier, pace)
	o.RankValue, o.RankInterval, o.anyBoot = o.Value, o.Interval, o.overAnyBoot()
	if !q.byBill() {
		return o
	}
	// The GPUs that a demand needs go with the cost of a token.
	billAt := func(cost float64) float64 {
		c := newCapacity(needed*(cost/o.Value), o.Point.GPUs, o.figures, q.Tier)
		return cmp.Or(c, &Capacity{}).USDPerMonth
	}
	o.RankValue = billAt(o.Value)
	o.RankInterval = model.Interval{billAt(o.Interval[0]), max(o.RankValue, billAt(o.Interval[1]))}
	o.anyBoot = model.Interval{billAt(o.anyBoot[0]), max(o.RankValue, billAt(o.anyBoot[1]))}
	return o
}

// userPace returns the output tokens a second that a user is charged: the speed
// that was asked for or, with none, what the usual user takes at the offer's point.
func (r Ranking) userPace(o *Offer) float64 {
	return cmp.Or(r.Question.Interactivity, max(o.Interactivity, o.point.Metrics[model.MedianInteractivity]))
}

func (r Ranking) fastestWithinCost(points []store.Entry) float64 {
	q := r.Question
	if q.MaxCost == 0 {
		return 0
	}
	cost := q.metric(metric.Cost)
	front := metric.NewFrontier(membersOf(points), r.X, cost, r.Prices)
	return fastestWithin(front.Places, q.MaxCost, q.Measured)
}

// fastestWithin returns the highest x at which a frontier of cost is at most limit,
// or 0. It reads between two points only if they are close.
func fastestWithin(places []curve.Place, limit float64, measuredOnly bool) float64 {
	firstOver := slices.IndexFunc(places, func(p curve.Place) bool { return p.Y > limit })
	switch {
	case len(places) == 0 || firstOver == 0:
		return 0
	case firstOver < 0:
		return places[len(places)-1].X
	}
	within, over := places[firstOver-1], places[firstOver]
	if measuredOnly || curve.WideGap(within, over) {
		return within.X
	}
	return curve.Reaches(within, over, limit)
}

func (r Ranking) measurement(p store.Entry) Measurement {
	return Measurement{
		ID: p.ID, RunID: p.Run.ID, Date: p.Run.Date, DateAssumed: p.Run.DateAssumed, Standing: p.Run.Standing, ConfigKey: p.ConfigKey, Image: p.Row().Image,
		Parallelism: p.DescribeTopology(), GPUs: p.GPUs, Conc: p.Conc, Rate: p.Rate, Attainment: p.Metrics[model.Attainment],
		Latency: p.Metrics[r.X.In(metric.EndToEnd).Metric], Interactivity: p.Metrics[r.X.In(metric.Interactivity).Metric], TTFT: p.Metrics[r.X.In(metric.TTFT).Metric],
		Value: valueOf(r.Y, metric.FiguresOf(p.Member, r.Prices)), Commands: p.Commands(), Notes: p.Notes,
	}
}
