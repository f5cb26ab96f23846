package adaptive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/experiment"
	"github.com/infersweep/infersweep/internal/experiment/cost"
	"github.com/infersweep/infersweep/internal/experiment/infer"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/run/search"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// ErrIncomplete is the error of a run whose answer may lack something, since a job
// or a point failed, or could not run. The report says which.
var ErrIncomplete = errors.New("not all that the search needed could be measured")

// A step is a point of a ladder.
type step struct{ contest, ladder, conc int }

// progress is what an adaptive run has measured so far.
type progress struct {
	*Design
	queue *sweep.JobQueue
	steps map[model.Fingerprint]step
	// started has the first point of each job that the run has, and finished each point with a record.
	started, finished map[model.Fingerprint]bool
	jobs              int
	records           map[step]model.Point
	// timings has every record, with all of its job's time besides the points as its boot.
	timings cost.Timings
	// earlier has the points of earlier runs.
	earlier cost.Timings
	prices  hardware.Table
	spent   cost.Cost
	// spentOn is the GPU time of each contest.
	spentOn     map[int]time.Duration
	failed      bool
	outOfBudget bool
}

// Measure carries the search out in a run, or goes on with it. The summary, which is
// saved there too, holds what was found even if the search was cut short. Earlier
// timings serve until it has its own.
func (d *Design) Measure(ctx context.Context, queue *sweep.JobQueue, earlier cost.Timings, prices hardware.Table) (*Summary, error) {
	p := &progress{
		Design: d, queue: queue, steps: map[model.Fingerprint]step{}, started: map[model.Fingerprint]bool{}, finished: map[model.Fingerprint]bool{},
		records: map[step]model.Point{}, spentOn: map[int]time.Duration{}, earlier: earlier, prices: prices,
	}
	var contests []*search.Contest
	for i, c := range d.Contests {
		contests = append(contests, &c.Contest)
		for ladder, e := range c.Entrants {
			for conc, at := range e.Places {
				p.steps[d.point(at).Identity.Fingerprint] = step{i, ladder, conc}
			}
		}
	}
	err := p.run(ctx, queue.Jobs()...)
	if err == nil {
		err = search.Run(contests, func(round []search.Ask) (bool, error) { return p.boot(ctx, round) })
	}
	if err == nil {
		err = p.measureWhole(ctx)
	}
	summary := p.summary()
	isSound := !p.failed && d.Refused == nil
	queue.Folder().Run.WholeConfigs = d.WholeConfigs && d.Goal == nil && isSound && len(summary.Open) == 0
	queue.Folder().Run.Added = p.added()
	saveErr := errors.Join(queue.RecordSkipped(p.skipped()), runfolder.WriteJSON(runfolder.AnswerPath(queue.Folder().Dir), summary))
	// A variant that fails is a finding, as in any experiment.
	if err == nil && !isSound && (len(d.Axes) == 0 || len(p.records) == 0) {
		err = ErrIncomplete
	}
	return summary, cmp.Or(saveErr, err)
}

// measureWhole runs the jobs that are not searched. Under a budget they run one by one.
func (p *progress) measureWhole(ctx context.Context) error {
	var jobs []worker.Job
	for _, i := range p.Whole {
		if job := p.Jobs[i]; !p.started[job.Points[0].Identity.Fingerprint] {
			jobs = append(jobs, job)
		}
	}
	if p.Budget == 0 {
		return p.start(ctx, jobs...)
	}
	for _, job := range jobs {
		if p.outOfBudget = p.outOfBudget || !p.affords(job); p.outOfBudget {
			return nil
		}
		if err := p.start(ctx, job); err != nil {
			return err
		}
	}
	return nil
}

