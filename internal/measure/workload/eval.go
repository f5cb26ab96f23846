package workload

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/measure/eval"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/measure/telemetry"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/model/floors"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/lmeval"
)

// Eval scores a model's answers to a task, and holds the scores against floors.
type Eval struct {
	eval.Spec
	// Floors are those of the row's model when the run was planned.
	Floors floors.Floors `json:"floors"`
	// Model and ServedModel travel in [Traits.Probe].
	Model       string `json:"-"`
	ServedModel string `json:"-"`
}

// Traits implements [Workload].
func (e *Eval) Traits() Traits {
	t := Traits{
		Key: evalKey, Curve: model.Lengths(0, 0), Axis: Concurrency, Eval: true,
		Common: Common{Model: e.Model, ServedModel: e.ServedModel},
		Probe:  load.Spec{Model: e.Model, ServedModel: e.ServedModel, Backend: load.ChatBackend},
	}
	if len(e.Spec.Command) > 0 {
		t.Program = e.Spec.Command[0]
		return t
	}
	t.LongestRequest = e.MaxTokens + 1
	if task, err := e.Task(); err == nil { // else the point is never planned
		t.Files = task.Files()
	}
	return t
}

// Check has nothing to add: a task's data is read when its point is planned,
// since the fingerprint covers it.
func (e *Eval) Check(context.Context, Checker) error { return nil }

// With implements [Workload].
func (e *Eval) With(c Common) Workload {
	changed := *e
	changed.Model, changed.ServedModel = c.Model, c.ServedModel
	return &changed
}

// Shortened changes nothing, since a part of a task never passes the gate.
func (e *Eval) Shortened() Workload { return new(*e) }

// SameAs allows for what a run may choose: the floors, the data, the limit, the
// reference and further tasks. The eval's verdict then says so.
func (e *Eval) SameAs(resolved Workload) bool {
	other, ok := resolved.(*Eval)
	if !ok {
		return false
	}
	want := *other
	want.Floors, want.Data, want.Limit = e.Floors, e.Data, e.Limit
	want.Recordings = e.Recordings
	if e.Includes(want.Spec) {
		want.Name, want.More = e.Name, e.More
	}
	return sameJSON(e, &want)
}

// Command returns nil, since no one call both scores and gates.
func (e *Eval) Command(string) []string { return nil }

// Prepare builds nothing ahead: an eval times no request.
func (e *Eval) Prepare(context.Context, Options) (Plan, error) { return evalPlan{e}, nil }

type evalPlan struct{ *Eval }

func (evalPlan) Close() {}

// Run goes on from the replies in t.Dir, which must be from the same launch.
func (p evalPlan) Run(ctx context.Context, t Target) (Measurement, error) {
	began := time.Now()
	if err := WriteEvalMeta(t.Dir, t.Identity, t.Simulated); err != nil {
		return nil, err
	}
	files, err := p.runTask(ctx, t)
	return &evalMeasurement{workload: p.Eval, files: files, err: err, seconds: time.Since(began).Seconds()}, nil
}

func (p evalPlan) runTask(ctx context.Context, t Target) ([]lmeval.File, error) {
	task, err := p.Task()
	if err != nil {
		return nil, err
	}
	o := eval.Options{
		Server: t.Server, Model: cmp.Or(p.ServedModel, p.Model), Dir: t.Dir, Conc: t.Identity.Conc,
		Limit: p.Limit, MaxTokens: p.MaxTokens, ExtraBody: p.ExtraBody, Resume: true, SameLaunch: true,
	}
	if t.Progress != nil {
		o.Progress = func(now eval.Progress) { t.Progress(load.Progress{Done: now.Answered, Total: now.Total}) }
	}
	if p.Traits().Program != "" && t.Server.Meter != nil {
		return nil, errors.New("an external eval sends its own requests, so it cannot be held to the cap of a hosted API")
	}
	if p.Traits().Program != "" {
		log, err := os.Create(runfolder.EvalLogPath(t.Dir))
		if err != nil {
			return nil, err
		}
		defer log.Close()
		o.Output = log
	}
	return task.Run(ctx, o)
}

// WriteEvalMeta makes an eval's folder, with the file that tells upstream's tools
// what was evaluated.
func WriteEvalMeta(dir string, id model.Identity, simulated bool) error {
	meta, err := lmeval.Meta(id)
	if simulated {
		meta.Set("simulated", true)
	}
	return errors.Join(err, os.MkdirAll(dir, 0o755), runfolder.WriteJSON(runfolder.EvalMetaPath(dir), meta))
}

// Judge holds the scores in files against the eval's floors.
func (e *Eval) Judge(files []lmeval.File) model.Gate {
	return eval.Rules{Floor: e.Floors.Of, UnknownTasks: e.Floors.UnknownTasks, MetricPrefix: e.MetricPrefix}.Judge(files)
}

// Scored returns the measurement of an eval that another program has run.
func (e *Eval) Scored(files []lmeval.File) Measurement {
	return &evalMeasurement{workload: e, files: files}
}

type evalMeasurement struct {
	workload *Eval
	files    []lmeval.File
	// err says why the task did not finish.
	err     error
	seconds float64
}

func (m *evalMeasurement) Incomplete() bool { return m.err != nil }

func (m *evalMeasurement) Window() telemetry.Window { return telemetry.Window{} }

// Record has a verdict and no figures. A fault after the last answer has cost nothing.
func (m *evalMeasurement) Record(id model.Identity, fault *model.Reason) (model.Point, error) {
	record := model.Point{Identity: id}
	switch {
	case m.err == nil:
		record.Check = eval.Check(eval.Tasks(m.files))
	case fault != nil:
		record.Mark(model.Failed, *fault)
	default:
		record.Mark(model.Failed, model.Reason{Code: "incomplete", Message: secret.Hide(m.err.Error()), Fix: recipeFix(diag.Fix(m.err))})
	}
	return record, nil
}

func (m *evalMeasurement) Save(dir string, record *model.Point) error {
	e := model.Eval{Identity: record.Identity, Check: record.Check, Boot: record.Boot, Seconds: m.seconds}
	if m.err != nil {
		e.Tasks, e.Gate = []model.TaskResult{}, model.Gate{Checks: []model.GateCheck{}, Reasons: record.Reasons}
		return runfolder.WriteEval(dir, e)
	}
	e.Tasks, e.Gate = eval.Tasks(m.files), m.workload.Judge(m.files)
	return runfolder.WriteEval(dir, e)
}

// recipeFix turns advice for the eval command into advice for a run.
func recipeFix(fix string) string {
	switch {
	case strings.Contains(fix, "--extra-body") || strings.Contains(fix, "--max-tokens"):
		return strings.NewReplacer("add --extra-body", "set the recipe's eval.extra-body to", "--max-tokens", "eval.max-tokens", "'{", "{", "}'", "}").Replace(fix)
	case strings.Contains(fix, "--conc") || strings.Contains(fix, "--out"):
		return "see the engine's log"
	}
	return fix
}
