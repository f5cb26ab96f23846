package guard

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// foreignListener describes a program that listens on the port and is not the spec's,
// or returns "". Every listening socket counts, since programs that set
// SO_REUSEPORT, as vLLM does, share a port's connections.
func (s Spec) foreignListener(ctx context.Context, port int) string {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var foreign map[string]string
	for range 3 { // a socket may close, or pass to a child, while we look
		foreign = listeners(port)
		s.dropOwn(ctx, foreign)
		if len(foreign) == 0 {
			return ""
		}
	}
	for _, pid := range processes() {
		held, _ := sockets(pid)
		if slices.ContainsFunc(held, func(socket string) bool { return foreign[socket] != "" }) {
			return fmt.Sprintf("process %d (%s)", pid, bytes.TrimSpace(procFile(pid, "comm")))
		}
	}
	return "a process of user " + slices.Min(slices.Collect(maps.Values(foreign)))
}

var (
	socketPattern = regexp.MustCompile(`socket:\[\d+\]`)
	userPattern   = regexp.MustCompile(`(?m)^Uid:\s+\d+\s+(\d+)`)
)

// dropOwn deletes the listeners that are the spec's own.
func (s Spec) dropOwn(ctx context.Context, listeners map[string]string) {
	roots := s.roots(ctx)
	hiddenUsers := map[string]bool{}
	for _, pid := range append(descendants(roots...), roots...) {
		held, err := sockets(pid)
		for _, socket := range held {
			delete(listeners, socket)
		}
		if user := userPattern.FindSubmatch(procFile(pid, "status")); user != nil && errors.Is(err, os.ErrPermission) && !isStepDaemon(pid) {
			hiddenUsers[string(user[1])] = true
		}
	}
	if c := s.Container; c != nil && len(listeners) > 0 {
		// Root's open files are hidden from us, but not from inside its container.
		out, _ := exec.CommandContext(ctx, c.Runtime, "exec", c.Name, "sh", "-c", "ls -l /proc/[0-9]*/fd/").Output()
		for _, socket := range socketPattern.FindAllString(string(out), -1) {
			delete(listeners, socket)
		}
		if len(out) > 0 {
			return
		}
	}
	// Where nothing shows the engine's open files, the socket's user must be the engine's.
	maps.DeleteFunc(listeners, func(_, user string) bool { return hiddenUsers[user] })
}

// roots returns the processes from which all of the spec's descend.
func (s Spec) roots(ctx context.Context) []int {
	roots := []int{os.Getpid()}
	if s.Container != nil {
		if pid := s.Container.PID(ctx); pid > 0 {
			roots = append(roots, pid)
		}
	}
	if !s.InStep {
		return roots
	}
	// A site may hide the step's daemon, and an engine may overwrite its own environment.
	inJob := []byte("SLURM_JOB_ID=" + os.Getenv("SLURM_JOB_ID") + "\x00")
	for _, pid := range processes() {
		if isStepDaemon(pid) || bytes.Contains(procFile(pid, "environ"), inJob) {
			roots = append(roots, pid)
		}
	}
	return roots
}

// isStepDaemon reports whether Slurm runs a step of this process's job under pid.
func isStepDaemon(pid int) bool {
	return bytes.HasPrefix(procFile(pid, "cmdline"), []byte("slurmstepd: ["+os.Getenv("SLURM_JOB_ID")+"."))
}

// listeners returns the user id of each socket that listens on a TCP port.
func listeners(port int) map[string]string {
	var table []byte
	for _, name := range []string{"net/tcp", "net/tcp6"} {
		table = append(table, procFile(os.Getpid(), name)...)
	}
	return parseListeners(string(table), port)
}

func parseListeners(table string, port int) map[string]string {
	const address, state, user, inode, listening = 1, 3, 7, 9, "0A"
	found, suffix := map[string]string{}, fmt.Sprintf(":%04X", port)
	for line := range strings.Lines(table) {
		if f := strings.Fields(line); len(f) > inode && f[state] == listening && strings.HasSuffix(f[address], suffix) {
			found["socket:["+f[inode]+"]"] = f[user]
		}
	}
	return found
}

// sockets returns what a process has open, which names a socket as [listeners] does.
func sockets(pid int) (held []string, err error) {
	dir := "/proc/" + strconv.Itoa(pid) + "/fd/"
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		target, linkErr := os.Readlink(dir + entry.Name())
		if errors.Is(linkErr, os.ErrPermission) {
			return nil, linkErr
		}
		held = append(held, target)
	}
	return held, err
}
