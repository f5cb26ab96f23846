package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/engineargs"
)

// checkSrtRecipe has the installed srtctl read the recipe that it would be given,
// since each branch of srt-slurm has a schema of its own.
func (f *fetcher) checkSrtRecipe(ctx context.Context, job *Planned) error {
	program, clone := recipe.Srtctl(".", job.Pool.Srtctl.Clone)
	if err := f.once("branch "+clone+" "+job.Pool.Srtctl.Branch, func() fetched { return fetched{err: checkBranch(ctx, clone, job.Pool.Srtctl.Branch)} }).err; err != nil {
		return err
	}
	jobDir, err := filepath.Abs(runfolder.JobDir(runfolder.RunDir(runfolder.RunsDir, 0), "check"))
	if err != nil {
		return err
	}
	submitted, err := job.SrtRecipe(jobDir, job.Points)
	if err != nil {
		return err
	}
	submitted.Set("name", "check") // so that equal launches are checked once
	data, err := engineargs.File(submitted)
	if err != nil {
		return err
	}
	return f.once(fmt.Sprint("srtctl ", job.row.Key, job.Pool.Srtctl, string(data)), func() fetched {
		dir, err := os.MkdirTemp("", "infersweep-srtctl-")
		if err != nil {
			return fetched{} // the job's own call will tell
		}
		defer os.RemoveAll(dir)
		file := filepath.Join(dir, "recipe.yaml")
		if os.WriteFile(file, data, 0o600) != nil {
			return fetched{}
		}
		if why := srtctlRefuses(ctx, clone, program, "dry-run", "-f", file, "-o", dir); why != "" {
			return fetched{err: diag.WithFix(fmt.Errorf("srtctl refuses %s: %s", job.Recipe, strings.ReplaceAll(why, file, "it")),
				"%s", refusalFix(job, why))}
		}
		if job.Pool.Srtctl.NoPreflight {
			return fetched{}
		}
		if why := srtctlRefuses(ctx, clone, program, "preflight", "-f", file); why != "" {
			return fetched{err: diag.WithFix(fmt.Errorf("srtctl's preflight refuses %s: %s", job.Recipe, strings.ReplaceAll(why, file, "it")),
				"correct the paths in srtslurm.yaml; if only the compute nodes have them, give pool %q the setting srtctl: {preflight: false}", job.Pool.Name)}
		}
		return fetched{}
	}).err
}

// refusalFix says what to do about a recipe that srtctl's schema refuses.
func refusalFix(job *Planned, why string) string {
	if job.Launch.SRT.OurClient && strings.Contains(why, "'command': ['Unknown field") {
		return "this branch of srt-slurm cannot run another client: name it as the pool's srtctl.recipes and a later one as srtctl.clone, or set srtctl.client: upstream"
	}
	return "name the branch of srt-slurm that this recipe was written for as the pool's srtctl.clone, or correct the recipe"
}

// checkBranch makes sure that a clone is at the branch, tag or commit that its pool names, if any.
func checkBranch(ctx context.Context, clone, branch string) error {
	if branch == "" {
		return nil
	}
	commit := func(ref string) string {
		out, err := runBriefly(ctx, clone, nil, []string{"git", "--git-dir=.git", "rev-parse", "--verify", "--quiet", "--end-of-options", ref + "^{commit}"})
		if err != nil {
			return ""
		}
		return strings.TrimSpace(out)
	}
	if head := commit("HEAD"); head == "" || head != cmp.Or(commit(branch), commit("origin/"+branch)) {
		return diag.WithFix(fmt.Errorf("%s is not a clone at %s, which the pool names as srtctl.branch", clone, branch), "check that out there, or name another folder as srtctl.clone")
	}
	return nil
}

// srtctlRefuses returns the error that a command of srtctl ends with, or "". A
// branch that lacks the command exits with status 2, and refuses nothing.
func srtctlRefuses(ctx context.Context, dir string, command ...string) string {
	const mostQuoted = 600
	// It wraps its messages at the terminal's width.
	output, err := runBriefly(ctx, dir, map[string]string{"COLUMNS": "10000", "NO_COLOR": "1"}, command)
	_, message, found := strings.Cut("\n"+output, "\nError: ")
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 1 || !found {
		return ""
	}
	return fmt.Sprintf("%.*s", mostQuoted, secret.Hide(strings.Join(strings.Fields(message), " ")))
}
