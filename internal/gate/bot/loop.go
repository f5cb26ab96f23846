package bot

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/gate/bot/runqueue"
	"github.com/infersweep/infersweep/internal/gate/forge"
)

// All stands for every pull request that is open, or whose end is not dealt with.
const All = 0

// tick is how often a sweep's progress is shown, and a failed look is tried again.
const tick = 30 * time.Second

// clockSkew is how much earlier than asked for a list of the forge begins.
const clockSkew = 10 * time.Minute

// Hint asks for a look at a pull request, or at [All].
func (b *Bot) Hint(number int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.hint(number)
}

func (b *Bot) hint(number int) {
	b.hints[number] = true
	select {
	case b.wake <- struct{}{}:
	default:
	}
}

// Serve follows hints until ctx ends. The sweeps then stop as if killed, and the
// next bot resumes them.
func (b *Bot) Serve(ctx context.Context) {
	b.Hint(All)
	_ = b.loop(ctx, false) // each error was logged
}

// Step follows the hints so far, and returns when no sweep is left that this
// process can carry out. The error names what is still not in order.
func (b *Bot) Step(ctx context.Context) error { return b.loop(ctx, true) }

func (b *Bot) loop(ctx context.Context, untilIdle bool) error {
	defer b.workers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ticks, polls := time.NewTicker(min(tick, b.Poll)), time.NewTicker(b.Poll)
	defer ticks.Stop()
	defer polls.Stop()
	failed := map[int]error{}
	for {
		b.pass(ctx, failed)
		b.mu.Lock()
		workErr := b.workErr
		b.mu.Unlock()
		if workErr == nil {
			b.startSweeps(ctx)
		}
		if untilIdle && b.Idle() {
			return errors.Join(append(slices.Collect(maps.Values(failed)), workErr)...)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-b.wake:
		case <-polls.C:
			b.Hint(All)
		case <-ticks.C:
			b.probeForge(ctx)
			b.mu.Lock()
			maps.Copy(b.hints, b.again)
			b.workErr = nil
			b.mu.Unlock()
		}
	}
}

// Idle reports whether the bot has no hint to follow and no sweep to drive.
func (b *Bot) Idle() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.working+len(b.hints) == 0
}

// pass looks at each pull request that has a hint, and keeps in failed why it could not.
func (b *Bot) pass(ctx context.Context, failed map[int]error) {
	b.mu.Lock()
	due := b.hints
	b.hints = map[int]bool{}
	b.mu.Unlock()
	b.fetched = false
	try := func(number int, what string, do func() error) {
		delete(b.again, number)
		before, err := failed[number], do()
		delete(failed, number)
		if err == nil || ctx.Err() != nil {
			return
		}
		b.failures.Add(1)
		failed[number] = fmt.Errorf("%s: %w", what, err)
		if !errors.Is(err, errNoPull) {
			b.again[number] = true
		}
		if before == nil || before.Error() != failed[number].Error() {
			b.logError(what, err)
		}
		b.setNotice(failed)
	}
	all := due[All]
	if all {
		delete(due, All)
		try(All, "list the pull requests", func() error { return b.list(ctx, due) })
	}
	for _, number := range slices.Sorted(maps.Keys(due)) {
		b.looks.Add(1)
		try(number, fmt.Sprint("pull request ", number), func() error { return b.reconcile(ctx, number) })
	}
	// It comes last, so that it sees what the merges have published.
	if all && failed[All] == nil && b.SpotChecks.Checker != nil {
		try(All, "follow the spot checks", func() error { return b.reconcileSpotChecks(ctx) })
	}
	b.setNotice(failed)
}

// probeForge finds a forge that has gone down, which sends no event to say so.
func (b *Bot) probeForge(ctx context.Context) {
	_, err := b.Forge.Describe(ctx)
	if forge.Down(err) {
		b.Hint(All)
	}
}

