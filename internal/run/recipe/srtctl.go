package recipe

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/upstream/srtslurm"
)

// resolveSrtctl hands a multi-node row to srt-slurm.
func (c *checkout) resolveSrtctl(t Target, faults *diag.List) Resolved {
	file, selector := c.srtFileOf(t, faults)
	if file == "" {
		return Resolved{}
	}
	variants, err := c.variants(file, selector, faults)
	if err == nil && len(variants) > 1 {
		err = fmt.Errorf("%d variants are selected, and a row is one", len(variants))
	}
	if err != nil {
		return c.refuseRecipe(t, file, err, faults)
	}
	v := variants[0]
	if t.Row.SRTRecipe != "" {
		common, err := c.commonRecipe(t, faults)
		if err != nil {
			return c.refuseRecipe(t, file, err, faults)
		}
		v = v.Over(common)
	}
	return c.handOver(t, file, v, faults)
}

// srtFileOf finds the file of a multi-node row's recipe, or else records a fault and returns "".
func (c *checkout) srtFileOf(t Target, faults *diag.List) (file, selector string) {
	row, settings := t.Row, t.Row.Settings()
	named := cmp.Or(row.SRTRecipe, settings.Value("CONFIG_FILE"))
	if row.EvalOnly {
		named = cmp.Or(row.EvalSRTRecipe, settings.Value("EVAL_CONFIG_FILE"), named)
	}
	named, selector, _ = strings.Cut(named, ":")
	clone := cmp.Or(t.Srtctl.Clone, srtslurm.CloneDir)
	paths := []string{srtslurm.UpstreamPath(named), path.Clean(named)}
	if filepath.IsLocal(named) {
		paths = append(paths, path.Join(cmp.Or(t.Srtctl.Recipes, clone), named), path.Join(clone, named))
	}
	switch i := slices.IndexFunc(paths, func(file string) bool { return c.has(file) || filepath.IsLocal(named) && isOutside(file) }); {
	case named == "":
		refuse(t, faults, "not-runnable", "names no CONFIG_FILE, and upstream's own multi-node scripts run only on its clusters", "")
	case i >= 0:
		return paths[i], selector
	case row.SRTRecipe != "":
		refuse(t, faults, RuleNoSrtRecipe, "names "+named+", which does not exist", "correct srt-recipe")
	case !strings.Contains(named, "/"): // srt-slurm keeps its recipes in folders
		refuse(t, faults, "not-runnable", "has a CONFIG_FILE for one of upstream's own multi-node scripts, which run only on its clusters", "")
	default:
		refuse(t, faults, RuleNoSrtRecipe, fmt.Sprintf("names %s, which is in neither %s nor %s", named, srtslurm.RecipesDir, clone),
			"clone the branch of NVIDIA/srt-slurm that has it, and name that folder as the pool's srtctl.recipes")
	}
	return "", ""
}

// isOutside reports whether file is one of a clone that a pool names by its absolute path.
func isOutside(file string) bool {
	if !filepath.IsAbs(file) {
		return false
	}
	info, err := os.Stat(file)
	return err == nil && info.Mode().IsRegular()
}

// readSrtFile is [srtslurm.ReadFile], with places that start at the project.
func (c *checkout) readSrtFile(file string, warnings *diag.List) ([]srtslurm.Recipe, error) {
	if filepath.IsAbs(file) {
		return srtslurm.ReadFile(wholeDisk{}, file, warnings)
	}
	return srtslurm.ReadFile(c.project, c.inProject(file), warnings)
}

// wholeDisk opens files by their absolute paths.
type wholeDisk struct{}

func (wholeDisk) Open(name string) (fs.File, error) { return os.Open(name) }

func (c *checkout) inProject(file string) string {
	if filepath.IsAbs(file) {
		return file
	}
	return path.Join(c.root, file)
}

// refuseRecipe records why a recipe cannot be followed, at the key that is the cause if there is one.
func (c *checkout) refuseRecipe(t Target, file string, err error, faults *diag.List) Resolved {
	key, ok := errors.AsType[*srtslurm.KeyError](err)
	if !ok {
		return refuse(t, faults, RuleBadSrtRecipe, fmt.Sprintf("cannot use %s: %v", file, err), "correct the file or the row")
	}
	faults.Add(key.Place, RuleBadSrtRecipe, fmt.Sprintf("%s cannot use this recipe: %v", t.Row.Key, err), "correct the file or the row, or write "+Dir+"/"+t.Row.Key+".yaml")
	return Resolved{}
}

