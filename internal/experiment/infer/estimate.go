// Package infer decides what to measure next, and what the measurements say. It
// boots nothing: each method takes a function that measures one boot.
//
// Figures are compared as logarithms, so an effect is a ratio. The unit of
// evidence is the boot, never the request. Setups are measured in rounds, one
// boot each, and two are compared only over the rounds that both were in, so a
// machine that drifts moves both alike. Noise is the spread between boots of
// one setup, pooled over all setups.
package infer

import (
	"math"
	"slices"

	"github.com/infersweep/infersweep/internal/base/stats"
)

// Alpha is the chance that a reported interval misses.
const Alpha = 0.05

// An Estimate is the logarithm of a ratio of two setups' figures.
type Estimate struct {
	Mean, Error float64
	// Rounds counts the boots of each side. DF is 0 if the noise is unknown.
	Rounds, DF int
}

// Interval returns the bounds that miss with probability alpha. They are
// infinite if the noise is unknown.
func (e Estimate) Interval(alpha float64) (low, high float64) {
	if e.DF == 0 || e.Rounds == 0 {
		return math.Inf(-1), math.Inf(1)
	}
	half := stats.StudentT(e.DF, alpha) * e.Error
	return e.Mean - half, e.Mean + half
}

// Beyond reports whether the estimate is at least least in size, and chance
// alone would make it with a probability under alpha.
func (e Estimate) Beyond(least, alpha float64) bool {
	low, high := e.Interval(alpha)
	return math.Abs(e.Mean) >= least && (low > 0 || high < 0)
}

// Within reports whether the usual interval lies between -bound and bound.
func (e Estimate) Within(bound float64) bool {
	low, high := e.Interval(Alpha)
	return -bound < low && high < bound
}

func (e Estimate) times(sign float64) Estimate {
	e.Mean *= sign
	return e
}

// A Samples value holds the figures of setups, by round. Its zero value is empty.
type Samples[S comparable] struct {
	entries []entry[S]
	// stage counts the stretches of time over which noise is taken apart, since
	// the drift between two of them is in no comparison.
	stage int
}

type entry[S comparable] struct {
	setup        S
	stage, round int
	log          float64
}

// Add records a figure, which must be positive.
func (l *Samples[S]) Add(setup S, round int, figure float64) {
	l.entries = append(l.entries, entry[S]{setup, l.stage, round, math.Log(figure)})
}

// level returns the mean logarithm of a setup's figures, and how many it has.
func (l *Samples[S]) level(setup S) (mean float64, n int) {
	for _, e := range l.entries {
		if e.setup == setup {
			n++
			mean += (e.log - mean) / float64(n)
		}
	}
	return mean, n
}

// Noise returns the standard deviation of the logarithm of one boot's figure.
func (l *Samples[S]) Noise() (deviation float64, df int) {
	type group struct {
		setup S
		stage int
	}
	means, counts, squares := map[group]float64{}, map[group]float64{}, 0.0
	for _, e := range l.entries {
		g := group{e.setup, e.stage}
		counts[g]++
		step := e.log - means[g]
		means[g] += step / counts[g]
		squares += step * (e.log - means[g])
	}
	if df = len(l.entries) - len(counts); df == 0 {
		return 0, 0
	}
	return math.Sqrt(squares / float64(df)), df
}

// Compare estimates the change from one setup to another.
func (l *Samples[S]) Compare(from, to S) Estimate {
	var e Estimate
	for _, a := range l.entries {
		if a.setup != from {
			continue
		}
		if i := slices.IndexFunc(l.entries, func(b entry[S]) bool { return b.round == a.round && b.setup == to }); i >= 0 {
			e.Rounds++
			e.Mean += (l.entries[i].log - a.log - e.Mean) / float64(e.Rounds)
		}
	}
	if e.Rounds > 0 {
		e.Error, e.DF = l.Noise()
		e.Error *= math.Sqrt(2 / float64(e.Rounds))
	}
	return e
}
