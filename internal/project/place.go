package project

import (
	"context"
	"errors"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/executor/kinds"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

// A place is where init and doctor look for programs: the machines of a pool, or
// as the zero value this one.
type place struct {
	pool executor.Pool
	// hasUnknownGPUs is set if a job there gets GPUs that cannot be listed from here.
	hasUnknownGPUs bool
}

// readPlace returns the place of a pool with these fields, in YAML.
func readPlace(fields string) (place, error) {
	var faults diag.List
	pool := readPool("the pool", yamlnode.Parse(SettingsFile, []byte("{"+fields+"}"), &faults))
	if errs := errorsOf(faults); len(errs) > 0 {
		return place{}, diag.WithFix(errors.New(fields+": "+errs[0].Message), "%s", errs[0].Fix)
	}
	return place{pool: pool}, nil
}

func (p place) isHere() bool { return p.pool.Executor == "" || kinds.Of(p.pool).SameMachine }

// mayUseCPU reports whether any build of an engine runs on the CPU there, if no GPU was found.
func (p place) mayUseCPU(preset recipe.Preset) bool {
	return preset.GPUs == recipe.GPUsOptional && !p.hasUnknownGPUs
}

// canRun reports whether a command can be run there without a job.
func (p place) canRun() bool { return p.isHere() || kinds.Of(p.pool).Run != nil }

// run returns a command's output, or the first line of its complaint.
func (p place) run(ctx context.Context, command ...string) (string, error) {
	switch {
	case !p.canRun():
		return "", errors.ErrUnsupported
	case !p.isHere():
		return kinds.Of(p.pool).Run(ctx, p.pool, command...)
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		line, _, _ := strings.Cut(strings.TrimSpace(string(exit.Stderr)), "\n")
		err = errors.New(line)
	}
	return string(out), err
}

// has reports whether a program is on the PATH there.
func (p place) has(ctx context.Context, program string) bool {
	if p.isHere() {
		_, err := exec.LookPath(program)
		return err == nil
	}
	_, err := p.run(ctx, executor.LookUp(program)...)
	return err == nil
}

// cores returns how many there are, or 0 if that is not known.
func (p place) cores(ctx context.Context) int {
	if p.isHere() {
		return runtime.GOMAXPROCS(0)
	}
	out, _ := p.run(ctx, "nproc")
	n, _ := strconv.Atoi(strings.TrimSpace(out))
	return n
}
