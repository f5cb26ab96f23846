//go:build upstream

package tokenizer

import (
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

const promptLength = 8192

// buildPrompt does the tokenizer's work for one of upstream's prompts, and returns its length.
func buildPrompt(tok *Tokenizer, random *rand.Rand) int {
	ids := consecutive(random.IntN(tok.VocabSize()), promptLength, tok.VocabSize())
	text := tok.Decode(nil, ids)
	for range 10 {
		if ids = tok.Encode(ids[:0], string(text)); len(ids) == promptLength {
			break
		}
		for len(ids) < promptLength {
			ids = append(ids, random.Int32N(int32(tok.VocabSize())))
		}
		text = tok.Decode(text[:0], ids[:promptLength])
	}
	return len(tok.Encode(ids[:0], string(text)))
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func eachModel(b *testing.B, run func(b *testing.B, dir string)) {
	for _, path := range glob(b, "INFERSWEEP_TOKENIZERS", "*/"+jsonFile) {
		dir := filepath.Dir(path)
		b.Run("model="+filepath.Base(dir), func(b *testing.B) { run(b, dir) })
	}
}

// BenchmarkPrompt builds prompts on as many cores as -cpu gives, beside upstream's own sampler.
func BenchmarkPrompt(b *testing.B) {
	eachModel(b, func(b *testing.B, dir string) {
		b.Run("client=upstream", func(b *testing.B) {
			var seconds float64
			python(b, `
import time, numpy
sys.path.insert(0, ask["Code"])
import benchmark_serving as upstream
t = upstream._load_tokenizer(ask["Model"], "auto", False)
numpy.random.seed(0)
start = time.process_time()
upstream.sample_random_requests(0, ask["Length"], 1, 50, 1.0, t, num_workers=1)
answer = (time.process_time() - start) / 50`, map[string]any{
				"Code": filepath.Join(setting(b, "INFERSWEEP_UPSTREAM"), "utils", "bench_serving"), "Model": dir, "Length": promptLength,
			}, &seconds)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(seconds*1e3, "cpu-ms/prompt")
		})
		b.Run("client=infersweep", func(b *testing.B) {
			tok := load(b, dir)
			var seed atomic.Uint64
			start := cpuTime(b)
			b.ResetTimer()
			b.RunParallel(func(pb *testing.PB) {
				for random := rand.New(rand.NewPCG(seed.Add(1), 0)); pb.Next(); {
					if n := buildPrompt(tok, random); n < promptLength*99/100 || n > promptLength*101/100 {
						b.Errorf("a prompt of %d tokens", n)
					}
				}
			})
			b.ReportMetric((cpuTime(b)-start).Seconds()*1e3/float64(b.N), "cpu-ms/prompt")
		})
	})
}

func BenchmarkLoad(b *testing.B) {
	eachModel(b, func(b *testing.B, dir string) {
		var seconds float64
		python(b, `
import time, tokenizers
start = time.process_time()
t = tokenizers.Tokenizer.from_file(ask)
answer = time.process_time() - start`, filepath.Join(dir, jsonFile), &seconds)
		var tok *Tokenizer
		start := cpuTime(b)
		for b.Loop() {
			tok = load(b, dir)
		}
		b.ReportMetric((cpuTime(b)-start).Seconds()*1e3/float64(b.N), "cpu-ms")
		b.ReportMetric(seconds*1e3, "python-cpu-ms")
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		b.ReportMetric(float64(memory.HeapAlloc)/(1<<20), "kept-MiB")
		runtime.KeepAlive(tok)
	})
}
