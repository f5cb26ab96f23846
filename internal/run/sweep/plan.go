// Package sweep turns rows into jobs, and sees those through to a run folder.
//
// Planning resolves every launch and finds every fault that can be found with
// no GPU. Rows whose launches are equal share one boot. All that a job needs is
// then written to its folder, and the run goes by that alone: a later edit of
// the project changes nothing in it until a resume plans it again.
//
// A job succeeds only if its executor saw an orderly end and every point has a
// result. A fault of the machine is tried again; a fault of the engine is not.
package sweep

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/run/worker"
)

// Inputs are what a plan is made from. Relative paths start at the working
// folder, which is the project.
type Inputs struct {
	Catalog *catalog.Catalog
	Rows    []matrix.Row
	Book    *recipe.Book
	Pools   *Pools
	// Priority scores a row, and higher runs sooner. It may be nil.
	Priority func(matrix.Row) float64
	// Timeouts, where not zero, replace those of the recipes.
	Timeouts recipe.Timeouts
	Hold     bool
	Evals    EvalInputs
	Replays  ReplayInputs
	// Between, if set, returns further concurrencies for a setup that has these, which rise.
	Between func(grid []int) []int
	// Profile asks for the engine's own profile of each point.
	Profile bool
}

// A Plan is the jobs of a sweep, in the order in which they start.
type Plan struct {
	Jobs []*Planned
	// Unresolved counts the points that are in no job, since nothing can launch them.
	Unresolved int
	Faults     diag.List
	// Changelog, unless nil, is the content of the run's [result.ChangelogFile].
	Changelog any
	// Request, unless nil, is kept in the run for [Sweep.Request].
	Request any
	// Keys are those of the configs that were asked for.
	Keys []string
	// WholeConfigs is set if every concurrency of the configs was asked for.
	WholeConfigs bool

	added   map[setupAt]bool   // the points that Between asked for
	fetched map[string]fetched // shared by the plans of an experiment, and else nil
}

// A Planned job has not been written to a run folder yet.
type Planned struct {
	worker.Job
	// Refused is set if the job's pool cannot hold it. The plan's faults say why.
	Refused bool `json:"refused,omitempty"`

	row      matrix.Row // its first
	priority float64
	// needsWeights is set for an engine that loads its model from the Hub's cache.
	needsWeights bool
	lacksProgram bool
	// machine has the GPUs of its pool, if the executor can list them from here.
	machine executor.Machine
}

// Place returns where the job's config is written.
func (p *Planned) Place() diag.Place { return p.row.Config.Place }

type planner struct {
	Inputs
	plan     Plan
	variant  Variant
	concs    matrix.Concurrencies       // of the rows' whole configs
	byLaunch map[string]*Planned        // the jobs that further points may join
	seen     map[model.Fingerprint]bool // the fingerprints of the points so far
	files    fileDigests
}

// newPlan resolves the rows and groups them into jobs. Each distinct point is
// in it once.
func newPlan(ctx context.Context, in Inputs, v Variant, files fileDigests) *Plan {
	in.Rows = v.rows(in.Rows)
	p := planner{Inputs: in, variant: v, byLaunch: map[string]*Planned{}, seen: map[model.Fingerprint]bool{}, files: files}
	p.findConcs()
	for _, row := range in.Rows {
		if !slices.Contains(p.plan.Keys, row.Key) {
			p.plan.Keys = append(p.plan.Keys, row.Key)
		}
		for _, conc := range concsOf(row) {
			if !p.add(ctx, row, conc) {
				p.plan.Unresolved++
			}
		}
	}
	if in.Between != nil {
		p.addBetween(ctx)
	}
	p.plan.Faults = foldByConfig(p.plan.Faults)
	slices.SortStableFunc(p.plan.Jobs, func(a, b *Planned) int { return cmp.Compare(b.priority, a.priority) })
	for i, job := range p.plan.Jobs {
		job.Name = fmt.Sprintf("%0*d-%s", len(fmt.Sprint(len(p.plan.Jobs))), i+1, fileName(job.row.Key))
		namePoints(job.Points)
	}
	p.check(ctx)
	return &p.plan
}

// findConcs looks at whole configs, so that a point's launch does not depend
// on which other points were selected.
func (p *planner) findConcs() {
	var keys []string
	for _, row := range p.Rows {
		keys = append(keys, row.Key)
	}
	all, _ := matrix.TestConfig(p.Catalog, matrix.TestConfigOptions{Keys: slices.Compact(keys), Options: matrix.Options{Evals: matrix.NoEvals}})
	p.concs = matrix.ConcurrenciesOf(slices.Concat(p.variant.rows(all), p.Rows))
}

