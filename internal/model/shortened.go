package model

import "slices"

// CodeShortened is the code of the note on a point that stopped before its full length.
const CodeShortened = "shortened"

// Shortened reports whether the point stopped early. Its rates, latencies and power
// are then weighed to the full length, and its counts and duration are as measured.
func (c Check) Shortened() bool {
	return slices.ContainsFunc(c.Notes, func(note Reason) bool { return note.Code == CodeShortened })
}
