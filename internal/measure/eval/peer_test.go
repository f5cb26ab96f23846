//go:build upstream

package eval

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/testbed"
	"github.com/infersweep/infersweep/internal/upstream/lmeval"
)

func setting(tb testing.TB, name string) string {
	tb.Helper()
	if os.Getenv(name) == "" {
		tb.Skip("needs " + name)
	}
	return os.Getenv(name)
}

// lmEval returns the command that runs lm-eval as upstream does, with its task
// file and its patch, but on the local copy of the data. It writes under out.
func lmEval(tb testing.TB, o Options, out string) *exec.Cmd {
	evals, dir, data := filepath.Join(setting(tb, "INFERSWEEP_UPSTREAM"), "utils/evals"), tb.TempDir(), testbed.Shared(tb, "data/gsm8k")
	local := fmt.Sprintf("dataset_path: json\ndataset_kwargs: {data_files: {test: %q, train: %q}}", data+"/test.jsonl.gz", data+"/train.jsonl.gz")
	task := string(must(os.ReadFile(evals + "/gsm8k.yaml"))(tb))
	put(tb, dir, "gsm8k.yaml", strings.Replace(task, "dataset_path: openai/gsm8k\ndataset_name: main", local, 1))
	put(tb, dir, "sitecustomize.py", string(must(os.ReadFile(evals+"/patches/lm_eval_sitecustomize.py"))(tb)))
	cmd := exec.Command(setting(tb, "INFERSWEEP_PYTHON"), "-m", "lm_eval", "--model", "local-chat-completions", "--apply_chat_template",
		"--tasks", dir+"/gsm8k.yaml", "--output_path", out, "--log_samples",
		"--model_args", fmt.Sprintf("model=%s,base_url=%s/v1/chat/completions,api_key=EMPTY,eos_string=</s>,max_retries=5,num_concurrent=%d,timeout=1800,tokenized_requests=False,max_length=9472", o.Model, o.Server.BaseURL, o.Conc),
		"--gen_kwargs", fmt.Sprintf("max_tokens=%d,temperature=0,top_p=1", o.MaxTokens))
	if o.Limit > 0 {
		cmd.Args = append(cmd.Args, "--limit", fmt.Sprint(o.Limit))
	}
	cmd.Env = append(os.Environ(), "PYTHONPATH="+dir, "HF_HOME="+dir, "HF_HUB_OFFLINE=1", "HF_DATASETS_OFFLINE=1", "HF_UPDATE_DOWNLOAD_COUNTS=0")
	return cmd
}

// samplesUnder reads the samples of the one results file that matches pattern.
func samplesUnder(tb testing.TB, pattern string) (task model.TaskResult, samples []lmeval.Sample) {
	paths := must(filepath.Glob(pattern))(tb)
	if len(paths) != 1 {
		tb.Fatalf("results files: %v", paths)
	}
	task = must(lmeval.ReadFile(paths[0]))(tb).Tasks[0]
	if err := lmeval.EachSample(task, filepath.Dir(paths[0]), func(s lmeval.Sample) error {
		samples = append(samples, s)
		return nil
	}); err != nil {
		tb.Fatal(err)
	}
	return task, samples
}

func sameAsLMEval(tb testing.TB, theirDir, ourDir string) {
	theirs, want := samplesUnder(tb, theirDir+"/*/results*.json")
	ours, got := samplesUnder(tb, ourDir+"/results*.json")
	if diff := cmp.Diff(want, got); diff != "" || len(got) == 0 || theirs.Hash != ours.Hash {
		tb.Errorf("task hashes %s and %s; samples (-lm-eval +ours):\n%.4000s", theirs.Hash, ours.Hash, diff)
	}
	if fmt.Sprint(theirs.Scores) != fmt.Sprint(ours.Scores) {
		tb.Errorf("lm-eval scores %v, and we %v", theirs.Scores, ours.Scores)
	}
	tb.Logf("%d samples compared; scores %v; replies %+v", len(got), ours.Scores, *ours.Replies)
}

