package runfolder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/infersweep/infersweep/internal/model"
)

// No event holds these states. They are found by looking at the run's lock.
const (
	// StateAbandoned is that of a run that has not ended and that no process drives,
	// and of those of its jobs that cannot be running.
	StateAbandoned State = "abandoned"
	// StateUnknown is that of a job of an abandoned run that may be running elsewhere.
	StateUnknown State = "unknown"
)

// Hold locks the run until release is called or the process ends, so that the
// run is not taken for abandoned.
func (f *Folder) Hold() (release func()) {
	lock := flock.New(LockPath(f.Dir), flock.SetPermissions(0o644))
	_ = lock.Lock() // some cluster file systems have no locks, and a run must go on there too
	return func() { _ = lock.Close() }
}

// Unattended reports whether it is certain that no process drives the run at dir. It
// writes nothing. Ask it before reading the events, since a run unlocks as it ends.
func Unattended(dir string) bool {
	free, err := lockIsFree(dir)
	if errors.Is(err, fs.ErrNotExist) {
		// A run takes its lock just after its folder has appeared.
		info, err := os.Stat(RunPath(dir))
		return err == nil && time.Since(info.ModTime()) > time.Minute
	}
	return free
}

// lockIsFree takes the lock of a run or a job for a moment, shared, so that two
// who ask at once do not take each other for its holder.
func lockIsFree(dir string) (bool, error) {
	lock := flock.New(LockPath(dir), flock.SetFlag(os.O_RDONLY|syscall.O_NONBLOCK))
	defer lock.Close()
	return lock.TryRLock()
}

// An AbandonedJob is a job of an abandoned run.
type AbandonedJob struct {
	// Dir is its folder, or empty if that is not at hand.
	Dir string
	// Last is its last known state, which is not final.
	Last State
	// Handle is empty if no executor has taken the job.
	Handle string
	// Attached is that of the [Event] with the handle.
	Attached bool
}

// Status says what can be known of the job now.
func (j AbandonedJob) Status(runID int64) (State, *model.Reason) {
	reason := func(message, fix string) *model.Reason {
		return &model.Reason{Code: "abandoned", Message: message, Fix: fix}
	}
	resume := fmt.Sprint("infersweep run --resume ", runID)
	followOrCancel := fmt.Sprintf("follow it with `%s`, or end it with `infersweep runs cancel %d`", resume, runID)
	switch {
	case j.Handle == "" && j.Last == StateQueued:
		return StateAbandoned, reason("the run's process ended before it started this job", resume)
	case j.Handle == "":
		return StateAbandoned, reason("the process that measured it has ended", "measure it again")
	case j.Attached:
		return StateAbandoned, reason("it ended with the run's process", resume)
	case j.workerLives():
		return j.Last, reason("it is still running as "+j.Handle+", and no process follows it", followOrCancel)
	}
	return StateUnknown, reason(fmt.Sprintf("it was %s as %s when last seen, and may still be running", j.Last, j.Handle), followOrCancel)
}

// workerLives reports whether a worker holds the job's lock, which shows only on a disk that is shared with it.
func (j AbandonedJob) workerLives() bool {
	if j.Dir == "" {
		return false
	}
	free, err := lockIsFree(j.Dir)
	return !free && err == nil
}
