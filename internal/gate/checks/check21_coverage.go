package checks

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/gate/change"
	"github.com/infersweep/infersweep/internal/gate/review"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/changelog"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

// checkCoverage asks that what a change alters be measured again.
func checkCoverage(c *checker, f *findings) {
	f.skip("no config or shared file changes")
	if len(c.Configs) > 0 || len(c.Shared) > 0 {
		f.passByDefault("each config that changes is named by a new entry")
	}
	for _, config := range c.Configs {
		c.judgeCoverage(f, config)
		for _, field := range config.ChangedFields() {
			f.note(config.FieldPlace(field.Field), "curve-changes", fmt.Sprintf("the %s changes from %s to %s, so the curve is not like for like", field.Field, review.Quote(field.From), review.Quote(field.To))).forConfig(config.Key)
		}
	}
	for _, file := range c.Shared {
		if !change.SameMeaning(c.MergeBase, c.Head, file) {
			c.noteOtherUsers(f, file)
		}
	}
}

// isNamed reports whether a new entry asks for a scenario of a config.
func isNamed(config *change.Config, s catalog.Scenario) bool {
	return slices.ContainsFunc(config.Entries, func(e changelog.Entry) bool {
		return len(e.ScenarioType) == 0 || slices.Contains(e.ScenarioType, string(s))
	})
}

func (c *checker) judgeCoverage(f *findings, config *change.Config) {
	altered := false
	for _, item := range c.Head.Items(config.Config) {
		at, how := c.alteration(config, item)
		altered = altered || how != ""
		if how == "" || isNamed(config, item.Scenario) {
			continue
		}
		what := review.Quote(config.Key)
		if len(config.Entries) > 0 {
			what = review.Quote(string(item.Scenario)) + " of " + what
		}
		if how == launchFileChanges && c.scriptReadsAlike(config, item) {
			n := f.ask(at, "unmeasured-edit", fmt.Sprintf("%s, though its commands read the same for %s, which no new entry names", how, what), "Does the edit leave this config as it was measured?")
			n.forConfig(config.Key).basis = c.editsBasis(at.File)
			continue
		}
		addEntry := "name it in a new entry of the changelog, which " + review.Quote("infersweep changelog add "+config.Key) + " writes"
		f.fail(at, "unmeasured-change", fmt.Sprintf("%s, and no new entry names %s, so its published numbers would be of something else", how, what), addEntry).forConfig(config.Key)
		return
	}
	if !altered && len(config.Entries) > 0 && len(c.Shared) == 0 {
		f.note(config.Place, "unchanged-config", "an entry names this config, and nothing changes it: it is measured again").forConfig(config.Key)
	}
}

const launchFileChanges = "the launch file changes"

// alteration says where and how the change alters what an item measures, or "".
func (c *checker) alteration(config *change.Config, item *change.Item) (diag.Place, string) {
	switch {
	case config.Old == nil:
		return config.Place, "the config is new"
	case config.Edited && !c.hadPoints(config, item):
		return config.Place, "the config changes"
	}
	for _, file := range config.ChangedFiles {
		switch isRecipe := item.IsOwnRecipe() && !recipe.IsHelper(file); {
		case c.Head.Has(file) && !slices.Contains(item.Files(), file) || change.SameMeaning(c.MergeBase, c.Head, file):
		case isRecipe && c.SamePoints(c.MergeBase.Items(config.Old)) && c.SamePoints(c.Head.Items(config.Config)):
		default:
			return c.FirstEdit(file), launchFileChanges
		}
	}
	if inputs := c.ChangedInputs(item); len(inputs) > 0 {
		return diag.Place{File: inputs[0]}, "a file that the recipe reads changes"
	}
	return nowhere, ""
}

// hadPoints reports whether the merge base has every point of an item, so that an
// edit which only takes points away needs no measuring.
func (c *checker) hadPoints(config *change.Config, item *change.Item) bool {
	if config.Faulty() || config.Old.Faulty() || len(config.Unknown)+len(config.Old.Unknown) > 0 || item.IsOwnRecipe() && !c.SamePoints(c.Head.Items(config.Config)) {
		return config.EqualOutsideScenarios(config.Old) && config.EqualScenario(config.Old, item.Scenario)
	}
	for _, row := range item.Rows {
		for _, conc := range row.Conc {
			if !c.MergeBase.HasPoint(row, conc) {
				return false
			}
		}
	}
	return true
}

// scriptReadsAlike reports whether an item's script does the same for it on both sides.
func (c *checker) scriptReadsAlike(config *change.Config, item *change.Item) bool {
	return change.IsShell(item.File) && slices.ContainsFunc(c.MergeBase.Items(config.Old), func(old *change.Item) bool {
		return len(old.Rows) > 0 && old.SetupID() == item.SetupID() && change.ReadsAlike(old, item)
	})
}

// noteOtherUsers lists the configs that use a shared file and that no entry names,
// those most like a named one first.
func (c *checker) noteOtherUsers(f *findings, file string) {
	likeness := func(other *catalog.Config) (most int) {
		for _, config := range c.Configs {
			if len(config.Entries) > 0 && config.ModelPrefix == other.ModelPrefix {
				most = 1
				if config.Precision == other.Precision {
					return 2
				}
			}
		}
		return most
	}
	others := slices.DeleteFunc(c.ConfigsUsing(file), func(config *catalog.Config) bool { return len(c.EntriesOf(config.Key)) > 0 })
	slices.SortStableFunc(others, func(a, b *catalog.Config) int { return cmp.Compare(likeness(b), likeness(a)) })
	var keys []string
	for _, config := range others {
		keys = append(keys, config.Key)
	}
	if len(keys) > 0 {
		f.note(c.FirstEdit(file), "shared-file", fmt.Sprintf("this shared file also reaches %s that no new entry names: %s", diag.Count(len(keys), "config"), review.QuoteList(keys))).Configs = keys
	}
}
