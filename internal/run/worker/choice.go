package worker

import (
	"cmp"
	"errors"
	"slices"

	"github.com/infersweep/infersweep/internal/model"
)

// A Choice makes a job take each next point from what it has measured, while its
// engine stays up. The job's points are then candidates, and most are never
// measured. One field is set.
//
// A choice is a pure function of job.json and the job's own records. So the
// worker needs no link to the run, a job that is started again goes on where it
// stopped, and the run can tell from the same files whether the job is finished.
type Choice struct {
	Search *Search `json:"search,omitempty"`
}

// A chooser is one kind of [Choice].
type chooser interface {
	// choose calls measure for each point that it wants, by its index in points,
	// and returns at the first error. A point that failed is a result like any other.
	choose(points []PointSpec, measure func(i int) (model.Point, error)) error
	// most bounds how many points it measures.
	most() int
}

func (c *Choice) chooser() chooser { return cmp.Or(c.Search, &Search{}) }

// errUnmeasured stops a chooser at the first point that has no record.
var errUnmeasured = errors.New("the point has not been measured")

// nextChosen replays the job's choice over its records. It returns the point that
// comes next, or none.
func (j Job) nextChosen(dir string) (next []PointSpec, err error) {
	err = j.Choice.chooser().choose(j.Points, func(i int) (model.Point, error) {
		record, err := ReadRecord(dir, j.Points[i].Name)
		switch {
		case err != nil:
			return model.Point{}, err
		case record == nil:
			next = []PointSpec{j.Choice.shorten(j.Points[i])}
			return model.Point{}, errUnmeasured
		}
		return *record, nil
	})
	if errors.Is(err, errUnmeasured) {
		return next, nil
	}
	return nil, err
}

// CanChoose reports whether the job may have a [Choice]. That takes our own
// client, which upstream's scripts and some recipes of srt-slurm do not use.
func (j Job) CanChoose() bool {
	return j.Launch.Script == nil && (j.Launch.SRT == nil || j.Launch.SRT.OurClient) && !j.Evaluates()
}

// MostPoints bounds how many points the job measures.
func (j Job) MostPoints() int {
	if j.Choice == nil {
		return len(j.Points)
	}
	return min(len(j.Points), j.Choice.chooser().most())
}

// Planned returns the points that the job at dir has set out to measure. With a
// choice, those are the ones chosen so far. A point that its budget left out is not among them.
func (j Job) Planned(dir string) []PointSpec {
	status, _ := ReadStatus(dir)
	if j.Choice == nil && !status.OutOfBudget {
		return j.Points
	}
	var next []PointSpec
	if !status.OutOfBudget {
		next, _ = j.Missing(dir) // a damaged record counts below
	}
	return slices.DeleteFunc(slices.Clone(j.Points), func(p PointSpec) bool {
		record, err := ReadRecord(dir, p.Name)
		isNext := len(next) > 0 && next[0].Name == p.Name
		return record == nil && err == nil && !isNext && !p.IsEval()
	})
}
