package worker

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/benchscript"
	"github.com/infersweep/infersweep/internal/upstream/lmeval"
	"github.com/infersweep/infersweep/internal/upstream/power"
)

const (
	// The files that a script writes besides its result.
	serverLog  = "server.log"
	gpuMetrics = "gpu_metrics.csv"
	// scriptResults is the folder that an agentic script writes to.
	scriptResults = "results"
)

// runScript has one of upstream's scripts measure a point, in a copy of the
// run's snapshot that lasts only as long.
func (w *worker) runScript(ctx context.Context, p PointSpec) error {
	workspace := runfolder.WorkspaceDir(w.dir)
	// What a container's root left of an earlier try may not be ours to remove.
	if err := setAside(w.dir, workspace, runfolder.ServerLogPath(w.dir)); err != nil {
		return err
	}
	if err := os.CopyFS(workspace, os.DirFS(w.job.scriptsDir(w.dir))); err != nil {
		return err
	}
	collect := w.collectScript
	if e, ok := p.Workload.(*workload.Eval); ok {
		collect = func(p PointSpec, workspace string) error { return w.collectScriptEval(p, e, workspace) }
		if e.Limit > 0 {
			w.job.Launch.Processes[0].Env["EVAL_LIMIT"] = strconv.Itoa(e.Limit)
		}
	}
	err := w.awaitScript(ctx, p)
	if err != nil && w.job.Hold && w.engine.alive() {
		return err
	}
	w.engine.stop()
	defer os.RemoveAll(workspace)
	if err == nil {
		err = collect(p, workspace)
	}
	return cmp.Or(err, copyFile(filepath.Join(workspace, serverLog), runfolder.ServerLogPath(w.dir), w.job.secrets()))
}

// awaitScript starts the script, and returns nil when it has ended by itself.
// Its boot is over when its engine is healthy.
func (w *worker) awaitScript(ctx context.Context, p PointSpec) error {
	if err := w.fetch(ctx); err != nil {
		return err
	}
	began := time.Now()
	booting, cancel := context.WithTimeoutCause(ctx, w.job.Timeouts.Boot, errBootDeadline)
	defer cancel()
	err := w.engine.boot(booting)
	if err == nil {
		w.shared.Phases["boot"] = time.Since(began).Seconds()
		err = w.status.set(func(s *Status) { s.State, s.Point = runfolder.StateMeasuring, p.Name })
	}
	if err == nil {
		select {
		case <-ctx.Done():
			err = context.Cause(ctx)
		case <-time.After(w.job.Timeouts.Point):
			err = fail("point-timeout", "raise --point-timeout", "point %s did not end within %v", p.Name, w.job.Timeouts.Point)
		}
	}
	if f, ok := errors.AsType[*failure](err); ok && f.Code == codeEngineDied && !f.machine {
		return nil
	}
	return err
}

func (w *worker) collectScript(p PointSpec, workspace string) error {
	exit, script := w.engine.members[0].guard.Exit(), w.job.Launch.Script.Path
	dir, raw := runfolder.PointDir(w.dir, p.Name), filepath.Join(workspace, benchscript.ResultFile)
	var record model.Point
	var err error
	replay, replayed := p.Workload.(*workload.Replay)
	if replayed {
		record, err = w.adoptReplay(p, replay.Offload, workspace)
	} else {
		record, err = adopt(p.Identity, raw, dir)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return fail("no-result", "", "%s %s, and left no result", script, exit.How)
	} else if err != nil {
		return err
	}
	if !exit.OK && record.Verdict != model.Failed {
		record.Mark(model.Suspect, fail("script-failed", "see the job's log", "%s left a result, but %s", script, exit.How).Reason)
	}
	w.share(&record)
	if duration, ok := record.Metric("duration"); ok {
		record.Phases["measure"] = duration
	}
	if err := copyFile(filepath.Join(workspace, gpuMetrics), filepath.Join(dir, gpuMetrics), nil); err != nil {
		return err
	}
	if record.Verdict != model.Failed && w.job.GPUs > 0 && !replayed {
		if _, err := power.AddCSV(&record, raw, filepath.Join(dir, gpuMetrics)); err != nil {
			return err
		}
	}
	if err := runfolder.WritePoint(dir, record); err != nil {
		return err
	}
	if err := w.finished(p); err != nil || record.Verdict != model.Failed {
		return err
	}
	return pointFailure(p, record)
}

// collectScriptEval judges the files that a script's lm-eval left.
func (w *worker) collectScriptEval(p PointSpec, e *workload.Eval, workspace string) error {
	dir := runfolder.PointDir(w.dir, p.Name)
	results, _ := fs.Glob(os.DirFS(workspace), "results*.json")
	samples, _ := fs.Glob(os.DirFS(workspace), "samples*.jsonl")
	if len(results) == 0 {
		return fail("no-result", "", "%s %s, and left no results*.json", w.job.Launch.Script.Path, w.engine.members[0].guard.Exit().How)
	}
	err := workload.WriteEvalMeta(dir, p.Identity, false)
	for _, name := range slices.Concat(results, samples) {
		err = errors.Join(err, copyFile(filepath.Join(workspace, name), filepath.Join(dir, name), w.job.secrets()))
	}
	if err != nil {
		return err
	}
	files := make([]lmeval.File, len(results))
	for i, name := range results {
		if files[i], err = lmeval.ReadFile(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	scored := e.Scored(files)
	record, err := scored.Record(p.Identity, nil)
	if err != nil {
		return err
	}
	w.share(&record)
	if err := scored.Save(dir, &record); err != nil {
		return err
	}
	return w.finished(p)
}
