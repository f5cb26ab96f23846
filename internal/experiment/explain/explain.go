// Package explain says which change made the difference between two runs.
//
// It goes by what their folders hold, not by the project as it is now. It takes
// the point that moved most, and splits all that differs there into changes that
// can each be reverted. A flag that only carries the model's name, the image's or
// a parallel size goes with that change. What cannot be reverted, and what the
// engines said of themselves, is listed beside the changes.
//
// The boots that package infer then asks for make a run of their own, whose
// measurements lie on no curve.
package explain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/experiment/infer"
	"github.com/infersweep/infersweep/internal/experiment/trial"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/container"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// A Request asks why two runs differ.
type Request struct {
	Good int64 `json:"good"`
	Bad  int64 `json:"bad"`
	// Metric names one of package trial, or is empty for the one that the point is
	// compared by. Config and Conc, if set, narrow the choice of point.
	Metric string `json:"metric"`
	Config string `json:"config,omitempty"`
	Conc   int    `json:"conc,omitempty"`
	// Images are in order from the good run's to the bad run's, with or without those.
	Images []string `json:"images,omitempty"`
	// Least is the smallest effect that counts, as a share.
	Least float64 `json:"least"`
	// Budget is in GPU time. With none, the boots are bounded by the number of changes.
	Budget time.Duration `json:"budget_ns,omitempty"`
	// AnyNode keeps the runs' own nodes from being waited for.
	AnyNode bool `json:"any_node,omitempty"`
}

// ReadRequest returns the request of the run at dir, or nil if it explains nothing.
func ReadRequest(dir string) (*Request, error) {
	return runfolder.ReadOptional[Request](runfolder.QuestionPath(dir))
}

// ReadReport returns the explanation that the run at dir has, or nil.
func ReadReport(dir string) (*Report, error) {
	return runfolder.ReadOptional[Report](runfolder.ExplanationPath(dir))
}

// A Case is two runs, set side by side.
type Case struct {
	Request
	*differences
	badDir string
	// elsewhere is what differs only at other points.
	elsewhere []Difference
	// between holds the images between the two runs' own.
	between []string
}

func (c *Case) metric() trial.Metric { return c.bad.metric(c.Metric) }

// Open finds all that differs between two runs. It needs no GPU.
func Open(good, bad *sweep.Sweep, r Request) (*Case, error) {
	r.Good, r.Bad = good.Folder.Run.ID, bad.Folder.Run.ID
	if r.Good == r.Bad {
		return nil, diag.WithFix(fmt.Errorf("both are run %d", r.Good), "name two runs; `infersweep runs list` has their ids")
	}
	before, goodErr := sides(good)
	after, badErr := sides(bad)
	if err := cmp.Or(goodErr, badErr); err != nil {
		return nil, err
	}
	pairs := pairUp(before, after)
	chosen, err := mostAffected(pairs, r)
	if err != nil {
		return nil, err
	}
	c := &Case{Request: r, differences: newDifferences(chosen, r.AnyNode), badDir: bad.Folder.Dir}
	for _, p := range pairs {
		for _, other := range newDifferences(p, true).changes {
			if c.index(other.Name) < 0 && !slices.ContainsFunc(c.elsewhere, func(d Difference) bool { return d.Name == other.Name }) {
				c.elsewhere = append(c.elsewhere, other.Difference)
			}
		}
	}
	return c, c.findBetween()
}

func (c *Case) findBetween() error {
	if c.Images == nil {
		return nil
	}
	if c.index(nameImage) < 0 {
		return diag.WithFix(fmt.Errorf("there are no images to bisect: at %s, the image is not among the changes that can be reverted", c.bad.title()),
			"leave the list out; --dry-run shows what differs")
	}
	images := slices.Clone(c.Images)
	good, bad := slices.Index(images, c.good.job.ImageName), slices.Index(images, c.bad.job.ImageName)
	if bad >= 0 && good > bad { // newest first, as registries list them
		slices.Reverse(images)
		good, bad = len(images)-1-good, len(images)-1-bad
	}
	if bad < 0 || bad == good {
		bad = len(images)
	}
	c.between = images[good+1 : bad]
	return nil
}

