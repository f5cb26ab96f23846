//go:build !linux

package kubernetes

import "os/exec"

// endWithThisProcess does nothing here: a stream ends at its next write or its timeout.
func endWithThisProcess(*exec.Cmd) {}
