package sweep

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/telemetry"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/container"
	"github.com/infersweep/infersweep/internal/run/executor/kinds"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// checkLaunch asks the job's own programs whether they take its launch. If they
// do not, it refuses the job, records why, and returns false. Where they cannot
// be asked, or give no clear answer, the job is left to find out at its boot.
// The image must have been fetched, unless this is only a check.
func (f *fetcher) checkLaunch(ctx context.Context, job *Planned) bool {
	rule, err := "unknown-flag", error(nil)
	if job.Launch.SRT != nil {
		rule, err = recipe.RuleBadSrtRecipe, f.checkSrtRecipe(ctx, job)
	} else if engine, ok := f.reach(ctx, job); ok {
		err = f.checkFlags(ctx, engine)
	} else {
		f.sayUnchecked(job, whyUnreached(job))
	}
	if err == nil || ctx.Err() != nil {
		return true
	}
	job.Refused = true
	f.faults.Add(job.row.Config.Place, rule, err.Error(), diag.Fix(err))
	return false
}

func whyUnreached(job *Planned) string {
	switch {
	case !kinds.Of(job.Pool).SameMachine:
		return "the engine is on the cluster's nodes"
	case job.Untrusted:
		return "a fork's code runs only in its job"
	}
	return "the image is not on this machine yet"
}

// sayUnchecked tells a dry run, once for each engine and reason, that its flags were not checked.
func (f *fetcher) sayUnchecked(job *Planned, why string) {
	if !f.checkOnly || !recipe.HasFlagCheck(job.Launch) {
		return
	}
	line := fmt.Sprintf("the flags of %s were not checked, because %s", job.Launch.Engine, why)
	f.once(line, func() fetched {
		f.say(line)
		return fetched{}
	})
}

// A localEngine runs a job's programs on this machine, for a question that loads no model.
type localEngine struct {
	job   *Planned
	image container.Image // zero outside a container
	gpus  []telemetry.GPU
}

// reach returns the job's engine if it is on this machine. A fork's code runs in its job alone.
func (f *fetcher) reach(ctx context.Context, job *Planned) (localEngine, bool) {
	e := localEngine{job: job, image: job.Image}
	if !kinds.Of(job.Pool).SameMachine || job.Untrusted {
		return e, false
	}
	if !job.InContainer() {
		return e, true
	}
	if e.image.Ref == "" {
		e.image = f.once("find "+job.Pool.Container.Runtime+" "+job.ImageName, func() (got fetched) {
			got.image, _ = job.Pool.Container.Find(ctx, job.ImageName, worker.ImagesDir)
			return got
		}).image
	}
	// A build for GPUs prints no help unless it sees one. It allocates nothing there.
	e.gpus = job.machine.Listed[:min(1, job.GPUs, len(job.machine.Listed))]
	return e, e.image.Ref != ""
}

func (f *fetcher) checkFlags(ctx context.Context, e localEngine) error {
	for _, p := range e.job.Launch.Processes {
		check, ok := recipe.FlagCheckOf(e.job.Launch, p)
		if !ok {
			f.sayUnchecked(e.job, "the recipe has a command of its own")
			continue
		}
		file := e.flagsFile(check.Help)
		known := f.knownFlags(ctx, e, check, file)
		if known == nil {
			f.sayUnchecked(e.job, check.Name+" did not list them")
		}
		doubts := check.Doubts(known)
		if known == nil || len(doubts) == 0 {
			continue
		}
		err := f.once(fmt.Sprint("doubts ", file, doubts), func() fetched {
			f.say("asking " + check.Name + " about " + strings.Join(doubts, ", "))
			output, _ := e.ask(ctx, check.Trial) // it always fails
			complete, err := check.Judge(doubts, known, output)
			if err == nil && complete {
				f.keepFlags(file, slices.Concat(known, doubts))
			} else if err == nil {
				f.sayUnchecked(e.job, check.Name+" gave no clear answer")
			}
			return fetched{err: err}
		}).err
		if err != nil {
			source := cmp.Or(e.job.Recipe, recipe.Dir+"/"+e.job.row.Key+".yaml")
			return diag.WithFix(fmt.Errorf("%s: %w", e.job.row.Key, err), "%s (in %s, or in --vary)", diag.Fix(err), source)
		}
	}
	return nil
}

