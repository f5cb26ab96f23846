package slurm

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/run/executor"
)

type watchedJob struct {
	done    chan struct{}
	outcome executor.Outcome
	cancel  bool
	// stuck is why a job that we cancelled would have waited for ever.
	stuck string
	// delays carries each new reason for which it is still in the queue, and delay is the latest.
	delays chan string
	delay  string
}

// Wait blocks until Slurm says that the job has ended, or has forgotten it.
func (s *cluster) Wait(ctx context.Context, task executor.Task) (executor.Outcome, error) {
	job := s.watch(task.Handle, false)
	for {
		select {
		case reason := <-job.delays:
			if task.Waiting != nil {
				task.Waiting("Slurm to start it: " + reason)
			}
		case <-job.done:
			return job.outcome, nil
		case <-ctx.Done():
			return executor.Outcome{}, context.Cause(ctx)
		}
	}
}

// Cancel has the job cancelled in the next round, in one call with all others.
// Wait tells when it has ended.
func (s *cluster) Cancel(_ context.Context, task executor.Task) error {
	s.watch(task.Handle, true)
	return nil
}

func (s *cluster) watch(id string, cancel bool) *watchedJob {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watched == nil {
		s.watched = map[string]*watchedJob{}
	}
	job := s.watched[id]
	if job == nil {
		job = &watchedJob{done: make(chan struct{}), delays: make(chan string, 1)}
		s.watched[id] = job
	}
	if cancel {
		job.cancel, s.hurry = true, true
	}
	if !s.polling {
		s.polling = true
		go s.poll()
	}
	return job
}

// poll runs while any job is watched. Rounds slow down as time passes without
// an end, to spare the controller.
func (s *cluster) poll() {
	const slowest = 15 * time.Second
	lastEnd, lastRound, failures := time.Now(), time.Now(), 0
	for {
		time.Sleep(s.fastestPoll)
		s.mu.Lock()
		ids, hurry := slices.Sorted(maps.Keys(s.watched)), s.hurry
		s.hurry, s.polling = false, len(ids) > 0
		s.mu.Unlock()
		if len(ids) == 0 {
			return
		}
		if hurry {
			lastEnd = time.Now()
		}
		if time.Since(lastRound) < min(time.Since(lastEnd)/20, slowest) {
			continue
		}
		lastRound = time.Now()
		queue, err := s.queue()
		failures++
		if err == nil {
			failures = 0
		}
		if s.round(ids, queue, failures) {
			lastEnd = time.Now()
		}
	}
}

type jobState struct{ state, reason string }

// queue lists the jobs that have the run's name. Names can be anyone's, so only
// the ids that we were given are ever looked up in it.
func (s *cluster) queue() (map[string]jobState, error) {
	out, err := command(context.Background(), "", "squeue", "--noheader", "--all", "--states=all", "--name="+s.jobName(), "--format=%i|%T|%r")
	return parseStates(out), err
}

// accounts asks for jobs that have left the queue: first the accounting
// database, and then the completion log that a cluster without one may keep.
func (s *cluster) accounts(ids []string) map[string]jobState {
	args := []string{"--noheader", "--parsable2", "--format=jobid,state", "--jobs=" + strings.Join(ids, ",")}
	out, err := command(context.Background(), "", "sacct", append(args, "--allocations")...)
	if err != nil {
		out, _ = command(context.Background(), "", "sacct", append(args, "--completion")...)
	}
	return parseStates(out)
}

func parseStates(out string) map[string]jobState {
	states := map[string]jobState{}
	for line := range strings.Lines(out) {
		id, rest, _ := strings.Cut(strings.TrimSpace(line), "|")
		state, reason, _ := strings.Cut(rest, "|")
		state, _, _ = strings.Cut(state, " ") // sacct writes "CANCELLED by 1000"
		id = strings.TrimSuffix(id, "+0")     // the first part of a heterogeneous job stands for it
		states[id] = jobState{state, reason}
	}
	return states
}

