//go:build upstream

package prompts

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/measure/tokenizer"
)

// samplerCall calls upstream's sampler on a [Spec], and prints a [sampled] last.
const samplerCall = `
import json, sys, time, numpy as np, benchmark_serving as b
s, n = json.loads(sys.argv[1]), int(sys.argv[2])
tok = b._load_tokenizer(s["tokenizer"], "auto", False)
np.random.seed(s["seed"])
began = time.process_time()
rows = b.sample_random_requests(s.get("prefix_len", 0), s["input_len"], s["output_len"], n, s["range_ratio"], tok,
    s.get("chat_template", False), s.get("dsv4", False), s["tokenizer"], num_workers=s["workers"])
print(json.dumps({"cpu_s": time.process_time() - began, "prompts": [r[0] for r in rows],
    "input_lens": [r[1] for r in rows], "output_lens": [r[2] for r in rows],
    "gaps_s": [np.random.gamma(0.5, 1 / (10 * 0.5)) for _ in rows]}))
`

func variable(tb testing.TB, name string) string {
	if os.Getenv(name) == "" {
		tb.Skipf("needs %s", name)
	}
	return os.Getenv(name)
}

func upstreamSample(tb testing.TB, spec Spec, count int) (s sampled, cpuSeconds float64) {
	cmd := exec.CommandContext(tb.Context(), variable(tb, "INFERSWEEP_PYTHON"), "-B", "-c", samplerCall,
		string(must(json.Marshal(spec))(tb)), string(must(json.Marshal(count))(tb)))
	cmd.Dir = filepath.Join(variable(tb, "INFERSWEEP_UPSTREAM"), "utils", "bench_serving")
	cmd.Stderr = tb.Output()
	out := bytes.TrimSpace(must(cmd.Output())(tb))
	var answer struct {
		sampled
		CPUSeconds float64 `json:"cpu_s"`
	}
	if err := json.Unmarshal(out[bytes.LastIndexByte(out, '\n')+1:], &answer); err != nil {
		tb.Fatal(err)
	}
	return answer.sampled, answer.CPUSeconds
}

// INFERSWEEP_TOKENIZER names the folder of a real tokenizer with a chat template.
func TestRealPromptsEqualUpstreams(t *testing.T) {
	for name, spec := range map[string]Spec{
		"8k on one worker":           {InputLen: 8192, Workers: 1},
		"a template on three":        {InputLen: 1024, Workers: 3, ChatTemplate: true, Seed: 1},
		"a prefix and DeepSeek's on": {InputLen: 1024, Workers: 1, ChatTemplate: true, DSV4: true, PrefixLen: 100, Seed: 2},
	} {
		t.Run(name, func(t *testing.T) {
			const count = 40
			spec.Tokenizer, spec.OutputLen, spec.RangeRatio = variable(t, "INFERSWEEP_TOKENIZER"), 1024, 0.8
			want, _ := upstreamSample(t, spec, count)
			got := sample(t, spec, count, 10, 0.5)
			for i := range count {
				if gap := got.Gaps[i] / want.Gaps[i]; got.Prompts[i] != want.Prompts[i] || got.InputLens[i] != want.InputLens[i] ||
					got.OutputLens[i] != want.OutputLens[i] || gap < 1-1e-9 || gap > 1+1e-9 {
					t.Errorf("prompt %d differs", i)
				}
			}
		})
	}
}

func TestEachCommonWordIsOneRealToken(t *testing.T) {
	tok := must(tokenizer.Load(t.Context(), variable(t, "INFERSWEEP_TOKENIZER")))(t)
	for _, word := range words {
		if n := len(tok.Encode(nil, "a "+word)) - 1; n != 1 {
			t.Errorf("%q is %d tokens", word, n)
		}
	}
}

// BenchmarkBuild gives the CPU time of an 8k prompt, with a tokenizer that has
// seen none, beside upstream's.
func BenchmarkBuild(b *testing.B) {
	const count = 100
	cpu := func() time.Duration {
		var usage syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			b.Fatal(err)
		}
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	spec := Spec{Tokenizer: variable(b, "INFERSWEEP_TOKENIZER"), InputLen: 8192, OutputLen: 1024, RangeRatio: 0.8, Workers: 1}
	for b.Loop() {
		want, theirs := upstreamSample(b, spec, count)
		set := must(open(b, spec, count))(b)
		before := cpu()
		err := set.Build(b.Context(), func(i int, p Prompt) error {
			if p.Text != want.Prompts[i] {
				b.Errorf("prompt %d differs", i)
			}
			return nil
		})
		if err != nil {
			b.Fatal(err)
		}
		ours := (cpu() - before).Seconds()
		b.ReportMetric(1000*ours/count, "ms/prompt")
		b.ReportMetric(1000*theirs/count, "upstream-ms/prompt")
		b.ReportMetric(theirs/ours, "times-less")
	}
}