// add puts the points of a row at one concurrency into jobs, and reports whether it could.
func (p *planner) add(ctx context.Context, row matrix.Row, conc int) bool {
	faults := &p.plan.Faults
	if err := row.Runnable(); err != nil {
		faults.Add(row.Config.Place, "not-runnable", err.Error(), cmp.Or(diag.Fix(err), "leave this config out"))
		return false
	}
	pool := p.Pools.find(ctx, row.Config.Runner)
	target := recipe.Target{Row: row, Conc: launchConc(row, conc), MaxConc: p.concs.Max(row), GPUsPerNode: pool.nodeSize(p.Catalog)}
	target.Override = p.variant.Override
	target.Srtctl = pool.Srtctl.For(row.Key)
	resolved, ok := p.Book.Resolve(target, faults)
	if !ok {
		return false
	}
	if resolved.Replay != nil {
		p.Replays.apply(&resolved)
	}
	if resolved.Replay == nil && !row.EvalOnly {
		var err error
		if resolved, err = resolved.Pinned(); err != nil {
			addUnreadable(faults, row, err)
			return false
		}
	}
	for _, one := range resolved.Points() {
		if !p.addPoint(pool, target, conc, one) {
			return false
		}
	}
	return true
}

// addUnreadable keeps the lines of a file's own faults.
func addUnreadable(faults *diag.List, row matrix.Row, err error) {
	if own, ok := errors.AsType[diag.List](err); ok {
		*faults = append(*faults, own...)
		return
	}
	faults.Add(row.Config.Place, "unreadable", err.Error(), cmp.Or(diag.Fix(err), "correct the path; a relative one starts at the project"))
}

func (p *planner) addPoint(pool *describedPool, target recipe.Target, conc int, resolved recipe.Resolved) bool {
	row, faults := target.Row, &p.plan.Faults
	point, err := p.newPoint(target, resolved)
	if e, ok := point.Workload.(*workload.Eval); ok && err == nil {
		err = p.completeEval(&point, e, row, conc)
	}
	if err != nil {
		addUnreadable(faults, row, err)
		return false
	}
	if p.seen[point.Identity.Fingerprint] {
		return true
	}
	p.seen[point.Identity.Fingerprint] = true
	point.Rerun = p.rerun(row, conc)

	job := worker.Job{
		Pool: pool.Pool, Launch: resolved.Launch, ImageName: row.Image, Recipe: resolved.File, Install: resolved.Preset.Install,
		Simulated: resolved.Preset.Simulated, Timeouts: p.Timeouts.Or(resolved.Timeouts), Hold: p.Hold,
	}
	job.Pool.Srtctl = target.Srtctl
	job.Profiler = p.profiler(row, resolved)
	secret.AddVariables(job.Launch.Secrets...)
	job.Nodes, job.GPUs = pool.size(resolved)
	boot, _ := json.Marshal([]any{job.Pool.Name, job.Pool.Srtctl, job.Launch, job.Timeouts, row.Image, row.Model, row.EvalOnly, row.Scenario}) // plain data
	planned := p.byLaunch[string(boot)]
	alone := point.Workload.Traits().OwnBoot
	if planned == nil || alone {
		planned = &Planned{Job: job, row: row, needsWeights: resolved.Preset.GPUs == recipe.GPUsRequired && job.Launch.SRT == nil && !resolved.OwnWeights}
		p.plan.Jobs = append(p.plan.Jobs, planned)
		if !alone {
			p.byLaunch[string(boot)] = planned
		}
	}
	planned.Points = append(planned.Points, point)
	if p.Priority != nil {
		planned.priority = max(planned.priority, p.Priority(row))
	}
	return true
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9._-]+`)

// fileName makes a user's text safe as part of a file's name.
func fileName(text string) string {
	const longest = 80
	name := unsafeInName.ReplaceAllString(text, "_")
	return name[:min(len(name), longest)]
}

// namePoints makes the names of a job's points distinct, and salts each one's
// prompts with its name. So two runs send the same prompts, and no point finds
// its own in the cache that it shares with the others.
func namePoints(points []worker.PointSpec) {
	count := map[string]int{}
	for i := range points {
		p := &points[i]
		count[p.Name]++
		if n := count[p.Name]; n > 1 {
			p.Name += fmt.Sprintf("-%d", n)
		}
		common := p.Workload.Traits().Common
		common.Salt = p.Name
		p.Workload = p.Workload.With(common)
	}
}

// Points counts the points of the plan: those that will be measured, and those
// that cannot be.
func (p *Plan) Points() (runnable, refused int) {
	refused = p.Unresolved
	for _, job := range p.Jobs {
		if job.Refused {
			refused += len(job.Points)
		} else {
			runnable += len(job.Points)
		}
	}
	return runnable, refused
}