// round settles the jobs that have ended, and reports whether there were any.
// failures counts the polls in a row that failed.
func (s *cluster) round(ids []string, queue map[string]jobState, failures int) (ended bool) {
	const patience = 3
	if failures > 0 && failures < patience {
		return false
	}
	var accounts map[string]jobState
	if absent := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return queue[id].state != "" }); len(absent) > 0 {
		accounts = s.accounts(absent)
	}
	var cancel []string
	s.mu.Lock()
	for _, id := range ids {
		job, now := s.watched[id], cmp.Or(queue[id], accounts[id])
		if now.state == "PENDING" {
			job.pendsFor(now.reason)
		}
		outcome, final := outcomes[now.state]
		switch {
		case final && job.stuck != "":
			job.outcome = executor.Outcome{Problem: "Slurm would never have started the job: " + job.stuck, Infeasible: asksTooMuch.MatchString(job.stuck)}
		case final:
			job.outcome = outcome
		case queue[id].state == "" && failures == 0:
			// Slurm has forgotten the job, so the worker's own status decides.
		default:
			// The queue has just shown that this id is still ours.
			if job.cancel && queue[id].state != "" && now.state != "COMPLETING" {
				cancel = append(cancel, id)
			}
			continue
		}
		close(job.done)
		delete(s.watched, id)
		ended = true
	}
	s.mu.Unlock()
	if len(cancel) > 0 {
		_, _ = command(context.Background(), "", "scancel", cancel...) // the next round tries again
	}
	return ended
}

// pendsFor ends a job that would wait for ever, and tells of one that waits for more than its turn.
func (j *watchedJob) pendsFor(reason string) {
	switch {
	case neverStarts.MatchString(reason):
		j.cancel, j.stuck = true, reason
	case reason != j.delay && !slices.Contains([]string{"", "None", "Priority", "Resources"}, reason):
		select {
		case j.delays <- reason:
			j.delay = reason
		default: // the next round tries again
		}
	}
}

// outcomes holds Slurm's final states.
var outcomes = map[string]executor.Outcome{
	"COMPLETED":     {},
	"FAILED":        {Problem: "the worker died (Slurm state FAILED)", Machine: true, Exited: true},
	"NODE_FAIL":     {Problem: "a node failed (Slurm state NODE_FAIL)", Machine: true},
	"BOOT_FAIL":     {Problem: "a node did not boot (Slurm state BOOT_FAIL)", Machine: true},
	"PREEMPTED":     {Problem: "the job was preempted (Slurm state PREEMPTED)", Machine: true},
	"CANCELLED":     {Problem: "the job was cancelled (Slurm state CANCELLED)"},
	"TIMEOUT":       {Problem: "the job ran past its time limit (Slurm state TIMEOUT)"},
	"DEADLINE":      {Problem: "the job missed its deadline (Slurm state DEADLINE)"},
	"OUT_OF_MEMORY": {Problem: "the job ran out of memory (Slurm state OUT_OF_MEMORY)", Infeasible: true},
}

// neverStarts matches the reasons for which a job that was accepted would wait for
// ever: it breaks a limit on one job, whatever else runs. InvalidAccount is not
// among them, since Slurm 23.11 with no accounting database gives it to every
// job until the backfill scheduler starts that job.
var neverStarts = regexp.MustCompile(`^(` + strings.Join([]string{
	`Partition(NodeLimit|TimeLimit|Config)`, `BadConstraints`, `DependencyNeverSatisfied`, `MaxMemPerLimit`,
	`InvalidQOS`, `(QOS|Account)NotAllowed`, `ReservationDeleted`,
	`(QOS|Assoc)Max\w+Per(Job|Node)(Limit)?`, `QOSMin\w+`,
}, "|") + `)$`)

// asksTooMuch matches those of neverStarts, and the refusals of sbatch, that are about
// the job's size. A smaller job might run.
var asksTooMuch = regexp.MustCompile(`PartitionNodeLimit|MaxMemPerLimit|(QOS|Assoc)Max(Cpu|GRES|Mem|Node)\w*Per(Job|Node)`)
