package prompts

import (
	"math/rand/v2"
	"slices"

	"github.com/infersweep/infersweep/internal/measure/load/dataset"
)

// shaped reports whether a log, a mix or a distribution gives the lengths.
func (s *Set) shaped() bool { return s.log != nil || s.laws.setLengths() }

// seeded returns a generator that a salt does not change.
func (s *Set) seeded(use purpose, i int) *rand.Rand { return newRand(uint64(s.spec.Seed), use, i) }

// textLength is what a prompt's length leaves for its text.
func (s *Set) textLength(tokens int) int { return max(1, tokens-s.overhead) }

// shape replaces the planned lengths. Each of n draws comes from its own nth of the
// distribution, in random order, so that a short point has the mix that was asked for.
func (s *Set) shape() {
	if !s.shaped() {
		return
	}
	r, n := s.seeded(shaping, 0), s.Len()
	inputs, outputs := r.Perm(n), r.Perm(n)
	share := func(stratum int) float64 { return (float64(stratum) + r.Float64()) / float64(n) }
	for i := range n {
		if s.log != nil {
			s.inputs[i], s.outputs[i] = s.textLength(int(s.log.Rows[i].Input)), int(s.log.Rows[i].Output)
			continue
		}
		s.inputs[i], s.outputs[i] = s.byLaws(share(inputs[i]), share(outputs[i]), s.inputs[i], s.outputs[i])
	}
	s.bySize = indexesBy(n, func(i int) int { return s.inputs[i] })
}

// byLaws returns the lengths at these shares of their laws, or the usual one where there is none.
func (s *Set) byLaws(inputShare, outputShare float64, input, output int) (int, int) {
	l := s.laws
	if l.Mix != nil {
		p := l.Mix.quantile(inputShare)
		return s.textLength(p.Input), p.Output
	}
	if l.Input != nil {
		input = s.textLength(l.Input.length(inputShare))
	}
	if l.Output != nil {
		output = l.Output.length(outputShare)
	}
	return input, output
}

// anyLengths draws the lengths of a request that was not planned.
func (s *Set) anyLengths(r *rand.Rand) (input, output int) {
	input, output = s.anyLength(r, max(s.room(), 0)), s.anyLength(r, s.spec.OutputLen)
	if !s.laws.setLengths() {
		return input, output
	}
	return s.byLaws(r.Float64(), r.Float64(), input, output)
}

// longestText is the most tokens that a made-up text may have.
func (s *Set) longestText() int {
	longest, _ := s.byLaws(1, 1, max(s.room(), 0), 0)
	if s.log != nil {
		return slices.Max(s.inputs)
	}
	return longest
}

// indexesBy returns 0 to n-1, the smallest first.
func indexesBy(n int, size func(int) int) []int {
	indexes := make([]int, n)
	for i := range indexes {
		indexes[i] = i
	}
	slices.SortStableFunc(indexes, func(a, b int) int { return size(a) - size(b) })
	return indexes
}

// Log returns the requests of a log, or nil.
func (s *Set) Log() *dataset.Log { return s.log }
