//go:build upstream && linux

package benchmarks

import (
	"fmt"
	"strings"
	"testing"
)

// BenchmarkStreams repeats the main load on ever more streams, and prints a table.
// The widest load needs about 16 cores, 33,000 open files and as many local ports.
func BenchmarkStreams(b *testing.B) {
	ours := infersweep(buildProgram(b))
	var table strings.Builder
	table.WriteString("\n| Streams | Client | Held | Failed | Chunks a second | Median TTFT error, ms | p99 TTFT error, ms | p99 ITL error, ms | CPU a chunk, µs | Peak MiB |\n")
	table.WriteString(strings.Repeat("|---", 10) + "|\n")
	for _, streams := range []int{1024, 4096, 16384, 32768} {
		l := paced
		l.streams, l.requests = streams, 2*streams
		b.Run(fmt.Sprint(streams), func(b *testing.B) {
			for b.Loop() {
				for _, s := range compare(b, l, 1, []client{ours}, vllmBench()) {
					cells := []string{
						fmt.Sprint(streams), s.client, show(s.held), show(s.failed), show(s.chunksPerSecond),
						show(s.medianTTFT), show(s.p99TTFT), show(s.p99ITL), show(s.cpuMicros), show(s.peakMiB),
					}
					fmt.Fprintf(&table, "| %s |\n", strings.Join(cells, " | "))
				}
			}
		})
	}
	fmt.Println(table.String())
}
