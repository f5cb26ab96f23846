package recipe

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
)

const (
	// EngineSrtctl is the program that submits srt-slurm's jobs.
	EngineSrtctl = "srtctl"
	// srtSlurmDir is the user's clone of srt-slurm, where upstream's launchers put theirs.
	srtSlurmDir       = "srt-slurm"
	srtRecipesDir     = "benchmarks/multi_node/srt-slurm-recipes"
	configFileSetting = "CONFIG_FILE"
)

// SRTRecipeFor returns the recipe that measures these concurrencies, and waits so long for the boot.
func SRTRecipeFor(j *model.SRTJob, name string, concs []int, boot time.Duration) ordered.Object {
	words := make([]string, len(concs))
	for i, conc := range concs {
		words[i] = strconv.Itoa(conc)
	}
	return overlay(j.Recipe, ordered.Object{
		{Key: "name", Value: name},
		{Key: "benchmark", Value: ordered.Object{{Key: "concurrencies", Value: strings.Join(words, "x")}}},
		{Key: "health_check", Value: ordered.Object{{Key: "max_attempts", Value: max(1, int(boot/variant{Object: j.Recipe}.healthInterval()))}}},
	})
}

func (v variant) healthInterval() time.Duration {
	return time.Duration(cmp.Or(max(0, v.count("health_check", "interval_seconds")), 10)) * time.Second
}

// additionalSetting returns the last value that a multi-node row gives a variable.
func additionalSetting(row matrix.Row, name string) (value string) {
	if !row.MultiNode() {
		return ""
	}
	for _, setting := range slices.Concat(row.Prefill.AdditionalSettings, row.Decode.AdditionalSettings) {
		if v, ok := strings.CutPrefix(setting, name+"="); ok {
			value = strings.Trim(v, `"'`)
		}
	}
	return value
}

func (c *checkout) resolveSrtctl(t Target, faults *diag.List) Resolved {
	named, selector, _ := strings.Cut(additionalSetting(t.Row, configFileSetting), ":")
	switch {
	case t.Row.SRTRecipe != "":
		return refuse(t, faults, "not-runnable", "has a multi-node srt-recipe, which only upstream's own launcher can complete", "")
	case named == "":
		return refuse(t, faults, "not-runnable", "names no CONFIG_FILE, and upstream's own multi-node scripts run only on its clusters", "")
	}
	// Upstream's launchers copy its recipes over those of the clone.
	paths := []string{path.Join(srtRecipesDir, strings.TrimPrefix(named, "recipes/")), path.Clean(named), path.Join(srtSlurmDir, named)}
	i := slices.IndexFunc(paths, c.has)
	if i < 0 && !strings.Contains(named, "/") { // srt-slurm keeps its recipes in folders
		return refuse(t, faults, "not-runnable", "has a CONFIG_FILE for one of upstream's own multi-node scripts, which run only on its clusters", "")
	} else if i < 0 {
		return refuse(t, faults, RuleNoSrtRecipe, fmt.Sprintf("names %s, which is in neither %s nor %s", named, srtRecipesDir, srtSlurmDir),
			"clone the branch of NVIDIA/srt-slurm that has it to "+srtSlurmDir)
	}
	variants, err := c.variants(paths[i], selector, faults)
	if err == nil && len(variants) > 1 {
		err = fmt.Errorf("%d variants are selected, and a row is one", len(variants))
	}
	if err == nil && !t.Row.Agentic() {
		err = variants[0].measures(t.Row)
	}
	switch {
	case err != nil:
		return refuse(t, faults, RuleBadSrtRecipe, fmt.Sprintf("cannot use %s: %v", paths[i], err), "correct the file or the row")
	case refuseWorkload(t, faults, EngineSrtctl):
		return Resolved{}
	case strings.EqualFold(additionalSetting(t.Row, "SYNTHETIC_ACCEPTANCE"), "true"):
		return refuse(t, faults, "not-runnable", "sets SYNTHETIC_ACCEPTANCE, for which upstream's launcher rewrites the recipe", "put the acceptance into the recipe and remove the setting")
	}
	v := variants[0]
	r := foreign(model.Launch{Engine: EngineSrtctl, SRT: v.job(t)}, path.Join(c.root, paths[i]))
	r.Preset.Install = "clone NVIDIA/srt-slurm to " + srtSlurmDir + ", and install it as its README says"
	// Upstream's launchers allow two hours.
	r.Timeouts.Boot = max(2*time.Hour, time.Duration(v.count("health_check", "max_attempts"))*v.healthInterval())
	return r
}

// measures says why the recipe's client would not measure the row's workload.
func (v variant) measures(row matrix.Row) error {
	if kind := v.text("benchmark", "type"); kind != "sa-bench" {
		return fmt.Errorf("its benchmark is %q, and only the results of sa-bench can be collected", kind)
	}
	if isl, osl := v.count("benchmark", "isl"), v.count("benchmark", "osl"); isl != row.ISL || osl != row.OSL {
		return fmt.Errorf("it measures lengths %d/%d, and the row says %d/%d", isl, osl, row.ISL, row.OSL)
	}
	return nil
}

func (v variant) job(t Target) *model.SRTJob {
	j := &model.SRTJob{
		Recipe:      overlay(v.Object, ordered.Object{{Key: "name"}, {Key: "benchmark", Value: ordered.Object{{Key: "concurrencies"}}}}),
		SetupScript: t.SetupScript,
		GPUs:        max(1, cmp.Or(v.count("resources", "gpus_per_node"), t.GPUsPerNode)),
	}
	for _, role := range []string{"prefill", "decode", "agg"} {
		j.Nodes += v.count("resources", role+"_nodes") + v.count("roles", role, "nodes")
	}
	j.Nodes = max(1, j.Nodes)
	return j
}

// SrtctlDir returns the folder in which srtctl runs: the project's clone of
// srt-slurm if it has one. srtctl looks for its srtslurm.yaml there and above.
func SrtctlDir(project string) string {
	root := filepath.Join(project, catalog.Root(os.DirFS(project)))
	if info, err := os.Stat(filepath.Join(root, srtSlurmDir)); err == nil && info.IsDir() {
		return filepath.Join(root, srtSlurmDir)
	}
	return root
}
