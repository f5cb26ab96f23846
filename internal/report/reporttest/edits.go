package reporttest

import (
	"maps"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// Figure sets one of a record's metrics.
func Figure(name string, value float64) Edit {
	return func(r *model.Point) {
		r.Metrics = maps.Clone(r.Metrics)
		r.Metrics.Set(name, value)
	}
}

// On puts a record on another accelerator, in a config of that name.
func On(hardware string) Edit {
	return func(r *model.Point) { r.Runner, r.ConfigKey = hardware, hardware }
}

// Stand gives a run a standing, and returns it.
func Stand(tb testing.TB, f *runfolder.Folder, standing runfolder.Standing) *runfolder.Folder {
	tb.Helper()
	check(tb, f.Append(runfolder.Event{Standing: standing}))
	return f
}

// Replace publishes a run to replace the curves that it measured, and returns it.
func Replace(tb testing.TB, f *runfolder.Folder) *runfolder.Folder {
	tb.Helper()
	check(tb, f.Append(runfolder.Event{Standing: runfolder.Official, Replace: true}))
	return f
}
