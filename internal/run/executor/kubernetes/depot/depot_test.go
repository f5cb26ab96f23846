package depot

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/executor/remote"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
)

// TestMain lets this binary be a pod's agent, and a worker that logs its secret.
func TestMain(m *testing.M) {
	var err error
	switch append(os.Args, "")[1] {
	case "agent":
		err = remote.Main(context.Background(), os.Args[2:], os.Stdin, os.Stdout, os.Stderr)
	case "worker":
		fmt.Print("got ", os.Getenv("WORD"))
	default:
		os.Exit(m.Run())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

const loopback = "127.0.0.1"

// startDepot returns its folder.
func startDepot(t *testing.T) string {
	t.Helper()
	testbed.Slow(t)
	root, err := os.MkdirTemp("", "depot") //nolint:usetesting // TempDir's path is too long for a socket
	check(t, err)
	ended := make(chan error)
	go func() { ended <- serve(t.Context(), root, loopback) }()
	t.Cleanup(func() { check(t, errors.Join(<-ended, os.RemoveAll(root))) })
	return root
}

// admitJob stages a job of two pods, and returns its folder in the depot and the key.
func admitJob(t *testing.T, root, try string, gather time.Duration) (string, []byte) {
	t.Helper()
	task := executor.Task{Name: "1-a", Dir: "/project/.infersweep/runs/7/jobs/1-a", Nodes: 2, TimeLimit: time.Minute, Env: map[string]string{"WORD": "sesame"}}
	ticket, err := json.Marshal(Ticket{Try: try, Task: task, Gather: gather})
	var answer bytes.Buffer
	var receipt Receipt
	check(t, errors.Join(err, admit(t.Context(), root, bytes.NewReader(ticket), &answer), json.Unmarshal(answer.Bytes(), &receipt)))
	dir := remote.AsStaged(root, task).Dir
	key, err := hex.DecodeString(receipt.Key)
	check(t, errors.Join(err, os.MkdirAll(dir, 0o755), os.WriteFile(runfolder.JobPath(dir), []byte("{}"), 0o644)))
	return dir, key
}

// statusOfPod joins a try, and returns the status that the pod would exit with.
func statusOfPod(t *testing.T, try string, key []byte) int {
	t.Helper()
	err := pod{root: t.TempDir(), depot: loopback, key: key, greeting: greeting{Try: try, Address: loopback}}.join(t.Context())
	exit, isExit := errors.AsType[Exit](err)
	if err != nil && !isExit {
		t.Error(err)
	}
	return exit.Status
}

func TestAJobRunsOnceAllItsPodsHaveCome(t *testing.T) {
	root := startDepot(t)
	admitJob(t, root, "old", time.Hour)
	dir, key := admitJob(t, root, "new", time.Hour)
	if status := statusOfPod(t, "old", key); status != ExitMachine {
		t.Errorf("a pod of an earlier try exits with %d", status)
	}
	if status := statusOfPod(t, "new", make([]byte, len(key))); status != ExitMachine {
		t.Errorf("a pod with another key exits with %d", status)
	}
	var pods sync.WaitGroup
	for range 2 {
		pods.Go(func() {
			if status := statusOfPod(t, "new", key); status != 0 {
				t.Errorf("a pod exits with %d", status)
			}
		})
	}
	pods.Wait()
	if log, err := os.ReadFile(runfolder.WorkerLogPath(dir)); !strings.HasPrefix(string(log), "got sesame") {
		t.Errorf("the depot has the log %q, %v", log, err)
	}
}

func TestALonePodGivesItsGPUsBackUntilTheJobFails(t *testing.T) {
	_, key := admitJob(t, startDepot(t), "a", time.Millisecond)
	var statuses []int
	for range gatherRounds {
		statuses = append(statuses, statusOfPod(t, "a", key))
	}
	if got := fmt.Sprint(statuses); got != "[75 75 75 75 75 1]" {
		t.Errorf("the pods exit with %s", got)
	}
}

func TestAnImageNeedsOnlyOneToolToGetTheProgram(t *testing.T) {
	root := startDepot(t)
	admitJob(t, root, "a", time.Hour) // so it listens
	program := []byte("#!/bin/sh\necho \"$@\"\n")
	hash := fmt.Sprintf("%x", sha256.Sum256(program))
	path := filepath.Join(root, "bin", hash, "infersweep")
	check(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, program, 0o755)))
	for _, tool := range []string{"curl", "bash"} { // the cluster's test image has wget
		bin := t.TempDir()
		for _, name := range []string{tool, "timeout", "sha256sum", "chmod", "cat"} {
			check(t, os.Symlink(testbed.Program(t, name), filepath.Join(bin, name)))
		}
		cmd := exec.Command("sh", "-c", strings.Replace(JoinScript, "program="+Root, "program=.", 1))
		cmd.Dir, cmd.Env = t.TempDir(), []string{"PATH=" + bin, AddressVariable + "=" + loopback, ProgramVariable + "=" + hash}
		if out, err := cmd.Output(); string(out) != "pod join\n" {
			t.Errorf("with %s: %q, %v", tool, out, err)
		}
	}
}
