package review

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/gate/shellscan"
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
		if how == launchFileChanges && c.launchesAlike(a, l) {
			n := f.ask(at, "unmeasured-edit", fmt.Sprintf("%s, though its commands read the same for %s, which no new entry names", how, what), "Does the edit leave this config as it was measured?")
			n.of(a.Key).basis = asJSON(sources(c.edits(at.File)))
			continue
		}
		f.fail(at, "unmeasured-change", fmt.Sprintf("%s, and no new entry names %s, so its published numbers would be of something else", how, what), addEntry).of(a.Key)
		return
	}
	if !altered && len(a.entries) > 0 && len(c.shared) == 0 {
		f.note(a.Place, "unchanged-config", "an entry names this config, and nothing changes it: it is measured again").of(a.Key)
	}
}

const launchFileChanges = "the launch file changes"

// alteration says where and how the change alters what a lane measures, or "".
func (c *change) alteration(a *affected, l *lane) (diag.Place, string) {
	switch {
	case a.old == nil:
		return a.Place, "the config is new"
	case a.edited && !c.hadPoints(a, l):
		return a.Place, "the config changes"
	}
	for _, file := range a.files {
		switch isRecipe := ofOurs(l.Source) && !helperFile.MatchString(file); {
		case c.head.has(file) && !slices.Contains(l.files(), file) || sameMeaning(c.fork, c.head, file):
		case isRecipe && maps.Equal(c.fork.launchesOf(a.old), c.head.launchesOf(a.Config)):
		default:
			return c.firstEdit(file), launchFileChanges
		}
	}
	return nowhere, ""
}

// hadPoints reports whether the merge base has every point of a lane, so that an
// edit which only takes points away needs no measuring.
func (c *change) hadPoints(a *affected, l *lane) bool {
	if a.Faulty() || a.old.Faulty() || len(a.Unknown)+len(a.old.Unknown) > 0 || ofOurs(l.Source) && !isSubset(c.head.launchesOf(a.Config), c.fork.launchesOf(a.old)) {
		return a.EqualOutsideScenarios(a.old) && a.EqualScenario(a.old, l.Scenario)
	}
	for _, row := range l.rows {
		for _, conc := range row.Conc {
			if !c.fork.hasPoint(row, conc) {
				return false
			}
		}
	}
	return true
}

func isSubset(part, whole map[pointKey]string) bool {
	for key, launch := range part {
		if whole[key] != launch {
			return false
		}
	}
	return true
}

// launchesAlike reports whether a lane's script reads the same on both sides, as
// when an edit is in another config's branch. Only conditions that reading cannot
// decide may still differ.
func (c *change) launchesAlike(a *affected, l *lane) bool {
	read := func(l *lane) (texts []string) {
		for _, p := range l.all() {
			for _, s := range p.settings {
				texts = append(texts, s.String())
			}
			for _, command := range p.commands {
				if !onlyMentions(command.Words) || len(command.Writes) > 0 {
					texts = append(texts, shellscan.Show(shellscan.Join(slices.Concat(command.Words, command.Input, command.Writes))+p.helpersOf(command, ".py", ".patch", ".diff")))
				}
			}
		}
		return texts
	}
	return isShell(l.File) && slices.ContainsFunc(c.fork.lanesOf(a.old), func(old *lane) bool {
		return len(old.rows) > 0 && setupOf(old.Row) == setupOf(l.Row) && slices.Equal(read(old), read(l)) && old.unread == nil && l.unread == nil
	})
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
