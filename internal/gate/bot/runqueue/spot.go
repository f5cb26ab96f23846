package runqueue

import (
	"context"
	"path/filepath"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/run"
	"github.com/infersweep/infersweep/internal/run/sweep"
)

// A SpotCheck makes a request one for a spot check of its commit.
type SpotCheck struct {
	// Budget is in GPU time, and 0 for none.
	Budget time.Duration `json:"budget_ns,omitempty"`
}

// A SpotChecker carries out spot checks, in the project of a task's checkout.
type SpotChecker interface {
	Start(context.Context, Task, run.Options) error
	Resume(context.Context, *sweep.Sweep, run.Options) error
}

// OfficialPath returns the file with the curves that a spot check compares with,
// since a task's process cannot reach the store.
func (t Task) OfficialPath() string { return filepath.Join(t.Dir, "official.json") }

// Publishing reports whether the run of a merge has yet to end.
func (q Queue) Publishing() bool {
	return slices.ContainsFunc(q.entries(), func(e entry) bool { return !e.MergedAt.IsZero() })
}
