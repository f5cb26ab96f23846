package sim

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/base/stats"
	"github.com/infersweep/infersweep/internal/measure/load/metrics"
	"github.com/infersweep/infersweep/internal/measure/load/prompts"
	"github.com/infersweep/infersweep/internal/measure/stream"
)

// A virtualPoint is a closed loop of ten waves on the batcher, in virtual time.
type virtualPoint struct {
	engine              Config
	conc, input, output int
	seed                uint64
	// noise is the deviation of the engine's speed, which changes about every 100 steps.
	noise float64
	// slower, if set, gives the time that a step takes in place of took.
	slower func(now, took time.Duration) time.Duration
}

func (p virtualPoint) lengths() []prompts.Lengths {
	random := rand.New(rand.NewPCG(p.seed, 0))
	draw := func(longest int) int { return longest - random.IntN(longest/5+1) }
	all := make([]prompts.Lengths, 10*p.conc)
	for i := range all {
		all[i] = prompts.Lengths{Planned: draw(p.input), Output: draw(p.output)}
	}
	return all
}

// run measures the point with a stop rule of this tolerance, or in full for 0.
func (p virtualPoint) run(tolerance float64) *metrics.Report {
	rule := metrics.StopRule{Tolerance: tolerance, Concurrency: p.conc, Planned: p.lengths()}
	trace := &metrics.Trace{Concurrency: p.conc}
	batch, open, index := newBatcher(p.engine), map[*sequence]*metrics.Request{}, map[*sequence]int{}
	send := func() {
		if tolerance > 0 && trace.Stop == nil {
			trace.Stop = rule.Look(trace.Requests)
		}
		if trace.Stop != nil || len(trace.Requests) == len(rule.Planned) {
			return
		}
		l := rule.Planned[len(trace.Requests)]
		s := &sequence{prompt: l.Planned, want: l.Output}
		open[s] = &metrics.Request{Lengths: l, Ready: trace.Duration, Start: trace.Duration, ServerOutput: int32(l.Output), Cached: -1, Stamped: true}
		index[s] = len(trace.Requests)
		trace.Requests, batch.waiting = append(trace.Requests, nil), append(batch.waiting, s)
	}
	for range p.conc {
		send()
	}
	random, speed := rand.New(rand.NewPCG(p.seed, 1)), 1.0
	for !batch.idle() {
		if random.IntN(100) == 0 {
			speed = 1 + p.noise*random.NormFloat64()
		}
		took, advanced := batch.step()
		if p.slower != nil {
			took = p.slower(trace.Duration, took)
		}
		trace.Duration += time.Duration(float64(took) * speed)
		for _, s := range advanced {
			addChunk(open[s], trace.Duration)
			if s.made == s.want {
				trace.Requests[index[s]] = open[s]
				send()
			}
		}
	}
	trace.Planned = len(trace.Requests)
	return metrics.Analyze(trace, metrics.Options{Families: []string{metrics.TTFT, metrics.TPOT}})
}

func addChunk(q *metrics.Request, now time.Duration) {
	if q.First == 0 {
		q.First = now
	} else {
		q.Gaps = append(q.Gaps, stream.Gap(now-q.Last))
	}
	q.Last, q.End = now, now
}

// randomPoint draws an engine and a load, some with a queue, a small cache or speculation.
func randomPoint(seed uint64, concs []int, noise float64) virtualPoint {
	random := rand.New(rand.NewPCG(seed, 2))
	pick := func(values ...int) int { return values[random.IntN(len(values))] }
	engine := Defaults()
	engine.TP, engine.MaxBatch, engine.DraftTokens = pick(1, 2, 4, 8), pick(48, 256, 256), pick(0, 0, 3)
	engine.KVTokens = pick(1<<17, 1<<20)
	return virtualPoint{engine: engine, conc: pick(concs...), input: pick(1024, 8192), output: 1024, seed: seed, noise: noise}
}

// A tally compares shortened points with the same points at full length.
type tally struct {
	trials, shortened, within, covered int
	waves                              float64
	errors                             map[string][]float64
}

