package infer

import (
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/testbed"
)

// The methods were tuned on the seeds from 1,000,000 up, and on no others.
var (
	firstSeed = flag.Uint64("first-seed", 0, "seed of the first trial")
	trials    = flag.Int("trials", 100, "trials for each case")
)

// A machine turns a true figure into that of one boot.
type machine struct {
	*rand.Rand
	noise float64
	// A rough machine also wanders, and has one boot in twenty far too slow.
	rough  bool
	wander float64
}

func (m *machine) boot(truth float64) float64 {
	off := m.noise * m.NormFloat64()
	if m.rough {
		m.wander = 0.9*m.wander + m.noise/2*m.NormFloat64()
		off += m.wander
		if m.IntN(20) == 0 {
			off -= 4 * m.noise
		}
	}
	return truth * math.Exp(off)
}

// rate runs seeded trials with 2% of noise, and returns how many in 100 held.
func rate(rough bool, trial func(*machine) bool) float64 {
	held := 0
	for seed := range uint64(*trials) {
		if trial(&machine{Rand: rand.New(rand.NewPCG(*firstSeed+seed, 0)), noise: 0.02, rough: rough}) {
			held++
		}
	}
	return 100 * float64(held) / float64(*trials)
}

// ask sees two runs as a user would, on their worst of five points, and has them explained.
func (m *machine) ask(t *testing.T, q Question, truth func(Setup) float64) Answer {
	t.Helper()
	for range 5 {
		if seen := math.Log(m.boot(truth(Setup{Applied: 1<<q.Changes - 1})) / m.boot(truth(Setup{}))); math.Abs(seen) > math.Abs(q.Seen) {
			q.Seen = seen
		}
	}
	q.Least = 0.02
	if q.Budget == (Budget{}) {
		q.Budget = q.UsualBudget()
	}
	a, err := Attribute(q, func(s Setup) (Reading, error) {
		return Reading{Figure: m.boot(truth(s)), Infeasible: truth(s) == 0, Cost: time.Minute}, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func named(a Answer) (causes []int) {
	for i, e := range a.Effects {
		if e.Cause {
			causes = append(causes, i)
		}
	}
	return causes
}

func when(holds bool, factor float64) float64 {
	if holds {
		return factor
	}
	return 1
}

// A target is the share of right answers that is wanted, on a quiet or a rough machine.
type target struct {
	rough   bool
	percent float64
}

func TestTrialOneRegressionAmongSix(t *testing.T) {
	testbed.Slow(t)
	for _, tc := range []target{{false, 95}, {true, 90}} {
		rough, want := tc.rough, tc.percent
		boots, covered := 0, 0
		got := rate(rough, func(m *machine) bool {
			culprit := m.IntN(6)
			a := m.ask(t, Question{Changes: 6}, func(s Setup) float64 { return when(s.Has(culprit), 0.9) })
			boots += a.Spent.Boots
			if low, high := a.Effects[culprit].Among.Interval(Alpha); low < math.Log(0.9) && math.Log(0.9) < high {
				covered++
			}
			return a.Verdict == Explained && slices.Equal(named(a), []int{culprit})
		})
		t.Logf("rough %v: it alone is named in %.1f of 100, with %d boots; its interval holds the truth in %.1f", rough, got, boots / *trials, 100*float64(covered)/float64(*trials))
		if got < want || covered < *trials*85/100 {
			t.Errorf("rough %v: want %v named, and 85 covered", rough, want)
		}
	}
}

func TestTrialNoDifference(t *testing.T) {
	for _, rough := range []bool{false, true} {
		for _, changes := range []int{1, 6} {
			boots, noise := 0, 0
			got := rate(rough, func(m *machine) bool {
				a := m.ask(t, Question{Changes: changes}, func(Setup) float64 { return 1 })
				boots += a.Spent.Boots
				if a.Verdict == Noise {
					noise++
				}
				return named(a) != nil
			})
			t.Logf("rough %v, %d changes: a culprit in %.1f of 100, noise in %.1f, with %d boots", rough, changes, got, 100*float64(noise)/float64(*trials), boots / *trials)
			if got > 5 || noise < *trials*90/100 {
				t.Errorf("rough %v, %d changes: want at most 5 culprits, and 90 times noise", rough, changes)
			}
		}
	}
}

func TestTrialOneBadImageAmong32(t *testing.T) {
	for _, tc := range []target{{false, 95}, {true, 85}} {
		rough, want := tc.rough, tc.percent
		most, boots, misled := 0, 0, 0
		got := rate(rough, func(m *machine) bool {
			first, booted := 1+m.IntN(33), map[int]bool{}
			a := m.ask(t, Question{Changes: 1, Images: 32}, func(s Setup) float64 {
				booted[s.Image] = true
				return when(s.Has(0) && (s.Image == 0 || s.Image >= first), 0.9)
			})
			most, boots = max(most, len(booted)-1), boots+a.Spent.Boots
			b := a.Bisection
			if b != nil && b.Confirmed && b.FirstBad != first {
				misled++
			}
			return b != nil && b.Confirmed && b.FirstBad == first && b.LastGood == first-1
		})
		t.Logf("rough %v: found in %.1f of 100, with at most %d images and %d boots; a wrong one confirmed in %.1f", rough, got, most, boots / *trials, 100*float64(misled)/float64(*trials))
		if got < want || most > 6 || misled > *trials*2/100 {
			t.Errorf("rough %v: want %v found, 6 images, and at most 2 wrong", rough, want)
		}
	}
}

func TestTrialChangesThatInteract(t *testing.T) {
	testbed.Slow(t)
	for name, c := range map[string]struct {
		truth func(a, b bool) float64
		holds func(a, b Effect) bool
	}{
		"only together": {func(a, b bool) float64 { return when(a && b, 0.9) }, func(a, b Effect) bool { return a.Together && b.Together }},
		"either":        {func(a, b bool) float64 { return when(a || b, 0.9) }, func(a, b Effect) bool { return a.Redundant && b.Redundant }},
		"each its own": {
			func(a, b bool) float64 { return when(a, 0.9) * when(b, 0.9) },
			func(a, b Effect) bool { return a.Cause && b.Cause && !a.Together && !a.Redundant },
		},
		"a gain hides part of a loss": {
			func(a, b bool) float64 { return when(a, 0.8) * when(b, 1.1) },
			func(a, b Effect) bool { return a.Cause && !b.Cause && b.Among.Mean > 0 },
		},
		"a flag that only the bad image knows": {
			func(image, flag bool) float64 { return when(image, 0.9) * when(flag && !image, 0) },
			func(image, flag Effect) bool { return image.Cause && image.Stuck && !flag.Cause },
		},
	} {
		got := rate(false, func(m *machine) bool {
			order := m.Perm(6)
			a := m.ask(t, Question{Changes: 6}, func(s Setup) float64 { return c.truth(s.Has(order[0]), s.Has(order[1])) })
			return c.holds(a.Effects[order[0]], a.Effects[order[1]]) && !slices.ContainsFunc(order[2:], func(i int) bool { return a.Effects[i].Cause })
		})
		t.Logf("%s: right in %.1f of 100", name, got)
		if got < 90 {
			t.Errorf("%s: want 90", name)
		}
	}
}

// A landscape is a grid of 64 variants with a true speed each, or 0 for one that fails.
type landscape struct {
	grid  Grid
	speed []float64
}

// newLandscape draws a shape, a peak or a slope for each ordered factor, any
// effects for the others, effects of pairs, a part of each variant's own, and in
// half the cases a corner that runs out of memory.
func newLandscape(r *rand.Rand) landscape {
	shape := [][]int{{4, 4, 4}, {8, 8}, {2, 2, 2, 2, 2, 2}, {2, 4, 8}, {2, 2, 4, 4}}[r.IntN(5)]
	var l landscape
	var effects [][]float64
	for _, n := range shape {
		f, ordered, peak, size := Factor{}, r.IntN(3) > 0, 1.4*r.Float64()-0.2, 0.02+0.13*r.Float64()
		effects = append(effects, nil)
		for level := range n {
			place, effect := math.NaN(), size*r.NormFloat64()
			if ordered {
				place = float64(level) / float64(n-1)
				effect = -3 * size * math.Abs(place-peak)
			}
			f.Places, effects[len(l.grid)] = append(f.Places, place), append(effects[len(l.grid)], effect)
		}
		l.grid = append(l.grid, f)
	}
	pairs, corner := map[[4]int]float64{}, r.IntN(2) == 0
	for v := range l.grid.Size() {
		levels, sum := l.grid.Levels(v), 0.01*r.NormFloat64()
		for i, level := range levels {
			sum += effects[i][level]
			for j := range i {
				key := [4]int{i, level, j, levels[j]}
				if _, drawn := pairs[key]; !drawn {
					pairs[key] = 0.03 * r.NormFloat64() / math.Sqrt(float64(len(shape)-1))
				}
				sum += pairs[key]
			}
		}
		l.speed = append(l.speed, math.Exp(sum)*when(corner && levels[0] == shape[0]-1 && 2*levels[1] >= shape[1], 0))
	}
	return l
}

// curve gives five concurrencies of an engine whose steps grow with the batch.
func curve(speed, limit float64) (points []Score) {
	for conc := 4.0; conc <= 64; conc *= 2 {
		interactivity := speed * 100 / (1 + conc/16)
		points = append(points, Score{interactivity * conc, math.Log(interactivity / limit)})
	}
	return points
}

// trySearch reports whether the winner is within 3% of the true best, for a third
// of what one full boot of each variant costs. A boot is bootShare of that. A
// short measurement takes a quarter of the time, has twice the variance, and
// misjudges each variant by a further 1%, the same way each time.
func (m *machine) trySearch(t *testing.T, bootShare float64, limited bool) (hit bool, used float64) {
	t.Helper()
	l, limit := newLandscape(m.Rand), 0.0
	if limited {
		limit = slices.Max(l.speed) * (20 + 45*m.Float64())
	}
	cost := func(v int, share float64) time.Duration {
		if l.speed[v] == 0 {
			return time.Duration(bootShare * float64(time.Hour))
		}
		return time.Duration((bootShare + share*(1-bootShare)/l.speed[v]) * float64(time.Hour))
	}
	var whole time.Duration
	var bias []float64
	for v := range l.speed {
		whole, bias = whole+cost(v, 1), append(bias, 0.01*m.NormFloat64())
	}
	found, err := Search(l.grid, whole/3, UsualRounds, func(v int, short bool) (Boot, error) {
		speed, share := m.boot(l.speed[v]), 1.0
		if short {
			speed, share = speed*math.Exp(bias[v]+m.noise*m.NormFloat64()), 0.25
		}
		return Boot{Scores: curve(speed, limit), Infeasible: speed == 0, Cost: cost(v, share), FullCost: cost(v, 1)}, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	truth := func(speed float64) float64 {
		figure, _ := Best([]Boot{{Scores: curve(speed, limit)}}, 0)
		return figure
	}
	return found.Winner >= 0 && truth(l.speed[found.Winner]) >= 0.97*truth(slices.Max(l.speed)), float64(found.Spent.Time) / float64(whole)
}

func TestTrialGridOf64(t *testing.T) {
	for _, c := range []struct {
		bootShare float64
		limited   bool
		want      float64
	}{{0.2, false, 90}, {0.2, true, 90}, {0.5, true, 90}} {
		var sum, most float64
		got := rate(false, func(m *machine) bool {
			hit, used := m.trySearch(t, c.bootShare, c.limited)
			sum, most = sum+used, max(most, used)
			return hit
		})
		t.Logf("boots %.0f%% of the cost, limit %v: within 3%% in %.1f of 100, for %.3f of the grid's time, and at most %.3f", 100*c.bootShare, c.limited, got, sum/float64(*trials), most)
		if got < c.want || most > 1.0/3 {
			t.Errorf("%+v is not met", c)
		}
	}
}
