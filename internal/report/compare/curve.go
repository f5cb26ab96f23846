// Package compare says whether new measurements are worse than old ones.
//
// Each valid point is paired with the latest earlier valid one of the same
// topology and load, whatever its image. A curve's points then vote on
// throughput for each GPU: it has regressed if the median change is -3% or worse
// and three quarters of the pairs fell, and improved in the mirror case. Fewer
// than three pairs decide nothing. Latency is shown, and not judged.
//
// At a given rate, throughput is that rate, so such pairs vote on median end-to-end
// latency instead. One rate that is no longer within its limits is a regression by itself.
//
// A pair that we measured by two versions of our method has no vote, since the
// change may be ours.
package compare

import (
	"fmt"
	"math"
	"slices"

	"github.com/infersweep/infersweep/internal/base/stats"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// A Verdict is the judgement on a curve, or on all of a comparison.
type Verdict string

// The verdicts, the most severe first. The last two are for a curve that only the
// candidate has, and one of which it has no point.
const (
	Regression    Verdict = "regression"
	MethodChanged Verdict = "method_changed"
	Improvement   Verdict = "improvement"
	NoChange      Verdict = "no_change"
	TooFewPoints  Verdict = "too_few_points"
	NoBaseline    Verdict = "no_baseline"
	NotMeasured   Verdict = "not_measured"
)

const (
	minPairs     = 3
	quorum       = 0.75
	medianRatio  = 0.97
	outlierRatio = 0.85
)

// A Row is what a point measured, within its curve.
type Row struct {
	Parallelism string `json:"parallelism"`
	Conc        int    `json:"conc"`
	// Rate is the offered requests a second. Conc is then the cap, or 0 for none.
	Rate      float64 `json:"request_rate,omitempty"`
	ConfigKey string  `json:"config_key,omitempty"`
	// Notes are those of the point.
	Notes []model.Reason `json:"notes,omitempty"`
}

func rowOf(p store.Entry) Row { return Row{p.DescribeTopology(), p.Conc, p.Rate, p.ConfigKey, p.Notes} }

// Load returns the row's place along its curve.
func (r Row) Load() model.Load { return model.Load{Rate: r.Rate, Conc: r.Conc} }

// A Change is one figure before and after.
type Change struct {
	Before float64 `json:"before"`
	After  float64 `json:"after"`
	// Change is After over Before, less one.
	Change float64 `json:"change"`
	// The 95% intervals are there if the points have them.
	BeforeInterval model.Interval `json:"before_interval,omitzero"`
	AfterInterval  model.Interval `json:"after_interval,omitzero"`
}

func changeOf(before, after store.Entry, metric string) Change {
	a, hasA := before.Value(metric)
	b, hasB := after.Value(metric)
	if !hasA || !hasB || math.IsInf(b/a, 0) {
		return Change{}
	}
	return Change{a, b, b/a - 1, before.Intervals[metric], after.Intervals[metric]}
}

// A Pair is one point before and after. The latencies are medians.
type Pair struct {
	Row
	BaselineRun  int64  `json:"baseline_run_id,string,omitzero"`
	BaselineDate string `json:"baseline_date,omitempty"`
	// BaselineDateAssumed is set if that date is a guess.
	BaselineDateAssumed bool `json:"baseline_date_assumed,omitempty"`
	// Throughput counts tokens or, of embeddings and rerank, texts.
	Throughput Change `json:"tput_per_gpu,omitzero"`
	// Requests stands in its place for a hosted API, which has no GPUs.
	Requests      Change `json:"request_throughput,omitzero"`
	Interactivity Change `json:"median_intvty,omitzero"`
	TTFT          Change `json:"median_ttft,omitzero"`
	Latency       Change `json:"median_e2el,omitzero"`
	// Goodput is there if both points counted it by the same limits.
	Goodput Change `json:"request_goodput,omitzero"`
	// Missed says why a rate that was within its limits no longer is. Recovered is set
	// in the mirror case.
	Missed    string `json:"missed,omitempty"`
	Recovered bool   `json:"recovered,omitempty"`
	// Outlier is set on a fall of 15% or more in a curve that has not
	// regressed. Such a point should be measured again.
	Outlier bool `json:"outlier"`
	// MethodChanged is set if we measured the two points by different methods.
	MethodChanged bool `json:"method_changed,omitempty"`
	// BaselineNotes are those of the point before.
	BaselineNotes []model.Reason `json:"baseline_notes,omitempty"`

	// speed is the change that the pair votes on, if it has a vote. More is better.
	speed float64
	votes bool
}

func newPair(before, after store.Entry) Pair {
	p := Pair{
		Row: rowOf(after), BaselineRun: before.Run.ID, BaselineDate: before.Run.Date, BaselineDateAssumed: before.Run.DateAssumed,
		MethodChanged: curve.MethodChanged(before.Member, after.Member), BaselineNotes: before.Notes,
		Throughput:    changeOf(before, after, after.ThroughputName()),
		Interactivity: changeOf(before, after, model.MedianInteractivity),
		TTFT:          changeOf(before, after, model.MedianTTFT),
		Latency:       changeOf(before, after, model.MedianE2EL),
	}
	if before.Point.Traffic.Limits == after.Point.Traffic.Limits {
		p.Goodput = changeOf(before, after, model.Goodput)
	}
	p.speed, p.votes = p.Throughput.Change, true
	if after.Hosted() {
		p.Requests, p.Throughput = p.Throughput, Change{}
	}
	if after.Rate == 0 {
		return p
	}
	p.Missed, p.Recovered = missed(before, after), missed(after, before) != ""
	if after.PlannedLoad() == (model.Load{}) { // two searches
		p.speed = after.Rate/before.Rate - 1
		return p
	}
	// The latency of a queue that grows says only how long it was measured.
	p.speed = 1/(1+p.Latency.Change) - 1
	p.votes = p.Latency != Change{} && before.Sustained() && after.Sustained()
	return p
}

// missed says how a point falls short of a rate that another was within its limits at, or
// nothing. A share that has barely crossed the line may be chance.
func missed(was, now store.Entry) string {
	const clearFall = 0.05
	before, after := was.Metrics[model.Attainment], now.Metrics[model.Attainment]
	nowMissed := now.Metrics[model.MissedRate]
	switch {
	case !was.WithinLimits():
		return ""
	case now.RateLimited():
		return "rate-limited"
	case !now.Sustained():
		return "not sustained"
	case !now.WithinLimits() && before-after >= clearFall:
		return fmt.Sprintf("%.1f%% of requests within the limits, from %.1f%%", 100*after, 100*before)
	case nowMissed > 0 && nowMissed <= was.Rate && now.Rate <= outlierRatio*was.Rate:
		return fmt.Sprintf("the search found %s before", was.Load())
	}
	return ""
}

// A Curve is the comparison of one curve. Its lists are never nil.
type Curve struct {
	curve.Title
	Verdict Verdict `json:"verdict"`
	// MedianChange is that of throughput or, at equal rates, of one over latency, as a share. It is null without pairs.
	MedianChange *float64 `json:"median_change"`
	Pairs        []Pair   `json:"pairs"`
	// Lost are the points that the curve had and no longer has, Added those with
	// no valid baseline, and Suspect the new ones that may not vote.
	Lost    []Row `json:"lost"`
	Added   []Row `json:"added"`
	Suspect []Row `json:"suspect"`
	// Kept are the points that were not validly measured again, and stay on the curve.
	Kept []Row `json:"kept,omitempty"`
	// Differences are what else changed between the paired points, or between a
	// curve with no baseline and the nearest that has one. With any, the two are
	// not like for like.
	Differences []Difference `json:"differences"`
}

// Judge compares a curve with its history: the curve as it stood after each
// earlier run, oldest first. Only the points of now's own run are judged.
func Judge(history []store.Curve, now store.Curve) Curve {
	c := Curve{Title: now.Title(false), Verdict: NoBaseline, Pairs: []Pair{}, Lost: []Row{}, Added: []Row{}, Suspect: []Row{}, Differences: []Difference{}}
	var measured []store.Entry
	for _, p := range now.Points {
		switch {
		case p.Run.ID != now.Run.ID:
		case judged(p):
			measured = append(measured, p)
		default:
			c.Suspect = append(c.Suspect, rowOf(p))
		}
	}
	for i, before := range match(measured, history, true) {
		after := measured[i]
		if before == nil {
			c.Added = append(c.Added, rowOf(after))
			continue
		}
		c.Pairs = append(c.Pairs, newPair(*before, after))
		c.Differences = countDifferences(c.Differences, differences(before.Member, after.Member))
	}
	if len(history) > 0 {
		last := history[len(history)-1].Points
		for i, kept := range match(last, []store.Curve{now}, false) {
			if kept == nil && owes(now.Run, last[i]) {
				c.Lost = append(c.Lost, rowOf(last[i]))
			}
		}
		c.vote()
		c.judgeLimits()
	}
	if len(now.Points) == 0 {
		c.Verdict = NotMeasured
	}
	return c
}

// owes reports whether a run that lacks an older point has lost it. It has not if an
// adaptive run added the point, or if this one chose to skip it.
func owes(run store.Run, old store.Entry) bool { return !old.Added() && !run.Skips(old) }

// separateKept corrects Lost for a run that adds to the curve before it. Lost then
// has what publishing the run would take away.
func (c *Curve) separateKept(before, now store.Curve) {
	now.Run.Standing = runfolder.Official
	now.Points = slices.DeleteFunc(slices.Clone(now.Points), func(p store.Entry) bool { return p.Run.ID != now.Run.ID })
	after := store.Combine(before, now)
	c.Lost = []Row{}
	for i, kept := range match(before.Points, []store.Curve{after}, false) {
		switch old := before.Points[i]; {
		case kept == nil && owes(now.Run, old):
			c.Lost = append(c.Lost, rowOf(old))
		case kept != nil && kept.Run.ID != now.Run.ID && !now.Run.AppendOnly:
			c.Kept = append(c.Kept, rowOf(old))
		}
	}
}

func (c *Curve) vote() {
	var voters []*Pair
	for i := range c.Pairs {
		if !c.Pairs[i].MethodChanged {
			voters = append(voters, &c.Pairs[i])
		}
	}
	if len(voters) < min(minPairs, len(c.Pairs)) {
		c.Verdict = MethodChanged
		return
	}
	c.Verdict = TooFewPoints
	voters = slices.DeleteFunc(voters, func(p *Pair) bool { return !p.votes })
	if len(voters) == 0 {
		return
	}
	var logs []float64
	var fell, rose float64
	for _, p := range voters {
		logs = append(logs, math.Log1p(p.speed))
		if p.speed < 0 {
			fell++
		} else if p.speed > 0 {
			rose++
		}
	}
	median, needed := stats.Percentile(slices.Sorted(slices.Values(logs)), 50), quorum*float64(len(logs))
	c.MedianChange = new(math.Expm1(median))
	const rounding = 1e-12 // a fall of exactly 3% counts
	switch {
	case len(logs) < minPairs:
	case median <= math.Log(medianRatio)+rounding && fell >= needed:
		c.Verdict = Regression
		return
	case median >= -math.Log(medianRatio)-rounding && rose >= needed:
		c.Verdict = Improvement
	default:
		c.Verdict = NoChange
	}
	for i, d := range logs {
		voters[i].Outlier = d <= math.Log(outlierRatio)+rounding
	}
}

// judgeLimits lets a rate that crossed its limits outweigh the vote.
func (c *Curve) judgeLimits() {
	switch {
	case slices.ContainsFunc(c.Pairs, func(p Pair) bool { return p.Missed != "" && !p.MethodChanged }):
		c.Verdict = Regression
	case c.Verdict == Regression || c.Verdict == MethodChanged:
	case slices.ContainsFunc(c.Pairs, func(p Pair) bool { return p.Recovered && !p.MethodChanged }):
		c.Verdict = Improvement
	}
}
