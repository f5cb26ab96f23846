package answer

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
