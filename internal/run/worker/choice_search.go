package worker

import (
	"slices"

	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/search"
)

// A Search is the [Choice] of an adaptive run's job.
type Search struct {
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

func (s *Search) choose(points []PointSpec, measure func(i int) (model.Point, error)) (err error) {
	for _, c := range s.Climbs {
		c.Question.Climb(func(conc int) (search.Reading, bool) {
			i := slices.IndexFunc(points, func(p PointSpec) bool { return p.Name == c.Points[conc] })
			if i < 0 {
				return search.Reading{}, false
			}
			var record model.Point
			record, err = measure(i)
			return c.Metrics.Read(record), err == nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Search) most() (points int) {
	for _, c := range s.Climbs {
		points += c.Question.Most()
	}
	return points
}

func (c *Choice) shortens() bool { return c.Search != nil && c.Search.StopWithin > 0 }

// shorten returns the point as the job measures it.
func (c *Choice) shorten(p PointSpec) PointSpec {
	if c.shortens() {
		p.Workload = workload.StoppingWithin(p.Workload, c.Search.StopWithin)
	}
	return p
}

// chooseNext sets the point that follows the one just measured, on an engine that is warm.
func (d *driver) chooseNext() (err error) {
	d.left, err = d.job.Missing(d.dir)
	if len(d.left) > 0 && d.job.Choice.shortens() && d.left[0].Identity.Workload == d.point.Identity.Workload {
		d.left[0].Workload = workload.Rewarming(d.left[0].Workload)
	}
	return err
}
