package spot

import (
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/infersweep/infersweep/internal/experiment/cost"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/testbed"
)

// realCurves returns the single-node curves of some runs of an archive, or of all.
func realCurves(t *testing.T, archive string, runs ...int64) []curve.Curve {
	db := filepath.Join(t.TempDir(), "results.db")
	must(store.IngestPaths(t.Context(), db, []string{testbed.Shared(t, "data/results/"+archive)}, ingest.Given{}, ""))
	s := must(store.Open(t.Context(), db))
	defer s.Close()
	var points []model.Point
	must(0, s.Read(t.Context(), func(r *store.Reader) error {
		for _, run := range must(r.Runs(t.Context(), 0, 100)) {
			for _, p := range must(r.RunPoints(t.Context(), run.ID)) {
				if !p.Key.Disagg && (runs == nil || slices.Contains(runs, run.ID)) {
					points = append(points, p.Point)
				}
			}
		}
		return nil
	}))
	return curve.Group(points)
}

// A night checks a real curve whose boots differ by 2%, the official ones too. One
// boot in 50 fails, and a shortened point is off by 0.4%.
type night struct {
	truth  curve.Curve
	random *rand.Rand
	// speed is the true throughput over that of the official runs.
	speed float64
	// bootAPoint says that the official points each had a boot, as upstream's do.
	bootAPoint bool
	gpuSeconds float64
}

func (n *night) noise(deviation float64) float64 { return math.Exp(deviation * n.random.NormFloat64()) }

func (n *night) check(turn int) Status {
	c := Curve{Memory: Memory{Turn: turn}}
	official := map[string]float64{}
	for _, p := range n.truth.Points {
		topology := p.DescribeTopology()
		if official[topology] == 0 || n.bootAPoint {
			official[topology] = n.noise(0.02)
		}
		c.Points = append(c.Points, Point{Name: topology + p.Load().String(), Topology: topology, Official: official[topology], BootSeconds: cost.AssumedBoot.Seconds(), Seconds: cost.FullWaves * p.Metrics[cost.MeanE2EL]})
	}
	c.chooseProbe()
	return must(Check([]Curve{c}, func(asks []Ask) ([]Answer, error) { return []Answer{n.answer(c, asks[0])}, nil }))[0].Status
}

func (n *night) answer(c Curve, ask Ask) (a Answer) {
	boots := map[string]float64{}
	for i, p := range c.Points {
		if ask.Boot > 0 && i != c.Probe {
			continue
		}
		truth := n.truth.Points[i]
		if _, booted := boots[p.Topology]; !booted {
			n.gpuSeconds += float64(truth.GPUs) * cost.AssumedBoot.Seconds()
			boots[p.Topology] = n.speed * n.noise(0.02)
			if n.random.IntN(50) == 0 {
				boots[p.Topology] = 0
			}
		}
		figure, waves := boots[p.Topology], float64(cost.FullWaves)
		if ask.Boot > 0 {
			figure, waves = figure*n.noise(0.004), cost.ShortenedFirst*cost.FullWaves
		}
		reading := Reading{Verdict: model.Failed}
		if figure > 0 {
			n.gpuSeconds += float64(truth.GPUs) * waves * truth.Metrics[cost.MeanE2EL]
			reading = Reading{Verdict: model.Valid, Change: new(figure/p.Official - 1)}
		}
		a.Readings = append(a.Readings, reading)
	}
	return a
}

// nights checks each curve on 100 nights. It returns the share of each status, and
// the cost as a share of upstream's way.
func nights(curves []curve.Curve, speed float64, bootAPoint bool) (shares map[Status]float64, share float64) {
	const count = 100
	shares = map[Status]float64{}
	var ours, upstream float64
	for i, c := range curves {
		n := night{truth: c, random: rand.New(rand.NewPCG(uint64(i), 1)), speed: speed, bootAPoint: bootAPoint}
		for turn := range count {
			shares[n.check(turn)] += 1 / float64(count*len(curves))
		}
		ours += n.gpuSeconds / count
		for _, p := range c.Points {
			upstream += float64(p.GPUs) * (cost.AssumedBoot.Seconds() + cost.FullWaves*p.Metrics[cost.MeanE2EL])
		}
	}
	return shares, ours / upstream
}

func TestNightsOnRealCurves(t *testing.T) {
	testbed.Slow(t)
	for month, curves := range map[string][]curve.Curve{
		"October":  realCurves(t, "nightly-2025-10.tar.gz", 18577107964, 18577146883, 18577199847),
		"November": realCurves(t, "sweep-2025-11.tar.gz"),
	} {
		for _, bootAPoint := range []bool{false, true} {
			calm, calmCost := nights(curves, 1, bootAPoint)
			tenth, dropCost := nights(curves, 0.9, bootAPoint)
			twentieth, _ := nights(curves, 0.95, bootAPoint)
			t.Logf("%s, %d curves, a boot a point %t: a quiet night costs %.3f, with %.2f%% false alarms (%.2f%% for the worse); a drop of 10%% is found in %.1f%% for %.2f, one of 5%% in %.1f%%",
				month, len(curves), bootAPoint, calmCost, 100*(1-calm[Quiet]), 100*(calm[Dropped]+calm[Broken]), 100*tenth[Dropped], dropCost, 100*twentieth[Dropped])
			if calm[Quiet] < 0.99 || tenth[Dropped] < 0.95 || calmCost > 0.115 {
				t.Errorf("%s is worse than docs/figures.md says", month)
			}
		}
	}
}
