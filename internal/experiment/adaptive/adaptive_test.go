package adaptive

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/experiment"
	"github.com/infersweep/infersweep/internal/experiment/cost"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/run/search"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed/sweeptest"
)

const oneGPU = "tp: 1, conc-list: [4, 8, 16, 32, 64]"

var prices = hardware.Table{Accelerators: map[string]hardware.Rates{"box": {USDPerHour: map[string]float64{hardware.Rental: 2}}}}

// batching gives each user 1000 / (10 + conc/2) tokens a second, which is 50 at 20.
func batching(_ worker.Job, conc int) float64 { return 1000 * float64(conc) / (10 + float64(conc)/2) }

func at(interactivity float64) Request {
	return Request{Goal: &experiment.Goal{Interactivity: interactivity}}
}

func plan(t *testing.T, r Request, item, recipe string) (*Design, []*sweep.Plan, error) {
	config := sweeptest.Config{Item: item, Recipe: "engine: sim\n" + recipe, Executor: sweeptest.Scripted, Between: r.Between}
	plans := config.Plans(t, experiment.Variants(r.Axes)...)
	d, err := NewDesign(r, plans)
	return d, plans, err
}

func create(t *testing.T, r Request, item, recipe string) (dir string) {
	t.Helper()
	d, plans, err := plan(t, r, item, recipe)
	if err != nil {
		t.Fatal(err)
	}
	s, err := d.Create(runfolder.RunsDir, runfolder.Run{Asked: r.Flags()}, plans)
	if err != nil {
		t.Fatal(err)
	}
	return s.Folder.Dir
}

// drive goes by the folder alone, as a resume does.
func drive(ctx context.Context, t *testing.T, dir string, earlier ...model.Point) (*Summary, sweep.Report, error) {
	t.Helper()
	s, openErr := sweep.Open(dir)
	d, readErr := ReadDesign(dir)
	if err := errors.Join(openErr, readErr); err != nil {
		t.Fatal(err)
	}
	runErr := s.Run(ctx, sweep.Options{ChooseJobs: func(ctx context.Context, queue *sweep.JobQueue) error {
		_, err := d.Measure(ctx, queue, earlier, prices)
		return err
	}})
	summary, summaryErr := ReadSummary(dir)
	report, reportErr := s.Report()
	if err := errors.Join(summaryErr, reportErr); err != nil {
		t.Fatal(err)
	}
	return summary, report, runErr
}

func TestAGoalIsAnsweredByAMeasuredPoint(t *testing.T) {
	for recipe, oneBoot := range map[string]bool{"": true, "args: ['--max-batch=${conc}']": false} {
		executor := sweeptest.NewExecutor(t, batching)
		dir := create(t, at(49.5), oneGPU, recipe)
		summary, report, err := drive(t.Context(), t, dir)
		won, boots := summary.Answers[0].Winner, len(executor.Started())
		if err != nil || won.Conc != 20 || won.Interactivity.Value != 50 || len(summary.Open) > 0 || summary.Shortfall(len(report.Points)) != nil {
			t.Fatalf("%q: won by %+v, with %v open: %v", recipe, won, summary.Open, err)
		}
		wantBoots := len(report.Points)
		if oneBoot {
			wantBoots = 1
		}
		if boots != wantBoots || report.Planned != len(report.Points) || report.Resumable() {
			t.Errorf("%q: %d boots for %d of %d points", recipe, boots, len(report.Points), report.Planned)
		}
		onGrid := len(report.Skipped)
		for _, p := range report.Points {
			if p.Conc&(p.Conc-1) == 0 {
				onGrid++
			}
		}
		if onGrid != 5 {
			t.Errorf("%q: %d points of the grid are measured or skipped, want all 5", recipe, onGrid)
		}
		if again, _, _ := drive(t.Context(), t, dir); len(executor.Started()) > 0 || again.Answers[0].Winner.Conc != 20 {
			t.Errorf("%q: a resume of a finished run booted, or changed its answer", recipe)
		}
	}
}

