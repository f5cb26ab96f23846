package bottleneck

import (
	"flag"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/sim"
	"github.com/infersweep/infersweep/internal/testbed"
)

var trials = flag.Int("trials", 2, "how many setups to draw for each cause")

type dice struct{ *rand.Rand }

func (d dice) between(low, high int) int { return low + d.IntN(high-low+1) }

// drawSetup returns one engine with room to spare, at some speed and under some load.
func drawSetup(seed int) (setup, dice) {
	d := dice{rand.New(rand.NewPCG(uint64(seed), 22))}
	s := setup{
		engine: sim.Defaults(), policy: sim.RoundRobin, workers: 1, seed: d.Uint64(),
		conc: d.between(8, 24), in: d.between(128, 768), out: d.between(48, 96),
	}
	s.engine.Tokenize, s.engine.NoPrefixCache = promptOfLength, true
	s.engine.ScaleSpeed(0.5 + d.Float64())
	return s, d
}

var plants = []struct {
	cause string
	plant func(*setup, dice)
}{
	{"kv-cache-full", func(s *setup, d dice) { s.engine.KVTokens = s.conc * (s.in + s.out) * d.between(30, 70) / 100 }},
	{"batch-limit", func(s *setup, d dice) { s.engine.MaxBatch = s.conc * d.between(25, 75) / 100 }},
	{"prefill-stalls-decode", func(s *setup, d dice) {
		s.in, s.out = d.between(4096, 8192), d.between(96, 160)
		s.engine.PrefillTime *= 3
	}},
	{"prefill-idle", func(s *setup, d dice) { s.prefill, s.workers = d.between(2, 4), d.between(1, 2) }},
	{"decode-idle", func(s *setup, d dice) {
		s.prefill, s.workers, s.in, s.out = 1, d.between(1, 3), d.between(6000, 12000), d.between(16, 32)
	}},
	{"uneven-load", func(s *setup, d dice) { s.workers, s.policy, s.conc = d.between(2, 4), sim.Skewed, d.between(24, 40) }},
	{"drafts-rejected", func(s *setup, d dice) {
		s.engine.DraftTokens, s.engine.AcceptanceLength = d.between(3, 5), 1+0.4*d.Float64()
	}},
	{"gpu-throttled", func(s *setup, d dice) { s.engine.Clock = float64(d.between(40, 85)) / 100 }},
}

// healthy are setups that come near a cause, and have none.
var healthy = []func(*setup, dice){
	func(*setup, dice) {},
	func(s *setup, d dice) { s.conc = d.between(1, 4) },
	func(s *setup, _ dice) { s.engine.MaxBatch = s.conc },
	func(s *setup, _ dice) { s.engine.KVTokens = s.conc * (s.in + s.out + 16) },
	func(s *setup, d dice) { s.workers = d.between(2, 4) },
	func(s *setup, d dice) { s.engine.DraftTokens, s.engine.AcceptanceLength = 3, 2+d.Float64() },
	func(s *setup, d dice) { s.in, s.out = d.between(1024, 2048), d.between(128, 192) },
	func(s *setup, d dice) { // prefill workers that are busy more than half of the time
		cycle := time.Duration(s.out) * (s.engine.WeightTime + time.Duration(s.conc)*s.engine.DecodeTime)
		s.prefill = d.between(1, 2)
		s.in = s.prefill * int(cycle*2/time.Duration(3*s.conc)/s.engine.PrefillTime)
	},
}

func TestPlantedCausesAreNamedAndTheAdviceHelps(t *testing.T) {
	testbed.Slow(t)
	for _, p := range plants {
		t.Run(p.cause, func(t *testing.T) {
			var named, namedUnseen, wrong, raised int
			for seed := range *trials {
				s, d := drawSetup(seed)
				p.plant(&s, d)
				before := s.measure(t)
				asEndpoint := before
				asEndpoint.Launch = nil
				if limit := Diagnose(asEndpoint).Limit; limit != nil && limit.Cause == p.cause {
					namedUnseen++
				}
				found := Diagnose(before)
				if found.Limit == nil || found.Limit.Cause != p.cause {
					t.Logf("seed %d: %+v from %v", seed, found.Limit, found.Figures)
					if found.Limit != nil {
						wrong++
					}
					continue
				}
				named++
				advised, figure := s.following(t, found.Limit.Command)
				gain := advised.measure(t).Point.Metrics[figure] / before.Point.Metrics[figure]
				if gain > 1 {
					raised++
				}
				if seed == 0 || gain <= 1 {
					t.Logf("seed %d: %s, which gives %.3f times the %s", seed, found.Limit.Message, gain, figure)
				}
			}
			t.Logf("of %d: named in %d (%d without the launch), another cause in %d, and the advice raised the figure in %d", *trials, named, namedUnseen, wrong, raised)
			if least := 0.95 * float64(*trials); float64(min(named, raised)) < least {
				t.Errorf("want both in %.0f", least)
			}
		})
	}
}

func TestHealthyPointsGetNoCause(t *testing.T) {
	testbed.Slow(t)
	count, alarms := max(2**trials, len(healthy)), 0
	for seed := range count {
		s, d := drawSetup(seed)
		healthy[seed%len(healthy)](&s, d)
		e := s.measure(t)
		launched := Diagnose(e)
		e.Launch = nil
		if unseen := Diagnose(e); launched.Limit != nil || unseen.Limit != nil {
			alarms++
			t.Logf("seed %d: %+v, and without the launch %+v", seed, launched.Limit, unseen.Limit)
		}
		if launched.Figures["samples"] < 5 {
			t.Errorf("seed %d has too few samples for any rule: %v", seed, launched.Figures)
		}
	}
	t.Logf("%d of %d got a cause", alarms, count)
	if float64(alarms) > 0.02*float64(count) {
		t.Error("want 2 in 100 at most")
	}
}
