package search

import (
	"slices"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
)

// batching returns a topology whose step takes 10 ms and 0.2 ms a request on one GPU.
// More GPUs share that, and pay 2 ms for it.
func batching(gpus int, grid ...int) topology {
	t := topology{family: "one"}
	for _, conc := range grid {
		ms := (10 + 0.2*float64(conc)) / float64(gpus)
		if gpus > 1 {
			ms += 2
		}
		speed := 1000 / ms
		t.points = append(t.points, truePoint{reading(conc, gpus, speed*ratio(conc, gpus), speed, ms/100), ms})
	}
	return t
}

var doubling = []int{4, 8, 16, 32, 64, 128}

func with(t topology, edit func(*topology)) topology {
	edit(&t)
	return t
}

func codesOf(c *Contest, i int) string {
	var codes []string
	for _, conc := range c.Ladders[i].Grid {
		if !c.Ladders[i].Has(conc) {
			codes = append(codes, c.WhySkipped(i, conc).Code)
		}
	}
	return strings.Join(slices.Compact(codes), " ")
}

func TestAGoalEndsWithinThreePercentOfTheBest(t *testing.T) {
	plain := batching(1, doubling...)
	// Its cache holds 64 requests, and the others wait.
	queueing := with(batching(1, doubling...), func(t *topology) {
		t.points[5] = t.points[4]
		t.points[5].Conc = 128
	})
	cheapPair := with(batching(1, doubling...), func(t *topology) {
		for i, p := range t.points {
			p.GPUs, p.Throughput = 2, p.Throughput/2
			t.points[i] = p.faster(1.8)
		}
	})
	for _, tc := range []struct {
		name       string
		topologies []topology
		goal       Goal
		doubt      string
	}{
		{"between two of the grid", []topology{plain}, Goal{Interactivity: 50}, ""},
		{"at the top", []topology{plain}, Goal{Interactivity: 10}, ""},
		{"by the TTFT", []topology{plain}, Goal{Interactivity: 10, MaxTTFT: 0.15}, ""},
		{"before a cliff that still meets the limit", []topology{with(plain, func(t *topology) { t.cliff, t.slowdown = 90, 2.5 })}, Goal{Interactivity: 5}, ""},
		{"before a cliff that does not", []topology{with(plain, func(t *topology) { t.cliff, t.slowdown = 40, 3 })}, Goal{Interactivity: 30}, ""},
		{"before a wall", []topology{with(plain, func(t *topology) { t.wall = 50 })}, Goal{Interactivity: 30}, "conc 50 failed"},
		{"past one point that fails", []topology{with(plain, func(t *topology) { t.hole = 23 })}, Goal{Interactivity: 50}, ""},
		{"on more GPUs, where one runs out of cache", []topology{queueing, cheapPair}, Goal{Interactivity: 10}, ""},
		{"on more GPUs, where one is too slow", []topology{plain, batching(2, doubling...), batching(4, doubling...)}, Goal{Interactivity: 100}, ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			c := newWorld(0, 0).search(tc.topologies, &tc.goal, new(bill))
			got, want := tc.goal.Best(c.readings()), tc.goal.Best(every(tc.topologies))
			if got.Throughput < 0.97*want.Throughput {
				t.Errorf("found %+v, and %+v is possible; measured %+v", got, want, c.readings())
			}
			if doubt := c.Doubt(0); !strings.HasPrefix(doubt, tc.doubt) || (doubt == "") != (tc.doubt == "") {
				t.Errorf("the doubt is %q, want %q", doubt, tc.doubt)
			}
		})
	}
}

func TestAGoalDropsWhatCannotWin(t *testing.T) {
	var paid bill
	topologies := []topology{batching(8, doubling...), batching(1, doubling...), batching(2, doubling...)}
	c := newWorld(0, 0).search(topologies, &Goal{Interactivity: 10}, &paid)
	if paid.boots != bootMinutes || codesOf(c, 0) != CodeCannotWin || codesOf(c, 1) != CodeBelowBest {
		t.Errorf("one GPU serves the top, yet boots took %v minutes; skipped as %q and %q", paid.boots, codesOf(c, 0), codesOf(c, 1))
	}

	topologies[0].family, paid = "another", bill{}
	c = newWorld(0, 0).search(topologies, &Goal{Interactivity: 10}, &paid)
	if len(c.Ladders[0].Readings) == 0 {
		t.Error("a topology of another kind was dropped unseen")
	}
}

func TestAGoalThatNothingMeetsEndsAtTheLowestStep(t *testing.T) {
	goal := Goal{Interactivity: 500}
	c := newWorld(0, 0).search([]topology{batching(1, doubling...)}, &goal, new(bill))
	if l := c.Ladders[0]; goal.Best(l.Readings).valid() || !l.Has(4) || len(l.Readings) > 2 || codesOf(c, 0) != CodeMissesLimits {
		t.Errorf("measured %+v, and skipped as %q", l.Readings, codesOf(c, 0))
	}
}