func TestAnInterruptedSearchSaysWhatIsOpenAndGoesOn(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	sweeptest.NewExecutor(t, func(job worker.Job, conc int) float64 {
		cancel()
		return batching(job, conc) * float64(job.Points[0].Identity.TP)
	})
	dir := create(t, at(49.5), oneGPU+"}, {tp: 2, conc-list: [4, 64]", "")
	summary, report, _ := drive(ctx, t, dir)
	if report.State != runfolder.StateInterrupted || len(summary.Open) != 1 || summary.Answers[0].Winner.Conc != 20 {
		t.Errorf("the run is %s, with %v open", report.State, summary.Open)
	}
	summary, _, err := drive(t.Context(), t, dir)
	if won := summary.Answers[0].Winner; err != nil || len(summary.Open) > 0 || !strings.Contains(won.Name, "TP2") || won.Conc < 59 {
		t.Errorf("won by %+v, with %v open: %v", won, summary.Open, err)
	}
}

func TestATopologyThatCannotBootFailsTheRunAndIsNotSkipped(t *testing.T) {
	executor := sweeptest.NewExecutor(t, func(job worker.Job, conc int) float64 {
		return batching(job, conc) * float64(job.Points[0].Identity.TP-1)
	})
	summary, report, err := drive(t.Context(), t, create(t, Request{}, oneGPU+"}, {tp: 2, conc-list: [4, 8]", ""))
	if !errors.Is(err, ErrIncomplete) || len(executor.Started()) != 2 || len(report.Skipped) > 0 || report.Valid != 2 || len(summary.Open) != 1 {
		t.Errorf("%d valid, skipped %v, open %v: %v", report.Valid, report.Skipped, summary.Open, err)
	}
}

func TestABudgetLeavesTheRestOpen(t *testing.T) {
	executor := sweeptest.NewExecutor(t, batching)
	summary, report, err := drive(t.Context(), t, create(t, Request{Budget: time.Nanosecond}, oneGPU+"}, {tp: 2, conc-list: [4, 8]", ""))
	started := executor.Started()
	if err != nil || !summary.OutOfBudget || len(started) != 1 || started[0].Budget != time.Nanosecond || len(summary.Open) != 1 {
		t.Errorf("%d boots gave %+v: %v", len(started), summary, err)
	}
	if len(report.Skipped) != 2 || report.Skipped[0].Reason.Code != search.CodeUndecided {
		t.Errorf("skipped %+v", report.Skipped)
	}
}

func TestOneSearchChoosesFlagAndConcurrency(t *testing.T) {
	sweeptest.NewExecutor(t, func(job worker.Job, conc int) float64 {
		label := job.Points[0].Identity.Label
		for value, speed := range map[string]float64{"=1": 0, "=3": 1.5} {
			if strings.HasSuffix(label, value) {
				return speed * batching(job, conc)
			}
		}
		return batching(job, conc)
	})
	r := at(49.5)
	r.Axes, _ = experiment.ParseAxes([]string{"arg.stream-interval=1,2,3,4"})
	dir := create(t, r, oneGPU, "")
	summary, _, err := drive(t.Context(), t, dir)
	if won := summary.Answers[0].Winner; err != nil || !strings.HasSuffix(won.Label, "=3") || won.Conc != 40 || len(summary.Open) != 1 {
		t.Errorf("won by %+v, with %v open: %v", won, summary.Open, err)
	}
	d, _ := ReadDesign(dir)
	if v := d.Variants()[2]; v.Settings[0].Value != "3" || v.Jobs[0].Points[0].Identity.Label != v.Name {
		t.Errorf("the third variant is %s, with the settings %v", v.Name, v.Settings)
	}
}

func TestARecipeWithItsOwnLoadsIsMeasuredWholeOrRefused(t *testing.T) {
	const rates = "bench: {request-rate: [1, 2]}"
	sweeptest.NewExecutor(t, func(worker.Job, int) float64 { return 1 })
	if _, _, err := plan(t, at(50), oneGPU, rates); err == nil || !strings.Contains(err.Error(), "its own loads") {
		t.Errorf("a goal got %v", err)
	}
	if d, _, _ := plan(t, Request{}, oneGPU, rates); !strings.HasPrefix(d.Outline(), "the full grid") {
		t.Errorf("the outline is: %s", d.Outline())
	}
	if _, report, err := drive(t.Context(), t, create(t, Request{}, oneGPU, rates)); err != nil || len(report.Points) != 2 {
		t.Errorf("%d points: %v", len(report.Points), err)
	}
}

