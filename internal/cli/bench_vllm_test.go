package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/testbed"
)

func TestSamplingFlagsReachTheBody(t *testing.T) {
	const start = `{"model":"m","messages":[{"role":"user","content":"a"}],`
	const end = `"max_completion_tokens":1,"stream":true,"stream_options":{"include_usage":true}`
	for call, want := range map[string]string{
		"":      start + `"temperature":0.0,` + end + `}`,
		"serve": start + end + `,"ignore_eos":true}`,
		`--temperature 0.7 --top_k -1 --top-p 0.9 --extra-body {"top_p":0.5}`: start + `"temperature":0.7,` + end + `,"top_p":0.5,"top_k":-1}`,
	} {
		var o benchOptions
		cmd := &cobra.Command{Args: o.readArgs, RunE: func(cmd *cobra.Command, _ []string) error { return o.read(cmd) }}
		o.declare(cmd)
		cmd.SetArgs(strings.Fields(call + " --model m --backend openai-chat"))
		if err := cmd.Execute(); err != nil {
			t.Fatal(err)
		}
		if probe, err := o.Spec.Probe("a"); err != nil || string(probe.Body) != want {
			t.Errorf("%q sends %s, %v", call, probe.Body, err)
		}
	}
}

func TestEveryFlagOfVLLMIsTakenOrRefusedWithAReason(t *testing.T) {
	declared, flags := regexp.MustCompile(`add_argument\(\s*"--([\w-]+)"`), newBenchCommand().Flags()
	for _, file := range []string{"serve.py", "datasets/datasets.py"} {
		source, err := os.ReadFile(filepath.Join(testbed.EnginesDir(t), "source/vllm/benchmarks", file))
		found := declared.FindAllSubmatch(source, -1)
		if err != nil || len(found) < 40 {
			t.Fatalf("%s declares %d flags: %v", file, len(found), err)
		}
		for _, name := range found {
			if flags.Lookup(string(name[1])) == nil {
				t.Errorf("--%s is unknown", name[1])
			}
		}
	}
}

func FuzzImageBuckets(f *testing.F) {
	f.Add(`{(256, 256, 1): 0.7, "(720, 1280, 16)": 0.0}`)
	f.Fuzz(func(t *testing.T, text string) {
		sizes, err := (&vllmImages{buckets: text}).sizes()
		if count := strings.Count(sizes, "x"); err == nil && (count == 0 || count > strings.Count(text, "(")) {
			t.Fatalf("%q gives %q", text, sizes)
		}
	})
}
