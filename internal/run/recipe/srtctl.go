package recipe

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/upstream/srtslurm"
)

func (c *checkout) resolveSrtctl(t Target, faults *diag.List) Resolved {
	named, selector := t.Row.Settings().ConfigFile()
	switch {
	case t.Row.SRTRecipe != "":
		return refuse(t, faults, "not-runnable", "has a multi-node srt-recipe, which only upstream's own launcher can complete", "")
	case named == "":
		return refuse(t, faults, "not-runnable", "names no CONFIG_FILE, and upstream's own multi-node scripts run only on its clusters", "")
	}
	paths := []string{srtslurm.UpstreamPath(named), path.Clean(named), path.Join(srtslurm.CloneDir, named)}
	i := slices.IndexFunc(paths, c.has)
	if i < 0 && !strings.Contains(named, "/") { // srt-slurm keeps its recipes in folders
		return refuse(t, faults, "not-runnable", "has a CONFIG_FILE for one of upstream's own multi-node scripts, which run only on its clusters", "")
	} else if i < 0 {
		return refuse(t, faults, RuleNoSrtRecipe, fmt.Sprintf("names %s, which is in neither %s nor %s", named, srtslurm.RecipesDir, srtslurm.CloneDir),
			"clone the branch of NVIDIA/srt-slurm that has it to "+srtslurm.CloneDir)
	}
	variants, err := c.variants(paths[i], selector, faults)
	if err == nil && len(variants) > 1 {
		err = fmt.Errorf("%d variants are selected, and a row is one", len(variants))
	}
	if err == nil && !t.Row.Agentic() {
		err = variants[0].CheckLengths(t.Row.ISL, t.Row.OSL)
	}
	switch {
	case err != nil:
		return refuse(t, faults, RuleBadSrtRecipe, fmt.Sprintf("cannot use %s: %v", paths[i], err), "correct the file or the row")
	case refuseWorkload(t, faults, srtslurm.Program):
		return Resolved{}
	case t.Row.Settings().SyntheticAcceptance():
		return refuse(t, faults, "not-runnable", "sets SYNTHETIC_ACCEPTANCE, for which upstream's launcher rewrites the recipe", "put the acceptance into the recipe and remove the setting")
	}
	v := variants[0]
	r := foreign(model.Launch{Engine: srtslurm.Program, SRT: v.Job(t.SetupScript, t.GPUsPerNode)}, path.Join(c.root, paths[i]))
	r.Preset.Install = "clone NVIDIA/srt-slurm to " + srtslurm.CloneDir + ", and install it as its README says"
	// Upstream's launchers allow two hours.
	r.Timeouts.Boot = max(2*time.Hour, v.BootTimeout())
	return r
}

// SrtctlDir returns the folder in which srtctl runs: the project's clone of
// srt-slurm if it has one. srtctl looks for its srtslurm.yaml there and above.
func SrtctlDir(project string) string {
	root := filepath.Join(project, catalog.Root(os.DirFS(project)))
	if info, err := os.Stat(filepath.Join(root, srtslurm.CloneDir)); err == nil && info.IsDir() {
		return filepath.Join(root, srtslurm.CloneDir)
	}
	return root
}