func TestTheFrontierSkipsAndAdds(t *testing.T) {
	plain := batching(1, doubling...)
	saturated := with(batching(1, doubling...), func(t *topology) {
		for i := 3; i < len(t.points); i++ {
			t.points[i].Throughput = t.points[2].Throughput
		}
	})
	// It is a tenth faster than two GPUs, and takes eight.
	wasteful := with(batching(2, doubling...), func(t *topology) {
		for i, p := range t.points {
			p.GPUs, p.Throughput = 8, p.Throughput/4
			t.points[i] = p.faster(1.1)
		}
	})
	for _, tc := range []struct {
		name       string
		topologies []topology
		skipped    string // of the last topology
		added      []int
	}{
		{"a smooth curve is measured as it is", []topology{plain}, "", nil},
		{"a wide gap gets a point", []topology{batching(1, 4, 16)}, "", []int{8}},
		{"a cliff gets one", []topology{with(plain, func(t *topology) { t.cliff, t.slowdown = 100, 3 })}, "", []int{91}},
		{"saturation ends it", []topology{saturated}, CodeSaturated, nil},
		{"two failures end it", []topology{with(plain, func(t *topology) { t.wall = 30 })}, CodePastFailures, []int{23}},
		{"one does not", []topology{with(batching(1, 4, 5, 6, 7), func(t *topology) { t.hole = 5 })}, "", nil},
		{"a larger topology ends where it falls behind", []topology{batching(2, doubling...), wasteful}, CodeDominated, nil},
	} {
		t.Run(tc.name, func(t *testing.T) {
			c := newWorld(0, 0).search(tc.topologies, nil, new(bill))
			last := len(c.Ladders) - 1
			var added []int
			for _, r := range c.Ladders[last].Readings {
				if !slices.Contains(c.Ladders[last].Grid, r.Conc) {
					added = append(added, r.Conc)
				}
			}
			if got := codesOf(c, last); got != tc.skipped || !slices.Equal(added, tc.added) {
				t.Errorf("skipped as %q and added %v, want %q and %v", got, added, tc.skipped, tc.added)
			}
		})
	}
}

func TestSuspectPointsDoNotEndAFrontier(t *testing.T) {
	metrics := Metrics{model.TotalThroughput, model.MedianInteractivity, model.MedianTTFT}
	for verdict, want := range map[model.Verdict]int{model.Suspect: 16, model.Failed: 0} {
		q := Question{Ladder: Ladder{Grid: doubling, Steps: doubling}}
		for _, conc := range doubling[:2] {
			q.Add(metrics.Read(model.Point{Identity: model.Identity{Conc: conc}, Check: model.Check{Verdict: verdict}}))
		}
		if got := q.Next(); got != want {
			t.Errorf("after two points that are %s comes %d, want %d", verdict, got, want)
		}
	}
}

// A job that is started again replays its climb, so any prefix must lead on in the same way.
func TestAClimbGoesOnFromAnyPoint(t *testing.T) {
	truth, goal := batching(1, doubling...), &Goal{Interactivity: 47}
	q := Question{Goal: goal, Ladder: Ladder{Grid: doubling, Steps: slices.Sorted(slices.Values(append(Between(doubling, goal), doubling...))), GPUs: 1}}
	climb := func(q Question) (concs []int) {
		q.Climb(func(conc int) (Reading, bool) {
			concs = append(concs, conc)
			return truth.at(conc).Reading, true
		})
		return concs
	}
	whole := climb(q)
	for i, conc := range whole {
		if c := (Contest{goal, []Ladder{q.Ladder}}); c.Doubt(0) == "" || c.WhySkipped(0, 128).Code != CodeUndecided {
			t.Errorf("after %d of %d points it passes for decided", i, len(whole))
		}
		q.Add(truth.at(conc).Reading)
		if rest := climb(q); !slices.Equal(rest, whole[i+1:]) {
			t.Errorf("after %v it goes on with %v, want %v", whole[:i+1], rest, whole[i+1:])
		}
	}
}

func TestTwoSuspectPointsAreNoWall(t *testing.T) {
	grid, goal := []int{1, 64}, &Goal{Interactivity: 50}
	q := Question{Goal: goal, Ladder: Ladder{Grid: grid, Steps: slices.Concat(grid[:1], Between(grid, goal), grid[1:]), GPUs: 1}}
	var measured []Reading
	q.Climb(func(conc int) (Reading, bool) {
		speed := 1000 / (10 + float64(conc)/4) // 50 at 40
		r := reading(conc, 1, speed*float64(conc), speed, 0.1)
		if len(measured) == 0 || len(measured) == 2 {
			r = Reading{Conc: conc, GPUs: 1, Suspect: true}
		}
		measured = append(measured, r)
		return r, true
	})
	if best := goal.Best(measured); best.Conc < 39 {
		t.Errorf("won at %d, after %+v", best.Conc, measured)
	}
}
