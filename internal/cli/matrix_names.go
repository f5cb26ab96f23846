package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/changelog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/report/curve"
)

func parseScenarios(words []string) (scenarios []catalog.Scenario, err error) {
	for _, word := range words {
		scenario, ok := catalog.ParseScenario(word)
		if !ok {
			return nil, diag.WithFix(wrongCall("there is no scenario %q", word), "%s", diag.Suggest(word, changelog.ScenarioTypes()))
		}
		scenarios = append(scenarios, scenario)
	}
	return scenarios, nil
}

// checkUpstreamsScenarios refuses a scenario's other names in a call with no
// --format. Such a call is upstream's, and gets its answer.
func (m *matrixFlags) checkUpstreamsScenarios(cmd *cobra.Command) error {
	for _, word := range m.scenarios {
		if !cmd.Flags().Changed("format") && !slices.Contains(changelog.ScenarioTypes(), word) {
			return diag.WithFix(wrongCall("upstream has no scenario %q", word), "write %s, or add --format json", strings.Join(changelog.ScenarioTypes(), " or "))
		}
	}
	return nil
}

// checkSeqLens refuses lengths that are neither upstream's choices nor those of a config.
func checkSeqLens(c *catalog.Catalog, names []string) error {
	known := []string{"1k1k", "8k1k"}
	for _, config := range c.Configs {
		for _, block := range config.Blocks {
			if name := catalog.SeqLen(block.ISL, block.OSL); block.Scenario == catalog.Fixed && !slices.Contains(known, name) {
				known = append(known, name)
			}
		}
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return diag.WithFix(wrongCall("--seq-lens: no config has the lengths %s", name), "%s", diag.Suggest(name, known))
		}
	}
	return nil
}

// readAsMeant replaces each filter word that no config has by the catalog's own
// names for it, such as dsr1 for DeepSeek-R1-0528.
func readAsMeant(c *catalog.Catalog, o *matrix.FullSweepOptions) {
	same := func(field string, value func(*catalog.Config) string) func(string, *catalog.Config) (string, bool) {
		return func(word string, config *catalog.Config) (string, bool) {
			return value(config), curve.SameName(field, word, value(config))
		}
	}
	o.Precisions = namesMeant(c, o.Precisions, same("precision", func(c *catalog.Config) string { return c.Precision }))
	o.Frameworks = namesMeant(c, o.Frameworks, same("framework", func(c *catalog.Config) string { return c.Framework }))
	o.RunnerTypes = namesMeant(c, o.RunnerTypes, same("hardware", func(c *catalog.Config) string { return c.Runner }))
	o.ModelPrefixes = namesMeant(c, o.ModelPrefixes, func(word string, config *catalog.Config) (string, bool) {
		if start := config.Key[:min(len(word), len(config.Key))]; strings.EqualFold(start, word) {
			return start, true
		}
		return config.Key, curve.SameName("model", word, config.ModelPrefix) || strings.EqualFold(word, config.Model)
	})
}

// namesMeant keeps a word that is a name itself, or that means none. match
// returns a config's name, and whether the word means it.
func namesMeant(c *catalog.Catalog, words []string, match func(string, *catalog.Config) (string, bool)) (names []string) {
	for _, word := range words {
		var meant []string
		for _, config := range c.Configs {
			if name, ok := match(word, config); ok && !slices.Contains(meant, name) {
				meant = append(meant, name)
			}
		}
		if meant == nil || slices.Contains(meant, word) {
			meant = []string{word}
		}
		names = append(names, meant...)
	}
	return names
}
