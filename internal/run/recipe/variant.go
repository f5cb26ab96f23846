package recipe

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/upstream/engineargs"
	"github.com/infersweep/infersweep/internal/upstream/srtslurm"
)

// An srtFile is a file of srt-slurm's, as it was read once for all rows.
type srtFile struct {
	recipes  []srtslurm.Recipe
	warnings diag.List
	err      error
}

// variants returns the recipes that a file's selector names.
func (c *checkout) variants(file, selector string, faults *diag.List) ([]srtslurm.Recipe, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f, known := c.srtFiles[file]
	if !known {
		f.recipes, f.err = c.readSrtFile(file, &f.warnings)
		c.srtFiles[file] = f
	}
	if f.err != nil {
		return nil, f.err
	}
	*faults = append(*faults, f.warnings...)
	return srtslurm.Select(f.recipes, selector)
}

// resolveVariant reads a single-node recipe of later upstream as one of ours.
// One that needs more than an engine is left to srt-slurm.
func (c *checkout) resolveVariant(t Target, faults *diag.List) Resolved {
	file, selector, _ := strings.Cut(t.Row.SRTRecipe, ":")
	if !c.has(file) {
		return refuse(t, faults, RuleNoSrtRecipe, "names "+file+", which does not exist", "correct srt-recipe")
	}
	v, err := c.variantFor(t, file, selector, faults)
	if err != nil {
		return c.refuseRecipe(t, file, err, faults)
	}
	server := v.Server()
	preset := presetFor(server.Engine)
	if preset == nil || v.Needs() != "" {
		return c.handOver(t, file, v, faults)
	}
	loads, load, err := loadOf(t, v, faults)
	if err == nil {
		err = v.CheckLabels(labelsOf(t))
	}
	if err != nil {
		return c.refuseRecipe(t, file, err, faults)
	}
	warnUnused(v, v.Unread(), "infersweep launches this engine itself, and only srt-slurm uses", faults)
	own := recipeOf(server, path.Join(c.root, file))
	own.bench, own.replay = loads.bench, loads.replay
	r := resolver{row: t.Row, target: t, base: preset.bare(), recipe: own, project: c.project, lengths: c.golden, faults: faults}
	out := r.resolve()
	out.Bench.Rate = load.Rate
	return out
}

// variantFor returns the one variant that fits the target, over the file of
// what all recipes of its scenario have in common.
func (c *checkout) variantFor(t Target, file, selector string, faults *diag.List) (srtslurm.Recipe, error) {
	variants, err := c.variants(file, selector, faults)
	if err != nil {
		return srtslurm.Recipe{}, err
	}
	common, err := c.commonRecipe(t, faults)
	if err != nil {
		return srtslurm.Recipe{}, err
	}
	var fitting []srtslurm.Recipe
	var misfits []string
	for _, v := range variants {
		v = v.Over(common)
		if why := misfit(v.Server(), t); why != "" {
			misfits = append(misfits, cmp.Or(v.Name, "it")+" has "+why)
		} else {
			fitting = append(fitting, v)
		}
	}
	const mostShown = 4
	switch len(fitting) {
	case 0:
		return srtslurm.Recipe{}, errors.New("nothing fits the row: " + strings.Join(misfits[:min(mostShown, len(misfits))], "; "))
	case 1:
		return fitting[0], nil
	}
	return srtslurm.Recipe{}, fmt.Errorf("both %s and %s fit the row", fitting[0].Name, fitting[1].Name)
}

// commonRecipe returns what all fragments of the target's scenario have in common, which may be nothing.
func (c *checkout) commonRecipe(t Target, faults *diag.List) (srtslurm.Recipe, error) {
	shared, err := textfile.FindYAML(c.files, srtslurm.SharedFile(t.Row.Agentic(), t.Row.MultiNode()))
	if err != nil || !c.has(shared) {
		return srtslurm.Recipe{}, err
	}
	common, err := c.variants(shared, "", faults)
	if err != nil {
		return srtslurm.Recipe{}, fmt.Errorf("%s: %w", shared, err)
	}
	return common[0], nil
}

// misfit returns the first thing in which a recipe's server differs from the target, or "".
func misfit(s srtslurm.Server, t Target) string {
	row := t.Row
	if s.AllExperts {
		s.EP = max(row.EP, min(s.TP, 2))
	}
	framework := row.Framework
	if preset := presetFor(strings.TrimPrefix(framework, "dynamo-")); preset != nil {
		framework = preset.preset.Name
	}
	conc := strconv.Itoa(t.Conc)
	for _, field := range []struct {
		name      string
		got, want any
	}{
		{"engine", s.Engine, framework},
		{"gpus", cmp.Or(s.GPUs, row.GPUs()), row.GPUs()},
		{"tp", s.TP, row.TP},
		{"pp", s.PP, row.PP},
		{"dcp-size", s.DCPSize, row.DCPSize},
		{"pcp-size", s.PCPSize, row.PCPSize},
		{"ep", s.EP, max(1, row.EP)},
		{"dp-attn", s.DPAttention, row.DPAttention},
		{"speculation", s.Speculates, row.SpecDecoding != "none"},
		{"CONC", cmp.Or(s.Conc, conc), conc},
		{"KV_OFFLOADING", cmp.Or(s.KVOffloading, row.KVOffloading, "none"), cmp.Or(row.KVOffloading, "none")},
	} {
		if field.got != field.want {
			return fmt.Sprintf("%s %v, not %v", field.name, field.got, field.want)
		}
	}
	return ""
}

// bare returns the preset with only the arguments that name the model and the
// addresses, since a recipe of srt-slurm states all the others itself.
func (r *recipe) bare() *recipe {
	bound := func(name string) bool {
		return slices.Contains([]string{"model", LateHost, LatePort, LateAuxPort, LateOptionsFile}, name)
	}
	out := *r
	out.common.steps = slices.DeleteFunc(slices.Clone(r.common.steps[0].steps), func(s step) bool {
		return len(s.words) == 0 || !slices.ContainsFunc(s.words[len(s.words)-1].uses(), bound)
	})
	return &out
}

// recipeOf returns a server of srt-slurm's as a recipe of ours. Nothing in it is an expression.
func recipeOf(s srtslurm.Server, file string) *recipe {
	at := diag.Place{File: file}
	literal := func(value any) template { return template{place: at, texts: []string{engineargs.Word(value)}} }
	r := &recipe{place: at}
	for _, name := range settingNames() { // misfit has compared them
		r.handles = append(r.handles, strings.ReplaceAll(name, "-", "_"))
	}
	var body step
	for _, m := range s.Env {
		body.env = append(body.env, setting{m.Key, literal(m.Value)})
	}
	if s.Options != nil {
		body.options = &tree{kind: yamlnode.Mapping}
	}
	for _, m := range s.Options {
		body.options.keys = append(body.options.keys, m.Key)
		body.options.children = append(body.options.children, &tree{constant: m.Value})
	}
	for _, argument := range s.Arguments {
		var words []template
		for _, word := range argument {
			words = append(words, literal(word))
		}
		body.steps = append(body.steps, step{words: words})
	}
	r.common.steps = []step{body}
	return r
}
