//go:build !linux

package guard

import (
	"context"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
)

// foreignListener describes a program of this user's that listens on the port and is
// not in the process group of a child of the guard, or returns "". A container
// runs in a virtual machine here, whose listeners cannot be told apart.
func (s Spec) foreignListener(ctx context.Context, port int) string {
	if s.Container != nil {
		return ""
	}
	children, _ := exec.CommandContext(ctx, "pgrep", "-P", strconv.Itoa(os.Getpid())).Output()
	out, _ := exec.CommandContext(ctx, "lsof", "-t", "-nP", "-iTCP:"+strconv.Itoa(port), "-sTCP:LISTEN").Output()
	for word := range strings.FieldsSeq(string(out)) {
		pid, _ := strconv.Atoi(word)
		group, err := syscall.Getpgid(pid)
		if err == nil && len(children) > 0 && !strings.Contains("\n"+string(children), "\n"+strconv.Itoa(group)+"\n") {
			return "process " + word
		}
	}
	return ""
}
