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

const addEntry = "name it in a new entry of the changelog, which `infersweep changelog add` writes"

// checkCoverage asks that what a change alters be measured again.
func checkCoverage(c *checker, f *findings) {
	f.skip("no config or shared file changes")
	if len(c.Configs) > 0 || len(c.Shared) > 0 {
		f.passByDefault("each config that changes is named by a new entry")
	}
	for _, a := range c.Configs {
		c.judgeCoverage(f, a)
		for _, field := range a.ChangedFields() {
			f.note(a.FieldPlace(field.Field), "curve-changes", fmt.Sprintf("the %s changes from %s to %s, so the curve is not like for like", field.Field, review.Quote(field.From), review.Quote(field.To))).forConfig(a.Key)
		}
	}
	for _, file := range c.Shared {
		if !change.SameMeaning(c.MergeBase, c.Head, file) {
			c.noteOtherUsers(f, file)
		}
	}
}

// isNamed reports whether a new entry asks for a scenario of a config.
func isNamed(a *change.Config, s catalog.Scenario) bool {
	return slices.ContainsFunc(a.Entries, func(e changelog.Entry) bool {
		return len(e.ScenarioType) == 0 || slices.Contains(e.ScenarioType, string(s))
	})
}

func (c *checker) judgeCoverage(f *findings, a *change.Config) {
	altered := false
	for _, item := range c.Head.Items(a.Config) {
		at, how := c.alteration(a, item)
		altered = altered || how != ""
		if how == "" || isNamed(a, item.Scenario) {
			continue
		}
		what := review.Quote(a.Key)
		if len(a.Entries) > 0 {
			what = review.Quote(string(item.Scenario)) + " of " + what
		}
		if how == launchFileChanges && c.scriptReadsAlike(a, item) {
			n := f.ask(at, "unmeasured-edit", fmt.Sprintf("%s, though its commands read the same for %s, which no new entry names", how, what), "Does the edit leave this config as it was measured?")
			n.forConfig(a.Key).basis = c.editsBasis(at.File)
			continue
		}
		f.fail(at, "unmeasured-change", fmt.Sprintf("%s, and no new entry names %s, so its published numbers would be of something else", how, what), addEntry).forConfig(a.Key)
		return
	}
	if !altered && len(a.Entries) > 0 && len(c.Shared) == 0 {
		f.note(a.Place, "unchanged-config", "an entry names this config, and nothing changes it: it is measured again").forConfig(a.Key)
	}
}

const launchFileChanges = "the launch file changes"

// alteration says where and how the change alters what an item measures, or "".
func (c *checker) alteration(a *change.Config, item *change.Item) (diag.Place, string) {
	switch {
	case a.Old == nil:
		return a.Place, "the config is new"
	case a.Edited && !c.hadPoints(a, item):
		return a.Place, "the config changes"
	}
	for _, file := range a.ChangedFiles {
		switch isRecipe := item.IsOwnRecipe() && !recipe.IsHelper(file); {
		case c.Head.Has(file) && !slices.Contains(item.Files(), file) || change.SameMeaning(c.MergeBase, c.Head, file):
		case isRecipe && c.SamePoints(c.MergeBase.Items(a.Old)) && c.SamePoints(c.Head.Items(a.Config)):
		default:
			return c.FirstEdit(file), launchFileChanges
		}
	}
	return nowhere, ""
}

// hadPoints reports whether the merge base has every point of an item, so that an
// edit which only takes points away needs no measuring.
func (c *checker) hadPoints(a *change.Config, item *change.Item) bool {
	if a.Faulty() || a.Old.Faulty() || len(a.Unknown)+len(a.Old.Unknown) > 0 || item.IsOwnRecipe() && !c.SamePoints(c.Head.Items(a.Config)) {
		return a.EqualOutsideScenarios(a.Old) && a.EqualScenario(a.Old, item.Scenario)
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
func (c *checker) scriptReadsAlike(a *change.Config, item *change.Item) bool {
	return change.IsShell(item.File) && slices.ContainsFunc(c.MergeBase.Items(a.Old), func(old *change.Item) bool {
		return len(old.Rows) > 0 && old.SetupID() == item.SetupID() && change.ReadsAlike(old, item)
	})
}

// noteOtherUsers lists the configs that use a shared file and that no entry names,
// those most like a named one first.
func (c *checker) noteOtherUsers(f *findings, file string) {
	likeness := func(config *catalog.Config) (most int) {
		for _, a := range c.Configs {
			if len(a.Entries) > 0 && a.ModelPrefix == config.ModelPrefix {
				most = 1
				if a.Precision == config.Precision {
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
