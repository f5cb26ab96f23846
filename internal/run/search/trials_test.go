package search

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/testbed"
)

// The cost model, in minutes for each GPU. A point takes its waves of requests, each
// as long as the mean request. A point that may stop early takes 5.6 waves, as
// measured on the simulated engine, and one of warm-up. The first of a boot has two.
const (
	bootMinutes    = 9
	fullWaves      = 12
	shortenedWaves = 6.6
)

// A truePoint is what a topology gives at one concurrency, without noise.
type truePoint struct {
	Reading
	e2el float64 // in seconds
}

func reading(conc, gpus int, throughput, interactivity, ttft float64) Reading {
	return Reading{Conc: conc, GPUs: gpus, Throughput: throughput, Interactivity: interactivity, TTFT: ttft}
}

// A topology is a real series of points. Between them, its figures are linear in logarithms.
type topology struct {
	family string
	points []truePoint
	// From cliff on it runs this many times slower. From wall on, and at hole, its points fail.
	cliff, wall, hole int
	slowdown          float64
}

func (t topology) grid() (grid []int) {
	for _, p := range t.points {
		grid = append(grid, p.Conc)
	}
	return grid
}

func (t topology) at(conc int) truePoint {
	i, exact := slices.BinarySearch(t.grid(), conc)
	p := t.points[i]
	if !exact {
		a, b := t.points[i-1], t.points[i]
		share := math.Log(ratio(conc, a.Conc)) / math.Log(ratio(b.Conc, a.Conc))
		mix := func(a, b float64) float64 { return a * math.Pow(b/a, share) }
		p = truePoint{reading(conc, a.GPUs, mix(a.Throughput, b.Throughput), mix(a.Interactivity, b.Interactivity), mix(a.TTFT, b.TTFT)), mix(a.e2el, b.e2el)}
	}
	switch {
	case conc == t.hole || t.wall > 0 && conc >= t.wall:
		p.Reading = Reading{Conc: conc, GPUs: p.GPUs}
	case t.cliff > 0 && conc >= t.cliff:
		p = p.faster(1 / t.slowdown)
	}
	return p
}

func (p truePoint) faster(factor float64) truePoint {
	return truePoint{reading(p.Conc, p.GPUs, p.Throughput*factor, p.Interactivity*factor, p.TTFT/factor), p.e2el / factor}
}

// A world is the conditions of a trial.
type world struct {
	// bootNoise moves all of a boot's points alike, and pointNoise each by itself.
	bootNoise, pointNoise float64
	// faults is the chance, for each topology, of a cliff. A wall and a hole each have the same.
	faults float64
	*rand.Rand
}

func (w world) withFaults(truth []topology) []topology {
	topologies := slices.Clone(truth)
	for i := range topologies {
		t := &topologies[i]
		grid := t.grid()
		upperHalf := func() int {
			return 1 + int(float64(grid[len(grid)-1]-1)*math.Pow(ratio(grid[0], grid[len(grid)-1]), w.Float64()/2))
		}
		switch chance := w.Float64(); {
		case len(grid) < 3:
		case chance < w.faults:
			t.cliff, t.slowdown = upperHalf(), 1.5+1.5*w.Float64()
		case chance < 2*w.faults:
			t.wall = upperHalf()
		case chance < 3*w.faults:
			t.hole = grid[w.IntN(len(grid))]
		}
	}
	return topologies
}

func upstreamCost(topologies []topology) (minutes float64) {
	for _, t := range topologies {
		for _, conc := range t.grid() {
			p := t.at(conc)
			minutes += float64(p.GPUs) * (bootMinutes + fullWaves*p.e2el/60)
		}
	}
	return minutes
}

// A bill is in GPU minutes: those of boots, and those of one wave of each point.
type bill struct{ boots, wave, firstWave, upstream float64 }

func (b bill) share() float64 { return (b.boots + b.firstWave + shortenedWaves*b.wave) / b.upstream }

func (b bill) String() string {
	return fmt.Sprintf("cost %.3f (%.3f at five waves a point)", b.share(), (b.boots+5*b.wave)/b.upstream)
}