// knownFlags returns the flags of a program, or nil if it does not tell them.
// To ask can take a minute, so the answer is kept in file.
func (f *fetcher) knownFlags(ctx context.Context, e localEngine, check recipe.FlagCheck, file string) []string {
	return f.once("flags "+file, func() fetched {
		var known []string
		if runfolder.ReadJSON(file, &known) == nil && len(known) > 0 {
			return fetched{flags: known}
		}
		f.say("asking " + check.Name + " for its flags, which is done once for each build")
		help := check.Trial
		help.Command = check.Help
		output, err := e.ask(ctx, help)
		known = recipe.ListedFlags(output)
		if err != nil || !slices.Contains(known, "--port") {
			return fetched{}
		}
		return f.keepFlags(file, known)
	}).flags
}

// keepFlags remembers a program's flags for this plan and, if the disk allows, for later ones.
func (f *fetcher) keepFlags(file string, known []string) fetched {
	if filepath.IsAbs(file) && os.MkdirAll(filepath.Dir(file), 0o755) == nil {
		_ = runfolder.WriteJSON(file, known) // at worst the program is asked again
	}
	f.done["flags "+file] = fetched{flags: known}
	return f.done["flags "+file]
}

func (f *fetcher) say(what string) {
	if f.announce != nil {
		f.announce(what)
	}
}

// flagsFile names the file for the flags of this build of a program. Should two
// builds share one, a flag that it lacks is still put to the parser itself.
func (e localEngine) flagsFile(help []string) string {
	build := []any{help, e.image.Digest}
	if program, err := exec.LookPath(help[0]); err == nil && e.image.Ref == "" {
		// To install or remove a Python package changes the time of the folder that holds them all.
		packages, _ := filepath.Glob(filepath.Join(filepath.Dir(program), "..", "lib", "python*", "*-packages"))
		for _, path := range append(packages, program) {
			if info, err := os.Stat(path); err == nil {
				build = append(build, path, info.Size(), info.ModTime().UnixNano())
			}
		}
	}
	cache, _ := os.UserCacheDir() // with none, the path is relative and nothing is kept
	return filepath.Join(cache, "infersweep", "flags", fmt.Sprintf("%x.json", sha256.Sum256(fmt.Append(nil, build))))
}

// ask runs a process to its end, and returns all that it printed.
func (e localEngine) ask(ctx context.Context, p model.Process) (string, error) {
	p = recipe.Runnable(e.job.Launch, p, e.image.Ref != "")
	if e.image.Ref == "" {
		return runBriefly(ctx, "", p.Env, p.Command)
	}
	wrapped := e.job.Pool.Container.Wrap(container.Process{
		Name: "infersweep-flags-" + strings.ToLower(rand.Text()), Image: e.image, Command: p.Command, Env: p.Env, Dir: "/", GPUs: e.gpus,
	})
	output, err := runBriefly(ctx, "", wrapped.Env, wrapped.Command)
	if errors.Is(err, errCutShort) && wrapped.Cleanup != nil {
		_, _ = runBriefly(context.WithoutCancel(ctx), "", nil, wrapped.Cleanup) // it may be gone already
	}
	return output, err
}

var errCutShort = errors.New("it did not end in time")

// runBriefly runs a command that should end by itself, and ends its whole process group if it does not.
func runBriefly(ctx context.Context, dir string, env map[string]string, command []string) (string, error) {
	const limit = 5 * time.Minute // PyTorch alone can take minutes to load from a network disk
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir, cmd.SysProcAttr, cmd.WaitDelay = dir, &syscall.SysProcAttr{Setpgid: true}, time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.Env = cmd.Environ()
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	output, err := cmd.CombinedOutput()
	if ctx.Err() != nil {
		return "", fmt.Errorf("%s: %w", command[0], errCutShort)
	}
	return string(output), err
}
