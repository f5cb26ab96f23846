package explain

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/experiment/trial"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// A side is one point of one run.
type side struct {
	// job has that point alone.
	job worker.Job
	// record is the zero value if the point was not measured.
	record model.Point
}

func (s side) point() worker.PointSpec { return s.job.Points[0] }

func (s side) drawn() curve.Member { return curve.NewMember(model.Point{Identity: s.point().Identity}) }

func (s side) title() string {
	p := s.drawn()
	return fmt.Sprintf("%s %s %s %s", p.ConfigKey, p.Workload.Title(), p.DescribeTopology(), p.Load())
}

// metric returns the figure of this name as the point has it. With no name, that is the
// one that shows a regression: at a fixed rate, a slower engine has the same throughput.
func (s side) metric(name string) trial.Metric {
	p := s.drawn()
	if name == "" && p.Rate > 0 && !s.point().Workload.Traits().Searches {
		return trial.Latency
	}
	m := trial.MetricNamed(name)
	if m == trial.Throughput {
		m.Key = p.ThroughputName()
		known, _ := model.LookupMetric(m.Key) // each throughput is listed
		m.Unit = known.Unit
	}
	return m
}

func (s side) figure(metric string) float64 {
	v, _ := s.record.Metric(metric)
	return max(v, 0)
}

// sides returns each point that a run set out to measure, once.
func sides(s *sweep.Sweep) ([]side, error) {
	points, err := s.Folder.Points()
	if err != nil {
		return nil, err
	}
	records := map[[2]string]model.Point{}
	for _, p := range points {
		records[[2]string{p.Job, p.Folder}] = p
	}
	var all []side
	for _, job := range s.Jobs() {
		for _, p := range job.Points {
			// Of the repeats of a point, one has the pooled record.
			record, measured := records[[2]string{job.Name, p.Name}]
			if p.IsEval() || p.Identity.Trial != nil && (!measured || p.Identity.Trial.Kind != model.TrialFull) {
				continue
			}
			one := job
			one.Points, one.Hold, one.Profiler = []worker.PointSpec{p}, false, nil
			if job.Launch.Script != nil {
				one.ScriptsOf = s.Folder.Run.ID
			}
			all = append(all, side{one, record})
		}
	}
	if all == nil && (s.Folder.Run.Experiment || s.Folder.Run.Mode == runfolder.SpotCheck) {
		return nil, diag.WithFix(fmt.Errorf("run %d holds only trial boots, such as those of explain or a spot check", s.Folder.Run.ID),
			"give the ids of two runs that measured points; `infersweep runs list` has them")
	}
	if all == nil {
		return nil, diag.WithFix(fmt.Errorf("run %d has no point whose launch is known", s.Folder.Run.ID),
			"name two runs of `infersweep run`; `infersweep results compare` takes any others")
	}
	return all, nil
}

type pair struct{ good, bad side }

// shift is the logarithm of the bad figure over the good one, or NaN.
func (p pair) shift(metric string) float64 {
	if good, bad := p.good.figure(metric), p.bad.figure(metric); good > 0 && bad > 0 {
		return math.Log(bad / good)
	}
	return math.NaN()
}

// pairUp matches points of the same workload and load, as strictly as
// leaves any pair.
func pairUp(good, bad []side) []pair {
	keys := func(s side) []any {
		p := s.drawn()
		return []any{p.Sequence(), p.Load(), p.DescribeTopology(), p.SpecMethod, p.ConfigKey, p.Label, s.point().Identity.RecipeFingerprint}
	}
	const fewest, usual = 2, 6
	var pairs []pair
	bad = slices.Clone(bad)
	for n := usual + 1; n >= fewest && (n == usual || pairs == nil); n-- {
		good = slices.DeleteFunc(good, func(g side) bool {
			i := slices.IndexFunc(bad, func(b side) bool { return slices.Equal(keys(g)[:n], keys(b)[:n]) })
			if i >= 0 {
				pairs = append(pairs, pair{g, bad[i]})
				bad = slices.Delete(bad, i, i+1)
			}
			return i >= 0
		})
	}
	return pairs
}

// mostAffected prefers pairs of valid points, and then those that have figures.
func mostAffected(pairs []pair, r Request) (pair, error) {
	if pairs == nil {
		return pair{}, diag.WithFix(errors.New("the runs have no workload and concurrency in common"), "see what each has with `infersweep runs show`")
	}
	pairs = slices.DeleteFunc(slices.Clone(pairs), func(p pair) bool {
		id := p.bad.point().Identity
		return r.Conc != 0 && id.Conc != r.Conc || r.Config != "" && id.ConfigKey != r.Config
	})
	if len(pairs) == 0 {
		return pair{}, diag.WithFix(errors.New("no point that both runs have is of that config and concurrency"), "see what each has with `infersweep runs show`")
	}
	trust := func(p pair) int {
		if p.good.record.Verdict == model.Valid && p.bad.record.Verdict == model.Valid {
			return 1
		}
		return 0
	}
	size := func(p pair) float64 { return math.Abs(p.shift(p.bad.metric(r.Metric).Key)) }
	return slices.MaxFunc(pairs, func(a, b pair) int {
		return cmp.Or(trust(a)-trust(b), cmp.Compare(size(a), size(b)))
	}), nil
}
