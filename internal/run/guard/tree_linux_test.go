package guard

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// spawnsChildren leaves a child that ignores SIGTERM and a daemon in a session of its
// own, and writes their ids and the guard's.
const spawnsChildren = `(trap "" TERM; exec sleep 60) & child=$!
(setsid sleep 60 & echo $! > daemon)
echo $PPID $child $(cat daemon) > pids; wait`

func TestNoDescendantOutlivesTheJob(t *testing.T) {
	for _, killGuard := range []bool{false, true} {
		p, dir := start(t, Spec{Command: []string{"sh", "-c", spawnsChildren}})
		p.spec.Cleanup = []string{"sh", "-c", "echo > " + filepath.Join(dir, "cleaned")}
		pids := strings.Fields(awaitFile(t, filepath.Join(dir, "pids")))
		if killGuard {
			guard, _ := strconv.Atoi(pids[0])
			if err := syscall.Kill(guard, syscall.SIGKILL); err != nil || !p.Exit().Lost {
				t.Fatalf("the guard was not lost: %v", err)
			}
		}
		StopAll([]*Process{p})
		for _, pid := range pids {
			if running(pid) {
				t.Errorf("with the guard killed: %v, process %s of %v is left", killGuard, pid, pids)
			}
		}
		if killGuard {
			awaitFile(t, filepath.Join(dir, "cleaned"))
		}
	}
}

func TestAStrangerIsLeftAlone(t *testing.T) {
	bystander := exec.CommandContext(t.Context(), "sleep", "60")
	if err := bystander.Start(); err != nil {
		t.Fatal(err)
	}
	p, dir := start(t, Spec{Command: []string{"sh", "-c", spawnsChildren}})
	awaitFile(t, filepath.Join(dir, "pids"))
	StopAll([]*Process{p})
	if !running(strconv.Itoa(bystander.Process.Pid)) {
		t.Error("a process that the guard did not start was ended")
	}
}

func awaitFile(t *testing.T, path string) string {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if data, _ := os.ReadFile(path); strings.HasSuffix(string(data), "\n") {
			return string(data)
		}
	}
	t.Fatalf("%s never appeared", path)
	return ""
}

func running(pid string) bool {
	n, _ := strconv.Atoi(pid)
	stat, _ := os.ReadFile("/proc/" + pid + "/stat")
	return syscall.Kill(n, 0) == nil && !strings.Contains(string(stat), ") Z ")
}
