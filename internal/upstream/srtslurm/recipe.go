// Package srtslurm reads and writes the recipes of srt-slurm, NVIDIA's launcher,
// which upstream uses for multi-node rows and, in later dialects, for all rows.
//
// A file holds one recipe, or a base with blocks that each make variants of it.
// Each branch of srt-slurm has a schema of its own, so a recipe is kept as it was
// written, and only the keys that all branches share are read.
package srtslurm

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/upstream/engineargs"
)

const (
	// Program submits srt-slurm's jobs.
	Program = "srtctl"
	// CloneDir is the user's clone of srt-slurm, where upstream's launchers put theirs.
	CloneDir = "srt-slurm"
	// RecipesDir holds upstream's multi-node recipes.
	RecipesDir = "benchmarks/multi_node/srt-slurm-recipes"
)

// UpstreamPath returns where upstream keeps the recipe that a CONFIG_FILE names.
// Its launchers copy that folder over the recipes of the clone.
func UpstreamPath(configFile string) string {
	return path.Join(RecipesDir, strings.TrimPrefix(configFile, "recipes/"))
}

// A Recipe is one whole recipe. Its name is the selector of its variant, or "" if
// its file holds no other.
type Recipe struct {
	Name   string
	Fields ordered.Object
	// layers are the mappings that it was merged from, the one that wins first.
	layers []*yamlnode.Node
}

// Over returns r with the fields of base that it does not set itself.
func (r Recipe) Over(base Recipe) Recipe {
	return Recipe{r.Name, overlay(base.Fields, r.Fields), slices.Concat(r.layers, base.layers)}
}

func (r Recipe) mapping(keys ...string) ordered.Object {
	mapping, _ := ordered.At(r.Fields, keys...).(ordered.Object)
	return mapping
}

func (r Recipe) text(keys ...string) string { return engineargs.Word(ordered.At(r.Fields, keys...)) }

// count returns a whole number, or 0 if there is none.
func (r Recipe) count(keys ...string) int {
	n, _ := strconv.Atoi(r.text(keys...)) // srt-slurm takes it in quotes too
	return n
}

// MayServe reports whether a multi-node recipe can be one for this framework,
// image, precision and runner. What the recipe does not state fits anything.
func (r Recipe) MayServe(id model.Identity) bool {
	engine := strings.TrimSuffix(r.text("backend", "type"), "llm")
	return r.mayRunImage(id.Image) && strings.Contains(id.Framework, engine) &&
		strings.Contains(id.Runner, r.text("resources", "gpu_type")) &&
		strings.Contains(cmp.Or(r.text("model", "precision"), id.Precision), id.Precision)
}

func (r Recipe) mayRunImage(image string) bool {
	container := r.text("model", "container")
	// A container with no tag is an alias of the cluster's. Enroot writes # after a registry.
	return !strings.Contains(container, ":") || strings.Replace(container, "#", "/", 1) == strings.Replace(image, "#", "/", 1)
}

// CheckLengths says why the recipe's own client would not measure these lengths.
func (r Recipe) CheckLengths(isl, osl int) error {
	if kind := r.text("benchmark", "type"); kind != saBench {
		return r.errorAt([]string{"benchmark", "type"}, "is %q, and of upstream's clients only sa-bench has results that can be collected", kind)
	}
	if ownISL, ownOSL := r.count("benchmark", "isl"), r.count("benchmark", "osl"); ownISL != isl || ownOSL != osl {
		return r.errorAt([]string{"benchmark"}, "measures lengths %d/%d, and the row says %d/%d", ownISL, ownOSL, isl, osl)
	}
	return nil
}

// BootTimeout returns how long the recipe waits for its engines, or 0 if it does not say.
func (r Recipe) BootTimeout() time.Duration {
	return time.Duration(r.count("health_check", "max_attempts")) * r.healthInterval()
}

func (r Recipe) healthInterval() time.Duration {
	return time.Duration(cmp.Or(max(0, r.count("health_check", "interval_seconds")), 10)) * time.Second
}

// Job returns the recipe as a launch holds it. gpusPerNode is used if the recipe states none.
func (r Recipe) Job(setupScript string, gpusPerNode int) *model.SRTJob {
	j := &model.SRTJob{
		Recipe:      r.With(nil, "name").With(nil, "benchmark", "concurrencies").Fields,
		SetupScript: setupScript,
		GPUs:        max(1, cmp.Or(r.count("resources", "gpus_per_node"), gpusPerNode)),
	}
	for _, role := range roleNames {
		j.Nodes += r.count("resources", role+"_nodes") + r.count("roles", role, "nodes")
	}
	j.Nodes = max(1, j.Nodes)
	return j
}

// Submitted returns the recipe to give srtctl, so that its own client measures these
// concurrencies and waits so long for the boot.
func Submitted(j *model.SRTJob, name string, concs []int, boot time.Duration) ordered.Object {
	words := make([]string, len(concs))
	for i, conc := range concs {
		words[i] = strconv.Itoa(conc)
	}
	return Named(j, name, boot).With(strings.Join(words, "x"), "benchmark", "concurrencies").Fields
}

// Named returns the recipe of a launch with a name, and with a deadline for its boot.
func Named(j *model.SRTJob, name string, boot time.Duration) Recipe {
	r := Recipe{Fields: j.Recipe}
	return r.With(name, "name").With(max(1, int(boot/r.healthInterval())), "health_check", "max_attempts")
}
