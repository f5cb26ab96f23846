package infer

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// A Score is how well one point of a variant's curve serves a goal.
type Score struct {
	// Figure is what is to be maximised, or 0 if there is none to trust.
	Figure float64
	// Margin is the logarithm of the factor by which the point meets the tightest
	// limit. It is negative if the point misses one, and +Inf with no limits.
	Margin float64
}

// A Boot is one measurement of a variant's points, which always come in the same order.
type Boot struct {
	Scores     []Score
	Infeasible bool
	// Cost is what the boot took, and FullCost what it would take in full.
	Cost, FullCost time.Duration
}

// A SearchResult is the outcome of a search.
type SearchResult struct {
	// Finalists were measured in full. Contenders are those of them that were
	// never dropped.
	Finalists, Contenders []int
	// Winner is -1 if no finalist meets the limits.
	Winner int
	// OutOfBudget is set if the budget, and not the evidence, ended the search.
	OutOfBudget bool
	Spent       Spent
}

const (
	// screeningShare of the budget may go to short measurements.
	screeningShare = 0.6
	// A variant whose expected gain is under leastGain is not worth a boot.
	leastGain = 0.0005
	// likelyNoise stands in for the noise between boots until that is measured.
	likelyNoise   = 0.03
	mostFinalists = 6
)

// UsualRounds is how often the finalists are measured, if the budget allows.
const UsualRounds = 4

// Search looks for the variant whose best point within the limits is highest.
//
// Boots cost much, so even a short look at every variant may cost too much. It
// therefore fits a surface to the short measurements so far, and boots next the
// variant that promises most. The best few are then measured in full, in at most
// so many alternated rounds, and only those measurements choose the winner.
func Search(grid Grid, budget time.Duration, rounds int, measure func(variant int, short bool) (Boot, error)) (SearchResult, error) {
	s := newSearch(grid)
	s.budget, s.measure = budget, measure
	err := s.screen()
	if err == nil {
		err = s.measureFinalists(rounds)
	}
	best := 0.0
	for _, v := range s.Contenders {
		if figure, _ := Best(s.full[v], 0); figure > best {
			best, s.Winner = figure, v
		}
	}
	return s.SearchResult, err
}

func newSearch(grid Grid) *search {
	s := &search{grid: grid, SearchResult: SearchResult{Winner: -1}, short: map[int]Boot{}, full: map[int][]Boot{}}
	for _, scale := range []float64{0.05, 0.12, 0.3, 0.7} {
		for _, joint := range []float64{0.1, 0.5} {
			s.surfaces = append(s.surfaces, newSurface(grid.Size(), scale, joint, 0.035))
		}
	}
	s.failing = newSurface(grid.Size(), 0.5, 0.7, 0.1)
	return s
}

type search struct {
	SearchResult
	grid    Grid
	budget  time.Duration
	measure func(int, bool) (Boot, error)

	// surfaces differ in what they assume, and the one that fits best is used.
	// Their scores are less the first, origin.
	surfaces []*surface
	origin   float64
	failing  *surface // 1 where a variant is infeasible, else 0
	short    map[int]Boot
	scored   []int
	full     map[int][]Boot
	samples  Samples[int]
}

func (s *search) surface() *surface {
	return slices.MaxFunc(s.surfaces, func(a, b *surface) int { return cmp.Compare(a.fit, b.fit) })
}

func (s *search) boot(variant int, short bool) (Boot, error) {
	b, err := s.measure(variant, short)
	if err == nil {
		s.Spent = Spent{s.Spent.Time + b.Cost, s.Spent.Boots + 1}
	}
	return b, err
}

func (s *search) screen() error {
	for len(s.short) < s.grid.Size() {
		variant, expectedGain := s.next()
		if len(s.scored) > 2*len(s.grid)+mostFinalists && expectedGain < leastGain {
			return nil
		}
		if s.Spent.Boots > 0 {
			after, limit := s.Spent.Time+s.Spent.Time/time.Duration(s.Spent.Boots), s.budget
			if len(s.scored) > 0 { // one variant, at least, must be measured in full
				limit = min(time.Duration(screeningShare*float64(s.budget)), s.budget-s.short[s.ranked()[0]].FullCost)
			}
			if s.OutOfBudget = after > limit; s.OutOfBudget {
				return nil
			}
		}
		b, err := s.boot(variant, true)
		if err != nil {
			return err
		}
		s.learn(variant, b)
	}
	return nil
}

func (s *search) learn(variant int, b Boot) {
	s.short[variant] = b
	similarities := s.grid.similarities(variant)
	if b.Infeasible {
		s.failing.learn(variant, similarities, 1)
		return
	}
	s.failing.learn(variant, similarities, 0)
	if score := softScore(b.Scores); !math.IsInf(score, -1) {
		if s.scored = append(s.scored, variant); len(s.scored) == 1 {
			s.origin = score
		}
		for _, surface := range s.surfaces {
			surface.learn(variant, similarities, score-s.origin)
		}
	}
}

// softScore is the logarithm of the best figure, with each point marked down by
// the chance that it misses a limit. Among variants that all miss, it still
// leads towards those that miss by less.
func softScore(points []Score) float64 {
	score := math.Inf(-1)
	for _, p := range points {
		if p.Figure > 0 {
			score = max(score, math.Log(p.Figure)-min(math.Log1p(math.Exp(-p.Margin/0.02)), 1+2*math.Abs(p.Margin)))
		}
	}
	return score
}

