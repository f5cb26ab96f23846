package spot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/numeral"
	"github.com/infersweep/infersweep/internal/experiment/cost"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/compare"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// A boot is a job with some of its points.
type boot struct {
	job      worker.Job
	points   []Point
	estimate time.Duration
}

// bootsOf groups points as the grid does.
func (p *Plan) bootsOf(points []Point) (boots []*boot) {
	byJob := map[int]*boot{}
	for _, point := range points {
		b := byJob[point.Job]
		if b == nil {
			b = &boot{job: p.Jobs[point.Job], estimate: numeral.Duration(point.BootSeconds)}
			b.job.Points = nil
			byJob[point.Job], boots = b, append(boots, b)
		}
		b.job.Points = append(b.job.Points, p.Jobs[point.Job].Points[point.Index])
		b.points = append(b.points, point)
		b.estimate += numeral.Duration(point.Seconds)
	}
	return boots
}

// bootsFor names each job after its ask alone, so that a resume finds it again.
func (p *Plan) bootsFor(ask Ask) []*boot {
	c := p.Curves[ask.Curve]
	name := func(b *boot, step string) string {
		_, config, _ := strings.Cut(b.job.Name, "-")
		return fmt.Sprintf("%0*d-%s-%s", len(fmt.Sprint(len(p.Curves))), ask.Curve+1, step, config)
	}
	if ask.Boot == 0 {
		boots := p.bootsOf(c.Points)
		for i, b := range boots {
			b.job.Name = name(b, fmt.Sprint("whole", i+1))
		}
		return boots
	}
	probe := c.Points[c.Probe]
	b := p.bootsOf([]Point{probe})[0]
	b.job.Name = name(b, fmt.Sprint("probe", ask.Boot))
	spec := &b.job.Points[0]
	spec.Identity.Trial = &model.Trial{Kind: model.TrialProbe, Of: spec.Identity.Fingerprint}
	if stopping := workload.StoppingWithin(spec.Workload, load.DefaultStopWithin); b.job.CanChoose() && stopping != spec.Workload {
		spec.Workload = stopping
		b.estimate = numeral.Duration(probe.BootSeconds + cost.ShortenedFirst*probe.Seconds)
	}
	return []*boot{b}
}

// admit returns the boots of each ask, or none if they would pass the budget. The
// admitted ones share what is left of it, and each is ended when its share is spent.
func (p *Plan) admit(asks []Ask, spent time.Duration) [][]*boot {
	admitted, left := make([][]*boot, len(asks)), p.Budget-spent
	var planned time.Duration
	for i, ask := range asks {
		boots, needed := p.bootsFor(ask), time.Duration(0)
		for _, b := range boots {
			b.estimate = max(b.estimate, time.Second)
			needed += cost.Needed(b.job, b.estimate)
		}
		if p.Budget == 0 || planned+needed <= left {
			admitted[i] = boots
			planned += needed
		}
	}
	if p.Budget > 0 {
		for _, b := range slices.Concat(admitted...) {
			share := cost.Needed(b.job, b.estimate).Seconds() / planned.Seconds()
			b.job.Budget = cost.Allowance(b.job, numeral.Duration(share*left.Seconds()))
		}
	}
	return admitted
}

// A runner answers asks with the jobs of one run.
type runner struct {
	*Plan
	queue     *sweep.JobQueue
	spent     cost.Cost
	hostedUSD float64
	// lost says why a job said nothing of its engine. A resume starts it again.
	lost error
}

// Measure carries the check out in its run, or goes on with that. The report is
// saved even if the check was cut short.
func (p *Plan) Measure(ctx context.Context, queue *sweep.JobQueue) (*Report, error) {
	r := &runner{Plan: p, queue: queue}
	results, err := Check(p.Curves, func(asks []Ask) ([]Answer, error) { return r.answer(ctx, asks) })
	folder := queue.Folder()
	report := &Report{Run: folder.Run.ID, Curves: slices.Concat(results, p.Unchecked), Refused: p.Refused, Cost: r.spent, GridCost: p.GridCost(), HostedUSD: r.hostedUSD}
	for _, result := range results {
		if f := result.Memory.Finding; f != nil {
			f.Run = cmp.Or(f.Run, report.Run)
		}
	}
	return report, errors.Join(cmp.Or(err, r.lost), queue.RecordSkipped(p.skipped(results)), runfolder.WriteJSON(runfolder.SpotReportPath(folder.Dir), report))
}