// setNotice tells the dashboard whether the forge can be read. The errors go only to the log.
func (b *Bot) setNotice(failed map[int]error) {
	const effect = " This list may be out of date, and the bot tries again every 30 seconds."
	errs := slices.Collect(maps.Values(failed))
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case slices.ContainsFunc(errs, forge.Down):
		b.notice = "The forge is down, or cannot be reached." + effect
	case slices.ContainsFunc(errs, limited):
		b.notice = "The forge's rate limit is spent." + effect
	case failed[All] != nil || slices.ContainsFunc(errs, forge.Unauthorized):
		b.notice = "The bot cannot read the pull requests. Its log has the cause." + effect
	default:
		b.notice = ""
	}
}

// list adds to due the pull requests that [All] stands for. A merged one that
// has changed is put in the journal, as unfinished, before the bookmark passes it.
func (b *Bot) list(ctx context.Context, due map[int]bool) error {
	now := b.Forge.Now()
	if err := b.Connect(ctx); err != nil {
		return err
	}
	unlock, err := b.journal.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	head, err := b.journal.header()
	if err != nil {
		return err
	}
	open, err := b.Forge.OpenPulls(ctx)
	if err != nil {
		return err
	}
	for _, p := range open {
		due[p.Number] = true
	}
	closed, err := b.Forge.ClosedPulls(ctx, head.Listed.Add(-clockSkew))
	for _, p := range closed {
		if head.covers(p) {
			err = errors.Join(err, b.journal.add(p.Number), b.journal.setDone(p.Number, false))
		}
	}
	for _, number := range b.journal.unfinished() {
		due[number] = true
	}
	head.Listed = now
	if err != nil {
		return err
	}
	return b.journal.saveHeader(head)
}

func (b *Bot) startSweeps(ctx context.Context) {
	for _, task := range b.queue.LockReady() {
		b.mu.Lock()
		b.working++
		b.mu.Unlock()
		b.workers.Go(func() {
			err := b.runTask(ctx, task)
			task.Release()
			b.mu.Lock()
			defer b.mu.Unlock()
			b.working--
			if err != nil && ctx.Err() == nil {
				b.workErr = fmt.Errorf("run %d: %w", task.Run, err)
				b.logError("carry out a sweep", b.workErr)
			}
			b.hint(task.Pull)
		})
	}
}

func (b *Bot) runTask(ctx context.Context, c *runqueue.LockedTask) error {
	if end, err := b.journal.ending(c.Request); err != nil {
		return err
	} else if end != nil {
		return c.Remove()
	}
	b.Log.Info("sweep started", "pull", c.Pull, "run", c.Run, "commit", c.Commit.Short())
	problem, err := c.Work(ctx, b.measure)
	if err != nil {
		return err
	}
	if dir := b.queue.RunDir(c.Run); exists(dir) {
		if _, err := b.Store.Ingest(ctx, dir, ""); err != nil {
			b.Log.Error("store a run", "run", c.Run, "error", err) // staging and publishing try again
		}
	}
	if err := b.journal.end(c.Request, ending{Problem: problem}); err != nil {
		return err
	}
	b.Log.Info("sweep ended", "pull", c.Pull, "run", c.Run, "problem", problem)
	return c.Remove()
}

// measure keeps the store up to date with the run, so that its page can be followed.
// A fork's folder is not read until its code has ended.
func (b *Bot) measure(ctx context.Context, t runqueue.Task) error {
	var watcher sync.WaitGroup
	defer watcher.Wait()
	watching, stop := context.WithCancel(ctx)
	defer stop()
	watcher.Go(func() { b.watchRun(watching, t) })
	return b.Runner.Measure(ctx, t)
}

func (b *Bot) watchRun(ctx context.Context, t runqueue.Task) {
	announced := false
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(2 * time.Second):
		}
		if !exists(t.RunDir()) {
			continue
		}
		if !t.Fork {
			_, _ = b.Store.Ingest(ctx, t.RunDir(), "") // the ingest at the run's end reports a lasting fault
		}
		if !announced {
			b.Hint(t.Pull)
			announced = true
		}
	}
}

func (b *Bot) logError(what string, err error) {
	log := b.Log.With("error", err)
	if fix := diag.Fix(err); fix != "" {
		log = log.With("fix", fix)
	}
	log.Error(what)
}

func limited(err error) bool {
	_, is := errors.AsType[*forge.LimitError](err)
	return is
}
