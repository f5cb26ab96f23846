package review

import (
	"fmt"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/plan/changelog"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

// checkAppendOnly asks that an append-only change leave every old point as it was measured.
func checkAppendOnly(c *change, f *findings) {
	appends := slices.ContainsFunc(c.plan.Entries, func(e changelog.Entry) bool { return e.AppendOnly })
	f.skip("no new entry is append-only")
	for _, fault := range c.planFaults {
		about := strings.HasPrefix(fault.Rule, "append-only") || strings.Contains(fault.Message, "append-only")
		unplanned := appends && (fault.Rule == badCatalog || fault.Rule == "unknown-key")
		if fault.Severity == diag.Error && (about || unplanned) {
			f.fail(fault.Place, fault.Rule, fault.Message, fault.Fix)
		}
	}
	if !appends || len(f.list) > 0 {
		return
	}
	f.judged("every old row is unchanged, and so is each file that it runs")
	for _, a := range c.affected {
		if a.old != nil {
			c.judgeOldRows(f, a)
		}
	}
	for _, file := range c.shared {
		if c.fork.has(file) {
			c.askAboutEdits(f, file, "a shared file changes", "")
		}
	}
}

func (c *change) judgeOldRows(f *findings, a *affected) {
	before, now := len(f.list), c.head.lanesOf(a.Config)
	for _, old := range c.fork.lanesOf(a.old) {
		if ofOurs(old.Source) {
			c.judgeOldPoints(f, a, old)
		}
		for _, file := range old.files() {
			if c.touched[file] && (old.Kind != recipe.OwnRecipe || file != old.File) {
				c.askAboutEdits(f, file, "old rows run this file too", a.Key)
			}
		}
		i := slices.IndexFunc(now, func(l *lane) bool { return len(old.rows) > 0 && len(l.rows) > 0 && setupOf(l.Row) == setupOf(old.Row) })
		if i >= 0 && now[i].File != old.File && old.Kind != recipe.OwnRecipe {
			f.ask(now[i].at(), "append-only-launch", "old rows now run this file in place of "+q(old.File), "Are the old points launched as they were?").of(a.Key)
		}
	}
	if len(f.list) == before {
		f.pass(a.Place, "append-only", "the old rows are launched as they were").of(a.Key)
	}
}

func (c *change) askAboutEdits(f *findings, file, message, key string) {
	if sameMeaning(c.fork, c.head, file) {
		return
	}
	n := f.ask(c.firstEdit(file), "append-only-launch", message, "Can these edits reach only the new points?").of(key)
	n.Detail = c.hunks(file)
	n.basis = asJSON(sources(c.edits(file)))
}

func sources(edits []edit) (lines []string) {
	for _, e := range edits {
		lines = append(lines, fmt.Sprint(e.added, e.Source))
	}
	return lines
}

// judgeOldPoints compares the resolved launches of a recipe of ours.
func (c *change) judgeOldPoints(f *findings, a *affected, old *lane) {
	before, now := c.fork.launchesOf(a.old), c.head.launchesOf(a.Config)
	for _, row := range old.rows {
		for _, conc := range row.Conc {
			if key := (pointKey{setupOf(row), conc, false}); before[key] != now[key] {
				f.fail(a.Place, "append-only-changed", fmt.Sprintf("the old point %s would be launched or measured in another way", q(pointName(row, conc))),
					"keep its launch, which `max_conc` also changes when a higher concurrency is added; or remove `append-only`").of(a.Key)
				return
			}
		}
	}
}