// next returns the untried variant that promises most.
func (s *search) next() (variant int, expectedGain float64) {
	surface, best := s.surface(), 0.0
	if len(s.scored) > 0 {
		best = surface.mean[s.ranked()[0]]
	}
	expectedGain = -1
	for v := range s.grid.Size() {
		if _, tried := s.short[v]; tried {
			continue
		}
		if p := surface.expectedGain(v, best) * min(1, max(0.05, 1-s.failing.mean[v])); p > expectedGain {
			variant, expectedGain = v, p
		}
	}
	return variant, expectedGain
}

// ranked returns the variants that have a score, the best first.
func (s *search) ranked() []int {
	mean := s.surface().mean
	return slices.SortedStableFunc(slices.Values(s.scored), func(a, b int) int { return cmp.Compare(mean[b], mean[a]) })
}

// measureFinalists measures the finalists in rounds. After each it drops those that are
// clearly behind, and then the last ones until the budget pays for the rest.
func (s *search) measureFinalists(rounds int) error {
	ranked, mean := s.ranked(), s.surface().mean
	if len(ranked) == 0 {
		return nil
	}
	// A short boot can be a tenth off. The runner-up always stays, to be compared with.
	near := max(2, len(slices.DeleteFunc(slices.Clone(ranked), func(v int) bool { return mean[v] < mean[ranked[0]]-0.12 })))
	left := float64(s.budget - s.Spent.Time)
	candidates := s.affordable(ranked[:min(near, mostFinalists, len(ranked))], left/min(2, float64(rounds)))
	if len(candidates) < 2 {
		candidates = s.affordable(ranked[:min(2, len(ranked))], left)
	}
	for round := 1; len(candidates) > 0; round++ {
		if err := s.measureRound(candidates, round); err != nil {
			return err
		}
		s.Contenders = s.ahead(candidates, round)
		if len(s.Contenders) == 0 { // none meets the limits: try the next ones
			ranked = slices.DeleteFunc(ranked, func(v int) bool { return slices.Contains(s.Finalists, v) })
			candidates, rounds = s.affordable(ranked[:min(2, len(ranked))], float64(s.budget-s.Spent.Time)), rounds+1
			if len(s.Finalists) >= 2*mostFinalists {
				return nil
			}
			continue
		}
		if round >= rounds {
			return nil
		}
		if candidates = s.affordable(s.Contenders, float64(s.budget-s.Spent.Time)); len(candidates) < min(2, len(s.Contenders)) {
			break
		}
	}
	s.OutOfBudget = true
	return nil
}

func (s *search) measureRound(candidates []int, round int) error {
	for _, v := range candidates {
		b, err := s.boot(v, false)
		if err != nil {
			return err
		}
		if s.full[v] = append(s.full[v], b); len(s.full[v]) == 1 {
			s.Finalists = append(s.Finalists, v)
		}
		if _, point := Best(s.full[v][:1], likelyNoise); point >= 0 && point < len(b.Scores) && b.Scores[point].Figure > 0 {
			s.samples.Add(v, round, b.Scores[point].Figure)
		}
	}
	return nil
}

// affordable returns as many of the variants, from the first, as a sum pays one full boot of.
func (s *search) affordable(variants []int, sum float64) []int {
	for i, v := range variants {
		cost := s.short[v].FullCost
		if boots := s.full[v]; boots != nil {
			cost = boots[len(boots)-1].Cost
		}
		sum -= float64(cost)
		if sum < 0 {
			return variants[:i]
		}
	}
	return variants
}

// ahead returns the variants that may still win, the best first.
func (s *search) ahead(candidates []int, round int) []int {
	const assumedDF = 3
	noise, df := s.samples.Noise()
	noise = math.Sqrt((noise*noise*float64(df) + likelyNoise*likelyNoise*assumedDF) / float64(df+assumedDF))
	doubt := 2 * noise / math.Sqrt(float64(round))
	figure := func(v int, leeway float64) float64 {
		f, _ := Best(s.full[v], leeway)
		return f
	}
	candidates = slices.DeleteFunc(slices.Clone(candidates), func(v int) bool { return figure(v, doubt) == 0 })
	slices.SortStableFunc(candidates, func(a, b int) int { return cmp.Compare(figure(b, doubt/4), figure(a, doubt/4)) })
	for i := len(candidates) - 1; i >= 2; i-- {
		if figure(candidates[i], doubt)*math.Exp(doubt*math.Sqrt2) < figure(candidates[0], 0) {
			candidates = slices.Delete(candidates, i, i+1)
		}
	}
	return candidates
}

// Best pools the boots of one variant, and returns its best point that misses no
// limit by more than leeway. It returns 0 and -1 if there is none, or a boot failed.
func Best(boots []Boot, leeway float64) (figure float64, point int) {
	point = -1
	if len(boots) == 0 || slices.ContainsFunc(boots, func(b Boot) bool { return b.Infeasible }) {
		return 0, -1
	}
	for i := range boots[0].Scores {
		var logs, margin, n float64
		for _, b := range boots {
			if p := b.Scores[i]; p.Figure > 0 {
				logs, margin, n = logs+math.Log(p.Figure), margin+p.Margin, n+1
			}
		}
		if n > 0 && margin/n >= -leeway && math.Exp(logs/n) > figure {
			figure, point = math.Exp(logs/n), i
		}
	}
	return figure, point
}
