package kubernetes

import (
	"os/exec"
	"syscall"
)

// endWithThisProcess keeps a kubectl that only listens from outliving a run that is killed.
func endWithThisProcess(cmd *exec.Cmd) { cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL }
