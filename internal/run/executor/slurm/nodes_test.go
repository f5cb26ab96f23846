package slurm

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/testbed"
)

const mixedCluster = "gpu*|a|2:00:00|gpu:h100:4(S:0),gpu:h200:4(S:1)|128|1000000\ngpu*|b|2:00:00|gpu:h100:no_consume:8|96|2000000\n" +
	"gpu*|c|2:00:00|(null)|2|1\nlong|d|infinite|gpu:4|144|1\n"

func TestAJobAsksForItsShareOfANode(t *testing.T) {
	for _, tc := range []struct {
		partition string
		pack      bool
		gpus      int
		raw, want string
	}{
		{"", false, 2, "", "--exclusive --mem=0"},
		{"", false, 2, "--mem-per-gpu=9G", "--exclusive"},
		{"", true, 4, "", "--cpus-per-task=48 --mem=450000M"},
		{"", true, 4, "--cpus-per-gpu=2 --mem-bind=local", "--mem=450000M"},
		{"", true, 8, "", "--exclusive --mem=0"},
		{"long", true, 1, "", "--cpus-per-task=36"}, // this site has not told Slurm of its memory
	} {
		p, err := parsePartition(mixedCluster, tc.partition)
		task := executor.Task{GPUs: tc.gpus, Pool: executor.Pool{Pack: tc.pack, Share: p.Share}}
		if got := strings.Join(resourceArgs(task, Options{Raw: strings.Fields(tc.raw)}), " "); got != tc.want || err != nil {
			t.Errorf("%+v: got %q, %v", tc, got, err)
		}
	}
}

func TestSeveralPartitionsAllowWhatAnyOfThemDoes(t *testing.T) {
	if p, err := parsePartition(mixedCluster, "long,gpu"); p.MaxTime != 0 || p.GPUsPerNode != 8 || p.Nodes != 4 || err != nil {
		t.Errorf("got %+v, %v", p, err)
	}
}

func TestNodesWithAnotherProcessorAreFound(t *testing.T) {
	const details = "NodeName=a Arch=aarch64 CoresPerSocket=72\nNodeName=b Arch=x86_64 CoresPerSocket=48\nNodeName=c CoresPerSocket=1\nNodeName=d Arch=aarch64 \n"
	if got := fmt.Sprint(otherProcessors(details, partitionRows(mixedCluster, ""), "amd64")); got != "map[a:arm64]" {
		t.Errorf("got %s", got)
	}
}

func FuzzPartition(f *testing.F) {
	f.Add(mixedCluster, "")
	f.Fuzz(func(t *testing.T, out, name string) {
		if p, err := parsePartition(out, name); (err == nil) != (p.Nodes > 0) || p.Share.CPUs < 0 {
			t.Errorf("got %+v, %v", p, err)
		}
	})
}

func TestOnlyAPartitionWithoutOurProcessorGetsAnotherBuild(t *testing.T) {
	testbed.Slow(t)
	builds := t.TempDir()
	t.Setenv(executor.BuildsVariable, builds)
	const details = "NodeName=a Arch=riscv64\nNodeName=b Arch=riscv64\n"
	rows := [][]string{{"main", "a"}, {"main", "b"}}
	if processor, others := chooseProcessor(details, rows); processor != "" || len(others) != 2 {
		t.Errorf("with no build: %q, %v", processor, others)
	}

	// This program, relabelled, stands for that build.
	self, _ := os.Executable()
	program, err := os.ReadFile(self)
	other := "riscv64"[:len(runtime.GOARCH)]
	program = bytes.ReplaceAll(program, []byte("GOARCH="+runtime.GOARCH), []byte("GOARCH="+other))
	if err := errors.Join(err, os.WriteFile(filepath.Join(builds, "infersweep-linux-"+other), program, 0o755)); err != nil {
		t.Fatal(err)
	}
	relabelled := strings.ReplaceAll(details, "riscv64", other)
	if processor, others := chooseProcessor(relabelled, rows); processor != other || len(others) != 0 {
		t.Errorf("with the build: %q, %v", processor, others)
	}
	if processor, others := chooseProcessor(strings.Replace(relabelled, other, runtime.GOARCH, 1), rows); processor != "" || len(others) != 1 {
		t.Errorf("with one node like this machine: %q, %v", processor, others)
	}
	s, task := &cluster{}, executor.Task{Project: t.TempDir(), Pool: executor.Pool{Processor: other}}
	err = s.Stage(t.Context(), task)
	if staged, _ := os.ReadFile(s.programs[other]); err != nil || !bytes.Equal(staged, program) || !strings.Contains(s.workerScript(task), s.programs[other]) {
		t.Errorf("the job would not run that build: %v", err)
	}
}
