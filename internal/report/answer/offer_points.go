package answer

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/infersweep/infersweep/internal/base/numeral"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/metric"
	"github.com/infersweep/infersweep/internal/report/store"
)

// This file ranks the workloads that are not read at an interactivity: those by rate, and
// embeddings and rerank. Only their measured points count.

// pointOffer returns the best that any deployment of a curve gives within the limits.
func (r Ranking) pointOffer(c store.Curve) (*Offer, Reason) {
	if reason := r.lackingForLimits(c); reason.Code != "" {
		return nil, reason
	}
	var offers []*Offer
	for _, points := range byDeployment(slices.Concat(c.Points, c.FailedRates)) {
		if c.Traffic.OpenLoop {
			offers = append(offers, r.highestRate(points)...)
			continue
		}
		for _, p := range points {
			if p.Verdict == model.Valid && p.WithinLimits() && r.meetsLimits(p) {
				offers = append(offers, r.measuredOffer(p))
			}
		}
	}
	if offers == nil {
		return nil, r.whyNoPoint(c)
	}
	if !slices.ContainsFunc(offers, func(o *Offer) bool { return o.figures[r.Y.Source()] > 0 }) {
		return nil, Reason{"no_figure", "no point has " + sourceInWords(r.Y)}
	}
	offers = slices.DeleteFunc(offers, func(o *Offer) bool { return o.Value == 0 || r.sized(o).RankValue == 0 })
	if len(offers) == 0 {
		return nil, r.lackingInTable(c)
	}
	return slices.MinFunc(offers, r.compareOffers), Reason{}
}

// lackingForLimits names a figure that the limits need and no point has, if there is one.
func (r Ranking) lackingForLimits(c store.Curve) Reason {
	for _, limit := range r.limits() {
		if !slices.ContainsFunc(c.Points, func(p store.Entry) bool { return p.Metrics[limit.figure] > 0 }) {
			return Reason{"no_figure", "no point has " + limit.figure}
		}
	}
	return Reason{}
}

// A limit is the question's bound on one of a point's figures.
type limit struct {
	figure      string
	least, most float64
}

func (r Ranking) limits() []limit {
	q := r.Question
	all := []limit{
		{figure: r.X.In(metric.Interactivity).Metric, least: q.Interactivity},
		{figure: r.X.In(metric.TTFT).Metric, most: q.MaxTTFT},
		{figure: r.X.In(metric.EndToEnd).Metric, most: q.MaxLatency},
	}
	return slices.DeleteFunc(all, func(l limit) bool { return l.least == 0 && l.most == 0 })
}

func (r Ranking) meetsLimits(p store.Entry) bool {
	return !slices.ContainsFunc(r.limits(), func(l limit) bool {
		v, ok := p.Value(l.figure)
		return !ok || v < l.least || l.most > 0 && v > l.most
	})
}

func (r Ranking) whyNoPoint(c store.Curve) Reason {
	lightest := slices.MinFunc(slices.Concat(c.FailedRates, c.Points), func(a, b store.Entry) int { return a.Load().Compare(b.Load()) })
	at := "its lightest load, " + lightest.Load().String() + ", "
	switch {
	case lightest.RateLimited():
		return Reason{"rate_limited", at + "was rate-limited"}
	case lightest.Verdict == model.Failed:
		return Reason{"no_valid_points", at + "failed"}
	case !lightest.Sustained():
		return Reason{"not_sustained", at + "was not sustained"}
	case !lightest.WithinLimits():
		return Reason{overLimits, at + fmt.Sprintf("had only %.1f%% of its requests within the limits", 100*lightest.Metrics[model.Attainment])}
	case !r.meetsLimits(lightest):
		return Reason{overLimits, at + "is over the limits that were asked for"}
	}
	return Reason{"no_valid_points", "no valid point is within the limits"}
}

const overLimits = "over_limits"

// highestRate returns the one offer of a deployment, by [model.HighestRate], or none.
func (r Ranking) highestRate(entries []store.Entry) []*Offer {
	points := make([]model.Point, len(entries))
	for i, p := range entries {
		points[i] = p.Point
		if !r.meetsLimits(p) {
			points[i].Verdict = model.Failed
		}
	}
	best, missed := model.HighestRate(points)
	if best < 0 {
		return nil
	}
	o := r.measuredOffer(entries[best])
	o.MissedRate = points[best].Metrics[model.MissedRate]
	if missed >= 0 {
		o.MissedRate = min(points[missed].Rate, cmp.Or(o.MissedRate, math.Inf(1)))
	}
	// The true highest rate lies anywhere below the one that missed.
	room := max(1, o.MissedRate/o.Point.Rate)
	if r.Y.LowerIsBetter {
		o.Interval[0] = min(o.Interval[0], o.Value/room)
	} else {
		o.Interval[1] = max(o.Interval[1], o.Value*room)
	}
	return []*Offer{o}
}

func (r Ranking) measuredOffer(p store.Entry) *Offer {
	figures, at := metric.FiguresOf(p.Member, r.Prices), curve.Place{}
	speed := p.Metrics[r.X.In(metric.Interactivity).Metric]
	o := r.newOffer([]store.Entry{p}, metric.Reading{Basis: metric.AtPoint, X: speed, Figures: figures, Low: at, High: at})
	o.RatePerGPU = valueOf(metric.RatePerGPU, figures)
	o.TextsPerGPU = valueOf(metric.TextsPerGPU, figures)
	if requests := cmp.Or(p.Rate, p.Metrics[model.RequestThroughput]); requests > 0 {
		const secondsPerHour = 3600
		o.RequestCost = 1000 * float64(p.GPUs) * figures.USDPerHour(r.Question.Tier) / (secondsPerHour * requests)
	}
	return o
}

// valueOf returns 0 for a metric that the figures do not give.
func valueOf(m metric.Metric, figures metric.Figures) float64 {
	if v, ok := m.Of(figures); ok {
		return v
	}
	return 0
}

// neverMissed reports whether the offer is of the highest rate that was measured.
func (o *Offer) neverMissed() bool { return o.Point.Rate > 0 && o.MissedRate == 0 }

// rateDoubt returns the first entry that may be ahead of the winner at a rate that was
// not measured, and those rates in words.
func (r Ranking) rateDoubt() (rival Entry, rates string) {
	for _, e := range r.Ranked[1:] {
		switch {
		case !e.Contender:
		case e.neverMissed():
			return e, "above " + e.Point.Load().String()
		case e.MissedRate > e.Point.Rate*math.Exp(2*repeatNoise):
			return e, fmt.Sprintf("between %s and %s", numeral.Amount(e.Point.Rate), numeral.Amount(e.MissedRate)+" req/s")
		}
	}
	return Entry{}, ""
}

func (r Ranking) rateNotes() (notes []string) {
	if r.Workload.Traffic.OpenLoop && !r.Workload.Traffic.Limits.Any() && len(r.limits()) == 0 {
		notes = append(notes, "These points were measured under no latency limits, so any rate that was sustained counts, however slow.")
	}
	for _, e := range r.Ranked[:min(len(r.Ranked), DetailedEntries)] {
		if e.neverMissed() {
			notes = append(notes, fmt.Sprintf("%s missed at no rate above %s, so it may serve more.", e.Name, e.Point.Load()))
		}
	}
	return notes
}
