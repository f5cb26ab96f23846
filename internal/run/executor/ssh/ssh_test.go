package ssh

import (
	"context"
	"errors"
	"io"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/run/container"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/executor/remote"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
)

// TestMain lets the test binary stand in as the agent, and as a worker that names
// its host and waits to be stopped.
func TestMain(m *testing.M) {
	var err error
	switch args := slices.Concat(os.Args[1:], []string{""}); args[0] {
	case "agent":
		err = remote.Main(context.Background(), os.Args[2:], os.Stdin, os.Stdout, os.Stderr)
	case "worker":
		host, _ := os.Hostname()
		_, _ = os.Stdout.WriteString(host)
		_, err = io.Copy(io.Discard, os.Stdin)
	default:
		os.Exit(m.Run())
	}
	if err != nil {
		log.Fatal(err)
	}
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestHostsThatSSHWouldMisreadAreRefused(t *testing.T) {
	for fields, want := range map[string]string{
		"hosts: [a, u@b.c, 'ssh://u@c:22', '2001:db8::1'], folder: ~/x": "",
		"hosts: [-oProxyCommand=x]":                                     "not a host",
		"hosts: ['a b']":                                                "not a host",
		"hosts: ['u@a:22']":                                             "write ssh://u@a:22",
		"hosts: [a, a]":                                                 "listed twice",
		"hosts: []":                                                     "no host",
		"hosts: [a], folder: 'a:b'":                                     "would misread",
	} {
		var faults diag.List
		readOptions(yamlnode.Parse("pool", []byte("{"+fields+"}"), &faults).Fields())
		if got := faults.Text(); !strings.Contains(got, want) || (want == "") != (got == "") {
			t.Errorf("%s gave %q, want %q", fields, got, want)
		}
	}
}

func TestAPoolOfTwoHosts(t *testing.T) {
	project, ctx := t.TempDir(), t.Context()
	hosts := testbed.SSH(t, project, []string{"PATH=/usr/bin:/bin", "GORACE=atexit_sleep_ms=0"}, "gpu1", "gpu2")
	t.Setenv("PATH", hosts.Bin+":"+os.Getenv("PATH"))
	pool := executor.Pool{Name: "box", Container: container.Settings{Runtime: container.Docker}}.WithOptions(Options{Hosts: []string{"gpu1", "gpu2"}})
	for name, home := range hosts.Homes {
		must(t, os.Mkdir(home+"/bin", 0o755), os.WriteFile(home+"/bin/docker", []byte("#!/bin/sh\necho '[{\"Id\": \""+name+"\"}]'"), 0o755))
	}
	f := newFleet(7)
	defer f.Close()
	if found, err := f.Describe(ctx, pool); err != nil || found.Nodes != 2 || !slices.Contains(found.Runtimes, container.Docker) {
		t.Fatalf("the pool is %+v, %v", found, err)
	}
	if _, err := f.Describe(ctx, pool.WithOptions(Options{Hosts: []string{"gpu1", "root@gpu1"}})); err == nil || !strings.Contains(err.Error(), "the same machine") {
		t.Errorf("one host under two names gave %v", err)
	}
	if said, err := run(ctx, pool, "echo", "it's $HOME"); said != "it's $HOME\n" || err != nil {
		t.Errorf("a command said %q, %v", said, err)
	}
	if _, err := fetchImage(ctx, pool, "engine:1"); err == nil || !strings.Contains(err.Error(), "different images") {
		t.Errorf("two images of one name gave %v", err)
	}

	start := func(name, node string) executor.Task {
		task := executor.Task{Name: name, Project: project, Nodes: 1, Pool: pool, TimeLimit: time.Hour}
		task.Dir, task.Pool.Node = runfolder.JobDir(filepath.Join(project, runfolder.RunsDir, "7"), name), node
		must(t, os.MkdirAll(task.Dir, 0o755), os.WriteFile(runfolder.JobPath(task.Dir), nil, 0o644), f.Stage(ctx, task))
		var err error
		task.Handle, err = f.Start(ctx, task)
		must(t, err)
		return task
	}
	tasks := []executor.Task{start("1-a", ""), start("2-b", ""), start("3-c", "gpu2")}
	if got := []string{tasks[0].Handle, tasks[1].Handle, tasks[2].Handle}; !slices.Equal(got, []string{"1 on gpu1", "2 on gpu2", "3 on gpu2"}) {
		t.Errorf("the handles are %q", got)
	}

	later, task := newFleet(7), tasks[1]
	defer later.Close()
	ended := make(chan executor.Outcome, 1)
	go func() {
		outcome, _ := later.Wait(ctx, task)
		ended <- outcome
	}()
	for said := []byte{}; string(said) != "gpu2"; time.Sleep(20 * time.Millisecond) {
		must(t, later.Collect(ctx, task))
		said, _ = os.ReadFile(runfolder.WorkerLogPath(task.Dir))
		if len(ended) > 0 {
			t.Fatalf("the job ended: %+v", <-ended)
		}
	}
	must(t, later.Cancel(ctx, task))
	if outcome := <-ended; outcome.Problem != "" {
		t.Errorf("a cancelled job gave %+v", outcome)
	}
	must(t, later.Release(ctx, task), later.Clean(ctx, pool))
	if outcome, _ := later.Wait(ctx, tasks[0]); outcome.Problem != "gpu1 no longer has the job" || !outcome.Machine {
		t.Errorf("a job that was wiped gave %+v", outcome)
	}
}
