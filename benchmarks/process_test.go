//go:build upstream && linux

package benchmarks

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// A usage is what a program and its children cost.
type usage struct {
	samples   []sample
	cpu       time.Duration // user and system, from start to exit
	peakBytes int64
}

// A sample is the state of a process tree at one time.
type sample struct {
	at       time.Time
	cpu      time.Duration
	resident int64
}

// cpuSince returns the CPU time from the last sample before t to the exit.
func (u usage) cpuSince(t time.Time) time.Duration {
	var before time.Duration
	for _, s := range u.samples {
		if s.at.Before(t) {
			before = s.cpu
		}
	}
	return u.cpu - before
}

// watch runs cmd, and samples its tree ten times a second.
func watch(cmd *exec.Cmd) (usage, error) {
	// A child's peak starts at its parent's, so ours is made small first.
	debug.FreeOSMemory()
	if err := os.WriteFile("/proc/self/clear_refs", []byte("5"), 0); err != nil {
		return usage{}, err
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := cmd.Start(); err != nil {
		return usage{}, err
	}
	exited := make(chan error)
	go func() { exited <- cmd.Wait() }()
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	var u usage
	cpus := map[string]time.Duration{} // of every process seen, ended ones too
	for {
		select {
		case <-ticker.C:
			s := sample{at: time.Now(), resident: sampleTree(strconv.Itoa(cmd.Process.Pid), cpus)}
			for _, cpu := range cpus {
				s.cpu += cpu
			}
			u.samples, u.cpu, u.peakBytes = append(u.samples, s), s.cpu, max(u.peakBytes, s.resident)
		case err := <-exited:
			// The kernel's account is exact, but lacks children that nobody waited for.
			state := cmd.ProcessState
			u.cpu = max(u.cpu, state.UserTime()+state.SystemTime())
			u.peakBytes = max(u.peakBytes, state.SysUsage().(*syscall.Rusage).Maxrss<<10)
			return u, err
		}
	}
}

// sampleTree notes the CPU time of pid and its descendants, and returns the sum
// of their resident bytes. A process that has just ended is passed over.
func sampleTree(pid string, cpus map[string]time.Duration) (resident int64) {
	const tick = 10 * time.Millisecond
	stat, _ := os.ReadFile("/proc/" + pid + "/stat")
	// The fields of proc_pid_stat(5), from the third on.
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if len(fields) < 22 {
		return 0
	}
	field := func(n int) int64 { v, _ := strconv.ParseInt(fields[n-3], 10, 64); return v }
	cpus[pid] = time.Duration(field(14)+field(15)) * tick
	resident = field(24) * int64(os.Getpagesize())
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%s/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			resident += sampleTree(child, cpus)
		}
	}
	return resident
}