// boot answers a round's questions side by side. Under a budget it takes only that of
// the contest which has had least, so that one job at a time spends what is left.
func (p *progress) boot(ctx context.Context, round []search.Ask) (goOn bool, err error) {
	for i, ask := range round {
		round[i] = p.preferPromising(ask)
	}
	if p.Budget > 0 {
		round = slices.DeleteFunc(round, func(ask search.Ask) bool { return !p.affords(p.Jobs[p.nextPlace(ask).Job]) })
		if p.outOfBudget = p.outOfBudget || len(round) == 0; p.outOfBudget {
			return false, nil
		}
		round = []search.Ask{slices.MinFunc(round, func(a, b search.Ask) int { return cmp.Compare(p.spentOn[a.Contest], p.spentOn[b.Contest]) })}
	}
	return true, p.start(ctx, p.jobsFor(round)...)
}

// preferPromising lets the search of an experiment say which untried variant is next.
func (p *progress) preferPromising(ask search.Ask) search.Ask {
	c := p.Contests[ask.Contest]
	if c.Goal == nil || len(p.Axes) == 0 {
		return ask
	}
	open := c.Open()
	tried := map[int]infer.Boot{}
	for variant := range experiment.Unplanned(p.Axes) {
		tried[variant] = infer.Boot{Infeasible: true}
	}
	for _, i := range open {
		delete(tried, c.Entrants[i].Variant)
	}
	for i, l := range c.Ladders {
		for _, r := range l.Readings {
			if r.Throughput > 0 {
				variant := c.Entrants[i].Variant
				tried[variant] = infer.Boot{Scores: append(tried[variant].Scores, infer.Score{Figure: r.Throughput, Margin: c.Goal.Margin(r)})}
			}
		}
	}
	// A variant that has been begun is finished first.
	i := slices.IndexFunc(open, func(i int) bool { return tried[c.Entrants[i].Variant].Scores != nil })
	if i < 0 {
		variant := experiment.MostPromising(p.Axes, tried)
		i = slices.IndexFunc(open, func(i int) bool { return c.Entrants[i].Variant == variant })
	}
	ladder := open[max(0, i)]
	return search.Ask{Contest: ask.Contest, Ladder: ladder, Question: c.Question(ladder)}
}

func (p *progress) nextPlace(ask search.Ask) Place {
	return p.Contests[ask.Contest].Entrants[ask.Ladder].Places[ask.Question.Next()]
}

// jobsFor returns a job for each launch that the questions need next.
func (p *progress) jobsFor(round []search.Ask) (jobs []worker.Job) {
	byLaunch := map[int]int{}
	for _, ask := range round {
		c, next := p.Contests[ask.Contest], p.nextPlace(ask)
		job := p.Jobs[next.Job]
		if !job.CanChoose() {
			job.Points = []worker.PointSpec{p.point(next)}
			jobs = append(jobs, job)
			continue
		}
		if _, found := byLaunch[next.Job]; !found {
			job.Points, job.Choice = nil, &worker.Choice{StopWithin: p.StopWithin}
			byLaunch[next.Job], jobs = len(jobs), append(jobs, job)
		}
		shared := &jobs[byLaunch[next.Job]]
		climb := worker.Climb{Question: ask.Question, Metrics: c.Metrics, Points: map[int]string{}}
		for _, conc := range ask.Question.Steps {
			if at := c.Entrants[ask.Ladder].Places[conc]; at.Job == next.Job && !ask.Question.Has(conc) {
				climb.Points[conc] = p.point(at).Name
				shared.Points = append(shared.Points, p.point(at))
			}
		}
		shared.Choice.Climbs = append(shared.Choice.Climbs, climb)
	}
	return jobs
}

// timeLeft returns how long the budget pays for a job's machines.
func (p *progress) timeLeft(job worker.Job) time.Duration {
	return cost.Allowance(job, p.Budget-p.spent.Time())
}

// affords reports whether the budget pays for more than a job's boot, as far as that is known.
func (p *progress) affords(job worker.Job) bool {
	return p.timeLeft(job) > p.timings.Over(p.earlier).Least(job)
}

var planNumber = regexp.MustCompile(`^\d+-`)

