package worker

import (
	"slices"

	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/run/search"
)

// A Choice makes a job take each next point from what it has measured, while its
// engine stays up. The job's points are then candidates, and most are never measured.
//
// A choice is a pure function of job.json and the job's own records. So the
// worker needs no link to the run, a job that is started again goes on where it
// stopped, and the run can tell from the same files whether the job is finished.
type Choice struct {
	// Climbs are made in turn. There are several if workloads share a launch.
	Climbs []Climb `json:"climbs"`
	// StopWithin, unless 0, lets a point stop once its figures are known to within this share.
	StopWithin float64 `json:"stop_within,omitempty"`
}

// A Climb asks a question of some of the job's points.
type Climb struct {
	Question search.Question `json:"question"`
	Metrics  search.Metrics  `json:"metrics"`
	// Points names the job's point at each concurrency. The climb ends at a
	// concurrency that needs another launch.
	Points map[int]string `json:"points"`
}

// most bounds how many points the choice measures.
func (c *Choice) most() (points int) {
	for _, climb := range c.Climbs {
		points += climb.Question.Most()
	}
	return points
}

// nextChosen replays the job's climbs over its records. It returns the first point
// that has none, or no point. A record of a failure counts like any other.
func (j Job) nextChosen(dir string) (next []PointSpec, err error) {
	for _, c := range j.Choice.Climbs {
		c.Question.Climb(func(conc int) (search.Reading, bool) {
			i := slices.IndexFunc(j.Points, func(p PointSpec) bool { return p.Name == c.Points[conc] })
			if i < 0 {
				return search.Reading{}, false
			}
			p := j.Points[i]
			record, readErr := ReadRecord(dir, p.Name)
			if record != nil {
				return c.Metrics.Read(*record), true
			}
			if j.Choice.StopWithin > 0 {
				p.Workload = workload.StoppingWithin(p.Workload, j.Choice.StopWithin)
			}
			next, err = []PointSpec{p}, readErr
			return search.Reading{}, false
		})
		if err != nil {
			return nil, err
		}
		if next != nil {
			break
		}
	}
	return next, nil
}

// chooseNext sets the point that follows the one just measured, on an engine that is warm.
func (d *driver) chooseNext() (err error) {
	d.left, err = d.job.Missing(d.dir)
	if len(d.left) > 0 && d.job.Choice.StopWithin > 0 && d.left[0].Identity.Workload == d.point.Identity.Workload {
		d.left[0].Workload = workload.Rewarming(d.left[0].Workload)
	}
	return err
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
	return min(len(j.Points), j.Choice.most())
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
