package series

import (
	"math"
	"strconv"

	"github.com/infersweep/infersweep/internal/measure/workload"
)

const (
	// A search ends when the highest load that met the limits is within
	// resolution of the lowest that did not.
	resolution = 0.05
	// A search of rates goes at most this many times above or below its first.
	rateSpan = 1024
)

// A Search is the outcome of looking for the highest load that meets the limits.
type Search struct {
	Varied     workload.Axis `json:"varied"`
	Attainment float64       `json:"attainment"`
	// Highest is the highest load that met the limits, and Missed the lowest that
	// did not. Either is absent if no load tried was such.
	Highest float64 `json:"highest,omitempty"`
	Missed  float64 `json:"missed,omitempty"`
	// Suspect says that the point at either of the two is suspect.
	Suspect bool `json:"suspect,omitempty"`
	// Finished is false if the search was cut short, and a higher load may do.
	Finished bool `json:"finished"`

	first, floor, ceiling         float64
	round                         func(float64) float64
	highestSuspect, missedSuspect bool
}

func searchConcurrency(ceiling int, attainment float64) *Search {
	return &Search{Varied: workload.Concurrency, Attainment: attainment, first: 1, floor: 1, ceiling: float64(ceiling), round: math.Floor}
}

func searchRate(first, attainment float64) *Search {
	threeDigits := func(v float64) float64 {
		v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', 3, 64), 64)
		return v
	}
	// Each halving doubles the time that a point takes, so it stops sooner than the doubling.
	return &Search{Varied: workload.RequestRate, Attainment: attainment, first: first, floor: first / 16, ceiling: first * rateSpan, round: threeDigits}
}

// next returns the load to try: it doubles or halves until the answer lies
// between two tries, then bisects.
func (s *Search) next() (load float64, ok bool) {
	switch {
	case s.Highest == 0 && s.Missed == 0:
		return s.first, true
	case s.Missed == 0:
		return min(2*s.Highest, s.ceiling), s.Highest < s.ceiling
	case s.Highest == 0:
		return s.Missed / 2, s.Missed/2 >= s.floor
	}
	load = s.round((s.Highest + s.Missed) / 2)
	return load, load > s.Highest && s.Missed-s.Highest > resolution*s.Highest
}

func (s *Search) observe(load float64, met, suspect bool) {
	if met {
		s.Highest, s.highestSuspect = load, suspect
	} else {
		s.Missed, s.missedSuspect = load, suspect
	}
	s.Suspect = s.highestSuspect || s.missedSuspect
}
