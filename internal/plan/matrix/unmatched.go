package matrix

import (
	"fmt"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/plan/catalog"
)

// Unmatched returns a sentence for each filter value that no config has.
// Upstream prints an empty matrix for these and says nothing.
func (o FullSweepOptions) Unmatched(c *catalog.Catalog) []string {
	values := func(field func(*catalog.Config) string) []string {
		var all []string
		for _, config := range c.Configs {
			all = append(all, field(config))
		}
		return distinct(all)
	}
	unknownPrefixes := keep(o.ModelPrefixes, func(prefix string) bool {
		return !slices.ContainsFunc(c.Configs, func(c *catalog.Config) bool { return strings.HasPrefix(c.Key, prefix) })
	})
	keyStart := func(c *catalog.Config) string {
		start, _, _ := strings.Cut(c.Key, "-")
		return start
	}
	return slices.Concat(
		unmatched("model-prefix", unknownPrefixes, values(keyStart)),
		unmatched("precision", o.Precisions, values(func(c *catalog.Config) string { return c.Precision })),
		unmatched("framework", o.Frameworks, values(func(c *catalog.Config) string { return c.Framework })),
		unmatched("runner-type", o.RunnerTypes, values(func(c *catalog.Config) string { return c.Runner })),
		o.unmatchedIn(c, keep(c.Configs, o.selects)))
}

// Unmatched is [FullSweepOptions.Unmatched] among the configs selected.
func (o TestConfigOptions) Unmatched(c *catalog.Catalog) []string {
	configs, _ := c.Select(o.Keys) // TestConfig reports the error
	present := map[int]bool{}
	for _, config := range configs {
		for _, block := range config.Blocks {
			for i := range block.Items {
				for _, conc := range concurrencies(&block.Items[i], 2) {
					present[conc] = true
				}
			}
		}
	}
	notes := o.unmatchedIn(c, configs)
	for _, conc := range distinct(o.Conc) {
		if !present[conc] {
			notes = append(notes, fmt.Sprintf("--conc %d matches no item of these configs", conc))
		}
	}
	return notes
}

// unmatchedIn checks the filters of both sweeps against the configs selected.
func (o Options) unmatchedIn(c *catalog.Catalog, configs []*catalog.Config) []string {
	var scenarios, seqLens, wanted []string
	nodeFound := o.RunnerNodeFilter == ""
	for _, config := range configs {
		nodeFound = nodeFound || len(o.runners("", append([]string{config.Runner}, c.Runners.Nodes[config.Runner]...))) > 0
		for _, block := range config.Blocks {
			scenarios, seqLens = append(scenarios, string(block.Scenario)), append(seqLens, catalog.SeqLen(block.ISL, block.OSL))
		}
	}
	for _, s := range o.Scenarios {
		wanted = append(wanted, string(s))
	}
	var notes []string
	note := func(flag string, values, present []string) {
		for _, value := range keep(distinct(values), func(v string) bool { return len(configs) > 0 && !slices.Contains(present, v) }) {
			notes = append(notes, fmt.Sprintf("--%s %q matches none of the configs selected", flag, value))
		}
	}
	note("scenario-type", wanted, scenarios)
	note("seq-lens", o.SeqLens, seqLens)
	if !nodeFound {
		note("runner-node-filter", []string{o.RunnerNodeFilter}, nil)
	}
	return notes
}

func unmatched(flag string, wanted, present []string) []string {
	var notes []string
	for _, value := range distinct(wanted) {
		if !slices.Contains(present, value) {
			notes = append(notes, fmt.Sprintf("--%s %q matches no config; %s", flag, value, diag.Suggest(value, present)))
		}
	}
	return notes
}
