package worker

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/measure/eval"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/model/floors"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/lmeval"
)

// EvalLog lies in an eval's folder, and has the output of an external task.
const EvalLog = "eval.log"

// An Eval makes a point an accuracy eval. A job's points are all evals, or none is.
type Eval struct {
	recipe.Eval
	// Floors are those of the row's model when the run was planned.
	Floors floors.Floors `json:"floors"`
}

// Evaluates reports whether the job's points are evals.
func (j Job) Evaluates() bool { return len(j.Points) > 0 && j.Points[0].Eval != nil }

// ReadEval returns the record of an eval of the job at dir, or nil if it has not ended.
func ReadEval(dir, point string) (*model.Eval, error) {
	return runfolder.ReadEval(filepath.Join(dir, point))
}

// missingEvals returns the evals without scores. One that scored too low is
// not among them: trying until it passes would defeat the gate.
func (j Job) missingEvals(dir string) (missing []PointSpec, err error) {
	for _, p := range j.Points {
		record, err := ReadEval(dir, p.Name)
		if err != nil {
			return nil, err
		}
		if record == nil || record.Verdict == model.Failed {
			missing = append(missing, p)
		}
	}
	return missing, nil
}

// clearPoint moves aside what an earlier try left of a point, but leaves an
// unfinished eval's replies to be continued if they are from the same launch.
func (w *worker) clearPoint(p PointSpec) error {
	dir := filepath.Join(w.dir, p.Name)
	var earlier struct{ Fingerprint string }
	_, noReplies := os.Stat(filepath.Join(dir, lmeval.JournalFile))
	if noReplies == nil && runfolder.ReadJSON(filepath.Join(dir, runfolder.EvalMetaFile), &earlier) == nil && model.Fingerprint(earlier.Fingerprint) == p.Identity.Fingerprint {
		return os.RemoveAll(filepath.Join(dir, runfolder.EvalRecordFile))
	}
	return setAside(w.dir, p.Name)
}

// evaluateAll boots the engine and runs the evals in turn. One that fails does
// not stop the others.
func (w *worker) evaluateAll(ctx context.Context, points []PointSpec) error {
	if _, err := w.boot(ctx, points[0].Load); err != nil {
		return during(err, "while booting")
	}
	var firstFailure error
	for _, p := range points {
		record, err := w.evaluate(ctx, p)
		if err != nil {
			return during(err, "during "+p.Name)
		}
		if record.Verdict == model.Failed && firstFailure == nil {
			f := pointFailure(p, model.Point{Check: record.Check})
			if p.Eval.Command != nil {
				f.log = filepath.Join(w.dir, p.Name, EvalLog)
			}
			if firstFailure = f; w.job.Hold {
				break
			}
		}
	}
	return firstFailure
}

// evaluate runs one eval and saves its record, on the terms of [worker.measure].
func (w *worker) evaluate(ctx context.Context, p PointSpec) (model.Eval, error) {
	dir, began := filepath.Join(w.dir, p.Name), time.Now()
	record := w.evalRecord(p)
	meta, err := lmeval.Meta(p.Identity)
	if w.job.Simulated {
		meta.Set("simulated", true)
	}
	err = errors.Join(err, os.MkdirAll(dir, 0o755), runfolder.WriteJSON(filepath.Join(dir, runfolder.EvalMetaFile), meta), w.status.set(func(s *Status) {
		*s = Status{State: runfolder.StateMeasuring, Node: s.Node, Finished: s.Finished, Point: p.Name}
	}))
	if err != nil {
		return record, err
	}

	limit := w.job.Timeouts.Point
	ctx, cancel := context.WithTimeoutCause(ctx, limit,
		fail("point-timeout", "raise timeouts.point in the recipe, or --point-timeout", "%s did not end within %v", p.Name, limit))
	defer cancel()
	files, err := w.runTask(ctx, p, dir)
	record.Seconds = time.Since(began).Seconds()
	if err == nil {
		p.Eval.judge(&record, files)
	} else {
		awaitNews(ctx)
		reason := model.Reason{Code: "incomplete", Message: secret.Hide(err.Error()), Fix: recipeFix(diag.Fix(err))}
		if fault, ok := errors.AsType[*failure](context.Cause(ctx)); ok {
			reason = fault.Reason
		} else if ctx.Err() != nil {
			return record, context.Cause(ctx)
		}
		record.Mark(model.Failed, reason)
		record.Gate = model.Gate{Checks: []model.GateCheck{}, Reasons: record.Reasons}
	}
	if err := runfolder.WriteEval(dir, record); err != nil {
		return record, err
	}
	return record, cmp.Or(w.status.set(func(s *Status) { s.Finished = append(s.Finished, p.Name) }), context.Cause(ctx))
}

// evalRecord starts an eval's record with what all of this boot have in common.
func (w *worker) evalRecord(p PointSpec) model.Eval {
	return model.Eval{
		Identity: p.Identity, Check: model.Check{Verdict: model.Valid, Simulated: w.job.Simulated}, Tasks: []model.TaskResult{},
		Boot: model.Boot{Launch: w.shared.Launch, Node: w.shared.Node, Phases: w.shared.Phases, ImageDigest: w.shared.ImageDigest, ModelRevision: w.shared.ModelRevision, EngineVersion: w.shared.EngineVersion},
	}
}

func (e *Eval) judge(record *model.Eval, files []lmeval.File) {
	record.Tasks = eval.Tasks(files)
	simulated := record.Simulated
	record.Check = eval.Check(record.Tasks)
	record.Simulated = record.Simulated || simulated
	rules := eval.Rules{Floor: e.Floors.Of, UnknownTasks: e.Floors.UnknownTasks, MetricPrefix: e.MetricPrefix}
	record.Gate = rules.Judge(files)
}

func (w *worker) runTask(ctx context.Context, p PointSpec, dir string) ([]lmeval.File, error) {
	o := eval.Options{
		Server: w.engine.server(), Model: cmp.Or(p.Load.ServedModel, p.Load.Model),
		Dir: dir, Conc: p.Identity.Conc, Limit: p.Eval.Limit, MaxTokens: p.Eval.MaxTokens, ExtraBody: p.Eval.ExtraBody,
		Resume: true, SameLaunch: true, // clearPoint has moved the replies of any other launch aside
		Progress: func(now eval.Progress) { w.status.tick(func(s *Status) { s.Done, s.Total = now.Answered, now.Total }) },
	}
	if p.Eval.Command != nil {
		file, err := os.Create(filepath.Join(dir, EvalLog))
		if err != nil {
			return nil, err
		}
		defer file.Close()
		return eval.RunCommand(ctx, eval.Command{Args: p.Eval.Command, Output: file}, o)
	}
	data, err := eval.LoadData(p.Eval.Data)
	if err != nil {
		return nil, err
	}
	file, err := eval.Run(ctx, data, o)
	return []lmeval.File{file}, err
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
