package cli

import (
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/changelog"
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
