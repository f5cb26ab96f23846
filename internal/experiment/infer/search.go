package infer

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// A Point is one point of a variant's curve, as a goal sees it.
type Point struct {
	// Figure is what is to be maximised, or 0 if there is none to trust.
	Figure float64
	// Room is the logarithm of the factor by which the point meets the tightest
	// limit. It is negative if the point misses one, and +Inf with no limits.
	Room float64
}

// A Boot is one measurement of a variant's points, which always come in the same order.
type Boot struct {
	Points     []Point
	Infeasible bool
	// Cost is what the boot took, and FullCost what it would take in full.
	Cost, FullCost time.Duration
}

// Found is the outcome of a search.
type Found struct {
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
	// A variant whose expected gain is under worthABoot is not worth one.
	worthABoot = 0.0005
	// likelyNoise stands in for the noise between boots until that is measured.
	likelyNoise   = 0.03
	mostFinalists = 6
)

// UsualRounds is how often the finalists are measured, if the budget allows.
const UsualRounds = 4

// Search looks for the variant whose best point within the limits is highest.
//
// Boots cost much, so even a short look at every variant may be too dear. It
// therefore fits a surface to the short measurements so far, and boots next the
// variant that promises most. The best few are then measured in full, in at most
// so many alternated rounds, and only those measurements choose the winner.
func Search(grid Grid, budget time.Duration, rounds int, measure func(variant int, short bool) (Boot, error)) (Found, error) {
	s := search{grid: grid, budget: budget, measure: measure, Found: Found{Winner: -1}, short: map[int]Boot{}, full: map[int][]Boot{}}
	for _, scale := range []float64{0.05, 0.12, 0.3, 0.7} {
		for _, joint := range []float64{0.1, 0.5} {
			s.surfaces = append(s.surfaces, newSurface(grid.Size(), scale, joint, 0.035))
		}
	}
	s.failing = newSurface(grid.Size(), 0.5, 0.7, 0.1)
	err := s.screen()
	if err == nil {
		err = s.race(rounds)
	}
	best := 0.0
	for _, v := range s.Contenders {
		if figure, _ := Best(s.full[v], 0); figure > best {
			best, s.Winner = figure, v
		}
	}
	return s.Found, err
}

