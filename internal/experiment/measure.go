package experiment

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/experiment/infer"
	"github.com/infersweep/infersweep/internal/experiment/trial"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// A reading is what one boot gave for one cell. A figure of 0 is missing.
type reading struct {
	figure, interactivity, ttft float64
	// within is the interval of the figure in that boot, or zero.
	within model.Interval
}

// A pass is one measurement of all of a variant's jobs, by cell.
type pass []reading

// A record is all that is known of a variant.
type record struct {
	full, short []pass
	// failure is its first job that failed, and failed marks those not to boot again.
	failure *trial.Outcome
	failed  map[int]bool
}

// progress is what an experiment has measured so far.
type progress struct {
	*Design
	runner  trial.Runner
	records []record
	found   *infer.SearchResult // of a search
	evals   evalProgress
}

// Measure carries the experiment out in a run, or goes on with it. The summary,
// which is saved there too, holds what was found even if it was cut short.
func (d *Design) Measure(ctx context.Context, queue *sweep.JobQueue) (*Summary, error) {
	c := progress{Design: d, runner: trial.Runner{Queue: queue}, records: make([]record, len(d.Variants))}
	var err error
	switch {
	case d.Budget > 0:
		err = c.search(ctx)
	case d.Repeat > 1:
		err = c.alternate(ctx)
	default:
		err = c.once(ctx)
	}
	if err == nil && d.Evals {
		err = c.evaluate(ctx)
	}
	summary := c.summary(err == nil)
	saveErr := runfolder.WriteJSON(runfolder.ExperimentPath(queue.Folder().Dir), summary)
	return summary, errors.Join(cmp.Or(err, c.checkFeasible(), summary.checkEvals()), saveErr)
}

// ErrNoneFeasible is the error of an experiment in which every variant failed.
var ErrNoneFeasible = errors.New("no variant could be measured in full")

// checkFeasible is an error only if every variant failed. Some that fail are a finding.
func (c *progress) checkFeasible() error {
	for v, r := range c.records {
		if r.failure == nil && c.Variants[v].Refusal == nil && len(r.full)+len(r.short) > 0 {
			return nil
		}
	}
	return ErrNoneFeasible
}

func (c *progress) request(v, job int, kind model.TrialKind) trial.Request {
	o := trial.Request{Job: c.Variants[v].Jobs[job], Kind: kind}
	if o.Name = strings.NewReplacer(argPrefix, "", envPrefix, "").Replace(c.Variants[v].Name); o.Name == "" {
		o.Name = o.Job.Points[0].Identity.ConfigKey
	}
	if kind == model.TrialShort {
		o.Name = "short-" + o.Name
	}
	return o
}

// note enters the outcome of a variant's job into a pass.
func (c *progress) note(v, job int, o trial.Outcome, into pass) {
	byCell := map[int][]*model.Point{}
	for i, cell := range c.Variants[v].Cells[job] {
		byCell[cell] = append(byCell[cell], o.Records[i])
	}
	for cell, records := range byCell {
		into[cell] = c.Goal.read(records)
	}
	if r := &c.records[v]; o.Infeasible() {
		if r.failure == nil {
			r.failure, r.failed = &o, map[int]bool{}
		}
		r.failed[job] = true
	}
}

// begin starts a pass in full for each variant that has something to boot.
func (c *progress) begin() {
	for v := range c.Variants {
		if r := &c.records[v]; len(r.failed) < len(c.Variants[v].Jobs) {
			r.full = append(r.full, make(pass, len(c.Cells)))
		}
	}
}

// once boots every variant one time, side by side where the pools allow.
func (c *progress) once(ctx context.Context) error {
	var requests []trial.Request
	var owners [][2]int
	for v, variant := range c.Variants {
		for job := range variant.Jobs {
			requests, owners = append(requests, c.request(v, job, model.TrialFull)), append(owners, [2]int{v, job})
		}
	}
	outcomes, err := c.runner.BootAll(ctx, requests...)
	if err != nil {
		return err
	}
	c.begin()
	for i, o := range outcomes {
		c.note(owners[i][0], owners[i][1], o, c.records[owners[i][0]].full[0])
		err = cmp.Or(err, o.Err())
	}
	return err
}

// alternate boots each variant's first job in turn, then each one's second, and
// so on, so that the boots that are compared lie close in time.
func (c *progress) alternate(ctx context.Context) error {
	most := len(slices.MaxFunc(c.Variants, func(a, b Variant) int { return len(a.Jobs) - len(b.Jobs) }).Jobs)
	for round := range c.Repeat {
		c.begin()
		for turn := range most * len(c.Variants) {
			job, v := turn/len(c.Variants), turn%len(c.Variants)
			if job >= len(c.Variants[v].Jobs) || c.records[v].failed[job] {
				continue
			}
			o, err := c.runner.Boot(ctx, c.request(v, job, model.TrialFull))
			if err != nil {
				return err
			}
			c.note(v, job, o, c.records[v].full[round])
		}
	}
	return nil
}

func (c *progress) search(ctx context.Context) error {
	found, err := infer.Search(gridOf(c.Axes), c.Budget, cmp.Or(c.Repeat, infer.UsualRounds), func(v int, short bool) (infer.Boot, error) {
		boot, err := c.measure(ctx, v, short)
		// A variant is not written off for one boot that the client spoiled.
		if err == nil && short && !boot.Infeasible && c.runner.Spent+boot.FullCost < c.Budget &&
			!slices.ContainsFunc(boot.Scores, func(p infer.Score) bool { return p.Figure > 0 }) {
			spoiled := boot.Cost
			boot, err = c.measure(ctx, v, short)
			boot.Cost += spoiled
		}
		return boot, err
	})
	c.found = &found
	return err
}

func (c *progress) measure(ctx context.Context, v int, short bool) (boot infer.Boot, err error) {
	r, p, kind := &c.records[v], make(pass, len(c.Cells)), model.TrialFull
	if short {
		kind = model.TrialShort
	}
	for job := 0; job < len(c.Variants[v].Jobs) && r.failure == nil; job++ {
		o, err := c.runner.Boot(ctx, c.request(v, job, kind))
		if err != nil {
			return boot, err
		}
		c.note(v, job, o, p)
		boot.Cost, boot.FullCost = boot.Cost+o.Cost, boot.FullCost+o.FullCost
	}
	boot.Scores = c.scores(p)
	boot.Infeasible = r.failure != nil || c.Variants[v].Jobs == nil
	switch {
	case c.Variants[v].Jobs == nil:
	case short:
		r.short = append(r.short, p)
	default:
		r.full = append(r.full, p)
	}
	return boot, nil
}

func (c *progress) scores(p pass) (points []infer.Score) {
	for _, r := range p {
		points = append(points, c.Goal.judge(r))
	}
	return points
}
