package server

import (
	"math"
	"slices"
)

// A speedRange is the lowest and highest interactivity of a frontier. It is zero
// where there is no frontier.
type speedRange = [2]float64

// A Suggestion is part of an answer that was asked for at one interactivity.
type Suggestion struct {
	Suggested float64 `json:"suggested_interactivity,omitzero" doc:"A round interactivity that most frontiers pass through, if none passes through the one asked for."`
}

// suggest tries the middle of each range, rounded to one digit and then to two.
// The first that the most ranges hold wins.
func suggest(asked float64, ranges []speedRange) Suggestion {
	ranges = knownRanges(ranges)
	holding := func(speed float64) (n int) {
		for _, r := range ranges {
			if r[0] <= speed && speed <= r[1] {
				n++
			}
		}
		return n
	}
	if asked == 0 || holding(asked) > 0 {
		return Suggestion{}
	}
	best, most := 0.0, 0
	for _, digits := range []int{1, 2} {
		for _, r := range ranges {
			middle := roundTo(digits, (r[0]+r[1])/2)
			if n := holding(middle); n > most {
				best, most = middle, n
			}
		}
	}
	return Suggestion{best}
}

// roundTo rounds a positive number to so many significant digits.
func roundTo(digits int, v float64) float64 {
	decimals := digits - 1 - int(math.Floor(math.Log10(v)))
	if decimals < 0 {
		return math.Round(v/math.Pow10(-decimals)) * math.Pow10(-decimals)
	}
	return math.Round(v*math.Pow10(decimals)) / math.Pow10(decimals)
}

// enclosing returns the smallest range that holds all these.
func enclosing(ranges []speedRange) (all speedRange) {
	for i, r := range knownRanges(ranges) {
		if i == 0 {
			all = r
		}
		all = speedRange{min(all[0], r[0]), max(all[1], r[1])}
	}
	return all
}

func knownRanges(ranges []speedRange) []speedRange {
	return slices.DeleteFunc(slices.Clone(ranges), func(r speedRange) bool { return r == speedRange{} })
}
