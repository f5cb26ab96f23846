package fidelity

import (
	"maps"
	"math"
	"slices"
)

// unmeasuredFork is the divergence, in nats, of a position at which two replies
// part and no distribution says how close the choice was.
const unmeasuredFork = 1

// A tally sums up positions up to which two replies are equal.
type tally struct {
	positions, agreed float64
	// measured counts the positions that went into divergence, which is a sum.
	measured, divergence float64
}

func (t *tally) add(other tally) {
	t.positions += other.positions
	t.agreed += other.agreed
	t.measured += other.measured
	t.divergence += other.divergence
}

func (t tally) agreement() float64      { return t.agreed / max(t.positions, 1) }
func (t tally) meanDivergence() float64 { return t.divergence / max(t.measured, 1) }

// walk follows two replies up to and including the first token at which they part.
func walk(reference, other Reply) (t tally) {
	common := min(len(reference), len(other))
	for i := range common {
		a, b := reference[i], other[i]
		t.positions++
		if a.hasDistribution() && b.hasDistribution() {
			t.add(tally{measured: 1, divergence: divergence(a.Top, b.Top)})
		} else if a.Token != b.Token && !a.joinsTokens() && !b.joinsTokens() {
			t.add(tally{measured: 1, divergence: unmeasuredFork})
		}
		if a.Token != b.Token {
			return t
		}
		t.agreed++
	}
	// Some servers list the token that ends a reply and some do not, so one more is no
	// fork. More than that is one, and is as grave as the longer reply was sure to go on.
	if rest := slices.Concat(reference[common:], other[common:]); len(rest) > 1 {
		t.add(tally{positions: 1, measured: 1, divergence: min(rest[0].lead(), unmeasuredFork)})
	}
	return t
}

// lead is by how many nats the likeliest token is ahead of the next.
func (s Step) lead() float64 {
	if !s.hasDistribution() {
		return unmeasuredFork
	}
	sorted := slices.Sorted(maps.Values(s.Top))
	return sorted[len(sorted)-1] - sorted[len(sorted)-2]
}

// passedOver reports whether a clearly likelier token than the chosen one was on offer.
func (s Step) passedOver() bool {
	const tie = 0.05 // nats
	if !s.hasDistribution() {
		return false
	}
	chosen, listed := s.Top[s.Token]
	return !listed || slices.Max(slices.Collect(maps.Values(s.Top)))-chosen > tie
}

// divergence is KL(p‖q) over the tokens that either lists, with all others as one more.
func divergence(p, q map[string]float64) float64 {
	const least = 1e-7 // below the rounding of a sum of 32-bit probabilities
	tokens := slices.Concat(slices.Collect(maps.Keys(p)), slices.Collect(maps.Keys(q)))
	slices.Sort(tokens)
	tokens = slices.Compact(tokens)
	ofP, ofQ := complete(p, q, tokens), complete(q, p, tokens)
	sum := 0.0
	for i := range ofP {
		a, b := max(ofP[i], least), max(ofQ[i], least)
		sum += max(0, a*math.Log(a/b)-a+b) // the last two terms cancel in the sum, and keep each from being negative
	}
	return sum
}

// complete returns the probability that top gives each token, and then that of all
// others. A token that it does not list gets the value nearest to the other side's that
// is possible: no more than any listed token has, and no more than is left.
func complete(top, other map[string]float64, tokens []string) []float64 {
	probabilities := make([]float64, len(tokens))
	left, lowest := 1.0, 1.0
	for i, token := range tokens {
		if logProb, listed := top[token]; listed {
			probabilities[i] = math.Exp(logProb)
			left, lowest = left-probabilities[i], min(lowest, probabilities[i])
		}
	}
	for i, token := range tokens {
		if _, listed := top[token]; !listed {
			probabilities[i] = min(math.Exp(other[token]), lowest, max(left, 0))
			left -= probabilities[i]
		}
	}
	return append(probabilities, max(left, 0))
}