func compareWithFull(trials int, concs []int, noise float64) tally {
	c := tally{trials: trials, errors: map[string][]float64{}}
	for seed := range uint64(trials) {
		p := randomPoint(seed, concs, noise)
		short := p.run(0.02)
		c.waves += float64(short.Figures.Completed) / float64(p.conc*trials)
		if short.Shortened() {
			c.add(short, p.run(0))
		}
	}
	return c
}

func (c *tally) add(short, full *metrics.Report) {
	c.shortened++
	within, covered := true, true
	for _, name := range []string{"total_token_throughput", "median_tpot_ms", "median_ttft_ms"} {
		got, _ := short.Figures.Object().Number(name)
		want, _ := full.Figures.Object().Number(name)
		c.errors[name] = append(c.errors[name], math.Abs(got/want-1))
		if interval, ok := short.Intervals[name]; ok {
			within = within && math.Abs(got/want-1) <= 0.02
			covered = covered && interval[0] <= want && want <= interval[1]
		}
	}
	if within {
		c.within++
	}
	if covered {
		c.covered++
	}
}

func TestShortenedPointsMatchFullOnes(t *testing.T) {
	c := compareWithFull(40, []int{1, 4, 8, 16}, 0.01)
	if c.shortened < 30 || c.within < c.shortened-1 || c.waves > 6.5 {
		t.Errorf("%d of 40 were shortened, %d of them within 2%%, in %.1f waves on average", c.shortened, c.within, c.waves)
	}
}

func TestUnsteadyEngineGetsFullLength(t *testing.T) {
	p := virtualPoint{engine: Defaults(), conc: 8, input: 1024, output: 1024}
	steady := p.run(0.02)
	if !steady.Shortened() {
		t.Fatal("the steady engine was not shortened")
	}
	if _, ok := steady.Figures.Latencies.MS("p99", metrics.TTFT); ok {
		t.Errorf("%d requests gave a p99", steady.Figures.Completed)
	}
	const wave = 9 * time.Second
	drift := func(aWave float64) func(now, took time.Duration) time.Duration {
		return func(now, took time.Duration) time.Duration {
			return time.Duration(float64(took) * (1 + aWave*float64(now)/float64(wave)))
		}
	}
	stall := func(at time.Duration) func(now, took time.Duration) time.Duration {
		return func(now, took time.Duration) time.Duration {
			if now <= at && at < now+took {
				return 1100 * time.Millisecond
			}
			return took
		}
	}
	for name, slower := range map[string]func(now, took time.Duration) time.Duration{
		"slows down": drift(0.01), "speeds up": drift(-0.01), "stalls in the first wave": stall(wave / 2), "stalls later": stall(2 * wave),
	} {
		p.slower = slower
		if r := p.run(0.02); r.Shortened() || r.Figures.Completed != 80 {
			t.Errorf("an engine that %s got %d of 80 requests", name, r.Figures.Completed)
		}
	}
	p.slower = stall(time.Duration((steady.Shortening.SteadyToSeconds + 2) * float64(time.Second)))
	if r := p.run(0.02); r.Shortened() || len(r.Reasons) != 1 || r.Reasons[0].Code != "stopped-too-soon" {
		t.Errorf("a stall in the drain gave %+v", r.Check)
	}
}

// BenchmarkShortened reports how often, and how well, points are shortened.
func BenchmarkShortened(b *testing.B) {
	for _, noise := range []float64{0, 0.01, 0.03} {
		b.Run(fmt.Sprint("noise=", noise), func(b *testing.B) {
			var c tally
			for b.Loop() {
				c = compareWithFull(300, []int{1, 2, 4, 8, 16, 32, 64, 128, 256}, noise)
			}
			b.ReportMetric(float64(c.shortened), "shortened/300")
			b.ReportMetric(float64(c.within), "within-2%")
			b.ReportMetric(float64(c.covered), "within-interval")
			b.ReportMetric(c.waves, "waves/10")
			for name, errors := range c.errors {
				b.ReportMetric(100*stats.Percentile(slices.Sorted(slices.Values(errors)), 95), "p95-error-%-"+name)
			}
		})
	}
}
