//go:build upstream && linux

package benchmarks

import (
	"math"
	"net/http"
	"net/http/httputil"
	"net/url"
	"testing"

	"github.com/infersweep/infersweep/internal/measure/tokenizer"
	"github.com/infersweep/infersweep/internal/testbed"
)

// BenchmarkReplayCache plays the traces once against caches that forget nothing.
// It fails if a hit rate is over a point from the theory's. A short request finds
// less than was recorded, as one does that overtakes a sibling with the same prefix.
func BenchmarkReplayCache(b *testing.B) {
	binary, tokenizerDir := buildProgram(b), qwenTokenizer(b)
	tok, err := tokenizer.Load(b.Context(), tokenizerDir)
	if err != nil {
		b.Fatal(err)
	}
	simulated := func(b *testing.B) http.Handler { return countingEngine(b, tok) }
	llama := func(b *testing.B) http.Handler {
		address, err := url.Parse(testbed.Llama(b, "-np", "1", "-c", "8192"))
		if err != nil {
			b.Fatal(err)
		}
		proxy := httputil.NewSingleHostReverseProxy(address)
		proxy.Transport = &http.Transport{DisableKeepAlives: true} // llama.cpp closes them unannounced
		return proxy
	}
	for _, tc := range []struct {
		name, trace, args string
		engine            func(*testing.B) http.Handler
		block             float64
	}{
		{"sim/weka", wekaTraces, "--time-scale 0 --concurrency 4 --tokenizer " + tokenizerDir, simulated, 64},
		{"sim/mooncake", mooncakeTraces, "--time-scale 0.1 --tokenizer " + tokenizerDir, simulated, 512},
		{"llama/weka", wekaTraces, "--time-scale 0 --tokenizer none --letters --block-size 8 --max-context-length 4000", llama, 8},
	} {
		b.Run(tc.name, func(b *testing.B) {
			for b.Loop() {
				t := runReplay(b, tc.engine(b), binary, "replay --base-url URL --once --quiet --out . "+tc.args+" --trace "+testbed.Shared(b, "data", "traces", tc.trace))
				var blocks, hits, short float64
				for _, l := range t.Lines {
					f := l.Metrics
					// The last block may be partial, and an engine computes one token at least.
					blocks, hits = blocks+f.Blocks.Value, hits+f.HitBlocks.Value
					if f.Cached.Value < (f.HitBlocks.Value-1)*tc.block {
						short++
					}
				}
				in, _, cached := t.tokens()
				b.ReportMetric(float64(len(t.Lines)), "requests")
				b.ReportMetric(100*hits/blocks, "theory-%")
				b.ReportMetric(100*cached/in, "cached-%")
				b.ReportMetric(short, "short-requests")
				if math.Abs(cached/in-hits/blocks) > 0.01 {
					b.Errorf("%.2f%% were cached, and %.2f%% in theory", 100*cached/in, 100*hits/blocks)
				}
			}
		})
	}
}
