package runqueue

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/plan/changelog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/run/executor/kinds"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/upstream/dump"
)

// A Plan is what a change would have measured.
type Plan struct {
	// Key covers the keys of all points, and Entries the new changelog entries less their links.
	Key, Entries string
	// Points holds the key of each point and eval.
	Points []string
	// Rows counts the throughput rows by workload, and Evals the others.
	Rows  map[string]int
	Evals int
	// Refused counts the points that cannot run, and Unresolved those of them that have no key.
	Refused, Unresolved int
	Local               bool
	// Launchers are the files that the points' keys cover.
	Launchers []string
	Jobs      []*sweep.Planned
	// Faults are errors only. With Broken, they left no plan at all.
	Faults diag.List
	Broken bool
}

// Empty reports whether the change asks for nothing.
func (p Plan) Empty() bool { return !p.Broken && len(p.Rows)+p.Evals == 0 }

// A Resolver makes jobs of rows, in the project of a task's checkout.
type Resolver func(ctx context.Context, rows []matrix.Row, fast bool) (*sweep.Plan, error)

// A PlannedTask is a task with its plan.
type PlannedTask struct {
	Plan
	task    Task
	sweep   *sweep.Plan
	entries []dump.ChangelogEntry
	keys    map[string]string // by [pointPath]
}

func digest(v ...any) string {
	data, _ := json.Marshal(v) // plain data
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

func pointPath(job, point string) string { return job + "/" + point }

// PlanTask plans a task, whose commit has these files. Faults of the change are
// in the plan, and no error.
func PlanTask(ctx context.Context, t Task, files fs.FS, resolve Resolver) (*PlannedTask, error) {
	d := &PlannedTask{task: t, keys: map[string]string{}}
	err := d.plan(ctx, files, resolve)
	if faults, ok := errors.AsType[diag.List](err); ok {
		d.Faults, err = faults, nil
		d.Broken = !slices.ContainsFunc(faults, func(f diag.Fault) bool { return f.Rule == changelog.RuleNoAdditions })
	}
	d.Faults = slices.DeleteFunc(slices.Clone(d.Faults), func(f diag.Fault) bool { return f.Severity != diag.Error || f.Rule == changelog.RuleNoAdditions })
	for i, f := range d.Faults {
		if t.Fork {
			d.Faults[i] = forStrangers(f)
		}
		if f.Rule == "no-secret" { // a task gets only the variables that the bot is told to pass
			d.Faults[i].Fix = "start the bot with this variable, and name it in --pass-secret; a fork's job never gets it"
		}
	}
	return d, err
}

// forStrangers takes out of a fault what it would tell of this machine's files, keys and hosts.
func forStrangers(f diag.Fault) diag.Fault {
	switch f.Rule {
	case "unreadable":
		f.Message = "a file that this config names cannot be read"
	case "no-pool":
		f.Message, f.Fix = "the pool of this config cannot be used", "an admin finds the cause with `infersweep doctor`, as the user who runs forks"
	}
	return f
}

func (d *PlannedTask) plan(ctx context.Context, files fs.FS, resolve Resolver) error {
	t := d.task
	change, err := changelog.MakePlan(ctx, changelog.Options{
		Dir: t.Repo, BaseRef: string(t.Base), HeadRef: string(t.Commit), TrimConc: t.Scope.Trim, AllEvals: t.Scope.AllEvals, EvalsOnly: t.Scope.EvalsOnly,
	})
	if err != nil {
		return err
	}
	if err := d.count(change); err != nil || d.Empty() {
		return err
	}
	if d.sweep, err = resolve(ctx, change.Rows(), t.Scope.Fast); err != nil {
		return err
	}
	if t.Contain {
		contain(d.sweep)
	}
	keys := newKeyMaker(files)
	for _, job := range d.sweep.Jobs {
		job.Untrusted = t.Fork
		d.Local = d.Local || kinds.Of(job.Pool).SameMachine
		d.Launchers = append(d.Launchers, job.Recipe)
		for _, point := range job.Points {
			key, err := keys.of(job.Job, point)
			if err != nil {
				return err
			}
			d.keys[pointPath(job.Name, point.Name)], d.Points = key, append(d.Points, key)
		}
	}
	slices.Sort(d.Points)
	_, d.Refused = d.sweep.Points()
	d.Unresolved = d.sweep.Unresolved
	d.Key, d.Jobs, d.Faults = digest(d.Points, d.sweep.Unresolved), d.sweep.Jobs, d.sweep.Faults
	return nil
}

func (d *PlannedTask) count(change *changelog.Plan) error {
	d.Rows, d.Evals = map[string]int{}, len(change.Evals)
	for _, row := range change.Throughput {
		d.Rows[row.Workload()]++
	}
	unlinked := slices.Clone(change.Entries)
	for i := range unlinked {
		unlinked[i].PRLink = ""
	}
	d.Entries = digest(unlinked)
	// The link that the author wrote may lack its number, or have another forge's form.
	linked := slices.Clone(change.Entries)
	for i := range linked {
		linked[i].PRLink = cmp.Or(d.task.PullURL, linked[i].PRLink)
	}
	metadata, err := json.Marshal(map[string]any{"base_ref": change.BaseRef, "head_ref": change.HeadRef, "entries": linked})
	if err == nil {
		d.entries, err = dump.ParseChangelog(metadata)
	}
	return err
}
