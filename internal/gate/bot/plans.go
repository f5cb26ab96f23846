package bot

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/git"
	"github.com/infersweep/infersweep/internal/gate/bot/runqueue"
)

// A plan is what a change would have measured, and what that would take.
type plan struct {
	runqueue.Plan
	subject runqueue.Change
	// shared covers the change's own edits to scripts that no point's key covers.
	shared           string
	boots, estimated int
	gpuHours         float64
	simulated        bool
	made             time.Time
}

// id is the same for two plans if a run of one serves the other.
func (p *plan) id() string { return digest(p.Key, p.shared) }

// total counts the points and evals, with those that nothing can launch.
func (p *plan) total() int { return len(p.Points) + p.Unresolved }

// A planKey holds the settings by content, so that a plan outlives a push to the main branch.
type planKey struct {
	runqueue.Change
	settings string
}

// faultyPlanLifetime is how long a plan with faults is believed: a pool may be back by then.
const faultyPlanLifetime = 10 * time.Minute

func (l *reconciler) readPlan(ctx context.Context) (err error) {
	l.plans[l.pull.Number] = map[planKey]*plan{} // only what this look uses is kept
	l.plan, err = l.planOf(ctx, l.base, l.commit, l.labels.scope.Full())
	return err
}

func (l *reconciler) planOf(ctx context.Context, base, commit git.Commit, scope runqueue.Scope) (*plan, error) {
	key := planKey{Change: runqueue.Change{Base: base, Commit: commit, Scope: scope, Fork: l.pull.Fork && l.pull.Merge == ""}}
	var err error
	if key.settings, err = l.mirror.git(ctx, "ls-tree", string(l.main), "--", runqueue.SettingsFile, "infersweep.yml"); err != nil {
		return nil, err
	}
	kept := l.plans[l.pull.Number]
	if old := l.oldPlans[key]; old != nil && (len(old.Faults) == 0 || time.Since(old.made) < faultyPlanLifetime) {
		kept[key] = old
	}
	if kept[key] == nil {
		p := &plan{subject: key.Change, made: time.Now()}
		p.subject.Settings = l.main
		if err := l.makePlan(ctx, p); err != nil {
			return nil, err
		}
		kept[key] = p
	}
	return kept[key], nil
}

func (l *reconciler) makePlan(ctx context.Context, p *plan) (err error) {
	task := l.queue.Task(runqueue.Request{Change: p.subject})
	task.Dir = filepath.Join(l.queue.Dir, "planning") // the journal's lock covers it
	defer os.RemoveAll(task.Dir)
	if p.Plan, err = l.Runner.Plan(ctx, task); errors.As(err, new(runqueue.PermanentError)) {
		p.Broken = true
		p.Faults.Add(diag.Place{File: p.subject.Commit.Short()}, "no-plan", err.Error(), "")
	} else if err != nil {
		return err
	}
	p.gpuHours, p.estimated = l.Estimate(p.Jobs)
	for _, job := range p.Jobs {
		p.simulated = p.simulated || job.Simulated
	}
	p.boots, p.Jobs = len(p.Jobs), nil
	paths := []string{":(glob)**/benchmarks/**", ":(glob)**/runners/**", "*.sh", "*.py", ":(exclude)*.md"}
	for _, launcher := range slices.Compact(slices.Sorted(slices.Values(p.Launchers))) {
		if filepath.IsLocal(launcher) {
			paths = append(paths, ":(exclude,literal)"+launcher)
		}
	}
	p.shared, err = l.mirror.edits(ctx, p.subject.Base, p.subject.Commit, paths...)
	return err
}
