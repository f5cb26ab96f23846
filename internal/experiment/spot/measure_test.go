package spot

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/experiment/cost"
	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed/sweeptest"
)

// A project has one official curve of two topologies, on an engine whose speed the test sets.
type project struct {
	*testing.T
	*sweeptest.Executor
	store *store.Store
	speed float64
}

func newProject(t *testing.T) *project {
	p := &project{T: t, speed: 100}
	p.Executor = sweeptest.NewExecutor(t, func(_ worker.Job, conc int) float64 { return p.speed * float64(conc) })
	p.store = must(store.OpenOrCreate(t.Context(), "results.db"))
	t.Cleanup(func() { _ = p.store.Close() })
	s := must(sweep.Create(runfolder.RunsDir, runfolder.Run{}, p.grid()))
	must(0, s.Run(t.Context(), sweep.Options{}))
	must(p.store.Ingest(t.Context(), s.Folder.Dir, ""))
	if _, err := ReadOfficial(t.Context(), p.store, runfolder.RunsDir); !errors.Is(err, ErrNoOfficial) {
		t.Fatalf("a run that is not published gave %v", err)
	}
	must(p.store.Decide(t.Context(), store.Decision{Dir: s.Folder.Dir, Standing: runfolder.Official}))
	p.Started()
	return p
}

func (p *project) grid() *sweep.Plan {
	return sweeptest.Config{Executor: sweeptest.Scripted, Item: "tp: 1, conc-list: [1, 2]}, {tp: 2, conc-list: [1, 2]"}.Plans(p, sweep.Variant{})[0]
}

// plan takes the official curves through JSON, as the bot does.
func (p *project) plan(budget time.Duration) *Plan {
	var official []Official
	must(0, json.Unmarshal(must(json.Marshal(must(ReadOfficial(p.Context(), p.store, runfolder.RunsDir)))), &official))
	return must(NewPlan(p.grid(), official, budget, hardware.Default()))
}

func (p *project) start(budget time.Duration) *sweep.Sweep {
	time.Sleep(2 * time.Millisecond) // a later run has a higher id
	return must(p.plan(budget).Create(runfolder.RunsDir, runfolder.Run{}, p.grid()))
}

// want carries a run out, or resumes it, and checks its status and how many engines it booted.
func (p *project) want(s *sweep.Sweep, status Status, boots int) (Result, []worker.Job) {
	p.Helper()
	must(0, s.Run(p.Context(), sweep.Options{ChooseJobs: func(ctx context.Context, queue *sweep.JobQueue) error {
		_, err := must(ReadPlan(s.Folder.Dir)).Measure(ctx, queue)
		return err
	}}))
	report, started := must(ReadReport(s.Folder.Dir)), p.Started()
	if got := report.Curves[0]; got.Status != status || len(started) != boots || report.Passed() != (status == Quiet) {
		p.Fatalf("got %s (%s) in %d boots, want %s in %d", got.Status, got.Why, len(started), status, boots)
	}
	return report.Curves[0], started
}

func TestQuietNightsDrawNothing(t *testing.T) {
	p := newProject(t)
	s := p.start(0)
	first, jobs := p.want(s, Quiet, 1)
	if r := must(s.Report()); len(r.Points) != 0 || r.Planned != 0 || len(r.Skipped) != 3 {
		t.Errorf("the run has %d points, %d planned and %d skipped", len(r.Points), r.Planned, len(r.Skipped))
	}
	if jobs[0].Points[0].Workload.(*workload.Fixed).StopWithin == 0 {
		t.Error("the probe has no stop rule")
	}
	if second, _ := p.want(p.start(0), Quiet, 1); second.Probe.Topology == first.Probe.Topology {
		t.Errorf("both nights probed %s", first.Probe.Topology)
	}
}

