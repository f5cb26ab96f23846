package answer

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/numeral"
	"github.com/infersweep/infersweep/internal/model"
)

// This file answers "rent GPUs or call the API?". An API's bill grows with the load, and
// that of GPUs in steps of one replica. Loads are steady, in tokens a second all month.

// A Flip is the load at which GPUs become cheaper than an API.
type Flip struct {
	// From is the lowest load at which they are, and FromRate is that in requests a second.
	From     float64 `json:"from"`
	FromRate float64 `json:"from_request_rate"`
	// Deployment is the one that is cheaper there, of which one replica costs USDPerMonth.
	Deployment  string  `json:"deployment"`
	USDPerMonth float64 `json:"usd_per_month"`
	// AlwaysFrom is a load above which they always are. Below it, the API may be cheaper
	// again where a replica has just been added.
	AlwaysFrom float64 `json:"always_from"`
}

// monthlyBill is that of so many tokens a second, at a cost for each million.
func monthlyBill(tokensPerSecond, cost float64) float64 {
	const secondsPerHour, million = 3600, 1e6
	return tokensPerSecond * secondsPerHour * hoursPerMonth * cost / million
}

// flipOf returns nil if no deployment is cheaper than the API, even when it is full.
func flipOf(api APIOffer, rentals []Entry) *Flip {
	var first *Flip
	always := math.Inf(1)
	for _, e := range rentals {
		if e.Cost >= api.Cost {
			continue
		}
		serves := e.Throughput * float64(e.Point.GPUs)
		bill := monthlyBill(serves, e.Cost)
		even := bill / monthlyBill(1, api.Cost)
		// Replica n pays from n×even on, and is needed from (n-1)×serves on.
		lastLosing := max(1, math.Ceil(serves/(serves-even)-roundingSlack)-1)
		always = min(always, lastLosing*even)
		if first == nil || even < first.From {
			first = &Flip{From: even, Deployment: e.deployment(), USDPerMonth: bill}
		}
	}
	if first != nil {
		first.AlwaysFrom = always
		first.FromRate = first.From / api.Served * api.point.Metrics[model.RequestThroughput]
	}
	return first
}

// A weighing holds one API against the deployments on GPUs.
type weighing struct {
	Question
	api     APIOffer
	rentals []Entry
	// demand is in tokens a second, or 0. cheapest has the lowest bill for it.
	demand   float64
	cheapest Entry
}

// weighAPIs gives each API its flip and its bill, and the ranking its answer.
func (r *Ranking) weighAPIs(rentals []Entry) {
	if len(r.APIs) == 0 {
		r.RentOrCall = "No hosted API was measured within the limits, so none can stand in for GPUs."
		return
	}
	w := weighing{Question: r.Question, rentals: rentals}
	if len(rentals) > 0 {
		w.cheapest = slices.MinFunc(rentals, func(a, b Entry) int { return cmp.Compare(a.RankValue, b.RankValue) })
	}
	var all []weighing
	for i := range r.APIs {
		api := &r.APIs[i]
		w.demand = r.demandOn(*api, w.cheapest.Offer)
		api.USDPerMonth, api.Flip = monthlyBill(w.demand, api.Cost), flipOf(*api, rentals)
		w.api = *api
		all = append(all, w)
	}
	able := slices.IndexFunc(all, func(w weighing) bool { return !w.overCeiling() })
	r.RentOrCall = strings.Join(all[max(0, able)].sentences(), " ")
}

// demandOn returns the question's demand in tokens a second. A user takes as many
// from the API as from the GPUs, if there are any.
func (r Ranking) demandOn(api APIOffer, onGPUs *Offer) float64 {
	q, output := r.Question, api.point.Metrics[model.EndpointOutput]
	if q.Users == 0 || output == 0 {
		return q.Demand
	}
	pace := cmp.Or(q.Interactivity, api.Point.Interactivity)
	if onGPUs != nil {
		pace = r.userPace(onGPUs)
	}
	return max(q.Demand, q.Users*pace*api.Served/output)
}

func (w weighing) overCeiling() bool { return w.api.Ceiling != "" && w.demand > w.api.Served }

