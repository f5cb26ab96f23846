package review

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/gate/shellscan"
	"github.com/infersweep/infersweep/internal/model/hardware"
)

const publishedModels = "models/*/*.y*ml"

func (c *change) openRecipes() error {
	if c.Recipes == "" {
		return nil
	}
	c.recipes = os.DirFS(c.Recipes)
	if files, _ := fs.Glob(c.recipes, publishedModels); len(files) == 0 { // only a bad pattern fails
		return diag.WithFix(fmt.Errorf("%s has no %s", c.Recipes, publishedModels), "name a checkout of vllm-project/recipes")
	}
	return nil
}

// A published recipe is what vLLM's recipes document for one model on one GPU.
type published struct {
	file string
	launch
	// hardware holds the GPU, its generation and its vendor.
	hardware []string
	listed   bool // whether the recipe names the GPU
}

// publishedFor returns a config's recipe in the checkout of vLLM's, or nil.
func (c *change) publishedFor(a *affected) *published {
	if c.recipes == nil || a.Framework != "vllm" {
		return nil
	}
	files, _ := fs.Glob(c.recipes, publishedModels)
	for _, file := range files {
		data, _ := fs.ReadFile(c.recipes, file) // then it has no model
		if !strings.Contains(string(data), a.Model) {
			continue
		}
		root := yamlnode.Parse(file, data, new(diag.List))
		var variants []*yamlnode.Node
		for _, v := range root.Lookup("variants").Pairs() {
			id := v.Value.Lookup("model_id")
			if id == nil {
				id = root.Lookup("model").Lookup("model_id")
			}
			if id.Scalar() == a.Model {
				variants = append(variants, v.Value)
			}
		}
		if variants != nil || root.Lookup("model").Lookup("model_id").Scalar() == a.Model {
			return c.readPublished(file, root, variants, hardware.Family(a.Runner))
		}
	}
	return nil
}

func (c *change) readPublished(file string, root *yamlnode.Node, variants []*yamlnode.Node, gpu string) *published {
	taxonomy, _ := yamlnode.ReadFile(c.recipes, "taxonomy.yaml", new(diag.List)) // then only the GPU's own name counts
	profile := taxonomy.Lookup("hardware_profiles").Lookup(gpu)
	p := &published{file: file, hardware: []string{gpu, profile.Lookup("generation").Scalar(), strings.ToLower(profile.Lookup("brand").Scalar())}}
	p.listed = root.Lookup("meta").Lookup("hardware").Lookup(gpu) != nil && root.Lookup("meta").Lookup("hardware").Lookup(gpu).Scalar() != "unsupported"
	for _, n := range append(variants, root, root.Lookup("model")) {
		p.collect(n)
	}
	for _, strategy := range root.Lookup("compatible_strategies").Items() {
		// A strategy such as single_node_tep ends in the initials of its kinds.
		_, kinds, _ := strings.Cut(strategy.Scalar(), "single_node_")
		for kind, has := range map[string]bool{"tensor": strings.HasPrefix(kinds, "t"), "expert": strings.HasSuffix(kinds, "ep"), "data": strings.Contains(kinds, "d"), "pipeline": strings.Contains(kinds, "pp")} {
			if has {
				p.settings = append(p.settings, setting{name: "parallelism", value: kind})
			}
		}
	}
	return p
}

// collect adds the arguments and variables of a part of the recipe, and those of
// its features, modes and overrides for this hardware.
func (p *published) collect(n *yamlnode.Node) {
	for _, pair := range n.Pairs() {
		s := setting{at: pair.Key.Place(), engine: true}
		switch key := pair.Key.Scalar(); {
		case strings.HasSuffix(key, "args"):
			var words []shellscan.Word
			for _, item := range pair.Value.Items() {
				words = append(words, shellscan.Word{Text: item.Scalar()})
			}
			p.takeWords(s, words)
		case strings.HasSuffix(key, "env"):
			p.takeValue(s, pair.Value.Value(), nil)
		case key == "features" || key == "modes" || key == "hardware_overrides" || key == "strategy_overrides":
			for _, part := range pair.Value.Pairs() {
				name := part.Key.Scalar()
				if key == "features" || key == "modes" || slices.Contains(p.hardware, name) || strings.HasPrefix(name, "single_node") {
					p.collect(part.Value)
				}
			}
		}
	}
}

// judgeAgainst compares a config's major settings with its published recipe. One
// that is absent there may be the engine's default, or stand in the prose.
func (c *change) judgeAgainst(f *findings, a *affected, p *published) {
	const question = "Is it the engine's default, or in the recipe's guide?"
	documented := map[string][]string{}
	for _, s := range p.settings {
		if m, ok := c.majorOf(s); ok || s.name == "parallelism" {
			if !ok {
				m = major{s.name, s.value}
			}
			documented[m.name] = append(documented[m.name], m.value)
		}
	}
	lanes := c.head.lanesOf(a.Config)
	for _, l := range lanes {
		l.doubt(f, "Does the published recipe have its major settings?")
	}
	if !p.listed {
		f.ask(a.Place, "unpublished-setting", fmt.Sprintf("%s does not list %s", q(p.file), q(p.hardware[0])), "Does the recipe hold for this GPU?").of(a.Key)
	}
	ours := c.majors(lanes)
	for _, m := range sortedMajors(ours) {
		s, values := ours[m], slices.Compact(slices.Sorted(slices.Values(documented[m.name])))
		other := fmt.Sprintf("the launch has %s, and %s has %s", q(s.String()), q(p.file), list(values))
		switch {
		case slices.Contains(values, m.value):
			f.pass(s.at, "published-setting", fmt.Sprintf("%s has %s", q(p.file), q(s.String()))).of(a.Key)
		case len(values) == 0 || m.name == "parallelism" || !shellscan.Known(s.value):
			f.ask(s.at, "unpublished-setting", fmt.Sprintf("%s does not have %s", q(p.file), q(s.String())), question).of(a.Key)
		case c.SignOff == nil:
			f.ask(s.at, "other-setting", other, "Will the published recipe be changed before the sign-off?").of(a.Key)
		default:
			f.fail(s.at, "other-setting", other, "launch as the recipe says, or have the recipe changed first").of(a.Key)
		}
	}
}
