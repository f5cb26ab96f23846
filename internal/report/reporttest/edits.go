package reporttest

import (
	"testing"

	"github.com/infersweep/infersweep/internal/base/pyjson"
	"github.com/infersweep/infersweep/internal/result"
)

// Figure sets one of a record's metrics.
func Figure(name string, value float64) Edit {
	return func(r *result.Record) { r.Metrics = append(pyjson.Object{}, r.Metrics...); r.Metrics.Set(name, value) }
}

// On puts a record on another accelerator, in a config of that name.
func On(hardware string) Edit {
	return func(r *result.Record) { r.Hardware, r.ConfigKey = hardware, hardware }
}

// Stand gives a run a standing, and returns it.
func Stand(tb testing.TB, f *result.Folder, standing result.Standing) *result.Folder {
	tb.Helper()
	check(tb, f.Append(result.Event{Standing: standing}))
	return f
}

// Replace publishes a run to replace the curves that it measured, and returns it.
func Replace(tb testing.TB, f *result.Folder) *result.Folder {
	tb.Helper()
	check(tb, f.Append(result.Event{Standing: result.Official, Replace: true}))
	return f
}
