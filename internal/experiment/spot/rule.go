// Package spot checks official curves with one point each, and measures a curve
// only if that point has moved.
//
// A probe is one point on a boot of its own, shortened where it can be. It lies on
// no curve. If its speed is within the noise of the official
// point's, the curve is quiet. Otherwise it is measured again on fresh boots, and a
// change that lasts gets the whole curve measured, at full length. The regression
// rule of package compare then has the last word.
//
// [Check] makes these decisions as a pure function of its [Measure].
package spot

import (
	"fmt"
	"math"
	"slices"

	"github.com/infersweep/infersweep/internal/base/stats"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/compare"
)

// quietWithin holds the mean fall that counts as noise after one, two and three
// valid probes. It widens since the official point is one noisy boot too, which no
// number of probes averages away.
var quietWithin = [...]float64{0.04, 0.05, 0.056}

const (
	// leastChange is that of the regression rule.
	leastChange = 0.03
	// clearChange needs no third probe, and no vote of the curve's other points.
	clearChange = 0.07
	// mostProbes allows for boots that fail or are suspect.
	mostProbes = 5
	// A curve is broken once its probe has failed on this many boots.
	failuresOfBroken = 2
)

// An Ask is for one boot of a curve's probe, or for the whole curve.
type Ask struct {
	Curve int
	// Boot counts the curve's probes from 1, and is 0 for the whole curve.
	Boot int
}

// An Answer is what came of an [Ask].
type Answer struct {
	// Readings has one for a probe, or one for each point of the curve.
	Readings []Reading
	// NoBudget says that the budget did not allow it, and Lost why else it said nothing of the engine.
	NoBudget bool
	Lost     string
}

// A Reading is one point beside the official one.
type Reading struct {
	// Verdict is empty for a point that was not measured.
	Verdict model.Verdict `json:"verdict"`
	// Change is that of [compare.Speed], as a share. It is nil unless both points are valid.
	Change *float64 `json:"change,omitempty"`
	// Why explains a verdict that is not valid.
	Why       string `json:"why,omitempty"`
	Shortened bool   `json:"shortened,omitempty"`
}

// Measure answers all the asks of one round, which may run side by side.
type Measure func([]Ask) ([]Answer, error)

// Check decides each curve. After an error, those that were not decided are [Undecided].
func Check(curves []Curve, measure Measure) ([]Result, error) {
	results := make([]Result, len(curves))
	var asks []Ask
	for i, c := range curves {
		results[i] = c.newResult()
		asks = append(asks, Ask{Curve: i, Boot: 1})
	}
	for len(asks) > 0 {
		answers, err := measure(asks)
		if err != nil {
			return results, err
		}
		var next []Ask
		for i, ask := range asks {
			more := results[ask.Curve].take(curves[ask.Curve], ask, answers[i])
			if more != nil {
				next = append(next, *more)
			}
		}
		asks = next
	}
	return results, nil
}

// take adds an answer to the result, and returns the next ask, or nil.
func (r *Result) take(c Curve, ask Ask, a Answer) *Ask {
	switch {
	case a.Lost != "":
		r.Why = a.Lost
	case ask.Boot == 0:
		r.judgeWhole(c, a)
	case a.NoBudget && ask.Boot == 1:
		r.Status, r.Why = NotChecked, "the budget did not allow it"
	case a.NoBudget:
		r.Why = "the budget did not allow another boot"
	default:
		r.Probes = append(r.Probes, a.Readings[0])
		r.Memory.advance(c)
		return r.judgeProbes(c, ask)
	}
	return nil
}

func (r *Result) judgeProbes(c Curve, ask Ask) *Ask {
	changes := changesOf(r.Probes)
	failed := slices.DeleteFunc(slices.Clone(r.Probes), func(p Reading) bool { return p.Verdict != model.Failed })
	if len(changes) > 0 {
		r.Change = new(meanChange(changes))
	}
	switch {
	case len(failed) >= failuresOfBroken:
		r.Change, r.Why = nil, failed[0].Why
		r.conclude(c, Broken, nil)
	case quiet(changes):
		r.concludeQuiet()
	case confirmed(changes) && r.Memory.Finding.expects(r.Probe.Name, *r.Change) && r.Memory.Finding.Status == direction(*r.Change):
		r.Status, r.Why, r.FoundIn = r.Memory.Finding.Status, "", r.Memory.Finding.Run
	case confirmed(changes):
		return &Ask{Curve: ask.Curve}
	case ask.Boot < mostProbes:
		return &Ask{Curve: ask.Curve, Boot: ask.Boot + 1}
	default:
		r.Why = fmt.Sprintf("only %d of %d boots gave a valid point", len(changes), mostProbes)
	}
	return nil
}