func (w weighing) tokens(perSecond float64) string {
	return fmt.Sprintf("%s %s tok/s", numeral.Amount(perSecond), w.Tokens)
}

func (w weighing) sentences() (all []string) {
	switch {
	case w.api.Cost == 0:
		return []string{fmt.Sprintf("%s has no count of %s tokens, so it cannot be compared with GPUs.", w.api.Name, w.Tokens)}
	case len(w.rentals) == 0:
		all = []string{"No deployment on GPUs of this model and workload has a price and meets the limits, so there is none to compare with."}
	case w.demand > 0:
		all = []string{w.forDemand(), w.flip()}
	default:
		all = []string{w.flip()}
	}
	return slices.DeleteFunc(append(all, w.doubt(), w.reach()), func(s string) bool { return s == "" })
}

func (w weighing) forDemand() string {
	c := w.cheapest.Capacity
	gpus := fmt.Sprintf("$%s a month for %d × %d GPUs of %s", numeral.Amount(c.USDPerMonth), c.Replicas, w.cheapest.Point.GPUs, w.cheapest.deployment())
	api := fmt.Sprintf("$%s a month for %s", numeral.Amount(w.api.USDPerMonth), w.api.Name)
	switch {
	case w.overCeiling():
		return fmt.Sprintf("Rent GPUs for this demand of %s, which no API has served within the limits: %s.", w.tokens(w.demand), gpus)
	case c.USDPerMonth < w.api.USDPerMonth:
		return fmt.Sprintf("Rent GPUs for this demand of %s: %s, against %s.", w.tokens(w.demand), gpus, api)
	case w.demand > w.api.Served:
		return fmt.Sprintf("Call the API for this demand of %s, if it can serve that much: %s, against %s.", w.tokens(w.demand), api, gpus)
	}
	return fmt.Sprintf("Call the API for this demand of %s: %s, against %s.", w.tokens(w.demand), api, gpus)
}

func (w weighing) flip() string {
	f := w.api.Flip
	if f == nil {
		return fmt.Sprintf("%s, at $%s a million %s tokens, is cheaper at any load than the GPUs measured, which cost at least $%s at %s prices.",
			w.api.Name, numeral.Amount(w.api.Cost), w.Tokens, numeral.Amount(w.lowestCost().Cost), w.Tier)
	}
	text := fmt.Sprintf("%s is cheaper below a steady %s (%s req/s), where one replica of %s pays for itself, at $%s a month at %s prices.",
		w.api.Name, w.tokens(f.From), numeral.Amount(f.FromRate), f.Deployment, numeral.Amount(f.USDPerMonth), w.Tier)
	if f.AlwaysFrom > f.From {
		return fmt.Sprintf("%s GPUs come in whole replicas, so the API may win again where one is added; above %s GPUs always win.", text, w.tokens(f.AlwaysFrom))
	}
	return text + " Above that GPUs always win."
}

func (w weighing) lowestCost() Entry {
	return slices.MinFunc(w.rentals, func(a, b Entry) int { return cmp.Compare(a.Cost, b.Cost) })
}

// doubt says if noise could decide whether GPUs ever win.
func (w weighing) doubt() string {
	if len(w.rentals) == 0 {
		return ""
	}
	e := w.lowestCost()
	if w.api.Cost < e.Interval[0] || w.api.Cost > e.Interval[1] {
		return ""
	}
	return fmt.Sprintf("Whether GPUs ever win is too close to call: full, %s costs from $%s to $%s a million.", e.deployment(), numeral.Amount(e.Interval[0]), numeral.Amount(e.Interval[1]))
}

// reach says how much of the API's side of the answer was measured.
func (w weighing) reach() string {
	needed := w.demand
	if needed == 0 && w.api.Flip != nil {
		needed = w.api.Flip.From
	}
	switch {
	case needed > 0 && needed <= w.api.Served:
		return ""
	case w.api.Ceiling != "":
		return fmt.Sprintf("But %s has served only %s within the limits, and %s: above that it cannot stand in for GPUs.", w.api.Name, w.tokens(w.api.Served), w.api.Ceiling)
	}
	return fmt.Sprintf("%s was measured only up to %s; its latency and its rate limits above that are not known.", w.api.Name, w.tokens(w.api.Served))
}
