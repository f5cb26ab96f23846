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
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
)

// resolveVariant reads a single-node recipe of later upstream as one of ours.
func (c *checkout) resolveVariant(t Target, faults *diag.List) Resolved {
	file, selector, _ := strings.Cut(t.Row.SRTRecipe, ":")
	if !c.has(file) {
		return refuse(t, faults, RuleNoSrtRecipe, "names "+file+", which does not exist", "correct srt-recipe")
	}
	v, err := c.variantFor(t, file, selector, faults)
	if err != nil {
		return refuse(t, faults, RuleBadSrtRecipe, fmt.Sprintf("cannot use %s: %v", file, err), "correct the file or the row")
	}
	if needs := v.needs(); needs != "" {
		return refuse(t, faults, "not-runnable", fmt.Sprintf("has a recipe, %s, that needs %s, which infersweep does not provide", file, needs), "")
	}
	r := resolver{row: t.Row, target: t, base: presetFor(v.engine()).bare(), recipe: v.recipe(path.Join(c.root, file)), project: c.project, lengths: c.golden, faults: faults}
	return r.resolve()
}

// variantFor returns the one variant that fits the target, over the file of
// what all recipes of its scenario have in common.
func (c *checkout) variantFor(t Target, file, selector string, faults *diag.List) (variant, error) {
	variants, err := c.variants(file, selector, faults)
	if err != nil {
		return variant{}, err
	}
	shared, common := "configs/srt-recipes/fixed-sequence-single.yaml", []variant{{}}
	if t.Row.Agentic() {
		shared = "configs/srt-recipes/agentic.yaml"
	}
	if shared, err = textfile.FindYAML(c.files, shared); err != nil {
		return variant{}, err
	}
	if c.has(shared) {
		if common, err = c.variants(shared, "", faults); err != nil {
			return variant{}, fmt.Errorf("%s: %w", shared, err)
		}
	}
	var fitting []variant
	var misfits []string
	for _, v := range variants {
		v.Object = overlay(common[0].Object, v.Object)
		if why := v.misfit(t); why != "" {
			misfits = append(misfits, cmp.Or(v.name, "it")+" has "+why)
		} else {
			fitting = append(fitting, v)
		}
	}
	const mostShown = 4
	switch len(fitting) {
	case 0:
		return variant{}, errors.New("nothing fits the row: " + strings.Join(misfits[:min(mostShown, len(misfits))], "; "))
	case 1:
		return fitting[0], nil
	}
	return variant{}, fmt.Errorf("both %s and %s fit the row", fitting[0].name, fitting[1].name)
}

func (v variant) engine() string {
	return cmp.Or(v.text("engine", "type"), v.text("engine"))
}

// arg returns the first of these arguments that is set, however its name is joined.
func (v variant) arg(names ...string) string {
	for _, m := range v.mapping("roles", "agg", "args") {
		if slices.Contains(names, strings.ReplaceAll(m.Key, "_", "-")) && m.Value != false {
			return asWord(m.Value)
		}
	}
	return ""
}

func (v variant) size(names ...string) int {
	n, _ := strconv.Atoi(v.arg(names...))
	return max(1, n)
}

// misfit returns the first thing in which the variant differs from the target, or "".
func (v variant) misfit(t Target) string {
	row := t.Row
	tp, dpAttn := v.size("tensor-parallel-size", "tp-size", "tp"), v.arg("enable-dp-attention", "enable-attention-dp") != ""
	dpAttn = dpAttn || v.size("attn-dp-size") > 1
	if dp := v.size("data-parallel-size"); v.engine() == "vllm" {
		tp, dpAttn = tp*dp, dp > 1
	}
	ep := v.size("expert-parallel-size", "ep-size", "ep", "moe-expert-parallel-size")
	if v.arg("enable-expert-parallel") != "" {
		ep = max(row.EP, min(tp, 2)) // the flag has no size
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
		{"engine", v.engine(), framework},
		{"gpus", cmp.Or(v.count("roles", "agg", "gpus"), row.GPUs()), row.GPUs()},
		{"tp", tp, row.TP},
		{"pp", v.size("pipeline-parallel-size", "pp-size"), row.PP},
		{"dcp-size", v.size("decode-context-parallel-size", "dcp-size"), row.DCPSize},
		{"pcp-size", v.size("prefill-context-parallel-size"), row.PCPSize},
		{"ep", ep, max(1, row.EP)},
		{"dp-attn", dpAttn, row.DPAttention},
		{"speculation", v.arg("speculative-config", "speculative-algorithm", "speculative-algo", "method") != "", row.SpecDecoding != "none"},
		{"CONC", cmp.Or(v.text("benchmark", "env", "CONC"), conc), conc},
		{"KV_OFFLOADING", cmp.Or(v.text("benchmark", "env", "KV_OFFLOADING"), row.KVOffloading, "none"), cmp.Or(row.KVOffloading, "none")},
	} {
		if field.got != field.want {
			return fmt.Sprintf("%s %v, not %v", field.name, field.got, field.want)
		}
	}
	return ""
}

