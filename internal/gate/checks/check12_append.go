package checks

import (
	"fmt"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/gate/change"
	"github.com/infersweep/infersweep/internal/gate/review"
	"github.com/infersweep/infersweep/internal/plan/changelog"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

// checkAppendOnly asks that an append-only change leave every old point as it was measured.
func checkAppendOnly(c *checker, f *findings) {
	appends := c.AppendOnly()
	f.skip("no new entry is append-only")
	for _, fault := range c.PlanFaults {
		about := strings.HasPrefix(fault.Rule, "append-only") || strings.Contains(fault.Message, "append-only")
		unplanned := appends && (fault.Rule == changelog.RuleBadCatalog || fault.Rule == changelog.RuleUnknownKey)
		if fault.Severity == diag.Error && (about || unplanned) {
			f.fail(fault.Place, fault.Rule, fault.Message, fault.Fix)
		}
	}
	if !appends || len(f.list) > 0 {
		return
	}
	f.passByDefault("every old row is unchanged, and so is each file that it runs")
	for _, config := range c.Configs {
		if config.Old != nil {
			c.judgeOldRows(f, config)
		}
	}
	for _, file := range c.Shared {
		if c.MergeBase.Has(file) {
			c.askAboutEdits(f, file, "a shared file changes", "")
		}
	}
}

func (c *checker) judgeOldRows(f *findings, config *change.Config) {
	before, now := len(f.list), c.Head.Items(config.Config)
	for _, old := range c.MergeBase.Items(config.Old) {
		if old.IsOwnRecipe() {
			c.judgeOldPoints(f, config, old)
		}
		for _, file := range old.Files() {
			if c.Touched[file] && (old.Kind != recipe.OwnRecipe || file != old.File) {
				c.askAboutEdits(f, file, "old rows run this file too", config.Key)
			}
		}
		for _, file := range c.ChangedInputs(old) {
			f.fail(diag.Place{File: file}, "append-only-changed", "the old points were measured with this file as it was", "leave it alone, or remove `append-only`").forConfig(config.Key)
		}
		i := slices.IndexFunc(now, func(item *change.Item) bool {
			return len(old.Rows) > 0 && len(item.Rows) > 0 && item.SetupID() == old.SetupID()
		})
		if i >= 0 && now[i].File != old.File && old.Kind != recipe.OwnRecipe {
			f.ask(now[i].LaunchPlace(), "append-only-launch", "old rows now run this file in place of "+review.Quote(old.File), "Are the old points launched as they were?").forConfig(config.Key)
		}
	}
	if len(f.list) == before {
		f.pass(config.Place, "append-only", "the old rows are launched as they were").forConfig(config.Key)
	}
}

func (c *checker) askAboutEdits(f *findings, file, message, key string) {
	if change.SameMeaning(c.MergeBase, c.Head, file) {
		return
	}
	n := f.ask(c.FirstEdit(file), "append-only-launch", message, "Can these edits reach only the new points?").forConfig(key)
	n.Detail = c.hunks(file)
	n.basis = c.editsBasis(file)
}

// judgeOldPoints compares the resolved launches of a recipe of ours.
func (c *checker) judgeOldPoints(f *findings, config *change.Config, old *change.Item) {
	for _, row := range old.Rows {
		for _, conc := range row.Conc {
			if !c.SamePoint(row, conc) {
				f.fail(config.Place, "append-only-changed", fmt.Sprintf("the old point %s would be launched or measured in another way", review.Quote(change.PointName(row, conc))),
					"keep its launch, which `max_conc` also changes when a higher concurrency is added; or remove `append-only`").forConfig(config.Key)
				return
			}
		}
	}
}
