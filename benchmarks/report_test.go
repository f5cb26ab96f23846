//go:build upstream && linux

package benchmarks

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// A report holds the scores of each load.
type report struct {
	ours                       client
	paced, wide, unpaced, long scores
	https, http2, crowded      scores
}

func (r report) markdown() string {
	var b strings.Builder
	row := func(cells ...string) { fmt.Fprintf(&b, "| %s |\n", strings.Join(cells, " | ")) }
	header := func(cells ...string) {
		b.WriteString("\n")
		row(cells...)
		b.WriteString(strings.Repeat("|---", len(cells)) + "|\n")
	}
	header("Client", "Median TTFT error, ms", "p99 TTFT error, ms", "TPOT error, %", "p99 ITL error, ms",
		"Streams held", "Failed", "CPU a chunk, µs", "Unpaced, µs", "Whole process, CPU s", "Peak MiB")
	for _, c := range []client{r.ours, floor(), vllmBench(), upstream(), aiperf(), guideLLM()} {
		s := r.paced.of(c)
		if c.read == nil {
			s.medianTTFT, s.p99TTFT, s.tpotPercent, s.p99ITL = math.NaN(), math.NaN(), math.NaN(), math.NaN()
		}
		row(c.name, show(s.medianTTFT), show(s.p99TTFT), show(s.tpotPercent), show(s.p99ITL),
			show(s.held), show(s.failed), show(s.cpuMicros), show(r.unpaced.of(c).cpuMicros), show(s.wholeSeconds), show(s.peakMiB))
	}
	header("Connection", "Client", "Median TTFT error, ms", "p99 TTFT error, ms", "TPOT error, %", "p99 ITL error, ms",
		"CPU a chunk, µs", "Whole process, CPU s", "Peak MiB")
	for i, all := range []scores{r.https, r.http2, r.crowded} {
		connection := []string{"HTTPS", "HTTP/2 only", "HTTPS, crowded"}[i]
		for _, s := range all {
			row(connection, s.client, show(s.medianTTFT), show(s.p99TTFT), show(s.tpotPercent), show(s.p99ITL),
				show(s.cpuMicros), show(s.wholeSeconds), show(s.peakMiB))
		}
	}
	header("Measure", "Target", "Measured", "Holds")
	for _, t := range r.targets() {
		bound, holds := "at most ", t.measured <= t.limit
		if t.atLeast {
			bound, holds = "at least ", t.measured >= t.limit
		}
		verdict := "**no**"
		if holds {
			verdict = "yes"
		}
		if math.IsNaN(t.measured) {
			verdict = "not run"
		}
		row(t.measure, bound+strconv.FormatFloat(t.limit, 'f', -1, 64), show(t.measured), verdict)
	}
	return b.String() + "\n"
}

type target struct {
	measure         string
	atLeast         bool
	limit, measured float64
}

func (r report) targets() []target {
	ours, fast, broad := r.paced.of(r.ours), r.unpaced.of(r.ours), r.wide.of(r.ours)
	// How many times worse than us the best peer is, in the measure where it is closest.
	lead := func(measures ...func(score) float64) float64 {
		least := math.NaN()
		for _, c := range []client{vllmBench(), upstream(), aiperf(), guideLLM()} {
			for _, measure := range measures {
				if ratio := math.Abs(measure(r.paced.of(c)) / measure(ours)); math.IsNaN(least) || ratio < least {
					least = ratio
				}
			}
		}
		return least
	}
	secure := r.https.of(r.ours)
	tpotMS := secure.tpotPercent / 100 * paced.tpot.Seconds() * 1000
	const atMost, atLeast = false, true
	return []target{
		{"Median TTFT error, ms", atMost, 0.5, math.Abs(ours.medianTTFT)},
		{"p99 TTFT error, ms", atMost, 2, math.Abs(ours.p99TTFT)},
		{"TPOT error, %", atMost, 0.1, math.Abs(ours.tpotPercent)},
		{"p99 ITL error, ms", atMost, 1, math.Abs(ours.p99ITL)},
		{"Any peer's error over ours, the least of the four", atLeast, 1, lead(
			func(s score) float64 { return s.medianTTFT }, func(s score) float64 { return s.p99TTFT },
			func(s score) float64 { return s.tpotPercent }, func(s score) float64 { return s.p99ITL })},
		{"Our CPU over the floor's", atMost, 1.3, ours.cpuMicros / r.paced.of(floor()).cpuMicros},
		{"The cheapest peer's CPU over ours", atLeast, 2, lead(func(s score) float64 { return s.cpuMicros })},
		{"HTTPS, the largest error, ms", atMost, 0.05, max(math.Abs(secure.medianTTFT), math.Abs(secure.p99TTFT), math.Abs(tpotMS), math.Abs(secure.p99ITL))},
		{"HTTPS, whole CPU over our plain path's", atMost, 1.5, secure.wholeSeconds / ours.wholeSeconds},
		{"HTTPS, vllm-bench's whole CPU over ours", atLeast, 1.3, r.https.of(vllmBench()).wholeSeconds / secure.wholeSeconds},
		{"Unpaced, benchmark_serving.py's CPU over ours", atLeast, 6, r.unpaced.of(upstream()).cpuMicros / fast.cpuMicros},
		{"Unpaced, vllm-bench's CPU over ours", atLeast, 1.5, r.unpaced.of(vllmBench()).cpuMicros / fast.cpuMicros},
		{"Peak MiB at 1,024 streams", atMost, 50, ours.peakMiB},
		{"Growth of memory, bytes a chunk", atMost, 8, (r.long.of(r.ours).peakMiB - fast.peakMiB) * (1 << 20) / (long.chunks() - unpaced.chunks())},
		{"Streams held with no failure", atLeast, float64(wide.streams), broad.held},
		{"CPU a chunk at 16,384 streams over that at 1,024", atMost, 1.5, broad.cpuMicros / ours.cpuMicros},
	}
}

// show gives a number three significant digits, or its whole part if that has more.
func show(v float64) string {
	switch {
	case math.IsNaN(v):
		return "–"
	case v == 0:
		return "0"
	}
	decimals := 2 - int(math.Floor(math.Log10(math.Abs(v))))
	return strconv.FormatFloat(v, 'f', min(max(decimals, 0), 5), 64)
}