// needs names what srt-slurm would add to the engine, or returns "".
func (v variant) needs() string {
	engine := v.engine()
	if presetFor(engine) == nil {
		return fmt.Sprintf("a preset for the engine %q", engine)
	}
	// A frontend of the engine's own name, with nothing to say to it, is the engine's port.
	frontend := v.text("frontend", "type")
	if !slices.Contains([]string{"", "none", engine, engine + "_serve"}, frontend) || len(v.mapping("frontend", "args")) > 0 {
		return fmt.Sprintf("the frontend %q", frontend)
	}
	services, _ := dig(v.Object, "services").([]any)
	for _, m := range v.mapping("services") {
		services = append(services, overlay(ordered.Object{{Key: "name", Value: m.Key}}, v.mapping("services", m.Key)))
	}
	for _, service := range services {
		if dig(service, "enabled") != false {
			return fmt.Sprintf("the service %q", cmp.Or(asWord(dig(service, "name")), asWord(dig(service, "type"))))
		}
	}
	switch {
	case len(v.mapping("roles")) != 1 || v.mapping("roles", "agg") == nil || v.count("roles", "agg", "workers") > 1:
		return "workers other than a single agg"
	case v.text("setup_script") != "":
		return "the setup script " + v.text("setup_script")
	case strings.Contains(v.text("roles")+v.text("environment"), `"@fabric.`):
		return "a cluster's @fabric values"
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

// recipe returns the variant in our form. Nothing in it is an expression.
func (v variant) recipe(file string) *recipe {
	at := diag.Place{File: file}
	literal := func(value any) template { return template{place: at, texts: []string{asWord(value)}} }
	r := &recipe{place: at}
	for _, name := range settingNames() { // misfit has compared them
		r.handles = append(r.handles, strings.ReplaceAll(name, "-", "_"))
	}
	var body step
	for _, m := range overlay(v.mapping("environment"), v.mapping("roles", "agg", "env")) {
		body.env = append(body.env, setting{m.Key, literal(m.Value)})
	}
	args := v.mapping("roles", "agg", "args").Without("model", "model-path", "model_path", "host", "port", "server-port")
	if name := v.arg("served-model-name"); name != "" && v.engine() != "trtllm" {
		r.bench = []loadSetting{{"served-model-name", at, &tree{constant: name}}}
	}
	if v.engine() == "trtllm" { // its arguments are the keys of its options file
		body.options = &tree{kind: yamlnode.Mapping}
		for _, m := range args {
			body.options.keys, body.options.children = append(body.options.keys, m.Key), append(body.options.children, &tree{constant: m.Value})
		}
		args = nil
	}
	for _, m := range args {
		flag := "--" + m.Key
		if v.engine() != "atom" { // which has flags of both kinds
			flag = strings.ReplaceAll(flag, "_", "-")
		}
		values, isList := m.Value.([]any)
		switch {
		case m.Value == nil || m.Value == false:
			continue
		case !isList && m.Value != true:
			values = []any{m.Value}
		}
		words := []template{literal(flag)}
		for _, value := range values {
			words = append(words, literal(value))
		}
		body.steps = append(body.steps, step{words: words})
	}
	r.common.steps = []step{body}
	return r
}
