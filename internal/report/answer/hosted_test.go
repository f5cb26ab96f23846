package answer_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
)

// api is a point of a hosted API at so many dollars a million tokens, half of which are output.
func api(conc int, tokPerUser, tokPerSecond, cost float64) model.Point {
	p := record(conc, tokPerUser, 0)
	p.Identity = p.HostedAt(model.TokenPrices{Input: cost, Cached: cost, Output: cost})
	p.ConfigKey = "hosted"
	p.Metrics.SetBill(model.Bill{USD: cost * tokPerSecond / 1e6, Seconds: 1, Requests: tokPerSecond / 2000, InputTokens: tokPerSecond / 2, OutputTokens: tokPerSecond / 2})
	return p
}

func saysAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}

// A replica serves 8,000 tokens a second at $1 a million, or $21,024 a month.
func TestRentOrCallFlipsWithWholeReplicas(t *testing.T) {
	ranker(t, func(ask asker) {
		r := ask(question{})
		equal(t, "on GPUs", order(r), []string{"b200"})
		flip := r.APIs[0].Flip
		equal(t, "flip", []float64{flip.From, flip.FromRate, flip.USDPerMonth, flip.AlwaysFrom}, []float64{6250, 3.125, 21024, 25000})
		for demand, want := range map[float64]string{6000: "Call", 7000: "Rent", 9000: "Call", 13000: "Rent", 24500: "Call", 32100: "Rent"} {
			saysAll(t, ask(question{Demand: demand}).RentOrCall[:4], want)
		}
		saysAll(t, ask(question{Demand: 24500}).RentOrCall, "if it can serve that much", "measured only up to 20,000")
		equal(t, "bill for users", ask(question{Users: 10, Interactivity: 40}).APIs[0].USDPerMonth, 800*1.28*2.628)
		r = ask(question{Interactivity: 48})
		equal(t, "too slow", leftOut(r), map[string]string{"api": "over_limits"})
		saysAll(t, r.RentOrCall, "No hosted API")
	}, record(4, 50, 1000), api(4, 45, 20000, 1.28))
}

func TestAnAPIIsNotChosenAboveItsRateLimit(t *testing.T) {
	for _, verdict := range []model.Verdict{model.Suspect, model.Failed} {
		limited := api(64, 90, 9000, 0.1)
		limited.Mark(verdict, model.Reason{Code: model.RateLimited})
		ranker(t, func(ask asker) {
			saysAll(t, ask(question{Demand: 500}).RentOrCall, "Call the API", "cheaper at any load")
			r := ask(question{Demand: 5000})
			equal(t, "served", r.APIs[0].Served, 1000)
			saysAll(t, r.RentOrCall, "Rent GPUs", "at conc 64 it was rate-limited")
		}, record(4, 50, 1000), api(4, 60, 1000, 0.1), limited)
	}
}

func TestTheFlipAgreesWithTheBills(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		small := record(4, 50, 100+400*random.Float64(), on("h200"))
		small.Topology = model.OneServer(model.Parallelism{TP: 1})
		records := []model.Point{record(4, 50, 500+1000*random.Float64()), small, api(4, 50, 1e9, 0.5+2*random.Float64())}
		flip := rankUpstreams(question{}, records...).APIs[0].Flip
		rents := func(demand float64) bool {
			r := rankUpstreams(question{Demand: demand}, records...)
			return r.Ranked[0].Capacity.USDPerMonth < r.APIs[0].USDPerMonth
		}
		switch {
		case flip == nil && rents(1e6*random.Float64()):
			t.Error("GPUs win with no flip")
		case flip != nil && (rents(flip.From*random.Float64()) || !rents(flip.From*1.000001) || !rents(flip.AlwaysFrom*(1+random.Float64()))):
			t.Errorf("the bills disagree with %+v", flip)
		}
	}
}