// INFERSWEEP_ENDPOINT is a llama-server with one slot and room to cache 50 prompts.
func TestLMEvalAgreesOnARealModel(t *testing.T) {
	o := Options{Server: endpoint.Server{BaseURL: setting(t, "INFERSWEEP_ENDPOINT")}, Model: "model", Dir: t.TempDir(), Conc: 1, Limit: 50, MaxTokens: 96}
	// A cached prompt rounds differently from a fresh one, so both find it cached.
	data, theirs, warm := must(LoadData(testbed.Shared(t, "data/gsm8k")))(t), t.TempDir(), o
	warm.Dir, warm.MaxTokens = t.TempDir(), 1
	must(Run(t.Context(), data, warm))(t)
	if out, err := lmEval(t, o, theirs).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	must(Run(t.Context(), data, o))(t)
	sameAsLMEval(t, theirs, o.Dir)
}

func TestUpstreamsToolsReadOurFiles(t *testing.T) {
	python, upstream := setting(t, "INFERSWEEP_PYTHON"), setting(t, "INFERSWEEP_UPSTREAM")
	data := must(LoadData(testbed.Shared(t, "data/gsm8k")))(t)
	o := serve(t, data, alwaysRight(data)).options(t)
	must(Run(t.Context(), data, o))(t)
	for want, args := range map[string][]string{
		"PASS: gsm8k exact_match,strict-match = 1.0000 (>= 0.94": {"-B", upstream + "/utils/evals/validate_scores.py", "--model-prefix", "qwen3.5", "--expected-concs", "4"},
		"100.00% ±0.00% | 100.00% ±0.00% | 100.00% ±0.00%":       {"-B", upstream + "/utils/collect_eval_results.py", ".", "all"},
	} {
		cmd := exec.Command(python, args...)
		cmd.Dir = o.Dir
		if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), want) {
			t.Errorf("%v\n%s", err, out)
		}
	}
}

// cost runs cmd, and returns its CPU time and peak resident memory. The peak is
// read from /proc, since a child's rusage starts at its parent's.
func cost(b *testing.B, cmd *exec.Cmd) (seconds, mebibytes float64) {
	var out bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &out
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	for {
		select {
		case err := <-done:
			if err != nil {
				b.Fatalf("%v\n%s", err, &out)
			}
			return (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), mebibytes
		case <-time.After(2 * time.Millisecond):
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
			_, peak, _ := strings.Cut(string(status), "VmHWM:")
			var kibibytes float64
			_, _ = fmt.Sscan(peak, &kibibytes)
			mebibytes = max(mebibytes, kibibytes/1024)
		}
	}
}

// BenchmarkAgainstLMEval runs both programs on all questions, against a server
// that answers at once.
func BenchmarkAgainstLMEval(b *testing.B) {
	dir, binary := testbed.Shared(b, "data/gsm8k"), filepath.Join(b.TempDir(), "infersweep")
	build := exec.Command("go", "build", "-o", binary, testbed.Root(b)+"/cmd/infersweep")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	cost(b, build)
	data := must(LoadData(dir))(b)
	o := serve(b, data, alwaysRight(data)).options(b)
	o.Conc = DefaultConc
	for b.Loop() {
		theirs, ours := b.TempDir(), b.TempDir()
		theirCPU, theirMemory := cost(b, lmEval(b, o, theirs))
		ourCPU, ourMemory := cost(b, exec.Command(binary, "eval", "gsm8k", "--base-url", o.Server.BaseURL, "--model", o.Model, "--data", dir, "--out", ours))
		sameAsLMEval(b, theirs, ours)
		for unit, v := range map[string]float64{
			"cpu-s": ourCPU, "MiB": ourMemory, "lm-eval-cpu-s": theirCPU, "lm-eval-MiB": theirMemory,
			"times-less-cpu": theirCPU / ourCPU, "times-less-memory": theirMemory / ourMemory,
		} {
			b.ReportMetric(v, unit)
		}
	}
}
