//go:build upstream && linux

// Package benchmarks measures the load generator against its peers, as whole
// processes on loopback. docs/figures.md gives the command and the method.
package benchmarks

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/testbed"
)

var (
	paced   = load{streams: 1024, requests: 2048, tokens: 100, ttft: 200 * time.Millisecond, tpot: 50 * time.Millisecond}
	unpaced = load{streams: 64, requests: 1024, tokens: 2048, ttft: time.Millisecond}
	// long is eight times unpaced. The difference shows how memory grows.
	long = load{streams: 64, requests: 8192, tokens: 2048, ttft: time.Millisecond}
	// wide has as many chunks a second as paced, which two cores can serve.
	wide = load{streams: 16384, requests: 16384, tokens: 48, ttft: 200 * time.Millisecond, tpot: 800 * time.Millisecond}
)

// A score is the median of each measure over a client's trials of one load. Its
// errors are the client's figure less the server's.
type score struct {
	client                                   string
	medianTTFT, p99TTFT, tpotPercent, p99ITL float64
	cpuMicros, wholeSeconds, peakMiB         float64
	held, failed, chunksPerSecond            float64
}

// scores are by client, in the order of the run. A client that did not run is absent.
type scores []score

// of returns NaN for every measure of a client that did not run.
func (all scores) of(c client) score {
	for _, s := range all {
		if s.client == c.name {
			return s
		}
	}
	return scoreOf(c, load{}, nil)
}

func scoreOf(c client, l load, trials []trial) score {
	median := func(measure func(trial) float64) float64 {
		if len(trials) == 0 {
			return math.NaN()
		}
		var values []float64
		for _, t := range trials {
			values = append(values, measure(t))
		}
		return percentile(values, 50)
	}
	return score{
		client:          c.name,
		medianTTFT:      median(func(t trial) float64 { return t.reported.medianTTFT - t.truth.medianTTFT }),
		p99TTFT:         median(func(t trial) float64 { return t.reported.p99TTFT - t.truth.p99TTFT }),
		tpotPercent:     median(func(t trial) float64 { return 100 * (t.reported.medianTPOT/t.truth.medianTPOT - 1) }),
		p99ITL:          median(func(t trial) float64 { return t.reported.p99ITL - t.truth.p99ITL }),
		cpuMicros:       median(func(t trial) float64 { return float64(t.cpu.Microseconds()) / l.chunks() }),
		wholeSeconds:    median(func(t trial) float64 { return t.wholeCPU.Seconds() }),
		peakMiB:         median(func(t trial) float64 { return float64(t.peakBytes) / (1 << 20) }),
		failed:          median(func(t trial) float64 { return float64(t.failed) }),
		held:            median(func(t trial) float64 { return float64(t.held) }),
		chunksPerSecond: median(func(t trial) float64 { return float64(t.chunks) / t.span.Seconds() }),
	}
}

// compare runs the close rivals in turn for some rounds, so that a change in the
// machine's speed reaches them all, and then each of the slow ones once.
func compare(b *testing.B, l load, rounds int, rivals []client, slow ...client) scores {
	all := slices.Concat(rivals, slow)
	trials := make([][]trial, len(all))
	for round := range rounds {
		for i, c := range all {
			if c.program == nil || i >= len(rivals) && round < rounds-1 {
				continue
			}
			fmt.Fprintf(os.Stderr, "%s: %d requests on %d streams\n", c.name, l.requests, l.streams)
			switch t, err := runTrial(b.Context(), c, l); {
			case err != nil:
				b.Error(err)
			case t.failed > 0 && i < len(rivals):
				b.Errorf("%s failed %d requests", c.name, t.failed)
			default:
				trials[i] = append(trials[i], t)
			}
		}
	}
	var result scores
	for i, c := range all {
		if len(trials[i]) > 0 {
			result = append(result, scoreOf(c, l, trials[i]))
		}
	}
	return result
}

func buildProgram(b *testing.B) string {
	binary := filepath.Join(b.TempDir(), "infersweep")
	build := exec.Command("go", "build", "-o", binary, "./cmd/infersweep")
	build.Dir, build.Env = testbed.Root(b), append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	return binary
}

// BenchmarkLoadGenerator prints its tables as Markdown. It fails if a client
// does not run through, or a close rival loses a request; a target that is missed is only reported.
func BenchmarkLoadGenerator(b *testing.B) {
	binary := buildProgram(b)
	ours := infersweep(binary)
	rivals := []client{floor(), ours, vllmBench()}
	r := report{ours: ours}
	for _, part := range []struct {
		name string
		run  func(*testing.B)
	}{
		{"paced", func(b *testing.B) { r.paced = compare(b, paced, 3, rivals, upstream(), aiperf(), guideLLM()) }},
		{"https", func(b *testing.B) { r.https = compare(b, paced.over("http/1.1"), 3, []client{ours, vllmBench()}) }},
		// vllm-bench has no HTTP/2.
		{"h2", func(b *testing.B) { r.http2 = compare(b, paced.over("h2"), 1, []client{ours}) }},
		{"crowded", func(b *testing.B) {
			r.crowded = compare(b, paced.over("http/1.1").inACrowd(), 1, []client{ours, vllmBench()})
		}},
		{"wide", func(b *testing.B) { r.wide = compare(b, wide, 1, []client{ours}) }},
		{"unpaced", func(b *testing.B) { r.unpaced = compare(b, unpaced, 3, rivals, upstream()) }},
		{"long", func(b *testing.B) { r.long = compare(b, long, 1, []client{ours}) }},
	} {
		b.Run(part.name, func(b *testing.B) {
			for b.Loop() {
				part.run(b)
			}
		})
	}
	fmt.Print(r.markdown())
}
