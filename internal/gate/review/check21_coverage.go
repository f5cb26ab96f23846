package review

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/changelog"
)

const addEntry = "name it in a new entry of the changelog, which `infersweep changelog add` writes"

// checkCoverage asks that what a change alters be measured again.
func checkCoverage(c *change, f *findings) {
	if f.skip("no config or shared file changes"); len(c.affected) > 0 || len(c.shared) > 0 {
		f.judged("each config that changes is named by a new entry")
	}
	for _, a := range c.affected {
		c.judgeCoverage(f, a)
		for _, change := range a.changes() {
			f.note(a.FieldPlace(change.Field), "curve-changes", fmt.Sprintf("the %s changes from %s to %s, so the curve is not like for like", change.Field, q(change.From), q(change.To))).of(a.Key)
		}
	}
	for _, file := range c.shared {
		if !sameMeaning(c.fork, c.head, file) {
			c.noteReach(f, file)
		}
	}
}

func (a *affected) changes() (changes []Change) {
	if a.old == nil {
		return nil
	}
	for _, c := range []Change{{a.Key, "model", a.old.Model, a.Model}, {a.Key, "image", a.old.Image, a.Image}, {a.Key, "precision", a.old.Precision, a.Precision}} {
		if c.From != c.To {
			changes = append(changes, c)
		}
	}
	return changes
}

// names reports whether a new entry asks for a scenario of the config.
func (a *affected) names(s catalog.Scenario) bool {
	return slices.ContainsFunc(a.entries, func(e changelog.Entry) bool {
		return len(e.ScenarioType) == 0 || slices.Contains(e.ScenarioType, string(s))
	})
}

func (c *change) judgeCoverage(f *findings, a *affected) {
	altered := false
	for _, l := range c.head.lanesOf(a.Config) {
		at, how := c.alteration(a, l)
		if altered = altered || how != ""; how == "" || a.names(l.Scenario) {
			continue
		}
		what := q(a.Key)
		if len(a.entries) > 0 {
			what = q(string(l.Scenario)) + " of " + what
		}
		if how == helperOfMany {
			f.note(at, "shared-file", "no new entry names all the configs that run this helper").of(a.Key)
			continue
		}
		f.fail(at, "unmeasured-change", fmt.Sprintf("%s, and no new entry names %s, so its published numbers would be of something else", how, what), addEntry).of(a.Key)
		return
	}
	if !altered && len(a.entries) > 0 && len(c.shared) == 0 {
		f.note(a.Place, "unchanged-config", "an entry names this config, and nothing changes it: it is measured again").of(a.Key)
	}
}

const helperOfMany = "a helper of many launch files changes"

// alteration says where and how the change alters what a lane measures, or "".
func (c *change) alteration(a *affected, l *lane) (diag.Place, string) {
	switch {
	case a.old == nil:
		return a.Place, "the config is new"
	case !a.EqualOutsideScenarios(a.old) || !a.EqualScenario(a.old, l.Scenario):
		return a.Place, "the config changes"
	}
	own, how := ofOurs(l.Source), ""
	var at diag.Place
	for _, file := range a.files {
		switch isRecipe := own && !helperFile.MatchString(file); {
		case c.head.has(file) && !slices.Contains(l.files(), file) || sameMeaning(c.fork, c.head, file):
		case isRecipe && maps.Equal(c.fork.launchesOf(a.old), c.head.launchesOf(a.Config)):
		case file != l.File && c.launchFilesWith(file) > 1:
			at, how = c.firstEdit(file), helperOfMany
		default:
			return c.firstEdit(file), "the launch file changes"
		}
	}
	return at, how
}

// launchFilesWith counts the launch files that have a helper.
func (c *change) launchFilesWith(helper string) int {
	files := map[string]bool{}
	for _, l := range c.lanes {
		if l.File != helper && slices.Contains(l.files(), helper) {
			files[l.File] = true
		}
	}
	return len(files)
}

// noteReach lists the configs that a shared file reaches and no entry names,
// those most like a named one first.
func (c *change) noteReach(f *findings, file string) {
	likeness := func(config *catalog.Config) (most int) {
		for _, a := range c.affected {
			if len(a.entries) > 0 && a.ModelPrefix == config.ModelPrefix {
				if most = max(most, 1); a.Precision == config.Precision {
					return 2
				}
			}
		}
		return most
	}
	others := slices.DeleteFunc(slices.Clone(c.reach(file)), func(config *catalog.Config) bool { return len(c.entriesOf(config.Key)) > 0 })
	slices.SortStableFunc(others, func(a, b *catalog.Config) int { return cmp.Compare(likeness(b), likeness(a)) })
	var keys []string
	for _, config := range others {
		keys = append(keys, config.Key)
	}
	if len(keys) > 0 {
		f.note(c.firstEdit(file), "shared-file", fmt.Sprintf("this shared file also reaches %s that no new entry names: %s", diag.Count(len(keys), "config"), list(keys))).Configs = keys
	}
}