// quiet also holds if only one boot of three is far off.
func quiet(changes []float64) bool {
	n := len(changes)
	if n == 0 {
		return false
	}
	median := stats.Percentile(slices.Sorted(slices.Values(changes)), 50)
	mean, limit := meanChange(changes), quietWithin[n-1]
	if mean > 0 { // to miss a rise costs nothing
		limit = clearChange
	}
	return size(mean) < limit || size(median) < leastChange
}

// confirmed is for changes that are not quiet.
func confirmed(changes []float64) bool {
	if len(changes) == 2 {
		return min(size(changes[0]), size(changes[1])) >= clearChange && changes[0]*changes[1] > 0
	}
	return len(changes) == len(quietWithin)
}

// judgeWhole lets the curve's points vote. A clear change of the probe stands without
// their vote, unless the probe itself is back where it was.
func (r *Result) judgeWhole(c Curve, a Answer) {
	verdict, median := compare.Vote(changesOf(a.Readings))
	moved, probeIsBack := *r.Change, false
	if len(a.Readings) > 0 && a.Readings[c.Probe].Change != nil {
		again := *a.Readings[c.Probe].Change
		probeIsBack = size(again) < leastChange || again*moved < 0
	}
	r.Measured, r.CurveChange = !a.NoBudget && median != nil, median
	switch {
	case r.Measured && verdict == compare.Regression:
		r.conclude(c, Dropped, a.Readings)
	case r.Measured && verdict == compare.Improvement:
		r.conclude(c, Rose, a.Readings)
	case size(moved) >= clearChange && !probeIsBack:
		switch {
		case !r.Measured:
			r.Why = whyNotMeasured(a)
		case size(*median) < leastChange: // else the curve moved too, but has too few points to vote
			r.Why = whyOnlyPart(changesOf(a.Readings), moved)
		}
		r.conclude(c, direction(moved), a.Readings)
	case r.Measured:
		r.concludeQuiet()
		r.Why = "its probe moved a little, but the whole curve did not"
	default:
		r.Why = whyNotMeasured(a)
	}
}

func whyOnlyPart(changes []float64, probe float64) string {
	alike := slices.DeleteFunc(slices.Clone(changes), func(change float64) bool { return size(change) < leastChange || change*probe < 0 })
	return fmt.Sprintf("%d of %d points moved as its probe did, but not their median", len(alike), len(changes))
}

func whyNotMeasured(a Answer) string {
	if a.NoBudget {
		return "the budget did not allow the whole curve"
	}
	return "the whole curve gave no valid point"
}

func direction(change float64) Status {
	if change < 0 {
		return Dropped
	}
	return Rose
}

// conclude sets a status that is not quiet, and remembers it as a finding.
func (r *Result) conclude(c Curve, status Status, whole []Reading) {
	r.Status = status
	found := &Finding{Status: status, Topology: r.Probe.Topology, Changes: map[string]float64{}}
	for i, reading := range whole {
		if reading.Change != nil && r.Measured {
			found.Changes[c.Points[i].Name] = *reading.Change
		}
	}
	if r.Measured {
		found.Changes[r.Probe.Name] = *r.Change
	}
	// A finding that lacked its whole curve goes on under the run that made it.
	earlier := r.Memory.Finding
	if earlier != nil && earlier.Status == status && len(earlier.Changes) == 0 {
		found.Run, r.FoundIn = earlier.Run, earlier.Run
	}
	r.Memory.Finding = found
}

// concludeQuiet forgets a finding that the probe contradicts, so that it is new if it comes back.
func (r *Result) concludeQuiet() {
	r.Status, r.Why = Quiet, ""
	f := r.Memory.Finding
	if f == nil {
		return
	}
	_, measured := f.Changes[r.Probe.Name]
	if (measured || f.Topology == r.Probe.Topology) && !f.expects(r.Probe.Name, *r.Change) {
		r.Memory.Finding = nil
	}
}

// expects reports whether a point has changed by about as much as when the finding was made.
func (f *Finding) expects(point string, change float64) bool {
	if f == nil {
		return false
	}
	then, known := f.Changes[point]
	return known && size((1+change)/(1+then)-1) < clearChange
}

func changesOf(readings []Reading) (changes []float64) {
	for _, r := range readings {
		if r.Change != nil {
			changes = append(changes, *r.Change)
		}
	}
	return changes
}

// size treats a change and its inverse alike.
func size(change float64) float64 { return math.Abs(math.Log1p(change)) }

func meanChange(changes []float64) float64 {
	sum := 0.0
	for _, change := range changes {
		sum += math.Log1p(change)
	}
	return math.Expm1(sum / float64(len(changes)))
}
