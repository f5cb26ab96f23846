package recipe

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/numeral"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/upstream/engineargs"
)

// This file has the loads that a recipe sets in place of its rows' concurrencies:
// a list of rates, or a search. All concurrencies of a setup then resolve alike, as
// the highest does, so they ask for the same points.

// usualSizing is the size of a rate's point where the recipe gives none.
var usualSizing = load.Sizing{Duration: time.Minute, Fewest: 100}

// trafficFields are those of the bench section that an eval and a replay leave alone.
var trafficFields = []string{"request-rate", "max-concurrency", "burstiness", "duration", "goodput", "attainment", "search", "images", "image-size", "random-batch-size"}

// mostTries is how many times a point's deadline a search gets.
const mostTries = 8

// An openLoop holds the fields of the bench section that are no field of a [load.Spec].
type openLoop struct {
	rates          rateList
	maxConcurrency int
	// ownRate says that the one rate is 0 until a log gives it.
	ownRate bool
}

// OwnLoads reports whether the recipe sets the loads, and the row's concurrencies do not.
func (r Resolved) OwnLoads() bool { return r.Rates != nil || r.Bench.Search }

// resolveHighest resolves a point with loads of its own as the highest concurrency of its setup.
func (b *Book) resolveHighest(t Target, faults *diag.List) (Resolved, bool) {
	t.Conc = t.MaxConc
	resolved, ok := b.Resolve(t, faults)
	if ok && !resolved.OwnLoads() {
		faults.Add(diag.Place{File: resolved.File}, "bad-bench", t.Row.Key+" has rates or a search at some concurrencies, and not at its highest",
			"make request-rate and search independent of conc")
		return resolved, false
	}
	return resolved, ok
}

// Points returns one for each rate, and with no rates r itself.
func (r Resolved) Points() []Resolved {
	if r.Rates == nil {
		return []Resolved{r}
	}
	var points []Resolved
	for _, rate := range r.Rates {
		point := r
		point.Rates, point.Bench = []float64{rate}, r.Bench.AtRate(rate)
		points = append(points, point)
	}
	return points
}

// Identify gives the identity of a row the load and the limits of one of [Resolved.Points].
// The rate of an srt-slurm recipe only slows a closed loop, and is no part of it.
func (r Resolved) Identify(id model.Identity) model.Identity {
	spec := r.Bench
	if r.Rates == nil {
		spec.Rate = 0
	}
	id = spec.Identify(id)
	if r.OwnLoads() {
		id.Conc = spec.Concurrency
	}
	return id
}

// apply completes a spec whose settings have been assigned, and returns its rates from the lowest.
func (o openLoop) apply(spec *load.Spec, given func(name string) bool) ([]float64, error) {
	if given("attainment") && spec.Attainment == 0 {
		return nil, errors.New("attainment must be a share above 0 and at most 1")
	}
	if spec.Duration > 0 && !given("num-prompts") {
		spec.Count = 0
	}
	if len(o.rates) == 0 {
		if given("burstiness") || given("max-concurrency") {
			return nil, errors.New("burstiness and max-concurrency need a request-rate")
		}
		return nil, nil
	}
	switch {
	case spec.Search && len(o.rates) > 1:
		return nil, errors.New("search takes one request-rate, the first to try")
	case given("burstiness") && !(spec.Burstiness > 0):
		return nil, errors.New("burstiness must be a positive number")
	case given("max-concurrency") && o.maxConcurrency < 1:
		return nil, errors.New("max-concurrency must be at least 1")
	}
	if !given("num-warmups") {
		spec.Warmups = min(spec.Concurrency, cmp.Or(o.maxConcurrency, spec.Concurrency)) // one wave
	}
	if spec.Duration == 0 && !given("num-prompts") && !spec.HasLog() {
		spec.Sizing = usualSizing
	}
	rates := slices.Sorted(slices.Values(o.rates))
	spec.Concurrency, spec.ExactRate = o.maxConcurrency, true
	*spec = spec.AtRate(rates[0])
	if o.ownRate {
		return rates, nil
	}
	return rates, load.CheckRates(rates)
}

// pointTimeout is the least deadline of a point that is bounded by time, or searches.
func pointTimeout(spec load.Spec, usual time.Duration) time.Duration {
	const drain = 3 // an engine that is overloaded takes longer than the sending
	limit := max(usual, drain*cmp.Or(spec.Duration, spec.TimeOf(float64(spec.MostRequests()))))
	if spec.Search {
		return mostTries * limit
	}
	return limit
}

// A rateList is one rate or several. It is empty for a closed loop.
type rateList []float64

func (l *rateList) assign(value any) (want string) {
	const wanted = "a number of requests a second, or a list of them such as [1, 2, 4]"
	*l = nil
	items := itemsOf(value)
	for _, item := range items {
		rate, err := numeral.RequestRate.Float(engineargs.Word(item))
		if err != nil || strings.Contains(engineargs.Word(item), ",") {
			return wanted
		}
		if !math.IsInf(rate, 1) || len(items) > 1 {
			*l = append(*l, rate)
		}
	}
	if len(items) == 0 {
		return wanted
	}
	return ""
}

// goodputLimits are milliseconds by family. A recipe writes them as a mapping, or as the flag does.
type goodputLimits map[string]float64

func (g *goodputLimits) assign(value any) (want string) {
	var words []string
	for _, item := range itemsOf(value) {
		mapping, isMapping := item.(ordered.Object)
		if !isMapping {
			words = append(words, engineargs.Word(item))
		}
		for _, m := range mapping {
			words = append(words, m.Key+":"+engineargs.Word(m.Value))
		}
	}
	limits, err := load.ParseGoodput(words)
	if err != nil || len(limits) == 0 {
		return "limits in milliseconds, such as {ttft: 500, tpot: 30}"
	}
	*g = limits
	return ""
}

// itemsOf takes a lone value for a list of one.
func itemsOf(value any) []any {
	if items, isList := value.([]any); isList {
		return items
	}
	return []any{value}
}