// Obstacle says why no boot can help, or returns "".
func (c *Case) Obstacle() string {
	for _, s := range []struct {
		side
		id int64
	}{{c.good, c.Good}, {c.bad, c.Bad}} {
		if s.figure(c.metric().Key) == 0 {
			return fmt.Sprintf("Run %d has no %s at this point, so there is no number to explain; `infersweep runs show %[1]d` says why.", s.id, c.metric().Name)
		}
	}
	switch n := len(c.changes); {
	case n == 0:
		return "Nothing that can be reverted differs."
	case n > infer.MaxChanges:
		return fmt.Sprintf("%d things changed, and at most %d can be told apart.", n, infer.MaxChanges)
	}
	return ""
}

// Create writes the run folder for the boots.
func (c *Case) Create(runsDir string, run runfolder.Run) (*sweep.Sweep, error) {
	run.Experiment = true
	return sweep.CreateEmpty(runsDir, run, nil, func(f *runfolder.Folder) error {
		return runfolder.WriteExactJSON(runfolder.QuestionPath(f.Dir), c.Request)
	})
}

// Measure boots what it takes in the case's own run, or goes on with that. The
// report holds what was found even if it was cut short. It is saved in that run
// and, if it is whole, in the bad one.
func (c *Case) Measure(ctx context.Context, queue *sweep.JobQueue) (*Report, error) {
	runner := trial.Runner{Queue: queue}
	failures := map[infer.Setup]string{}
	answer, err := infer.Attribute(c.question(), func(setup infer.Setup) (infer.Reading, error) {
		out, err := runner.Boot(ctx, c.request(setup))
		if err != nil {
			return infer.Reading{}, err
		}
		if out.Infeasible() {
			failures[setup] = fmt.Sprintf("%s (job %s)", out.Cause.Message, out.Name)
		}
		return infer.Reading{Figure: out.Figure(0, c.metric().Key), Infeasible: out.Infeasible(), Cost: out.Cost}, nil
	})
	report := c.conclude(findings{answer, failures, runner.Suspect, err != nil})
	report.Run = queue.Folder().Run.ID
	if err == nil {
		err = c.Save(report)
	}
	return report, errors.Join(err, runfolder.WriteJSON(runfolder.ExplanationPath(queue.Folder().Dir), report))
}

// Save puts a report into the bad run's folder, for its page. A folder that is
// another user's is left alone.
func (c *Case) Save(r *Report) error {
	if err := runfolder.WriteJSON(runfolder.ExplanationPath(c.badDir), r); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	return nil
}

func (c *Case) question() infer.Question {
	q := infer.Question{
		Changes: len(c.changes), Seen: c.shift(c.metric().Key), Least: math.Log1p(c.Least),
		Images: len(c.between), ImageChange: c.index(nameImage), Budget: infer.Budget{Time: c.Budget},
	}
	if c.Budget == 0 {
		q.Budget = q.UsualBudget()
	}
	return q
}

// order makes the job of a setup: the bad run's, with changes reverted.
func (c *Case) request(setup infer.Setup) trial.Request {
	o := trial.Request{Job: c.bad.job, Kind: model.TrialProbe}
	job, good := &o.Job, c.good.job.Launch
	job.Points, job.Launch.Processes = slices.Clone(job.Points), slices.Clone(job.Launch.Processes)
	if c.index(nameNode) >= 0 {
		o.Node = c.bad.record.Node
	}
	var applied, reverted []string
	for i, change := range c.changes {
		if setup.Has(i) {
			applied = append(applied, change.Title)
			continue
		}
		reverted = append(reverted, change.Title)
		change.undo(&o)
		for _, s := range change.tied {
			s.copy(&job.Launch, good)
		}
	}
	switch {
	case setup.Image > 0:
		image := c.between[setup.Image-1]
		for _, s := range c.changes[c.index(nameImage)].tied {
			s.replace(&job.Launch, job.ImageName, image)
		}
		job.ImageName, job.Image, job.Points[0].Identity.Image, o.Name = image, container.Image{}, image, "image "+image
	case applied == nil:
		job.Launch, o.Name = good, "good"
	case reverted == nil:
		o.Name = "bad"
	case bits.OnesCount64(setup.Applied) < len(reverted):
		o.Name = "good with " + strings.Join(applied, " ")
	default:
		o.Name = "bad without " + strings.Join(reverted, " ")
	}
	job.Launch.Secrets = slices.Compact(slices.Sorted(slices.Values(slices.Concat(good.Secrets, c.bad.job.Launch.Secrets))))
	job.Points[0].Identity.Label, job.Points[0].Inputs = o.Name, nil
	return o
}
