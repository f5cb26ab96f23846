package worker

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/guard"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/lmeval"
)

type worker struct {
	job    Job
	dir    string
	status *reporter
	engine *deployment
	// shared holds what every record of this boot has in common.
	shared model.Point
	// budgetEnds is set if the job has a budget.
	budgetEnds time.Time
}

// Run carries out the job whose folder is dir, and changes the working folder
// to the job's project. A job that fails is no error: status.json says so. The
// error is for a job that could not even be read, or its status written.
func Run(ctx context.Context, dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if _, err := runfolder.Open(runfolder.RunDirOf(dir)); err != nil {
		return err
	}
	job, err := ReadJob(dir)
	if err != nil {
		return err
	}
	if err := job.useStagedInputs(projectOf(dir)); err != nil {
		return err
	}
	return carryOut(ctx, dir, job)
}

// carryOut is [Run] for a job that has been read. dir is absolute.
func carryOut(ctx context.Context, dir string, job Job) error {
	w := &worker{job: job, dir: dir, status: &reporter{path: runfolder.StatusPath(dir), began: time.Now()}}
	lock := flock.New(runfolder.LockPath(dir))
	defer lock.Close()
	// Some cluster file systems have no locks, and a job must run there too.
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil && ctx.Err() != nil {
		return nil
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	limited, release := w.withBudget(ctx)
	defer release()
	work, died := context.WithCancelCause(limited)
	defer died(nil)
	w.engine = &deployment{job: w.job, dir: dir, self: self, died: died}
	err = w.work(work)
	if err != nil && errors.Is(context.Cause(work), errOutOfBudget) {
		err = errOutOfBudget
	}
	return w.conclude(ctx, err)
}

// work boots the engine and measures what is missing.
func (w *worker) work(ctx context.Context) error {
	points, err := w.job.Missing(w.dir)
	if err != nil || len(points) == 0 {
		return err
	}
	if w.job.Launch.SRT != nil {
		w.engine.attach()
	} else if err := w.job.CheckSecrets(); err != nil {
		return err
	}
	if err := errors.Join(os.Chdir(projectOf(w.dir)), w.clear(points), w.engine.bypassProxy(ctx)); err != nil {
		return err
	}
	w.shared = model.Point{Boot: model.Boot{Launch: w.job.Launch.Summary(), Node: guard.NodeName(), ModelRevision: w.job.ModelRevision, Phases: map[string]float64{}}, Packed: w.job.Pool.Pack}
	if err := w.status.set(func(s *Status) { s.State, s.Node = runfolder.StateBooting, w.shared.Node }); err != nil {
		return err
	}
	if w.job.Launch.Script != nil {
		return w.runScript(ctx, points[0])
	}
	if w.job.Launch.SRT != nil {
		w.engine.nameAsServed(ctx, points, w.job.Points)
	}
	return w.measureAll(ctx, points)
}

// clear moves aside the logs and the unfinished or failed points of earlier tries.
func (w *worker) clear(points []PointSpec) error {
	errs := []error{setAside(w.dir, runfolder.EngineLogPath(w.dir))}
	for _, p := range w.job.Launch.Processes {
		errs = append(errs, setAside(w.dir, runfolder.ProcessLogPath(w.dir, p.Name()), runfolder.ProcessSamplesPath(w.dir, p.Name())))
	}
	for _, p := range points {
		errs = append(errs, w.clearPoint(p))
	}
	return errors.Join(errs...)
}

// clearPoint moves aside what an earlier try left of a point, but leaves an
// unfinished eval's replies to be continued if they are from the same launch.
func (w *worker) clearPoint(p PointSpec) error {
	dir := runfolder.PointDir(w.dir, p.Name)
	if hasRepliesOf(dir, p.Identity.Fingerprint) {
		return os.RemoveAll(runfolder.EvalRecordPath(dir))
	}
	return setAside(w.dir, dir)
}

func hasRepliesOf(evalDir string, fingerprint model.Fingerprint) bool {
	if _, err := os.Stat(filepath.Join(evalDir, lmeval.JournalFile)); err != nil {
		return false
	}
	var earlier struct{ Fingerprint model.Fingerprint }
	err := runfolder.ReadJSON(runfolder.EvalMetaPath(evalDir), &earlier)
	return err == nil && earlier.Fingerprint == fingerprint
}

// boot returns once the engine has answered a request like those of first. It
// reports whether the engine splits common words into several tokens.
func (w *worker) boot(ctx context.Context, first load.Spec) (splitsWords bool, err error) {
	if err := w.fetch(ctx); err != nil {
		return false, err
	}
	began := time.Now()
	ctx, cancel := context.WithTimeoutCause(ctx, w.job.Timeouts.Boot, errBootDeadline)
	defer cancel()
	if err := w.engine.boot(ctx); err != nil {
		return false, err
	}
	if splitsWords, err = w.engine.firstReply(ctx, first); err != nil {
		return false, err
	}
	if err := w.engine.checkListeners(ctx, w.engine.members); err != nil {
		return false, err
	}
	for _, m := range w.engine.members {
		m.guard.Ready()
	}
	w.shared.Launch, w.shared.EngineVersion = w.engine.launched(), w.engine.version(ctx)
	w.shared.Phases["boot"] = time.Since(began).Seconds()
	if w.job.Launch.SRT != nil {
		w.noteSrtBoot()
	}
	return splitsWords, nil
}

// during says when an engine died.
func during(err error, when string) error {
	if f, ok := errors.AsType[*failure](err); ok && f.Code == codeEngineDied {
		f.Message += " " + when
	}
	return err
}

func pointFailure(p PointSpec, record model.Point) *failure {
	reason := record.Reasons[0]
	return fail("point-failed", reason.Fix, "point %s failed: %s", p.Name, reason.Message)
}

// conclude stops the engine, and writes how the job ended.
func (w *worker) conclude(ctx context.Context, err error) error {
	final := Status{State: runfolder.StateDone}
	switch {
	case err == nil:
	case errors.Is(err, errOutOfBudget):
		final.OutOfBudget = true
	case ctx.Err() != nil:
		final.State = runfolder.StateInterrupted
	default:
		final = w.failed(asFailure(err))
		if w.job.Hold && w.engine.alive() {
			_ = w.status.set(func(s *Status) { s.Cause, s.LogTail, s.HeldAt = final.Cause, final.LogTail, w.engine.url() })
			<-ctx.Done()
		}
	}
	w.engine.stop()
	return w.status.set(func(s *Status) {
		final.Node, final.Finished, final.SpentUSD = s.Node, s.Finished, w.engine.meter.Spent()
		*s = final
	})
}

func (w *worker) failed(f *failure) Status {
	cause, log := f.Reason, f.log
	cause.Message = secret.Hide(cause.Message)
	if log == "" {
		log = runfolder.EngineLogPath(w.dir)
	}
	return Status{State: runfolder.StateFailed, Cause: &cause, LogTail: LogTail(log), Machine: f.machine}
}
