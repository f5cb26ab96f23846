package slurm

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/runfolder"
)

var (
	submittedPattern = regexp.MustCompile(`Job (\d+) submitted`)
	colourPattern    = regexp.MustCompile("\x1b\\[[0-9;]*m")
)

// delegate runs the task's submitter. The variables that sbatch reads win over
// a script's directives, so its job has our name and is watched like any other.
func (s *cluster) delegate(ctx context.Context, task executor.Task, options Options) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Minute)
	defer cancel()
	if path := task.Submitter.WorkerScript; path != "" {
		if err := runfolder.Rewrite(path, []byte(s.workerScript(task))); err != nil {
			return "", err
		}
	}
	program := task.Submitter.Command[0]
	cmd := exec.CommandContext(ctx, program, task.Submitter.Command[1:]...)
	cmd.Dir, cmd.SysProcAttr = task.Submitter.Dir, &syscall.SysProcAttr{Setpgid: true} // out of the reach of Ctrl-C
	cmd.Env = append(environment(cmd), "SBATCH_JOB_NAME="+s.jobName(), "SBATCH_NO_REQUEUE=1", "SBATCH_TIMELIMIT="+strconv.Itoa(minutes(task)))
	cmd.Env = append(cmd.Env, task.Submitter.Env...)
	for _, v := range [][2]string{{"PARTITION", options.Partition}, {"ACCOUNT", options.Account}, {"QOS", options.QOS}} {
		if v[1] != "" {
			cmd.Env = append(cmd.Env, "SBATCH_"+v[0]+"="+v[1])
		}
	}
	secret.AddVariables(task.Submitter.Secrets...)
	out, err := cmd.CombinedOutput()
	text, log := secret.Hide(colourPattern.ReplaceAllString(string(out), "")), runfolder.WorkerLogPath(task.Dir)
	_ = os.WriteFile(log, []byte(text), 0o644) // a job that was submitted must get its handle
	if id := submittedPattern.FindStringSubmatch(text); id != nil {
		return id[1], nil
	}
	const mostQuoted = 300
	words := strings.Join(strings.Fields(text), " ")
	words = strings.ToValidUTF8(words[max(0, len(words)-mostQuoted):], "")
	if words == "" && err != nil {
		words = err.Error()
	}
	return "", diag.WithFix(fmt.Errorf("%s submitted no job: %s", filepath.Base(program), words), "its whole output is in %s", log)
}
