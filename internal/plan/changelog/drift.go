package changelog

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/plan/catalog"
)

// A drift is what a change does to the configs, whatever its entries say.
type drift struct {
	before  *catalog.Catalog // the fork's configs that the head has changed or removed, and perhaps more
	changed []changedConfig  // in catalog order
}

type changedConfig struct {
	*catalog.Config
	scenarios []catalog.Scenario // those that the change reaches
	what      []string           // each a line for a description
}

func findDrift(fork, head *side, now *catalog.Catalog) *drift {
	d := &drift{}
	files, same := prune(fork, head)
	d.before, _ = catalog.Inspect(files, catalog.Find(files))
	oldRecipes, newRecipes := recipesOf(fork, now), recipesOf(head, now)
	for _, config := range now.Configs {
		old, c := d.before.Config(config.Key), changedConfig{Config: config}
		if old != nil || !same[config.Key] {
			c = compareConfig(old, config)
		}
		if (old != nil || same[config.Key]) && !yamlnode.Equal(oldRecipes[config], newRecipes[config]) {
			c.scenarios, c.what = scenariosOf(config), append(c.what, "Change the recipe")
		}
		if len(c.scenarios) > 0 {
			d.changed = append(d.changed, c)
		}
	}
	return d
}

// recipesOf returns the recipe that launches each config that has one.
func recipesOf(s *side, c *catalog.Catalog) map[*catalog.Config]*yamlnode.Node {
	entries, _ := fs.ReadDir(s.files, catalog.RecipesDir) // a project need have none
	byName := map[string]*yamlnode.Node{}
	for _, entry := range entries {
		if name, ok := catalog.RecipeName(entry.Name()); ok {
			// Its faults are for its own reader to report.
			byName[name], _ = yamlnode.ReadFile(s.files, path.Join(catalog.RecipesDir, entry.Name()), new(diag.List))
		}
	}
	names, recipes := slices.Collect(maps.Keys(byName)), map[*catalog.Config]*yamlnode.Node{}
	for _, config := range c.Configs {
		if best := catalog.RecipesFor(config.Key, names); best != nil {
			recipes[config] = byName[best[0]]
		}
	}
	return recipes
}

func compareConfig(old, config *catalog.Config) changedConfig {
	c := changedConfig{Config: config}
	if old == nil {
		c.scenarios, c.what = scenariosOf(config), []string{"Add the config"}
		return c
	}
	for _, field := range [][3]string{
		{"image", old.Image, config.Image}, {"model", old.Model, config.Model}, {"runner", old.Runner, config.Runner},
	} {
		if field[1] != field[2] {
			c.what = append(c.what, fmt.Sprintf("Change the %s from %s to %s", field[0], field[1], field[2]))
		}
	}
	whole := !config.EqualOutsideScenarios(old)
	if whole && c.what == nil {
		c.what = []string{"Change the config"}
	}
	for _, s := range scenariosOf(config) {
		switch {
		case !config.EqualScenario(old, s):
			c.what = append(c.what, fmt.Sprintf("Change the %s search space", s))
		case len(old.Blocks) > 0 && !slices.Equal(offloadSizes(old, s), offloadSizes(config, s)):
			c.what = append(c.what, "Change the memory for KV offloading")
		case !whole:
			continue
		}
		c.scenarios = append(c.scenarios, s)
	}
	return c
}

// offloadSizes returns the one part of a scenario's rows that runners.yaml decides.
func offloadSizes(c *catalog.Config, s catalog.Scenario) (sizes []int) {
	for _, b := range c.Blocks {
		for _, item := range b.Items {
			if b.Scenario == s && item.KVOffloadBackend != nil {
				sizes = append(sizes, item.TotalCPUDRAMGB)
			}
		}
	}
	return sizes
}

// unlisted returns the changed configs, less the scenarios that an entry names.
func (p *planner) unlisted() (configs []changedConfig) {
	listed := map[part]bool{}
	for _, r := range p.requests {
		for _, config := range r.configs {
			for _, s := range r.scenarios() {
				listed[part{config.Key, s}] = true
			}
		}
	}
	for _, c := range p.drift.changed {
		c.scenarios = slices.DeleteFunc(slices.Clone(c.scenarios), func(s catalog.Scenario) bool { return listed[part{c.Key, s}] })
		if len(c.scenarios) > 0 {
			configs = append(configs, c)
		}
	}
	return configs
}

func (p *planner) warnOfUnlisted() {
	for _, c := range p.unlisted() {
		name := c.Key
		if len(c.scenarios) < len(scenariosOf(c.Config)) {
			name = fmt.Sprintf("%s of %s", c.scenarios[0], c.Key)
		}
		p.faults.Warn(c.Place, RuleUnlistedConfig,
			fmt.Sprintf("no new entry names %s, so this is never measured: %s", name, strings.Join(c.what, "; ")), p.change.howToAdd())
	}
}

// noteUnchanged points out keys whose configs are as they were. That is right
// for a rerun or a changed script, and wrong for an entry that names the
// neighbour of the config that it means.
func (p *planner) noteUnchanged() {
	if p.drift == nil {
		return
	}
	changed := map[*catalog.Config]bool{}
	for _, c := range p.drift.changed {
		changed[c.Config] = true
	}
	for _, r := range p.requests {
		var same []int
		for i, key := range r.ConfigKeys {
			if configs := match(p.Catalog, key); len(configs) > 0 && !slices.ContainsFunc(configs, func(c *catalog.Config) bool { return changed[c] }) {
				same = append(same, i)
			}
		}
		if len(same) == 0 {
			continue
		}
		name := r.ConfigKeys[same[0]]
		if len(same) > 1 {
			name += fmt.Sprintf(" and %d more of these keys", len(same)-1)
		}
		p.faults.Warn(r.block.placeOf("config-keys", same[0]), RuleUnchangedConfig,
			"the catalog and recipes/ hold no change to "+name, "nothing, for a rerun or a changed launch script; else check the key")
	}
}