// handOver resolves a target that srt-slurm launches from v.
func (c *checkout) handOver(t Target, file string, v srtslurm.Recipe, faults *diag.List) Resolved {
	if t.Row.SRTRecipe != "" {
		v = v.Bind(labelsOf(t), sizesOf(t), t.GPUsPerNode)
	}
	v, err := v.WithFabric(c.fabric(t.Row.Config.Runner))
	if err != nil {
		return c.refuseRecipe(t, file, err, faults)
	}
	var r Resolved
	if t.Srtctl.UpstreamClient {
		r, err = withUpstreamsClient(t, v, faults)
	} else {
		r, err = c.withOurClient(t, v, faults)
	}
	if err != nil {
		return c.refuseRecipe(t, file, err, faults)
	}
	r.File, r.Launch.Engine = c.inProject(file), srtslurm.Program
	r.Preset = Preset{
		Name: srtslurm.Program, GPUs: GPUsRequired, Simulated: v.Engine() == srtslurm.Mocker,
		Install: "clone NVIDIA/srt-slurm to " + cmp.Or(t.Srtctl.Clone, srtslurm.CloneDir) + ", and install it there as its README says",
	}
	// Upstream's launchers allow two hours.
	r.Timeouts = r.Timeouts.Or(defaultTimeouts)
	r.Timeouts.Boot = max(2*time.Hour, v.BootTimeout())
	return r
}

// withUpstreamsClient leaves the recipe its own benchmark.
func withUpstreamsClient(t Target, v srtslurm.Recipe, faults *diag.List) (Resolved, error) {
	const fix = "remove client: upstream from the pool"
	switch row := t.Row; {
	case row.EvalOnly:
		return refuse(t, faults, "not-runnable", "has evals, which upstream's client cannot run through srtctl", fix), nil
	case row.Agentic():
		return refuse(t, faults, "not-runnable", "has agentic rows, which upstream's client cannot run through srtctl", fix), nil
	case row.Settings().SyntheticAcceptance():
		return refuse(t, faults, "not-runnable", "sets SYNTHETIC_ACCEPTANCE, for which upstream's launcher rewrites the recipe", fix), nil
	}
	return Resolved{Launch: model.Launch{SRT: v.Job(t.Srtctl.SetupScript, t.GPUsPerNode)}}, v.CheckLengths(t.Row.ISL, t.Row.OSL)
}

func labelsOf(t Target) model.Identity {
	return model.Identity{Framework: t.Row.Framework, ModelPath: t.Row.Model, Image: t.Row.Image, Precision: t.Row.Precision, SpecDecoding: t.Row.SpecDecoding}
}

func srtRole(g workerGroup) string {
	return strings.Replace(g.role, model.RoleWorker, srtslurm.RoleAgg, 1)
}

// sizesOf returns a row's workers by the roles of srt-slurm.
func sizesOf(t Target) map[string]srtslurm.Size {
	sizes := map[string]srtslurm.Size{}
	for _, g := range workerGroups(t.Row) {
		sizes[srtRole(g)] = srtslurm.Size{Workers: g.workers, GPUs: g.WorkerGPUs()}
	}
	return sizes
}

// fabric returns the network settings that runners.yaml gives a runner's cluster.
func (c *checkout) fabric(runner string) ordered.Object {
	c.readRunners.Do(func() {
		root, _ := yamlnode.ReadFile(c.files, catalog.RunnersFile, new(diag.List)) // the catalog reports its faults
		c.clusters = root.Lookup("clusters").Value()
	})
	fabric, _ := ordered.At(c.clusters, strings.TrimPrefix(runner, "cluster:"), "slurm", "srt-slurm", "fabric").(ordered.Object)
	return fabric
}

// Srtctl returns the srtctl of a project, and the folder in which it runs and looks
// for its srtslurm.yaml. clone is the one that the pool names, or "".
//
// srtctl takes its templates and scripts from where it is installed, so a named clone
// needs an srtctl of its own. Without one, the PATH's serves.
func Srtctl(project, clone string) (program, dir string) {
	root, _ := filepath.Abs(filepath.Join(project, catalog.Root(os.DirFS(project)))) // it fails only with no working folder
	dir = clone
	if !filepath.IsAbs(clone) {
		dir = filepath.Join(root, cmp.Or(clone, srtslurm.CloneDir))
	}
	program = filepath.Join(dir, ".venv", "bin", srtslurm.Program)
	if _, err := os.Stat(program); err == nil || clone != "" {
		return program, dir
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		dir = root
	}
	return srtslurm.Program, dir
}