type search struct {
	Found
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
	ledger   Ledger[int]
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
		variant, promise := s.next()
		if len(s.scored) > 2*len(s.grid)+mostFinalists && promise < worthABoot {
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
	kin := s.grid.kin(variant)
	if b.Infeasible {
		s.failing.learn(variant, kin, 1)
		return
	}
	s.failing.learn(variant, kin, 0)
	if score := softScore(b.Points); !math.IsInf(score, -1) {
		if s.scored = append(s.scored, variant); len(s.scored) == 1 {
			s.origin = score
		}
		for _, surface := range s.surfaces {
			surface.learn(variant, kin, score-s.origin)
		}
	}
}

// softScore is the logarithm of the best figure, with each point marked down by
// the chance that it misses a limit. Among variants that all miss, it still
// leads towards those that miss by less.
func softScore(points []Point) float64 {
	score := math.Inf(-1)
	for _, p := range points {
		if p.Figure > 0 {
			score = max(score, math.Log(p.Figure)-min(math.Log1p(math.Exp(-p.Room/0.02)), 1+2*math.Abs(p.Room)))
		}
	}
	return score
}

// next returns the untried variant that promises most.
func (s *search) next() (variant int, promise float64) {
	surface, best := s.surface(), 0.0
	if len(s.scored) > 0 {
		best = surface.mean[s.ranked()[0]]
	}
	promise = -1
	for v := range s.grid.Size() {
		if _, tried := s.short[v]; tried {
			continue
		}
		if p := surface.promise(v, best) * min(1, max(0.05, 1-s.failing.mean[v])); p > promise {
			variant, promise = v, p
		}
	}
	return variant, promise
}

// ranked returns the variants that have a score, the best first.
func (s *search) ranked() []int {
	mean := s.surface().mean
	return slices.SortedStableFunc(slices.Values(s.scored), func(a, b int) int { return cmp.Compare(mean[b], mean[a]) })
}

// race measures the finalists in rounds. After each it drops those that are
// clearly behind, and then the last ones until the budget pays for the rest.
func (s *search) race(rounds int) error {
	ranked, mean := s.ranked(), s.surface().mean
	if len(ranked) == 0 {
		return nil
	}
	// A short boot can be a tenth off. The runner-up always stays, to be compared with.
	near := max(2, len(slices.DeleteFunc(slices.Clone(ranked), func(v int) bool { return mean[v] < mean[ranked[0]]-0.12 })))
	left := float64(s.budget - s.Spent.Time)
	field := s.affordable(ranked[:min(near, mostFinalists, len(ranked))], left/min(2, float64(rounds)))
	if len(field) < 2 {
		field = s.affordable(ranked[:min(2, len(ranked))], left)
	}
	for round := 1; len(field) > 0; round++ {
		if err := s.heat(field, round); err != nil {
			return err
		}
		if s.Contenders = s.ahead(field, round); len(s.Contenders) == 0 { // none meets the limits: try the next ones
			ranked = slices.DeleteFunc(ranked, func(v int) bool { return slices.Contains(s.Finalists, v) })
			field, rounds = s.affordable(ranked[:min(2, len(ranked))], float64(s.budget-s.Spent.Time)), rounds+1
			if len(s.Finalists) >= 2*mostFinalists {
				return nil
			}
			continue
		}
		if round >= rounds {
			return nil
		}
		if field = s.affordable(s.Contenders, float64(s.budget-s.Spent.Time)); len(field) < min(2, len(s.Contenders)) {
			break
		}
	}
	s.OutOfBudget = true
	return nil
}

func (s *search) heat(field []int, round int) error {
	for _, v := range field {
		b, err := s.boot(v, false)
		if err != nil {
			return err
		}
		if s.full[v] = append(s.full[v], b); len(s.full[v]) == 1 {
			s.Finalists = append(s.Finalists, v)
		}
		if _, point := Best(s.full[v][:1], likelyNoise); point >= 0 && point < len(b.Points) && b.Points[point].Figure > 0 {
			s.ledger.Add(v, round, b.Points[point].Figure)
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
		if sum -= float64(cost); sum < 0 {
			return variants[:i]
		}
	}
	return variants
}

// ahead returns the variants of the field that may still win, the best first.
func (s *search) ahead(field []int, round int) []int {
	const assumedDF = 3
	noise, df := s.ledger.Noise()
	noise = math.Sqrt((noise*noise*float64(df) + likelyNoise*likelyNoise*assumedDF) / float64(df+assumedDF))
	doubt := 2 * noise / math.Sqrt(float64(round))
	figure := func(v int, leeway float64) float64 {
		f, _ := Best(s.full[v], leeway)
		return f
	}
	field = slices.DeleteFunc(slices.Clone(field), func(v int) bool { return figure(v, doubt) == 0 })
	slices.SortStableFunc(field, func(a, b int) int { return cmp.Compare(figure(b, doubt/4), figure(a, doubt/4)) })
	for i := len(field) - 1; i >= 2; i-- {
		if figure(field[i], doubt)*math.Exp(doubt*math.Sqrt2) < figure(field[0], 0) {
			field = slices.Delete(field, i, i+1)
		}
	}
	return field
}

// Best pools the boots of one variant, and returns its best point that misses no
// limit by more than leeway. It returns 0 and -1 if there is none, or a boot failed.
func Best(boots []Boot, leeway float64) (figure float64, point int) {
	point = -1
	if len(boots) == 0 || slices.ContainsFunc(boots, func(b Boot) bool { return b.Infeasible }) {
		return 0, -1
	}
	for i := range boots[0].Points {
		var logs, room, n float64
		for _, b := range boots {
			if p := b.Points[i]; p.Figure > 0 {
				logs, room, n = logs+math.Log(p.Figure), room+p.Room, n+1
			}
		}
		if n > 0 && room/n >= -leeway && math.Exp(logs/n) > figure {
			figure, point = math.Exp(logs/n), i
		}
	}
	return figure, point
}
