package power

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/pyjson"
)

type windowKey struct {
	Type string `json:"benchmark_type"`
	Conc int64  `json:"concurrency"`
}

// A windowFile is a completed window of a package.
type windowFile struct {
	windowKey
	window
	name       string // from the package's folder
	resultPath string // from the result root
}

// readWindows keeps the completed windows. Any other file makes the package
// unsound.
func (a *auditor) readWindows() {
	dir := filepath.Join(a.Dir, "windows")
	entries, err := os.ReadDir(dir)
	if err != nil || !inside(a.Dir, "windows") {
		a.unsound("%s is not a readable folder inside the package", dir)
		return
	}
	for _, entry := range entries {
		if w, err := a.readWindowFile(entry); err != nil {
			a.unsound("%s: %v", filepath.Join(dir, entry.Name()), err)
		} else {
			a.windows = append(a.windows, w)
		}
	}
}

func (a *auditor) readWindowFile(entry os.DirEntry) (windowFile, error) {
	w := windowFile{name: "windows/" + entry.Name()}
	if !entry.Type().IsRegular() {
		return w, errors.New("not a plain file")
	}
	var o ordered.Object
	if err := runfolder.ReadJSON(filepath.Join(a.Dir, w.name), &o); err != nil {
		return w, err
	}
	version, _ := whole(o, "schema_version")
	clock, _ := value[string](o, "clock_source")
	status, _ := value[string](o, "status")
	reason, _ := o.Get("reason")
	w.Type, _ = value[string](o, "benchmark_type")
	w.Conc, _ = whole(o, "concurrency")
	w.resultPath, _ = value[string](o, "result_path")
	var timed bool
	w.window, timed = times(o)
	switch {
	case status != "completed" || reason != nil:
		return w, fmt.Errorf("its status is %q, with the reason %v", status, reason)
	case version != 1 || clock != clockSource || w.Type == "" || !timed:
		return w, errors.New("it lacks version 1, the head node's clock, a benchmark_type or valid times")
	case !inside(a.ResultRoot, w.resultPath) || stem(w.resultPath) != stem(w.name):
		return w, fmt.Errorf("its result_path %q is not a file of the same name inside %s", w.resultPath, a.ResultRoot)
	}
	return w, nil
}

func stem(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

// inside reports whether path stays under root, through links too.
func inside(root, path string) bool {
	if !filepath.IsLocal(path) {
		return false
	}
	root, errAbs := filepath.Abs(root)
	realRoot, errRoot := filepath.EvalSymlinks(root)
	target, err := filepath.EvalSymlinks(filepath.Join(root, path))
	if errors.Join(errAbs, errRoot, err) != nil {
		return true // nothing is there, which its reader reports
	}
	rel, err := filepath.Rel(realRoot, target)
	return err == nil && filepath.IsLocal(rel)
}

// checkWindows requires one file for each planned window and no other, with the
// times of its raw file, and covered by every GPU.
func (a *auditor) checkWindows() {
	if len(a.plan.Windows) == 0 || len(a.plan.Windows) != len(a.windows) {
		a.unsound("the manifest expects %d windows, and %d are completed", len(a.plan.Windows), len(a.windows))
	}
	files := map[windowKey]windowFile{}
	for _, w := range a.windows {
		files[w.windowKey] = w
	}
	evidence := []map[string]any{}
	for _, key := range a.plan.Windows {
		w, ok := files[key]
		if !ok {
			a.unsound("window %s at concurrency %d has no file of its own", key.Type, key.Conc)
			continue
		}
		delete(files, key)
		evidence = append(evidence, map[string]any{
			"benchmark_type": key.Type, "concurrency": key.Conc, "window_file": w.name, "power_coverage_valid": true,
			"reason_codes": []string{}, "per_device_max_sample_gap_seconds": a.checkWindow(w),
		})
	}
	if a.sound == true { // otherwise the manifest may rightly hold faults here
		a.checkEvidence("window_validations", evidence)
		a.checkEvidence("artifact_errors", []string{})
	}
}

// checkWindow returns the longest gap of each GPU.
func (a *auditor) checkWindow(w windowFile) map[string]float64 {
	var raw ordered.Object
	if err := runfolder.ReadJSON(filepath.Join(a.ResultRoot, w.resultPath), &raw); err != nil {
		a.unsound("%s: %v", w.name, err)
	} else if measured, _ := times(raw); measured != w.window || !w.clocksAgree() {
		a.unsound("%s: its times differ from those of %s, or from its own duration", w.name, w.resultPath)
	}
	gaps := map[string]float64{}
	for _, e := range a.integrate(w.window) {
		if !e.bracketed {
			a.unsound("%s: GPU %s lacks a sample before its start or after its end", w.name, e.name)
		} else if e.gap > MaxGap {
			a.unsound("%s: GPU %s has no sample for %.1f s", w.name, e.name, e.gap)
		}
		gaps[e.name] = e.gap
	}
	return gaps
}

// selectWindow finds the window of the raw file, by its content and not its name.
func (a *auditor) selectWindow(measured window) {
	conc, _ := a.raw.Number("max_concurrency")
	matches := slices.DeleteFunc(slices.Clone(a.windows), func(w windowFile) bool { return float64(w.Conc) != conc })
	if len(matches) != 1 {
		a.fail("window_for_result_missing", "%d completed windows have concurrency %g", len(matches), conc)
		return
	}
	w := matches[0]
	var original ordered.Object
	if err := runfolder.ReadJSON(filepath.Join(a.ResultRoot, w.resultPath), &original); err != nil {
		a.fail("measurement_window_result_missing", "%v", err)
		return
	}
	// What was read from JSON can be written as JSON.
	theirs, _ := pyjson.Canonical.Marshal(original)
	ours, _ := pyjson.Canonical.Marshal(a.raw)
	switch {
	case !bytes.Equal(theirs, ours):
		a.fail("result_content_mismatch", "the raw file differs from its original, %s", w.resultPath)
	case measured != (window{}) && (measured.start != w.start || measured.end != w.end):
		a.fail("measurement_window_result_mismatch", "the raw file's times differ from those of %s", w.name)
	default:
		var o ordered.Object
		o.Set("window_file", w.name)
		o.Set("result_path", w.resultPath)
		o.Set("benchmark_type", w.Type)
		o.Set("concurrency", w.Conc)
		o.Set("start_time_unix", w.start)
		o.Set("end_time_unix", w.end)
		o.Set("duration", w.duration)
		a.selected = o
	}
}
