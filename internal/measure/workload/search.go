package workload

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/measure/load/metrics"
	"github.com/infersweep/infersweep/internal/model"
)

const (
	// finestPrecision is the least share by which two loads are told apart.
	finestPrecision = 0.05
	// A search of rates goes at most this many times above and below its first.
	// Each halving may double the time of a try, so it stops sooner than the doubling.
	mostDoubled, mostHalved = 1024, 16
)

// A Search looks for the highest load that is sustained within the limits. It
// doubles or halves the load until the answer lies between two tries, and then
// bisects for as long as their requests can tell the loads apart.
type Search struct {
	Varied     Axis    `json:"varied"`
	Attainment float64 `json:"attainment"`
	// Highest is the highest load that passed, and Missed the lowest that did not.
	// Either is absent if no load tried was such.
	Highest float64 `json:"highest,omitempty"`
	Missed  float64 `json:"missed,omitempty"`
	// Interval is where a long run would put the answer. It is set if both of those
	// are, and lies beyond each by its margin.
	Interval model.Interval `json:"interval,omitzero"`
	// Suspect says that the point at either of the two is suspect.
	Suspect bool `json:"suspect,omitempty"`
	// RateLimited says that the server's rate limit turned requests away at Missed.
	RateLimited bool `json:"rate_limited,omitempty"`
	// Finished is false if the search was cut short, and a higher load may do.
	Finished bool `json:"finished"`
	// TooShort is the load whose try could not be judged, if that ended the search.
	TooShort float64 `json:"too_short,omitempty"`

	first, floor, ceiling float64
	passed                []try // from the lowest
	missed                try
	stopped               bool
}

// A try is one load that was measured.
type try struct {
	load     float64
	requests int
	// precision is the least share by which it tells two loads apart. margin is the
	// share by which a long run may differ from it.
	precision, margin    float64
	suspect, rateLimited bool
}

// NewSearch varies the rate from the spec's if it has one, and else the
// concurrency from 1 up to the spec's.
func NewSearch(spec load.Spec) *Search {
	s := &Search{Varied: Concurrency, Attainment: spec.RequiredShare(), first: 1, floor: 1, ceiling: float64(spec.Concurrency)}
	if rate := spec.Rate; rate > 0 {
		s.Varied, s.first, s.floor, s.ceiling = RequestRate, rate, rate/mostHalved, rate*mostDoubled
	}
	return s
}

// best is the try at Highest, or the zero value.
func (s *Search) best() try {
	if len(s.passed) == 0 {
		return try{}
	}
	return s.passed[len(s.passed)-1]
}

// Next returns the load to try, or false at the end.
func (s *Search) Next() (next float64, ok bool) {
	switch {
	case s.stopped:
		return 0, false
	case s.Highest == 0 && s.Missed == 0:
		return s.first, true
	case s.Missed == 0:
		return min(2*s.Highest, s.ceiling), s.Highest < s.ceiling
	case s.Highest == 0:
		return s.Missed / 2, s.Missed/2 >= s.floor
	}
	next = math.Floor((s.Highest + s.Missed) / 2)
	if s.Varied == RequestRate {
		next = twoDigits((s.Highest + s.Missed) / 2)
	}
	return next, s.Highest < next && next < s.Missed && s.Missed > s.Highest*(1+s.best().precision)
}

func twoDigits(v float64) float64 {
	v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', 2, 64), 64) // it was a number
	return v
}

