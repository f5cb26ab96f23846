package checks

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/gate/change"
	"github.com/infersweep/infersweep/internal/gate/review"
	"github.com/infersweep/infersweep/internal/gate/shellscan"
	"github.com/infersweep/infersweep/internal/model/hardware"
)

const publishedModels = "models/*/*.y*ml"

func (c *checker) openRecipes() error {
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
	change.Launch
	// hardware holds the GPU, its generation and its vendor.
	hardware []string
	listed   bool // whether the recipe names the GPU
}

// publishedFor returns a config's recipe in the checkout of vLLM's, or nil.
func (c *checker) publishedFor(config *change.Config) *published {
	if c.recipes == nil || config.Framework != "vllm" {
		return nil
	}
	files, _ := fs.Glob(c.recipes, publishedModels)
	for _, file := range files {
		data, _ := fs.ReadFile(c.recipes, file) // then it has no model
		if !strings.Contains(string(data), config.Model) {
			continue
		}
		root := yamlnode.Parse(file, data, new(diag.List))
		var variants []*yamlnode.Node
		for _, v := range root.Lookup("variants").Pairs() {
			id := v.Value.Lookup("model_id")
			if id == nil {
				id = root.Lookup("model").Lookup("model_id")
			}
			if id.Scalar() == config.Model {
				variants = append(variants, v.Value)
			}
		}
		if variants != nil || root.Lookup("model").Lookup("model_id").Scalar() == config.Model {
			return c.readPublished(file, root, variants, hardware.Family(config.Runner))
		}
	}
	return nil
}

func (c *checker) readPublished(file string, root *yamlnode.Node, variants []*yamlnode.Node, gpu string) *published {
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
				p.Settings = append(p.Settings, change.Setting{Name: "parallelism", Value: kind})
			}
		}
	}
	return p
}

// collect adds the arguments and variables of a part of the recipe, and those of
// its features, modes and overrides for this hardware.
func (p *published) collect(n *yamlnode.Node) {
	for _, pair := range n.Pairs() {
		at := pair.Key.Place()
		switch key := pair.Key.Scalar(); {
		case strings.HasSuffix(key, "args"):
			var args []string
			for _, item := range pair.Value.Items() {
				args = append(args, item.Scalar())
			}
			p.AddArguments(at, args)
		case strings.HasSuffix(key, "env"):
			p.AddMapping(at, pair.Value.Value())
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
func (c *checker) judgeAgainst(f *findings, config *change.Config, p *published) {
	const question = "Is it the engine's default, or in the recipe's guide?"
	documented := map[string][]string{}
	for _, s := range p.Settings {
		if m, ok := c.majorOf(s); ok || s.Name == "parallelism" {
			if !ok {
				m = major{s.Name, s.Value}
			}
			documented[m.name] = append(documented[m.name], m.value)
		}
	}
	items := c.Head.Items(config.Config)
	for _, item := range items {
		f.askIfUnread(item, "Does the published recipe have its major settings?")
	}
	if !p.listed {
		f.ask(config.Place, "unpublished-setting", fmt.Sprintf("%s does not list %s", review.Quote(p.file), review.Quote(p.hardware[0])), "Does the recipe hold for this GPU?").forConfig(config.Key)
	}
	ours := c.majors(items)
	for _, m := range sortedMajors(ours) {
		s, values := ours[m], slices.Compact(slices.Sorted(slices.Values(documented[m.name])))
		other := fmt.Sprintf("the launch has %s, and %s has %s", review.Quote(s.String()), review.Quote(p.file), review.QuoteList(values))
		switch {
		case slices.Contains(values, m.value):
			f.pass(s.At, "published-setting", fmt.Sprintf("%s has %s", review.Quote(p.file), review.Quote(s.String()))).forConfig(config.Key)
		case len(values) == 0 || m.name == "parallelism" || !shellscan.Known(s.Value):
			f.ask(s.At, "unpublished-setting", fmt.Sprintf("%s does not have %s", review.Quote(p.file), review.Quote(s.String())), question).forConfig(config.Key)
		case c.SignOff == nil:
			f.ask(s.At, "other-setting", other, "Will the published recipe be changed before the sign-off?").forConfig(config.Key)
		default:
			f.fail(s.At, "other-setting", other, "launch as the recipe says, or have the recipe changed first").forConfig(config.Key)
		}
	}
}