func TestAHostedAPIIsMeasuredWholeOrRefused(t *testing.T) {
	sweeptest.NewExecutor(t, batching)
	config := sweeptest.Config{Item: oneGPU, Recipe: "endpoint: http://127.0.0.1:1\nprices: {input: 1, output: 1}", Executor: sweeptest.Scripted}
	plans := config.Plans(t, experiment.Variants(nil)...)
	if _, err := NewDesign(at(50), plans); err == nil || !strings.Contains(err.Error(), "a hosted API") {
		t.Errorf("a goal got %v", err)
	}
	if d, err := NewDesign(Request{}, plans); err != nil || !strings.HasPrefix(d.Outline(), "the full grid") {
		t.Errorf("with no goal: %+v, %v", d, err)
	}
}

func TestTheEstimateOfARunThatWasNeverMeasured(t *testing.T) {
	sweeptest.NewExecutor(t, batching)
	r := at(50)
	r.StopWithin = 0.02
	d, _, err := plan(t, r, oneGPU, "")
	if err != nil {
		t.Fatal(err)
	}
	// One boot, and twelve waves of ten tokens at each of five points.
	grid := cost.AssumedBoot + 5*12*10*cost.AssumedTPOT
	costs := d.Estimate(nil, prices)
	if !costs.Assumed || math.Abs(costs.FullGrid.GPUHours-grid.Hours()) > 1e-9 || costs.Run.GPUHours >= costs.FullGrid.GPUHours {
		t.Errorf("got %+v, want a grid of %v", costs, grid)
	}
	d.Budget = time.Minute
	if capped := d.Estimate(nil, hardware.Table{}).Run; capped.GPUHours != 1.0/60 || capped.USD != 0 {
		t.Errorf("within a minute and with no prices it is %+v", capped)
	}
	if outline := d.Outline(); !slices.Contains(strings.Fields(outline), "(median),") {
		t.Errorf("the outline does not name the percentile: %s", outline)
	}
}

func TestABudgetThatEarlierRunsShowTooSmallIsNotSpent(t *testing.T) {
	executor := sweeptest.NewExecutor(t, batching)
	dir := create(t, Request{Budget: 5 * time.Minute}, oneGPU, "")
	d, _ := ReadDesign(dir)
	earlier := model.Point{Identity: d.Jobs[0].Points[0].Identity}
	earlier.Phases = map[string]float64{"boot": 600, "measure": 10}
	summary, report, err := drive(t.Context(), t, dir, earlier)
	if err != nil || len(executor.Started()) > 0 || summary.Shortfall(len(report.Points)) == nil || summary.Costs.Assumed {
		t.Errorf("got %+v: %v", summary, err)
	}
}

// answerOf judges points at concurrencies 4, 8 and so on, against 50 tokens a second.
func answerOf(t *testing.T, points ...model.Point) Answer {
	sweeptest.NewExecutor(t, batching)
	d, _, err := plan(t, at(50), oneGPU, "")
	if err != nil {
		t.Fatal(err)
	}
	p, c := &progress{Design: d, records: map[step]model.Point{}}, d.Contests[0]
	for i, point := range points {
		point.Conc = 4 << i
		p.records[step{conc: point.Conc}] = point
		c.Ladders[0].Add(c.Metrics.Read(point))
	}
	return p.answer(0)
}

func judged(verdict model.Verdict, throughput, interactivity float64) model.Point {
	return model.Point{Check: model.Check{Verdict: verdict}, Metrics: model.Metrics{model.TotalThroughput: throughput, model.MedianInteractivity: interactivity, model.MedianTTFT: 0.1}}
}

func TestASuspectPointThatWouldWinPutsTheAnswerInDoubt(t *testing.T) {
	for interactivity, inDoubt := range map[float64]bool{60: true, 40: false} {
		a := answerOf(t, judged(model.Valid, 100, 80), judged(model.Suspect, 150, interactivity))
		if err := (&Summary{Answers: []Answer{a}}).Shortfall(2); a.Winner.Conc != 4 || (err != nil) != inDoubt {
			t.Errorf("at %v tokens a second the answer is %+v: %v", interactivity, a, err)
		}
	}
}

func TestAWinnerWhoseIntervalReachesTheLimitSaysSo(t *testing.T) {
	for low, warns := range map[float64]bool{49: true, 58: false} {
		point := judged(model.Valid, 100, 60)
		point.Intervals = map[string]model.Interval{model.MedianInteractivity: {low, 70}}
		if a := answerOf(t, point); slices.Contains(a.Notes, "It met the limits by only 20.0%, so another boot could miss them.") != warns {
			t.Errorf("from %v the notes are %q", low, a.Notes)
		}
	}
}
