package eval

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/lmeval"
)

// DefaultMetricPrefix selects the scores that upstream's gate checks.
const DefaultMetricPrefix = metric + ","

// Rules is what the gate demands.
type Rules struct {
	// Floor returns the least score of a task, and the rule that gave it.
	Floor func(task string) (floor float64, rule string)
	// UnknownTasks, if set, returns the floors that match none of these tasks.
	UnknownTasks func(tasks []string) []string
	// MetricPrefix selects the scores to check; "" is [DefaultMetricPrefix].
	MetricPrefix string
}

// Judge holds every selected score in files against its floor. Equal passes. A
// score that is missing or not finite, or comes from a part of the task, does not.
func (r Rules) Judge(files []lmeval.File) model.Gate {
	if r.MetricPrefix == "" {
		r.MetricPrefix = DefaultMetricPrefix
	}
	g := gate{model.Gate{Checks: []model.GateCheck{}}}
	for _, file := range files {
		before := len(g.Checks) + len(g.Reasons)
		for _, task := range file.Tasks {
			g.task(r, task, lmeval.BatchConc(file.Path))
		}
		if len(g.Checks)+len(g.Reasons) == before {
			g.fail("no-metric", "", "%s holds no score", filepath.Base(file.Path))
		}
	}
	if len(files) == 0 {
		g.fail("no-results", "name the folder that holds the eval's files", "there is no results*.json")
	}
	g.noteUnusedFloors(r, files)
	g.Passed = len(g.Reasons) == 0
	return g.Gate
}

func (g *gate) noteUnusedFloors(r Rules, files []lmeval.File) {
	var tasks []string
	for _, task := range Tasks(files) {
		tasks = append(tasks, task.Task)
	}
	if r.UnknownTasks == nil || tasks == nil {
		return
	}
	if unused := r.UnknownTasks(tasks); unused != nil {
		g.Notes = append(g.Notes, model.Reason{Code: "unused-floor", Message: "these floors match no task of this eval: " + strings.Join(unused, ", ")})
	}
}

type gate struct{ model.Gate }

func (g *gate) fail(code, fix, format string, args ...any) {
	g.Passed = false
	g.Reasons = append(g.Reasons, model.Reason{Code: code, Message: fmt.Sprintf(format, args...), Fix: fix})
}

func (g *gate) task(r Rules, t model.TaskResult, conc int) {
	label := t.Task
	if conc > 0 {
		label += fmt.Sprintf(" at conc %d", conc)
	}
	var present []string
	for _, s := range t.Scores {
		present = append(present, s.Name)
	}
	names := slices.Clone(present)
	for _, f := range t.Filters {
		if name := t.Metric + "," + f; !slices.Contains(names, name) {
			names = append(names, name) // declared, so it must be there
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, r.MetricPrefix) })
	if len(names) == 0 && len(present) > 0 { // a group's heading has no scores at all
		g.fail("no-metric", "choose the scores to check with the metric prefix",
			"%s has no score whose name starts with %q, only %q", label, r.MetricPrefix, present)
	}
	for _, name := range names {
		c := model.GateCheck{Task: t.Task, Score: t.Score(name), Conc: conc}
		c.Floor, c.Rule = r.Floor(t.Task)
		switch {
		case c.Value == nil:
			g.fail("bad-score", "", "%s: %s is missing or not a finite number", label, name)
		case *c.Value > 1:
			g.fail("bad-score", "write a score as a share, not a percentage", "%s: %s is %v, above 1", label, name, *c.Value)
		case *c.Value < c.Floor:
			g.fail("below-floor", "", "%s: %s is %.4f, below the floor of %v (%s)", label, name, *c.Value, c.Floor, c.Rule)
		default:
			c.Passed = true
		}
		g.Checks = append(g.Checks, c)
	}
	g.Reasons = slices.Concat(g.Reasons, t.Failures(), t.Doubts())
	g.Notes = append(g.Notes, t.Notes()...)
}

// Check returns the verdict on how tasks were measured, whatever their scores.
func Check(tasks []model.TaskResult) model.Check {
	check := model.Check{Verdict: model.Valid}
	for _, task := range tasks {
		check.Simulated = check.Simulated || task.Simulated
		check.Notes = append(check.Notes, task.Notes()...)
		for _, doubt := range task.Doubts() {
			check.Mark(model.Suspect, doubt)
		}
	}
	return check
}

// A manifest is the part of meta_env.json that the gate reads.
type manifest struct {
	ModelPrefix string `json:"infmax_model_prefix"`
	Model       any    `json:"model"`
	Conc        any    `json:"conc"`
	Planned     *[]int `json:"eval_concs"`
	Completed   *[]int `json:"completed_eval_concs"`
	Failed      *[]int `json:"failed_eval_concs"`
}