// Observe takes the measurement of a load. A load that passed before may be tried again.
func (s *Search) Observe(m *load.Measurement) {
	t := try{load: float64(m.Spec.Concurrency), requests: m.Planned, suspect: m.Verdict == model.Suspect && doubted(m.Check)}
	if s.Varied == RequestRate {
		t.load = m.Spec.Rate
	}
	t.precision, t.margin = precisionOf(m)
	t.rateLimited = m.RateLimited()
	lower := slices.DeleteFunc(slices.Clone(s.passed), func(p try) bool { return p.load >= t.load })
	switch {
	case m.Interrupted, m.MeanConcurrency == nil && len(s.passed) == 0: // the fault is not the load's
		s.stopped = true
	case m.Verdict == model.Failed || t.rateLimited || !m.Sustained() || m.Attainment == nil || *m.Attainment < s.Attainment:
		s.passed, s.missed = lower, t
	case m.TooShort():
		s.stopped, s.TooShort = true, t.load
	default:
		lower = append(lower, t)
		s.passed = lower
	}
	s.conclude()
}

// precisionOf gives a try's precision and margin. A queue shows once the excess of
// half a run is more than its noise. The margin adds as much again for chance, and
// the share of the run in which the engine was still filling or already draining.
func precisionOf(m *load.Measurement) (precision, margin float64) {
	requests := max(m.Planned, 1)
	precision = max(finestPrecision, 2*metrics.QueueNoise(requests, m.Spec.Burstiness)/float64(requests))
	margin = 2 * precision / math.Sqrt(min(1, cmp.Or(m.Spec.Burstiness, 1))) // the requests of a burst miss together
	if sending := m.Spec.TimeOf(float64(requests)); sending > 0 {
		margin += m.RampAndDrain().Seconds() / sending.Seconds()
	}
	return precision, margin
}

// doubted reports whether a point has a reason to be suspect besides its load.
// Attainment counts from the due time, so a wait for a slot is in it.
func doubted(check model.Check) bool {
	ofTheLoad := []string{metrics.SlotWait, model.NotSustained, metrics.TooShort, model.RateLimited}
	return slices.ContainsFunc(check.Reasons, func(why model.Reason) bool { return !slices.Contains(ofTheLoad, why.Code) })
}

func (s *Search) conclude() {
	best := s.best()
	s.Highest, s.Missed, s.Suspect = best.load, s.missed.load, best.suspect || s.missed.suspect
	s.RateLimited = s.missed.rateLimited
	_, more := s.Next()
	s.Finished = !more && !s.stopped
	low, high := s.Highest/(1+best.margin), s.Missed*(1+s.missed.margin)
	switch {
	case s.Highest == 0 || s.Missed == 0:
		s.Interval = model.Interval{}
	case s.Varied == RequestRate:
		s.Interval = model.Interval{min(s.Highest, twoDigits(low)), max(s.Missed, twoDigits(high))}
	default:
		s.Interval = model.Interval{math.Ceil(low), math.Floor(high)}
	}
}

// String gives the outcome in a sentence or two.
func (s *Search) String() string {
	varied, goal := strings.ReplaceAll(string(s.Varied), "_", " "), fmt.Sprintf("%.4g%% of requests met the limits", 100*s.Attainment)
	if s.Varied == RequestRate {
		goal += " with no growing queue"
	}
	found := fmt.Sprintf("The highest %s at which %s is %g", varied, goal, s.Highest)
	if s.Suspect {
		found = "Suspect: t" + found[1:]
	}
	switch {
	case s.TooShort > 0 && s.Highest == 0:
		return fmt.Sprintf("The search ended at a rate of %g, whose run was too short to judge.", s.TooShort)
	case s.TooShort > 0:
		return fmt.Sprintf("%s so far; the run at %g was too short to judge.", found, s.TooShort)
	case s.RateLimited && s.Highest > 0:
		return fmt.Sprintf("%s; %g met the server's rate limit, so this is that limit and not the endpoint's speed.", found, s.Missed)
	case s.Highest == 0:
		return fmt.Sprintf("There was no %s at which %s.", varied, goal)
	case !s.Finished:
		return found + " so far; the search was cut short."
	case s.Missed == 0:
		return found + ", the highest tried."
	}
	return fmt.Sprintf("%s; %g missed. With %s, the answer of a long run may lie anywhere from %g to %g.",
		found, s.Missed, diag.Count(s.best().requests, "request"), s.Interval[0], s.Interval[1])
}