func TestDropIsMeasuredOnce(t *testing.T) {
	p := newProject(t)
	p.speed = 90
	s := p.start(0)
	found, jobs := p.want(s, Dropped, 4)
	if r := must(s.Report()); r.Valid != 4 || r.Planned != 4 || len(r.Skipped) != 0 || !slices.Contains(found.Explain(r.ID), "key") {
		t.Errorf("the run has %d of %d points and %d skipped, and offers %q", r.Valid, r.Planned, len(r.Skipped), found.Explain(r.ID))
	}
	if jobs[3].Points[0].Workload.(*workload.Fixed).StopWithin != 0 {
		t.Error("the whole curve is not measured in full")
	}
	p.want(must(sweep.Open(s.Folder.Dir)), Dropped, 0)
	if again, _ := p.want(p.start(0), Dropped, 2); again.FoundIn != s.Folder.Run.ID {
		t.Errorf("the next night names run %d", again.FoundIn)
	}
	p.speed = 0
	p.want(p.start(0), Broken, 2)
}

// With no times on record, a boot is taken to last nine minutes.
func TestBudget(t *testing.T) {
	p := newProject(t)
	plan := p.plan(0)
	if _, probe := plan.Probes(); probe.GPUHours > 0.3 || plan.GridCost().GPUHours < 0.449 {
		t.Errorf("the probe takes %+v, and the grid %+v", probe, plan.GridCost())
	}
	p.speed = 90
	p.want(p.start(5*time.Minute), NotChecked, 0)
	found, jobs := p.want(p.start(20*time.Minute), Dropped, 2)
	if held := cost.GPUTime(jobs[0], jobs[0].Budget); found.Measured || held == 0 || held >= 20*time.Minute {
		t.Errorf("a probe may take %v, and the whole curve was measured: %t", held, found.Measured)
	}
}

func TestAProbeThatHangsUntilItsBudgetEndsIsUndecided(t *testing.T) {
	r := &runner{Plan: newProject(t).plan(time.Hour)}
	hung := []sweep.Ending{{JobReport: sweep.JobReport{State: runfolder.StateDone}, Records: make([]*model.Point, 1), OutOfBudget: true}}
	results := must(Check(r.Curves, func(asks []Ask) ([]Answer, error) {
		return []Answer{r.read(asks[0], r.bootsFor(asks[0]), hung)}, nil
	}))
	if results[0].Status != Undecided {
		t.Errorf("the curve is %s: %s", results[0].Status, results[0].Why)
	}
}

func TestAHostedAPICostsDollarsAndItsCapBreaksNothing(t *testing.T) {
	p := newProject(t)
	grid := p.grid()
	for _, job := range grid.Jobs {
		job.Launch.Billing = model.Billing{Prices: model.TokenPrices{Input: 1, Output: 2}, MaxSpendUSD: 3}
	}
	plan := must(NewPlan(grid, must(ReadOfficial(p.Context(), p.store, runfolder.RunsDir)), 0, hardware.Default()))
	if got := must(plan.Create(runfolder.RunsDir, runfolder.Run{}, grid)).MostSpend(); got != 3 {
		t.Errorf("the run announces a cap of $%v, want $3", got)
	}
	const why = "the probe may cost more than the cap"
	refused := sweep.Ending{Records: []*model.Point{nil}, Held: time.Minute, SpentUSD: 0.25}
	refused.State, refused.Cause = runfolder.StateFailed, &model.Reason{Code: model.SpendCap, Message: why}
	r := &runner{Plan: plan}
	results := must(Check(plan.Curves, func(asks []Ask) ([]Answer, error) {
		return []Answer{r.read(asks[0], plan.bootsFor(asks[0]), []sweep.Ending{refused})}, nil
	}))
	if got := results[0]; got.Status != Undecided || got.Why != why {
		t.Errorf("a probe that the cap refused leaves the curve %s: %s", got.Status, got.Why)
	}
	if r.hostedUSD != 0.25 || r.spent.GPUHours != 0 || plan.GridCost().GPUHours != 0 {
		t.Errorf("it spent $%v and %+v, and its grid %+v", r.hostedUSD, r.spent, plan.GridCost())
	}
}
