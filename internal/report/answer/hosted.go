package answer

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/metric"
	"github.com/infersweep/infersweep/internal/report/store"
)

// An APIOffer is what a hosted API gives within the limits, at the heaviest load that met
// them. Its tokens are of the kind that the question counts.
type APIOffer struct {
	curve.Title
	Prices model.TokenPrices `json:"token_prices"`
	// Cost is in dollars for a million tokens, and RequestCost for a thousand requests.
	Cost        float64 `json:"cost,omitzero"`
	RequestCost float64 `json:"cost_per_1k_requests"`
	// Served is the tokens a second at Point. Nothing above it is known to meet the limits.
	Served float64 `json:"served,omitzero"`
	// Ceiling, unless empty, says how it fell short at a heavier load.
	Ceiling string      `json:"ceiling,omitempty"`
	Point   Measurement `json:"point"`
	// USDPerMonth is the bill for the question's demand, if it has one.
	USDPerMonth float64 `json:"usd_per_month,omitzero"`
	// Flip is absent if no deployment on GPUs is cheaper at any load.
	Flip *Flip `json:"flip,omitempty"`

	point store.Entry
}

// withFailedPoints gives each hosted API's curve the points that failed in its run. Most
// that meet a rate limit fail, and they show what the API will not serve.
func withFailedPoints(ctx context.Context, r *store.Reader, curves []store.Curve) ([]store.Curve, error) {
	for i, c := range curves {
		if !c.PaidByToken {
			continue
		}
		points, err := r.RunPoints(ctx, c.Run.ID)
		if err != nil {
			return nil, err
		}
		failed := slices.DeleteFunc(points, func(p store.Entry) bool { return p.Verdict != model.Failed || p.Curve() != c.Key })
		curves[i].Points = slices.Concat(c.Points, failed)
	}
	return curves, nil
}

// addAPIs lists the hosted APIs, the cheapest first, and weighs them against the curves on GPUs.
func (r *Ranking) addAPIs(hosted, onGPUs []store.Curve, withModel bool) {
	if len(hosted) == 0 {
		return
	}
	for _, c := range hosted {
		offer, reason := r.apiOffer(c)
		offer.Title = c.Title(withModel)
		if reason.Code == "" {
			r.APIs = append(r.APIs, offer)
		} else {
			r.LeftOut = append(r.LeftOut, Entry{Title: offer.Title, Reason: reason})
		}
	}
	slices.SortStableFunc(r.APIs, func(a, b APIOffer) int { return cmp.Compare(a.RequestCost, b.RequestCost) })
	r.weighAPIs(r.rentals(onGPUs))
}

// apiOffer takes the heaviest valid point below the lightest that fell short.
func (r Ranking) apiOffer(c store.Curve) (APIOffer, Reason) {
	if reason := r.otherWorld(c); reason.Code != "" {
		return APIOffer{}, reason
	}
	if reason := r.lackingForLimits(c); reason.Code != "" {
		return APIOffer{}, reason
	}
	var offer APIOffer
	var short Reason
	found := false
	for _, p := range slices.SortedStableFunc(slices.Values(c.Points), func(a, b store.Entry) int { return a.Load().Compare(b.Load()) }) {
		short = r.shortfall(p)
		if short.Code != "" {
			break
		}
		if p.Verdict == model.Valid && p.Metrics[model.RequestCost] > 0 {
			offer, found = r.newAPIOffer(p), true
		}
	}
	if !found {
		return offer, cmp.Or(short, Reason{"no_valid_points", "all its points are suspect"})
	}
	offer.Ceiling = short.Message
	return offer, Reason{}
}

// shortfall says how an API's point misses the limits, or nothing.
func (r Ranking) shortfall(p store.Entry) Reason {
	at := "at " + p.Load().String() + " it "
	switch {
	case p.RateLimited():
		return Reason{"rate_limited", at + "was rate-limited"}
	case p.Verdict == model.Failed && slices.ContainsFunc(p.Reasons, func(why model.Reason) bool { return why.Code == model.SpendCap }):
		return Reason{} // which was our doing
	case p.Verdict == model.Failed:
		return Reason{overLimits, at + "failed"}
	case !p.Sustained():
		return Reason{"not_sustained", at + "was not sustained"}
	case !p.ByInteractivity() && !p.WithinLimits(), !r.meetsLimits(p):
		return Reason{overLimits, at + "missed the limits on speed or latency"}
	}
	return Reason{}
}

func (r Ranking) newAPIOffer(p store.Entry) APIOffer {
	served, cost := model.EndpointTotal, model.TokenCost
	switch r.Question.Tokens {
	case metric.Input:
		served, cost = model.EndpointInput, model.InputTokenCost
	case metric.Output:
		served, cost = model.EndpointOutput, model.OutputTokenCost
	}
	point := r.measurement(p)
	point.Value = 0 // the ranking's axis is of GPUs
	return APIOffer{Prices: p.Prices, Cost: p.Metrics[cost], RequestCost: p.Metrics[model.RequestCost], Served: p.Metrics[served], Point: point, point: p}
}

// rentals returns each deployment on GPUs that has a price and meets the limits, at its
// lowest cost. A small one may be the first to beat an API, though it ranks low.
func (r Ranking) rentals(curves []store.Curve) (all []Entry) {
	r.Question.By = string(metric.Cost)
	r.Y = r.Question.metric(metric.Cost)
	for _, c := range curves {
		title := c.Title(severalModels(curves))
		for _, c.Points = range byDeployment(c.Points) {
			offer, reason := r.offer(c)
			if reason.Code == "" && offer.Cost > 0 {
				all = append(all, Entry{Title: title, Offer: offer})
			}
		}
	}
	return all
}

func (e Entry) deployment() string { return fmt.Sprintf("%s (%s)", e.Name, e.Point.Parallelism) }