// search runs a contest. A point behind a wall kills its engine.
func (w world) search(topologies []topology, goal *Goal, paid *bill) *Contest {
	c := &Contest{Goal: goal}
	for _, t := range topologies {
		steps := slices.Sorted(slices.Values(slices.Concat(t.grid(), Between(t.grid(), goal))))
		c.Ladders = append(c.Ladders, Ladder{Grid: t.grid(), Steps: steps, GPUs: t.points[0].GPUs, Family: t.family})
	}
	paid.upstream += upstreamCost(topologies)
	_ = Run([]*Contest{c}, func(round []Ask) (bool, error) {
		ask := round[0]
		t, gpus := topologies[ask.Ladder], float64(ask.Question.GPUs)
		speed, died := math.Exp(w.bootNoise*w.NormFloat64()), false
		paid.boots += gpus * bootMinutes
		paid.firstWave += gpus * t.at(ask.Question.Next()).e2el / 60
		ask.Question.Climb(func(conc int) (Reading, bool) {
			if died {
				return Reading{}, false
			}
			p := t.at(conc).faster(speed * math.Exp(w.pointNoise*w.NormFloat64()))
			paid.wave += gpus * p.e2el / 60
			died = t.wall > 0 && conc >= t.wall
			c.Ladders[ask.Ladder].Add(p.Reading)
			return p.Reading, true
		})
		return true, nil
	})
	return c
}

// measureGrid is upstream's way: each point of the grid on a boot of its own.
func (w world) measureGrid(topologies []topology) *Contest {
	c := &Contest{Ladders: make([]Ladder, len(topologies))}
	for i, t := range topologies {
		for _, conc := range t.grid() {
			c.Ladders[i].Add(t.at(conc).faster(math.Exp(w.bootNoise * w.NormFloat64())).Reading)
		}
	}
	return c
}

// every returns the true reading at each whole concurrency.
func every(topologies []topology) (all []Reading) {
	for _, t := range topologies {
		for conc := t.points[0].Conc; conc <= t.points[len(t.points)-1].Conc; conc++ {
			all = append(all, t.at(conc).Reading)
		}
	}
	return all
}

// A tally counts how often something held.
type tally struct{ held, of int }

func (t *tally) add(held bool) {
	t.of++
	if held {
		t.held++
	}
}

func (t tally) percent() float64 { return 100 * float64(t.held) / float64(t.of) }

type goalScore struct {
	// strict counts the winners whose true throughput is within 3% of the best possible,
	// and whose true interactivity is within 3% of the limit. loose also allows the best
	// possible to be taken at a limit 3% higher, which is a boot's noise. grid is strict
	// for upstream's way.
	strict, loose, grid tally
	bill
}

// judgeGoal asks each curve for limits that are spread evenly over its frontier's range.
func (w world) judgeGoal(curves [][]topology, repeats int) (s goalScore) {
	for _, truth := range curves {
		for range repeats {
			topologies := w.withFaults(truth)
			line := lineOf(world{Rand: w.Rand}.measureGrid(topologies).readings())
			low, high := line[0].X, line[len(line)-1].X
			goal := Goal{Interactivity: low + (high/1.03-low)*w.Float64()}
			all := every(topologies)
			isNear := func(c *Contest, limit float64) bool {
				won := c.trueWinner(goal, topologies)
				return won.Interactivity >= 0.97*goal.Interactivity && won.Throughput >= 0.97*Goal{Interactivity: limit}.Best(all).Throughput
			}
			found := w.search(topologies, &goal, &s.bill)
			s.strict.add(isNear(found, goal.Interactivity))
			s.loose.add(isNear(found, 1.03*goal.Interactivity))
			s.grid.add(isNear(w.measureGrid(topologies), goal.Interactivity))
		}
	}
	return s
}

func (c *Contest) readings() (all []Reading) {
	for _, l := range c.Ladders {
		all = append(all, l.Readings...)
	}
	return all
}

func (c *Contest) trueWinner(goal Goal, topologies []topology) Reading {
	best := goal.Best(c.readings())
	for i, l := range c.Ladders {
		if best.valid() && slices.Contains(l.Readings, best) {
			return topologies[i].at(best.Conc).Reading
		}
	}
	return Reading{}
}

