package guard

import (
	"bytes"
	"context"
	"os/exec"
	"strconv"
)

// PID returns the container's first process as this machine numbers it, or 0 if
// the container does not run.
func (c Container) PID(ctx context.Context) int {
	out, _ := exec.CommandContext(ctx, c.Runtime, "container", "inspect", "--format={{.State.Pid}}", c.Name).Output()
	pid, _ := strconv.Atoi(string(bytes.TrimSpace(out)))
	return pid
}