// ModelNames returns the model prefix and the model that dir's meta_env.json
// names. Where it names no model, that of the newest results stands in. Either may be "".
func ModelNames(dir string) (prefix, model string) {
	const unknown = "unknown"
	var m manifest
	_ = runfolder.ReadJSON(runfolder.EvalMetaPath(dir), &m) // JudgeFolder reports a broken one
	if model, _ = m.Model.(string); model == "" || model == unknown {
		model = modelOfResults(dir)
	}
	if m.ModelPrefix == unknown {
		return "", model
	}
	return m.ModelPrefix, model
}

// modelOfResults passes over what cannot be read, which JudgeFolder reports.
func modelOfResults(dir string) string {
	paths, _ := lmeval.Files(dir)
	var files []lmeval.File
	for _, path := range paths {
		if file, err := lmeval.ReadFile(path); err == nil && len(file.Tasks) > 0 {
			files = append(files, file)
		}
	}
	if files == nil {
		return ""
	}
	return lmeval.Newest(files).Tasks[0].Model
}

// JudgeFolder judges every results*.json in dir, and checks by meta_env.json
// that no concurrency is missing. expected, if not nil, is those that must be there.
func (r Rules) JudgeFolder(dir string, expected []int) (model.Gate, []lmeval.File, error) {
	paths, err := lmeval.Files(dir)
	if err != nil {
		return model.Gate{}, nil, err
	}
	if err := lmeval.CheckFinished(dir); errors.Is(err, lmeval.ErrUnfinished) {
		reason := model.Reason{Code: "unfinished", Message: err.Error(), Fix: diag.Fix(err)}
		return model.Gate{Checks: []model.GateCheck{}, Reasons: []model.Reason{reason}}, nil, nil
	} else if err != nil {
		return model.Gate{}, nil, err
	}
	files := make([]lmeval.File, len(paths))
	for i, path := range paths {
		if files[i], err = lmeval.ReadFile(path); err != nil {
			return model.Gate{}, nil, err
		}
	}
	g := gate{r.Judge(files)}
	var m manifest
	err = runfolder.ReadJSON(runfolder.EvalMetaPath(dir), &m)
	batched := slices.ContainsFunc(paths, func(path string) bool { return lmeval.BatchConc(path) > 0 })
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case missing && (batched || expected != nil):
		g.fail("bad-manifest", "", "there is no %s to say which concurrencies were run", runfolder.EvalMetaFile)
	case err != nil && !missing: // it may have named a model with a higher floor
		g.fail("bad-manifest", "", "%s cannot be read: %v", runfolder.EvalMetaFile, err)
	case m.Planned != nil:
		g.batch(m, paths, expected)
	case len(expected) > 1:
		g.fail("missing-conc", "", "concurrencies %v were expected, but the eval was not a batch", expected)
	case expected != nil && m.Conc != float64(expected[0]):
		g.fail("missing-conc", "", "concurrency %d was expected, but the eval ran at %v", expected[0], m.Conc)
	case expected != nil && len(paths) > 1:
		g.fail("bad-manifest", "", "one concurrency has %d results files", len(paths))
	}
	return g.Gate, files, nil
}

func (g *gate) batch(m manifest, paths []string, expected []int) {
	if m.Completed == nil || m.Failed == nil || !ValidConcs(*m.Planned) || !ValidConcs(*m.Completed) {
		g.fail("bad-manifest", "", "%s must list eval_concs, completed_eval_concs and failed_eval_concs, each as distinct numbers above 0", runfolder.EvalMetaFile)
		return
	}
	if expected == nil {
		expected = *m.Planned
	}
	if len(*m.Failed) > 0 {
		g.fail("missing-conc", "", "the eval failed at concurrency %v", *m.Failed)
	}
	var onDisk []int
	for _, path := range paths {
		if conc := lmeval.BatchConc(path); conc > 0 {
			onDisk = append(onDisk, conc)
		} else {
			g.fail("bad-manifest", "", "%s is in a batch, but has no _conc suffix", filepath.Base(path))
		}
	}
	for _, list := range []struct {
		name  string
		concs []int
	}{{"planned", *m.Planned}, {"completed", *m.Completed}, {"with a results file", onDisk}} {
		if lacking := without(expected, list.concs); len(lacking) > 0 {
			g.fail("missing-conc", "", "concurrency %v is not among those %s", lacking, list.name)
		}
		if extra := without(list.concs, expected); len(extra) > 0 {
			g.fail("bad-manifest", "", "concurrency %v is among those %s, but was not expected", extra, list.name)
		}
	}
}

// ValidConcs reports whether concs are distinct and above zero.
func ValidConcs(concs []int) bool {
	distinct := slices.Compact(slices.Sorted(slices.Values(concs)))
	return len(distinct) == len(concs) && (len(concs) == 0 || distinct[0] > 0)
}

func without(all, some []int) []int {
	return slices.DeleteFunc(slices.Clone(all), func(n int) bool { return slices.Contains(some, n) })
}