func (r *runner) answer(ctx context.Context, asks []Ask) ([]Answer, error) {
	admitted := r.admit(asks, r.spent.Time())
	var jobs []worker.Job
	for _, b := range slices.Concat(admitted...) {
		jobs = append(jobs, b.job)
	}
	endings, err := r.queue.Measure(ctx, jobs...)
	if err != nil {
		return nil, err
	}
	answers := make([]Answer, len(asks))
	for i, boots := range admitted {
		answers[i] = r.read(asks[i], boots, endings[:len(boots)])
		endings = endings[len(boots):]
	}
	return answers, nil
}

func (r *runner) read(ask Ask, boots []*boot, endings []sweep.Ending) Answer {
	c := r.Curves[ask.Curve]
	a := Answer{NoBudget: boots == nil}
	readings := map[Point]Reading{}
	for i, e := range endings {
		r.spent.Add(boots[i].job, e.Held, r.rent(boots[i].job))
		r.hostedUSD += e.SpentUSD
		if e.Cause != nil && e.Cause.Code == model.SpendCap && ask.Boot > 0 { // our own cap says nothing of the API
			a.Lost = e.Cause.Message
		}
		a.NoBudget = a.NoBudget || e.OutOfBudget
		if e.OutOfBudget && ask.Boot > 0 { // an engine that hangs must not pass for one that had no turn
			a.Lost = "its probe did not end within its share of the budget"
		}
		if e.Lost() {
			a.Lost = fmt.Sprintf("job %s was lost: %s", e.Name, cmp.Or(e.Cause, &model.Reason{Message: string(e.State)}).Message)
			r.lost = cmp.Or(r.lost, errors.New(a.Lost))
		}
		for k, point := range boots[i].points {
			readings[point] = c.reading(point, e.Records[k], e.Cause)
		}
	}
	for i, point := range c.Points {
		if ask.Boot == 0 || i == c.Probe {
			a.Readings = append(a.Readings, readings[point])
		}
	}
	return a
}

// reading takes the cause of the job's failure, if it has one.
func (c Curve) reading(point Point, record *model.Point, cause *model.Reason) Reading {
	switch {
	case record == nil && cause == nil:
		return Reading{}
	case record == nil:
		return Reading{Verdict: model.Failed, Why: cause.Message}
	case record.Simulated != c.Key.Simulated && record.Verdict != model.Failed:
		return Reading{Verdict: model.Suspect, Why: "only one of it and the official point is simulated"}
	case record.Verdict == model.Valid && curve.MethodChanged(curve.Member{Point: model.Point{MethodVersion: point.OfficialMethod}}, curve.NewMember(*record)):
		return Reading{Verdict: model.Suspect, Why: "it and the official point were measured by different methods"}
	}
	r := Reading{Verdict: record.Verdict, Shortened: record.Shortened()}
	if len(record.Reasons) > 0 {
		r.Why = record.Reasons[0].Message
	}
	if !record.Sustained() && point.Official > 0 {
		r.Verdict = model.Failed
	}
	if now := compare.Speed(curve.NewMember(*record)); now > 0 && point.Official > 0 {
		r.Change = new(now/point.Official - 1)
	}
	return r
}

// skipped lists the points of the checked curves that the run left out.
func (p *Plan) skipped(results []Result) (skipped []runfolder.SkippedPoint) {
	for i, c := range p.Curves {
		r := results[i]
		reason := model.Reason{Code: "spot-check-" + string(r.Status), Message: cmp.Or(r.Why, "the curve was checked at "+r.Probe.Name)}
		for k, point := range c.Points {
			if probed := k == c.Probe && len(r.Probes) > 0; !r.Measured && !probed {
				skipped = append(skipped, runfolder.Skip(p.identity(point), reason))
			}
		}
	}
	return skipped
}
