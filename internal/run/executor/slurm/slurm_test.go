package slurm

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/run/executor"
)

// standIns puts scripts on the PATH in place of Slurm's programs. Each call is
// logged, and the function returned reads that log.
func standIns(t *testing.T, scripts map[string]string) (calls func() string) {
	t.Helper()
	dir := t.TempDir()
	for _, name := range []string{"sbatch", "squeue", "sacct", "scancel", "sinfo", "scontrol"} {
		script := "#!/bin/sh\ncd " + dir + "\necho " + name + ` "$@" >> calls` + "\n" + scripts[name]
		if err := os.WriteFile(filepath.Join(dir, name), []byte(script), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	return func() string {
		data, _ := os.ReadFile(filepath.Join(dir, "calls"))
		return string(data)
	}
}

func quickCluster() *cluster { return &cluster{fastestPoll: 5 * time.Millisecond} }

func TestHowAJobsEndIsSettled(t *testing.T) {
	for _, tc := range []struct {
		name          string
		squeue, sacct string
		problem       string
		machine       bool
	}{
		{"completed", "echo '7|COMPLETED|None'", "", "", false},
		{"out of memory is no success", "echo '7|OUT_OF_MEMORY|None'", "", "out of memory", false},
		{"a failed node may be retried", "echo '7|NODE_FAIL|NodeDown'", "", "node failed", true},
		{"one failed poll settles nothing", "[ -e once ] || { touch once; exit 1; }; echo '7|COMPLETED|None'", "echo '7|FAILED'", "", false},
		{"accounting settles it when polls keep failing", "exit 1", "echo '7|TIMEOUT'", "time limit", false},
		{"accounting knows a job that left the queue", "", "echo '7|CANCELLED by 1000'", "cancelled", false},
		{"a job that would wait for ever is ended", "grep -q scancel calls && echo '7|CANCELLED|None' || echo '7|PENDING|PartitionNodeLimit'", "", "PartitionNodeLimit", false},
		{"so is one over a limit on CPUs", "grep -q scancel calls && echo '7|CANCELLED|None' || echo '7|PENDING|QOSMaxCpuPerJobLimit'", "", "QOSMaxCpuPerJobLimit", false},
		{"a passing reason ends no job", "[ -e once ] || { touch once; echo '7|PENDING|InvalidAccount'; exit; }; echo '7|COMPLETED|None'", "", "", false},
		{"nor does a limit on a user's jobs", "[ -e once ] || { touch once; echo '7|PENDING|QOSMaxJobsPerUserLimit'; exit; }; echo '7|COMPLETED|None'", "", "", false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			standIns(t, map[string]string{"squeue": tc.squeue, "sacct": tc.sacct})
			got, err := quickCluster().Wait(t.Context(), executor.Task{Handle: "7"})
			if err != nil || got.Machine != tc.machine || !strings.Contains(got.Problem, tc.problem) || (got.Problem == "") != (tc.problem == "") {
				t.Errorf("got %+v, %v", got, err)
			}
			if want := slices.Contains([]string{"out of memory", "PartitionNodeLimit", "QOSMaxCpuPerJobLimit"}, tc.problem); got.Infeasible != want {
				t.Errorf("got %+v, which should be infeasible: %v", got, want)
			}
		})
	}
}

func TestAJobThatWaitsForMoreThanItsTurnSaysSoOnce(t *testing.T) {
	standIns(t, map[string]string{"squeue": `case $(grep -c squeue calls) in 1) echo '7|PENDING|Priority';; *) echo '7|PENDING|ReqNodeNotAvail, UnavailableNodes:n1';; esac
[ ! -e "$TOLD" ] || echo '7|COMPLETED|None'`})
	toldFile := filepath.Join(t.TempDir(), "told")
	t.Setenv("TOLD", toldFile)
	var told []string
	_, err := quickCluster().Wait(t.Context(), executor.Task{Handle: "7", Waiting: func(reason string) {
		told = append(told, reason)
		_ = os.WriteFile(toldFile, nil, 0o644)
	}})
	if err != nil || !slices.Equal(told, []string{"Slurm to start it: ReqNodeNotAvail, UnavailableNodes:n1"}) {
		t.Errorf("it told %q, and ended with %v", told, err)
	}
}

func TestOnlyAJobTooLargeForSbatchIsInfeasible(t *testing.T) {
	for refusal, want := range map[string]bool{"QOSMaxGRESPerJob": true, "Invalid account or account/partition combination specified": false} {
		standIns(t, map[string]string{"sbatch": "echo 'sbatch: error: " + refusal + "' >&2; exit 1"})
		_, err := quickCluster().Start(t.Context(), executor.Task{Nodes: 1})
		if err == nil || errors.Is(err, executor.ErrInfeasible) != want {
			t.Errorf("%s gave %v", refusal, err)
		}
	}
}

func TestOnlyOurOwnJobsAreCancelled(t *testing.T) {
	// Job 8 has our name but is not ours, and our old id 9 has left the queue.
	calls := standIns(t, map[string]string{"squeue": "echo '8|RUNNING|None'; grep -q scancel calls && echo '7|CANCELLED|None' || echo '7|RUNNING|None'"})
	s := quickCluster()
	for _, id := range []string{"9", "7"} {
		if err := s.Cancel(t.Context(), executor.Task{Handle: id}); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := s.Wait(t.Context(), executor.Task{Handle: "7"}); err != nil || strings.Count(calls(), "scancel") != 1 || !strings.Contains(calls(), "scancel 7\n") {
		t.Errorf("%v, after:\n%s", err, calls())
	}
}

func TestSubmission(t *testing.T) {
	calls := standIns(t, map[string]string{"sbatch": "cat >> calls; echo 'a notice'; echo '42;cluster'"})
	s := &cluster{programs: map[string]string{"": "/a b/infersweep"}, runID: 5}
	pool := executor.Pool{Node: "n2"}.WithOptions(Options{Partition: "p", Account: "a", QOS: "q", GPUType: "h100", Raw: []string{"--mem=0"}})
	id, err := s.Start(t.Context(), executor.Task{Name: "1-k", Dir: "/it's/100%", Nodes: 2, GPUs: 8, TimeLimit: time.Hour, Pool: pool})
	want := `sbatch --nodes=2 --ntasks-per-node=1 --time=60 --gres=gpu:h100:8 --exclusive --partition=p --account=a --qos=q --mem=0 --nodelist=n2 ` +
		`--parsable --no-requeue --job-name=infersweep-5 --comment=1-k --chdir=/it's/100% --open-mode=append --output=/it's/100%%/worker.log
#!/bin/sh
exec '/a b/infersweep' worker '/it'\''s/100%'
`
	if id != "42" || err != nil || calls() != want {
		t.Errorf("id %q, %v, after:\n%s", id, err, calls())
	}
}

func TestAJobInheritsNoSizesFromTheJobThatSubmitsIt(t *testing.T) {
	sizes := []string{"SLURM_CPUS_PER_TASK", "SRUN_CPUS_PER_TASK", "SLURM_TRES_PER_TASK", "SLURM_MEM_PER_CPU", "SLURM_CPU_BIND", "SLURM_GPUS_PER_NODE"}
	sizes = append(sizes, "SBATCH_EXPORT", "SLURM_EXPORT_ENV") // which would keep all else from it
	for _, name := range append(sizes, "SLURM_CONF") {
		t.Setenv(name, "4")
	}
	for _, submitter := range []*executor.Submitter{nil, {Command: []string{"sbatch"}}} {
		calls := standIns(t, map[string]string{"sbatch": "env | grep -E '^(SLURM|SRUN|SBATCH)_' >> calls; echo 42; echo 'Job 42 submitted'"})
		if _, err := quickCluster().Start(t.Context(), executor.Task{Dir: t.TempDir(), Submitter: submitter}); err != nil {
			t.Fatal(err)
		}
		for _, name := range sizes {
			if strings.Contains(calls(), name) {
				t.Errorf("submitter %v was given %s", submitter, name)
			}
		}
		if !strings.Contains(calls(), "SLURM_CONF=4") {
			t.Errorf("submitter %v was not told which cluster to use", submitter)
		}
	}
}

func TestOnlyABusySchedulerIsWorthAnotherTry(t *testing.T) {
	for message, busy := range map[string]bool{"Socket timed out on send/recv": true, "Invalid account": false} {
		standIns(t, map[string]string{"sbatch": "echo 'sbatch: error: " + message + "' >&2; exit 1"})
		if _, err := quickCluster().Start(t.Context(), executor.Task{}); err == nil || errors.Is(err, executor.ErrBusy) != busy || !strings.Contains(err.Error(), message) {
			t.Errorf("%s gave %v", message, err)
		}
	}
}

func TestPartitions(t *testing.T) {
	const sinfo = "main*|a|infinite|gpu:h100:8(S:0-1)\nmain*|b|infinite|gpu:4\nshort|a|1-02:30:00|mps:100,gpu:a100_80gb:2\ncpu|c|30:00|(null)\n"
	for name, want := range map[string]executor.Description{
		"":          {Nodes: 2, GPUsPerNode: 8},
		"short":     {Nodes: 1, GPUsPerNode: 2, MaxTime: 26*time.Hour + 30*time.Minute},
		"cpu":       {Nodes: 1, MaxTime: 30 * time.Minute},
		"cpu,short": {Nodes: 2, GPUsPerNode: 2, MaxTime: 26*time.Hour + 30*time.Minute},
	} {
		if got, err := parsePartition(sinfo, name); !reflect.DeepEqual(got, want) || err != nil {
			t.Errorf("partition %q is %+v, %v; want %+v", name, got, err, want)
		}
	}
	if _, err := parsePartition(sinfo, "mai"); err == nil {
		t.Error("an unknown partition was found")
	}
}

func TestAPoolIsDescribedByItsPartition(t *testing.T) {
	standIns(t, map[string]string{
		"sinfo":    `printf 'main*|a|infinite|gpu:8\nbig|b|1:00:00|gpu:4|16|1000\nbig|c|1:00:00|gpu:4|16|1000\n'`,
		"scontrol": "echo 'NodeName=c Arch=riscv64'",
	})
	got, err := quickCluster().Describe(t.Context(), executor.Pool{}.WithOptions(Options{Partition: "big"}))
	want := executor.Description{
		Nodes: 2, GPUsPerNode: 4, MaxTime: time.Hour, Share: executor.Share{CPUs: 4, MemoryMiB: 225, OfGPUs: 4},
		OtherProcessors: map[string]string{"c": "riscv64"}, TooSmallFix: got.TooSmallFix,
	}
	if !reflect.DeepEqual(got, want) || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
	_, err = quickCluster().Describe(t.Context(), executor.Pool{}.WithOptions(Options{Partition: "gone"}))
	if !strings.Contains(diag.Fix(err), "check the pool's partition") {
		t.Errorf("a partition that is gone gave %v", err)
	}
}

func TestAJobRunsACopyOfThisBuildInTheProject(t *testing.T) {
	calls := standIns(t, map[string]string{"sbatch": "cat >> calls; echo 42"})
	task := executor.Task{Project: t.TempDir()}
	for range 2 { // as in two runs
		s := quickCluster()
		if err := s.Stage(t.Context(), task); err != nil {
			t.Fatal(err)
		}
		if _, err := s.Start(t.Context(), task); err != nil {
			t.Fatal(err)
		}
	}
	copies, _ := filepath.Glob(filepath.Join(task.Project, binDir, "*", "infersweep"))
	if len(copies) != 1 || strings.Count(calls(), "exec "+copies[0]+" worker") != 2 {
		t.Fatalf("the copies are %v, after:\n%s", copies, calls())
	}
	self, _ := os.Executable()
	want, _ := os.ReadFile(self)
	if got, err := os.ReadFile(copies[0]); err != nil || !bytes.Equal(got, want) {
		t.Errorf("the copy is not this program: %v", err)
	}
}

func TestAWorkerFindsItsOwnNodeFirst(t *testing.T) {
	standIns(t, map[string]string{"sinfo": `printf 'n1 127.0.0.1\nn2 127.0.0.2\nn2 127.0.0.2\n'`})
	t.Setenv("SLURM_JOB_NODELIST", "n[1-2]")
	t.Setenv("SLURMD_NODENAME", "n2")
	nodes, err := allocatedNodes(t.Context())
	if err != nil || len(nodes) != 2 || nodes[0].Address != "127.0.0.2" || nodes[0].Prefix != nil || !slices.Contains(nodes[1].Prefix, "--nodelist=n1") {
		t.Errorf("got %+v, %v", nodes, err)
	}
}

func TestOnlyWhatChangesAFigureTellsPoolsApart(t *testing.T) {
	pool := executor.Pool{}.WithOptions(Options{Partition: "p", Account: "a", QOS: "q", Raw: []string{"--nodelist=n1", "--mem=1G"}})
	if got := string(withoutQueueing(pool).Options); got != `{"partition":"p","raw":["--mem=1G"]}` {
		t.Errorf("got %s", got)
	}
}