// start adds new jobs to the run, and waits for their ends.
func (p *progress) start(ctx context.Context, jobs ...worker.Job) error {
	for i := range jobs {
		jobs[i].Name = fmt.Sprintf("%04d-%s", p.jobs+i+1, planNumber.ReplaceAllString(jobs[i].Name, ""))
		if p.Budget > 0 {
			jobs[i].Budget = p.timeLeft(jobs[i])
		}
	}
	return p.run(ctx, jobs...)
}

// run sees jobs to their ends, and enters what they measured. It does so too for a
// run that is interrupted.
func (p *progress) run(ctx context.Context, jobs ...worker.Job) error {
	if len(jobs) == 0 {
		return nil
	}
	_, runErr := p.queue.Measure(ctx, jobs...)
	p.jobs += len(jobs)
	endings, err := p.queue.Endings(jobs...)
	for i, e := range endings {
		if e.Name != "" {
			p.enter(jobs[i], e, runErr == nil)
		}
	}
	return cmp.Or(runErr, err)
}

func (p *progress) enter(job worker.Job, e sweep.Ending, ended bool) {
	p.started[job.Points[0].Identity.Fingerprint] = true
	p.outOfBudget = p.outOfBudget || e.OutOfBudget
	p.failed = p.failed || e.State != runfolder.StateDone
	p.spent.Add(job, e.Held, cost.Rent(job, p.prices))
	if s, searched := p.steps[job.Points[0].Identity.Fingerprint]; searched {
		p.spentOn[s.contest] += cost.GPUTime(job, e.Held)
	}
	var records []model.Point
	for i, record := range e.Records {
		if record == nil {
			continue
		}
		record.Place = model.Place{Job: job.Name, Folder: job.Points[i].Name}
		records = append(records, *record)
		p.finished[record.Fingerprint] = true
		p.failed = p.failed || record.Verdict == model.Failed
		if s, searched := p.steps[job.Points[i].Identity.Fingerprint]; searched {
			c := p.Contests[s.contest]
			reading := c.Metrics.Read(*record)
			reading.Conc = s.conc
			c.Ladders[s.ladder].Add(reading)
			p.records[s] = *record
		}
	}
	p.timings = append(p.timings, cost.OfJob(e.Held, records)...)
	if ended && !e.OutOfBudget && (e.Lost() || len(records) == 0) {
		p.giveUp(job, e)
	}
}

// giveUp keeps a job that gave nothing from being asked for again. If its launch
// serves one point alone, the ladder goes on with the others.
func (p *progress) giveUp(job worker.Job, e sweep.Ending) {
	for _, point := range job.Points {
		s, searched := p.steps[point.Identity.Fingerprint]
		if !searched {
			continue
		}
		c := p.Contests[s.contest]
		l := &c.Ladders[s.ladder]
		if len(p.Jobs[c.Entrants[s.ladder].Places[s.conc].Job].Points) == 1 && !e.Lost() {
			l.Add(search.Reading{Conc: s.conc, GPUs: l.GPUs})
		} else {
			l.Broken = true
		}
	}
}

// added lists the measured points that are not of the grid.
func (p *progress) added() (points []model.Fingerprint) {
	for s, record := range p.records {
		if !slices.Contains(p.Contests[s.contest].Ladders[s.ladder].Grid, s.conc) {
			points = append(points, record.Fingerprint)
		}
	}
	slices.Sort(points)
	return points
}

// skipped lists the points of the grid that have no reading. Those of an engine that
// did not boot are missing, and not skipped.
func (p *progress) skipped() (points []runfolder.SkippedPoint) {
	for _, c := range p.Contests {
		for i, l := range c.Ladders {
			for _, conc := range l.Grid {
				if !l.Has(conc) && !l.Broken {
					points = append(points, runfolder.Skip(p.point(c.Entrants[i].Places[conc]).Identity, c.WhySkipped(i, conc)))
				}
			}
		}
	}
	return points
}
