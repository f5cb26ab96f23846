package checks

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/infersweep/infersweep/internal/gate/change"
	"github.com/infersweep/infersweep/internal/gate/review"
)

// hunks returns a file's edits as people read them.
func (c *checker) hunks(file string) (lines []string) {
	const most = 24
	for i, e := range c.Edits(file) {
		if i == most {
			return append(lines, "…")
		}
		sign := "- "
		if e.Added {
			sign = "+ "
		}
		lines = append(lines, sign+review.Clip(strings.TrimSpace(e.Source), 160))
	}
	return lines
}

// editsBasis returns all of a file's edits, as the basis of a finding. Stored
// decisions hold a digest of this text, so they lapse if its form changes.
func (c *checker) editsBasis(file string) string {
	var lines []string
	for _, e := range c.Edits(file) {
		lines = append(lines, fmt.Sprint(e.Added, e.Source))
	}
	data, _ := json.Marshal([][]string{lines}) // strings cannot fail
	return string(data)
}

// addedTo returns the lines that the change adds to a shared file, as a launch. If
// they cannot be read, it asks a question and returns nil.
func (c *checker) addedTo(f *findings, file, question string) *change.Launch {
	l, fault := c.AddedTo(file)
	if fault != nil {
		n := f.ask(fault.Place, "unread-launch", "the shared file cannot be read: "+fault.Message, question)
		n.basis = strings.Join(c.hunks(file), "\n")
	}
	return l
}
