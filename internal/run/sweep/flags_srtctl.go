package sweep

import (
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
	"github.com/infersweep/infersweep/internal/upstream/engineargs"
	"github.com/infersweep/infersweep/internal/upstream/srtslurm"
)

// checkSrtRecipe has the installed srtctl read the recipe that it would be given,
// since each branch of srt-slurm has a schema of its own.
func (f *fetcher) checkSrtRecipe(ctx context.Context, job *Planned) error {
	data, err := engineargs.File(srtslurm.Submitted(job.Launch.SRT, "check", []int{job.Points[0].Identity.Conc}, job.Timeouts.Boot))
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
		if why := srtctlRefuses(ctx, "dry-run", "-f", file, "-o", dir); why != "" {
			return fetched{err: diag.WithFix(fmt.Errorf("srtctl refuses %s: %s", job.Recipe, strings.ReplaceAll(why, file, "it")),
				"install the branch of srt-slurm that this recipe was written for, or correct the recipe")}
		}
		if job.Pool.Srtctl.NoPreflight {
			return fetched{}
		}
		if why := srtctlRefuses(ctx, "preflight", "-f", file); why != "" {
			return fetched{err: diag.WithFix(fmt.Errorf("srtctl's preflight refuses %s: %s", job.Recipe, strings.ReplaceAll(why, file, "it")),
				"correct the paths in srtslurm.yaml; if only the compute nodes have them, give pool %q the setting srtctl: {preflight: false}", job.Pool.Name)}
		}
		return fetched{}
	}).err
}

// srtctlRefuses returns the error that a command of srtctl ends with, or "". A
// branch that lacks the command exits with status 2, and refuses nothing.
func srtctlRefuses(ctx context.Context, args ...string) string {
	const mostQuoted = 600
	// It wraps its messages at the terminal's width.
	output, err := runBriefly(ctx, recipe.SrtctlDir("."), map[string]string{"COLUMNS": "10000", "NO_COLOR": "1"}, append([]string{srtslurm.Program}, args...))
	_, message, found := strings.Cut("\n"+output, "\nError: ")
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 1 || !found {
		return ""
	}
	return fmt.Sprintf("%.*s", mostQuoted, secret.Hide(strings.Join(strings.Fields(message), " ")))
}
