package answer

import "fmt"

// A Score is the result of an eval of a curve.
type Score struct {
	Task string `json:"task"`
	// Score and StdErr are shares of 1.
	Score  float64 `json:"score"`
	StdErr float64 `json:"stderr,omitzero"`
	Date   string  `json:"date"`
	// SameLaunch is set if the eval ran on the topology and image of the point.
	SameLaunch bool `json:"same_launch"`
}

func (s Score) String() string {
	text := fmt.Sprintf("%s %.1f%%", s.Task, 100*s.Score)
	if s.StdErr > 0 {
		text += fmt.Sprintf(" ±%.1f", 100*s.StdErr)
	}
	if text += " on " + s.Date; !s.SameLaunch {
		text += ", from another launch of this curve"
	}
	return text
}