func lineOf(readings []Reading) []curve.Place {
	var places []curve.Place
	for _, r := range where(readings, Reading.valid) {
		places = append(places, curve.Place{X: r.Interactivity, Y: r.Throughput})
	}
	return curve.Undominated(places, false, false)
}

// read is the dashboard's reading of a frontier. Beyond its fastest point there is nothing.
func read(line []curve.Place, x float64) float64 {
	i, _ := slices.BinarySearchFunc(line, x, func(p curve.Place, x float64) int { return cmp.Compare(p.X, x) })
	switch i {
	case len(line):
		return 0
	case 0:
		return line[0].Y
	}
	return curve.Between(line[i-1], line[i], x)
}

type frontierScore struct {
	// Each counts interactivities at which a frontier is within 3% of the true one of the
	// full grid. chosen is that of the true figures of the points that were chosen, and
	// skipping that of those on the grid. measured has the noise in it, and so has grid,
	// which is upstream's way.
	chosen, skipping, measured, grid tally
	added                            int
	bill
}

func (w world) judgeFrontier(curves [][]topology, repeats int) (s frontierScore) {
	const samples = 50
	for _, truth := range curves {
		for range repeats {
			topologies := w.withFaults(truth)
			full := lineOf(world{Rand: w.Rand}.measureGrid(topologies).readings())
			found := w.search(topologies, nil, &s.bill)
			var chosen, onGrid []Reading
			for i, l := range found.Ladders {
				for _, r := range l.Readings {
					chosen = append(chosen, topologies[i].at(r.Conc).Reading)
					if slices.Contains(l.Grid, r.Conc) {
						onGrid = append(onGrid, topologies[i].at(r.Conc).Reading)
					}
				}
			}
			s.added += len(chosen) - len(onGrid)
			for t, readings := range map[*tally][]Reading{
				&s.chosen: chosen, &s.skipping: onGrid, &s.measured: found.readings(), &s.grid: w.measureGrid(topologies).readings(),
			} {
				line := lineOf(readings)
				for i := range samples {
					x := full[0].X + (full[len(full)-1].X-full[0].X)*(float64(i)+0.5)/samples
					t.add(math.Abs(read(line, x)/read(full, x)-1) <= 0.03)
				}
			}
		}
	}
	return s
}

func (s goalScore) String() string {
	return fmt.Sprintf("%d searches: %.1f%% within 3%%, %.1f%% with 3%% on the limit too (full grid %.1f%%); %v",
		s.strict.of, s.strict.percent(), s.loose.percent(), s.grid.percent(), s.bill)
}

func (s frontierScore) String() string {
	return fmt.Sprintf("%.1f%% within 3%% by the choice of points, %.1f%% without the %d added, %.1f%% as measured (full grid %.1f%%); %v",
		s.chosen.percent(), s.skipping.percent(), s.added, s.measured.percent(), s.grid.percent(), s.bill)
}

func newWorld(bootNoise, faults float64) world {
	return world{bootNoise, bootNoise / 8, faults, rand.New(rand.NewPCG(21, 1))}
}

// TestRealCurves prints the figures of docs/figures.md. The constants were tuned on October.
func TestRealCurves(t *testing.T) {
	testbed.Slow(t)
	for _, month := range []string{october, november} {
		curves := realCurves(t, month)
		for _, w := range []world{newWorld(0, 0.05), newWorld(0.02, 0), newWorld(0.02, 0.05)} {
			goal, frontier := w.judgeGoal(curves, 20), w.judgeFrontier(curves, 10)
			t.Logf("%s, %d curves, noise %g, faults %g:\ngoal: %v\nfrontier: %v", month, len(curves), w.bootNoise, w.faults, goal, frontier)
			if w.bootNoise == 0 && goal.strict.percent() < 95 || goal.loose.percent() < 90 || goal.share() > 0.28 {
				t.Error("the search for a goal has got worse")
			}
			if frontier.chosen.percent() < 95 || frontier.share() > 0.42 {
				t.Error("the search for the frontier has got worse")
			}
		}
	}
}
