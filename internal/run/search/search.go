// Package search decides which points an adaptive run measures. It boots nothing:
// [Run] and [Question.Climb] take a function that measures.
//
// A ladder is one topology of one config, or of one variant of it. Its steps are
// the catalog's concurrencies and some between them. A contest is the ladders that
// compete, either for the most throughput within a [Goal] or for the frontier.
//
// Estimates only choose what is measured next, and are never part of an answer.
// They rest on two facts of batching: a user's speed does not rise with the
// concurrency, and so throughput rises at most in proportion to it.
package search

import (
	"cmp"
	"math"
	"slices"

	"github.com/infersweep/infersweep/internal/model"
)

// A Reading is what a search needs of one measured point.
type Reading struct {
	Conc int `json:"conc"`
	GPUs int `json:"gpus"`
	// Throughput is for each GPU, and TTFT is in seconds. All three figures are 0
	// for a point that failed or is suspect.
	Throughput    float64 `json:"throughput"`
	Interactivity float64 `json:"interactivity"`
	TTFT          float64 `json:"ttft"`
	// Suspect is set if it has no figures although the engine served it.
	Suspect bool `json:"suspect,omitempty"`
}

func (r Reading) valid() bool { return r.Throughput > 0 }

// Metrics names the figures of a record that make a [Reading].
type Metrics struct {
	Throughput    string `json:"throughput"`
	Interactivity string `json:"interactivity"`
	TTFT          string `json:"ttft"`
}

// Read gives a point no figures unless it is valid and has all three.
func (m Metrics) Read(p model.Point) Reading {
	r := Reading{Conc: p.Conc, GPUs: max(1, p.GPUs), Throughput: p.Metrics[m.Throughput], Interactivity: p.Metrics[m.Interactivity], TTFT: p.Metrics[m.TTFT]}
	if p.Verdict != model.Valid || min(r.Throughput, r.Interactivity, r.TTFT) <= 0 {
		return Reading{Conc: r.Conc, GPUs: r.GPUs, Suspect: p.Verdict != model.Failed}
	}
	return r
}

// A Ladder is the points of one topology, which differ only in their concurrency.
type Ladder struct {
	// Grid has the catalog's concurrencies, and Steps those and the ones between. Both rise.
	Grid  []int `json:"grid"`
	Steps []int `json:"steps"`
	GPUs  int   `json:"gpus"`
	// Family is equal for ladders that differ only in how many GPUs share the model.
	// It is empty for one that is like no other.
	Family string `json:"family,omitempty"`
	// Readings rise in concurrency.
	Readings []Reading `json:"readings,omitempty"`
	// Broken is set once its engine has failed to boot.
	Broken bool `json:"broken,omitempty"`
}

// Add enters a reading. It replaces one of the same concurrency.
func (l *Ladder) Add(r Reading) {
	l.Readings = slices.DeleteFunc(slices.Clone(l.Readings), func(old Reading) bool { return old.Conc == r.Conc })
	l.Readings = append(l.Readings, r)
	slices.SortFunc(l.Readings, func(a, b Reading) int { return cmp.Compare(a.Conc, b.Conc) })
}

// Has reports whether the ladder has a reading at conc.
func (l Ladder) Has(conc int) bool {
	return slices.ContainsFunc(l.Readings, func(r Reading) bool { return r.Conc == conc })
}

func (l Ladder) top() int { return l.Steps[len(l.Steps)-1] }

// stepNear returns the unmeasured step between low and high, both left out, that
// is nearest to aim. It returns 0 if there is none.
func (l Ladder) stepNear(aim float64, low, high int) (nearest int) {
	distance := func(conc int) float64 { return math.Abs(math.Log(float64(conc) / max(aim, 0.5))) }
	for _, conc := range l.Steps {
		if low < conc && conc < high && !l.Has(conc) && (nearest == 0 || distance(conc) < distance(nearest)) {
			nearest = conc
		}
	}
	return nearest
}

func (l Ladder) stepMidway(low, high int) int {
	return l.stepNear(math.Sqrt(float64(low)*float64(high)), low, high)
}

// Between returns the concurrencies that a search may add to a rising grid. For a
// goal they lie so close that the step after the answer would gain under 3%.
func Between(grid []int, goal *Goal) (added []int) {
	spacing := 1.2
	if goal != nil {
		spacing = 1.02
	}
	for i := 1; i < len(grid); i++ {
		gap := ratio(grid[i], grid[i-1])
		parts := math.Ceil(math.Log(gap) / math.Log(spacing))
		for part := 1.0; part < parts; part++ {
			conc := int(math.Round(float64(grid[i-1]) * math.Pow(gap, part/parts)))
			if grid[i-1] < conc && conc < grid[i] {
				added = append(added, conc)
			}
		}
	}
	return slices.Compact(added)
}

// A Question asks for the points of one ladder that its contest needs.
type Question struct {
	// Goal is nil in a search for the frontier.
	Goal *Goal `json:"goal,omitempty"`
	Ladder
	// Rivals are the readings of the contest's other ladders.
	Rivals []Reading `json:"rivals,omitempty"`
}

// mostProbes bounds the points that a ladder gets besides as many as its grid has.
const mostProbes = 10

// Most bounds how many points the question measures.
func (q Question) Most() int { return len(q.Grid) + mostProbes }

// Next returns the concurrency to measure next, or 0 if the question is answered.
func (q Question) Next() int {
	switch {
	case q.Broken || len(q.Readings) >= q.Most():
		return 0
	case q.Goal != nil:
		return q.nextForGoal()
	}
	return q.nextForFrontier()
}

// Climb measures points until the question is answered, or measure returns false.
// That is one boot's work.
func (q Question) Climb(measure func(conc int) (Reading, bool)) {
	for conc := q.Next(); conc > 0; conc = q.Next() {
		r, ok := measure(conc)
		if !ok {
			return
		}
		r.Conc = conc
		q.Add(r)
	}
}

func ratio(a, b int) float64 { return float64(a) / float64(b) }

func where(readings []Reading, holds func(Reading) bool) []Reading {
	return slices.DeleteFunc(slices.Clone(readings), func(r Reading) bool { return !holds(r) })
}

// growth is the power of the concurrency by which throughput rose from a to b. It
// is 1 while batching is free, and 0 at saturation.
func growth(a, b Reading) float64 {
	return math.Log(b.Throughput/a.Throughput) / math.Log(ratio(b.Conc, a.Conc))
}
