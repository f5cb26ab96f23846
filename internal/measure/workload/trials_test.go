package workload

import (
	"fmt"
	"testing"

	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/measure/load/metrics"
	"github.com/infersweep/infersweep/internal/testbed"
)

// A tally counts the verdicts on a queue.
type tally struct{ sustained, notSustained, tooShort int }

func (t tally) String() string {
	return fmt.Sprintf("%d/%d/%d", t.sustained, t.notSustained, t.tooShort)
}

// judgeQueues adds the verdicts of seeded runs at this share of the engine's capacity.
func (t *tally) judgeQueues(e virtualEngine, share, burstiness float64, requests, seeds int) {
	for seed := range uint32(seeds) {
		switch m := e.measure(load.Spec{Rate: share * e.capacity(), Burstiness: burstiness, Count: requests}, seed); {
		case !m.Sustained():
			t.notSustained++
		case m.TooShort():
			t.tooShort++
		default:
			t.sustained++
		}
	}
}

func TestAGrowingQueueIsToldFromAStableOne(t *testing.T) {
	testbed.Slow(t)
	const requests, seeds = 1000, 10
	for _, e := range virtualEngines {
		var light, heavy, short tally
		for _, burstiness := range []float64{1, 0.25} {
			light.judgeQueues(e, 0.6, burstiness, requests, seeds)
			heavy.judgeQueues(e, 1.4, burstiness, requests, seeds)
			short.judgeQueues(e, 3, burstiness, 40, seeds)
		}
		if light.sustained < 2*seeds-1 || heavy.notSustained < 2*seeds-1 || short.sustained > 1 {
			t.Errorf("%s: sustained/not/too short are %v under capacity, %v over it, and %v far over it in a short run", e.name, light, heavy, short)
		}
	}
}

// BenchmarkQueueVerdicts logs how often each verdict is given. Run it with -benchtime 1x -v.
func BenchmarkQueueVerdicts(b *testing.B) {
	for b.Loop() {
		for _, burstiness := range []float64{1, 0.25} {
			for _, requests := range []int{30, 200, 2000} {
				line := fmt.Sprintf("burstiness %g, %d requests, sustained/not/too short:", burstiness, requests)
				for _, share := range []float64{0.5, 0.8, 0.9, 1.1, 1.25, 1.5, 2} {
					var all tally
					for _, e := range virtualEngines {
						all.judgeQueues(e, share, burstiness, requests, 50)
					}
					line += fmt.Sprintf("  %gx %v", share, all)
				}
				b.Log(line)
			}
		}
	}
}

func searchVirtually(e virtualEngine, spec load.Spec, seed uint32) *Search {
	s := NewSearch(spec)
	for rate, more := s.Next(); more; rate, more = s.Next() {
		s.Observe(e.measure(spec.AtRate(rate), seed))
	}
	return s
}

// searchCoverage counts the searches that gave an interval, and those whose
// interval holds the rate that a very long run finds.
func searchCoverage(e virtualEngine, burstiness float64, requests, seeds int) (held, given int) {
	spec := load.Spec{Rate: e.capacity() / 5, Burstiness: burstiness, Count: 20_000}
	spec.Report.GoodputMS = map[string]float64{metrics.TTFT: 2000 * e.tokens * stepSeconds, metrics.TPOT: 30}
	low, high := 0.0, e.capacity()
	for range 8 {
		middle := (low + high) / 2
		if *e.measure(spec.AtRate(middle), 1000).Attainment >= spec.RequiredShare() {
			low = middle
		} else {
			high = middle
		}
	}
	spec.Count = requests
	for seed := range uint32(seeds) {
		if s := searchVirtually(e, spec, seed); s.Finished && s.Missed > 0 && s.Highest > 0 {
			given++
			if s.Interval[0] <= low && low <= s.Interval[1] {
				held++
			}
		}
	}
	return held, given
}

func TestASearchsIntervalHoldsTheAnswerOfALongRun(t *testing.T) {
	testbed.Slow(t)
	for _, e := range virtualEngines[:2] {
		if held, given := searchCoverage(e, 1, 200, 20); held < 18 {
			t.Errorf("%s: %d of %d intervals hold it", e.name, held, given)
		}
	}
}

// BenchmarkSearchIntervals logs how many intervals hold the answer. Run it with -benchtime 1x -v.
func BenchmarkSearchIntervals(b *testing.B) {
	for b.Loop() {
		for _, burstiness := range []float64{1, 0.25} {
			for _, requests := range []int{12, 100, 1000} {
				line := fmt.Sprintf("burstiness %g, %d requests:", burstiness, requests)
				for _, e := range virtualEngines {
					held, given := searchCoverage(e, burstiness, requests, 50)
					line += fmt.Sprintf("  %s %d/%d", e.name, held, given)
				}
				b.Log(line)
			}
		}
	}
}
