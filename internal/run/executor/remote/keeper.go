package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/infersweep/infersweep/internal/measure/telemetry"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/executor/local"
	"github.com/infersweep/infersweep/internal/run/guard"
	"github.com/infersweep/infersweep/internal/runfolder"
)

const (
	// startPatience is how long a keeper waits to hear that its job is wanted.
	startPatience = 3 * time.Minute
	// killAfter is how long a worker that is told to stop may take.
	killAfter = 30 * time.Second
)

var (
	errStopped  = errors.New("the job was told to stop")
	errDeadline = errors.New("the job's deadline passed")
)

// A keeper sees one job through on one machine.
type keeper struct {
	orders
	site site
	self string
	// wanted is closed when the run has said that it knows of the job.
	wanted chan struct{}
	// turn is locked while the next job of the run must wait. ahead is the previous job's.
	turn, ahead *os.File
	// held is the reservation of the GPUs, if there is one.
	held *os.File
	env  map[string]string
}

// keep reads its orders, and returns when the job has ended. Its error is only
// for a state that could not be written.
func keep(ctx context.Context, in io.Reader) (err error) {
	k := &keeper{wanted: make(chan struct{})}
	if err := json.NewDecoder(in).Decode(&k.orders); err != nil {
		return fmt.Errorf("read the job's orders: %w", err)
	}
	k.site = (&agent{root: k.Root}).site(k.ID)
	k.env = map[string]string{executor.CacheVariable: filepath.Join(k.Root, "cache")}
	maps.Copy(k.env, k.Task.Env)
	k.self, err = os.Executable()
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	pipe, err := k.listen(stop)
	if err != nil {
		return err
	}
	defer pipe.Close()
	defer k.release()
	work := k.lead
	if k.Rank > 0 {
		work = k.servePeers
	}
	err = k.joinQueue()
	if err == nil {
		err = work(ctx)
	}
	end := State{Phase: Ended}
	if errors.Is(err, errDeadline) {
		end.Outcome.Problem = fmt.Sprintf("the job was stopped at its deadline of %v", k.Task.TimeLimit)
	} else if err != nil && ctx.Err() == nil {
		end.Outcome = executor.Outcome{Problem: err.Error(), Machine: true}
	}
	return k.report(end)
}

func (k *keeper) report(state State) error {
	return runfolder.WriteJSON(k.site.statePath(k.Rank), state)
}

// listen opens the keeper's pipe, which shows that it lives, and obeys it until it is closed.
func (k *keeper) listen(stop context.CancelCauseFunc) (io.Closer, error) {
	path := k.site.pipePath(k.Rank)
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		return nil, fmt.Errorf("make %s: %w", path, err)
	}
	pipe, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	go func() {
		want := sync.OnceFunc(func() { close(k.wanted) })
		for word := make([]byte, 1); ; {
			if _, err := pipe.Read(word); err != nil {
				return
			}
			if word[0] == sayStop {
				stop(errStopped)
			} else {
				want()
			}
		}
	}()
	return pipe, nil
}

// joinQueue puts the job behind the one of its run that came here last. That one's
// file is replaced by this one's, so each job waits on a lock, and none polls.
func (k *keeper) joinQueue() (err error) {
	if k.Admission == Placed {
		return nil
	}
	last := k.site.lastInQueue()
	k.ahead, err = os.OpenFile(last, os.O_RDWR, 0)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	k.turn, err = os.CreateTemp(k.site.run(), "turn-*")
	if err != nil {
		return err
	}
	_ = syscall.Flock(int(k.turn.Fd()), syscall.LOCK_EX) // with no locks, only the order is lost
	return os.Rename(k.turn.Name(), last)
}

// admit returns when the job has its GPUs on this machine.
func (k *keeper) admit(ctx context.Context) error {
	if k.Admission == Placed {
		return nil
	}
	if k.ahead != nil {
		passed := make(chan struct{})
		go func() { // ends with the process, since this wait cannot be cancelled
			_ = syscall.Flock(int(k.ahead.Fd()), syscall.LOCK_EX)
			close(passed)
		}()
		select {
		case <-passed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	k.Task.Waiting = func(reason string) { _ = k.report(State{Phase: Queued, WaitsFor: reason}) }
	runID, _ := strconv.ParseInt(k.ID.Run, 10, 64) // it only helps a person to find the run
	gpus, held, err := local.Reserve(ctx, runID, k.Task)
	if err != nil {
		return err
	}
	k.held = held
	maps.Copy(k.env, telemetry.Environment(gpus))
	if k.Task.Pool.Pack {
		return k.turn.Close()
	}
	return nil
}

// release gives up the GPUs and the turn. A nil file closes with no effect.
func (k *keeper) release() {
	_ = k.held.Close()
	_ = k.turn.Close()
}

// command returns a command with the job's variables, which keeps the GPUs reserved while it lives.
func (k *keeper) command(ctx context.Context, words ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Dir, cmd.WaitDelay = k.site.project(), killAfter
	cmd.Env = cmd.Environ()
	for name, value := range k.env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	if k.held != nil {
		cmd.ExtraFiles = []*os.File{k.held}
	}
	return cmd
}

// lead is the work of the first member: it gathers the GPUs of all, and runs the worker.
func (k *keeper) lead(ctx context.Context) error {
	if err := k.report(State{Phase: Queued}); err != nil {
		return err
	}
	if k.Admission == Shared {
		select {
		case <-k.wanted:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(startPatience):
			return errors.New("the run did not confirm the job's start")
		}
	}
	peers, err := k.callPeers(ctx)
	defer peers.dismiss()
	if err != nil {
		return err
	}
	if err := k.admit(ctx); err != nil {
		return err
	}
	if err := errors.Join(peers.admit(ctx), k.report(State{Phase: Running})); err != nil {
		return err
	}
	return k.runWorker(ctx)
}

func (k *keeper) runWorker(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, k.Task.TimeLimit, errDeadline)
	defer cancel()
	log, err := os.OpenFile(runfolder.WorkerLogPath(k.site.jobDir()), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := k.command(ctx, k.self, "worker", "--stop-at-eof", k.site.jobDir())
	cmd.Stdout, cmd.Stderr = log, log
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	cmd.Cancel = stdin.Close
	err = cmd.Run()
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil && cmd.ProcessState != nil:
		return errors.New("the worker " + guard.Describe(cmd.ProcessState))
	}
	return err
}
