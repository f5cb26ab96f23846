package agentic

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
)

const (
	// MostErrors is the share of a replay's requests that may fail.
	MostErrors = 0.10
	// SuspectErrors is the share above which the rest are another workload than was asked for.
	SuspectErrors = 0.01
)

// Validate applies upstream's gate to the summary in an export's folder, and
// also fails a run that its client stamped invalid. It returns what it found.
func Validate(exportDir string, mostErrors float64) (errorCount, completed float64, err error) {
	var summary ordered.Object
	path := filepath.Join(holding(exportDir, SummaryFile), SummaryFile)
	if err := runfolder.ReadJSON(path, &summary); errors.Is(err, fs.ErrNotExist) {
		return 0, 0, diag.WithFix(err, "name the %s folder of a replay that ended", ExportDir)
	} else if err != nil {
		return 0, 0, fmt.Errorf("read the summary: %w", err)
	}
	var counts [3]Figure
	for i, name := range []string{"request_count", "error_request_count", "completed_request_count"} {
		if counts[i], err = average(summary, name); err != nil {
			return 0, 0, fmt.Errorf("%s: %w", path, err)
		}
	}
	errorCount, completed = counts[1].Value, counts[2].or(counts[0].plus(counts[1])).Value
	switch stamps := invalidStamps(summary); {
	case !counts[0].Known:
		err = fmt.Errorf("%s: request_count.avg is missing", path)
	case completed == 0:
		err = errors.New("no request completed")
	case errorCount/completed > mostErrors:
		err = fmt.Errorf("%g of %g requests failed, which is above %g%%", errorCount, completed, 100*mostErrors)
	case stamps != nil:
		err = fmt.Errorf("the client stamped the run invalid: %q", stamps)
	}
	return errorCount, completed, err
}

func average(summary ordered.Object, name string) (Figure, error) {
	v, _ := summary.Get(name)
	metric, isObject := v.(ordered.Object)
	if v != nil && !isObject {
		return Figure{}, fmt.Errorf("%s is not an object", name)
	}
	avg := number(metric, "avg")
	if v, _ := metric.Get("avg"); v != nil && (!avg.Known || avg.Value < 0) {
		return Figure{}, fmt.Errorf("%s.avg is not a number of 0 or more", name)
	}
	return avg, nil
}

// invalidStamps returns why the client called its run invalid, or nil if it did not.
func invalidStamps(summary ordered.Object) (stamps []string) {
	metadata := object(summary, "metadata")
	if valid, _ := metadata.Get("submission_valid"); valid != false {
		return nil
	}
	reasons, _ := metadata.Get("submission_invalid_reasons")
	list, _ := reasons.([]any)
	for _, reason := range list {
		stamps = append(stamps, fmt.Sprint(reason))
	}
	if stamps == nil {
		return []string{"no reason given"}
	}
	return stamps
}

// judge gives a verdict on another client's export. Ours brings its own.
func judge(summary ordered.Object, a Accounting) model.Check {
	c := model.Check{Verdict: model.Valid}
	failures := model.Reason{Code: "requests-failed", Message: fmt.Sprintf("%.1f%% of the measured requests failed", 100*a.ErrorRate.Value), Fix: "see the server's log"}
	switch {
	case a.Kept == 0:
		c.Mark(model.Failed, model.Reason{Code: "no-requests", Message: "no measured request succeeded", Fix: "see the server's log"})
	case a.ErrorRate.Value > MostErrors:
		c.Mark(model.Failed, failures)
	case a.ErrorRate.Value > SuspectErrors:
		c.Mark(model.Suspect, failures)
	}
	for _, stamp := range invalidStamps(summary) {
		c.Mark(model.Suspect, model.Reason{Code: "submission-invalid", Message: "the client stamped the run invalid: " + stamp})
	}
	return c
}
