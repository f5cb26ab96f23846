package sweep

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/upstream/srtslurm"
)

// installProgram puts a script first on the PATH. It returns how often that has run since last asked.
func installProgram(t *testing.T, name, script string) (calls func() int) {
	t.Helper()
	dir := t.TempDir()
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	t.Setenv("HOME", dir)
	t.Setenv("XDG_CACHE_HOME", filepath.Join(dir, "cache"))
	if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\necho >> \"$0.calls\"\n"+script), 0o755); err != nil {
		t.Fatal(err)
	}
	return func() int {
		file := filepath.Join(dir, name+".calls")
		data, _ := os.ReadFile(file) // there is none before the first call
		_ = os.Remove(file)
		return len(data)
	}
}

// launchFaults checks two jobs with this launch, as one run would.
func launchFaults(t *testing.T, launch model.Launch, pool executor.Pool) string {
	t.Helper()
	f := &fetcher{done: map[string]fetched{}}
	for range 2 {
		job := &Planned{Job: worker.Job{Launch: launch, Pool: pool, Points: []worker.PointSpec{{Workload: &workload.Fixed{}}}}, row: matrix.Row{Config: &catalog.Config{}}}
		if ok := f.checkLaunch(t.Context(), job); ok == job.Refused || ok != (len(f.faults) == 0) {
			t.Errorf("the check gave %v, and the faults %v", ok, f.faults)
		}
	}
	return f.faults.Text()
}

const parserLikeVLLMs = `
[ "$2" = --help=all ] && { printf 'options:\n  --port PORT\n  --max-num-seqs N\n                  Unlike --gone, it\n'; exit; }
for word; do case $word in --port* | --max[-_]num[-_]seq* | --hidden) ;; -*) unknown="$unknown $(echo "$word" | tr _ -)" ;; esac; done
echo "vllm: error: unrecognized arguments:$unknown" >&2; exit 2`

func TestAnUnknownFlagIsFoundByAskingTheEngine(t *testing.T) {
	calls := installProgram(t, "vllm", parserLikeVLLMs)
	for _, tc := range []struct {
		command, executor, want string
		calls                   int
	}{
		{"vllm serve m --port ${port} --max-num-seqs=1", "local", "", 1},
		{"vllm serve other --max-num-seqs 2", "local", "", 0},
		{"vllm serve m --hidden --max_num_seqs=1 --max-num-seq=1", "local", "", 1},
		{"vllm serve m --hidden", "local", "", 0},
		{"vllm serve m --max-nun-seqs=1", "local", "did you mean --max-num-seqs?", 1},
		{"vllm serve m --no_such 1 --gone", "local", "does not take --no_such, --gone", 1},
		{"vllm serve m --gone", "slurm", "", 0},         // the nodes may have another build
		{"env A=1 vllm serve m --gone", "local", "", 0}, // a wrapper may do anything
	} {
		launch := model.Launch{Engine: "vllm", Processes: []model.Process{{Role: model.RoleWorker, Command: strings.Fields(tc.command)}}}
		got := launchFaults(t, launch, executor.Pool{Executor: tc.executor})
		if n := calls(); !strings.Contains(got, tc.want) || (got == "") != (tc.want == "") || n != tc.calls {
			t.Errorf("%s: want %q after %d calls, got %d and:\n%s", tc.command, tc.want, tc.calls, n, got)
		}
	}
}

func TestAForksEngineIsNotAsked(t *testing.T) {
	calls := installProgram(t, "vllm", parserLikeVLLMs)
	launch := model.Launch{Engine: "vllm", Processes: []model.Process{{Command: []string{"vllm", "serve", "m", "--any"}}}}
	job := &Planned{Job: worker.Job{Launch: launch, Pool: executor.Pool{Executor: "local"}, Untrusted: true}}
	if ok := (&fetcher{done: map[string]fetched{}}).checkLaunch(t.Context(), job); !ok || calls() > 0 {
		t.Error("it was run outside its job")
	}
}

func TestAnEngineThatGivesNoClearAnswerIsNotRefused(t *testing.T) {
	for _, script := range []string{"echo 'Failed to infer device type'; exit 1", `echo '  --port PORT'; [ "$2" = --help=all ]`} {
		installProgram(t, "vllm", script)
		launch := model.Launch{Engine: "vllm", Processes: []model.Process{{Command: []string{"vllm", "serve", "m", "--any"}}}}
		if got := launchFaults(t, launch, executor.Pool{Executor: "local"}); got != "" {
			t.Errorf("%s: %s", script, got)
		}
	}
}

func TestSrtctlReadsARecipeBeforeItIsSubmitted(t *testing.T) {
	const script = `
[ "$1" = dry-run ] && grep -q provider "$3" && { echo "Error: Invalid config in $3: {'telemetry': {'provider': ['Unknown field.']}}"; exit 1; }
[ "$1" = preflight ] && { printf 'Error: Preflight failed:\n- model.path is missing\n'; exit 1; }
[ "$1" = dry-run ]`
	for _, tc := range []struct {
		script, key string
		noPreflight bool
		want        string
	}{
		{script, "provider", true, "'provider': ['Unknown field.']"},
		{script, "other", false, "preflight: false"},
		{script, "other", true, ""},
		{"echo 'srtctl: error: invalid choice'; exit 2", "provider", false, ""},
	} {
		installProgram(t, "srtctl", tc.script)
		launch := model.Launch{Engine: srtslurm.Program, SRT: &model.SRTJob{Recipe: ordered.Object{{Key: tc.key, Value: "a"}}}}
		got := launchFaults(t, launch, executor.Pool{Executor: "slurm", Srtctl: srtslurm.Options{NoPreflight: tc.noPreflight}})
		if !strings.Contains(got, tc.want) || (got == "") != (tc.want == "") {
			t.Errorf("%s: want %q, got:\n%s", tc.key, tc.want, got)
		}
	}
}
