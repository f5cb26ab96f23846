package checks

import (
	"maps"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/gate/change"
	"github.com/infersweep/infersweep/internal/gate/review"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/changelog"
)

// checkChangelog reports the faults of `changelog check`, against the merge base.
func checkChangelog(c *checker, f *findings) {
	touches := func(part string) bool {
		return slices.ContainsFunc(slices.Collect(maps.Keys(c.Touched)), func(file string) bool {
			return strings.HasPrefix(strings.TrimPrefix(strings.TrimPrefix(file, c.Head.Root), ".github/"), part)
		})
	}
	switch {
	case touches(strings.TrimSuffix(changelog.FileName, ".yaml")):
		f.passByDefault("the changelog is right")
	case touches("configs/"):
		f.skip("the change adds no entry")
	case slices.ContainsFunc(c.PlanFaults, func(f diag.Fault) bool { return f.Rule == catalog.RuleUnreadFile && f.Severity == diag.Error }):
		f.passByDefault("a file of the project is not read")
	default:
		f.skip("the change touches neither the changelog nor the catalog")
		return
	}
	old := c.oldCatalogFaults()
	for _, fault := range c.PlanFaults.Sorted() {
		switch {
		case fault.Rule == changelog.RuleBadCatalog && (old[fault.Message] || hasOldLayout(c.MergeBase)):
			f.ask(diag.Place{File: changelog.Path(c.Head.Files)}, "old-catalog", "no plan can be made, since the catalog was faulty or of an older form before this change",
				"Do the new entries name the right configs?").Inherited = true
		case fault.Rule == changelog.RuleBadCatalog && (touches("utils/matrix_logic/validation.py") || touches("infx/matrix/validation.py")):
			f.ask(fault.Place, "new-schema", "no plan can be made, and the change edits upstream's schema: "+fault.Message, "Does its schema allow this?")
		case fault.Rule == changelog.RuleNoAdditions && f.outcome == review.NotApplicable:
		case fault.Rule == changelog.RuleUnlistedConfig || fault.Rule == changelog.RuleUnchangedConfig: // Check 21 knows the launch files too
		case fault.Severity == diag.Error:
			f.fail(fault.Place, fault.Rule, fault.Message, fault.Fix)
		default:
			f.note(fault.Place, fault.Rule, fault.Message).Fix = fault.Fix
		}
	}
}

// hasOldLayout reports whether the catalog is where upstream had it until July 2026.
func hasOldLayout(s *change.Side) bool { return s.Has(".github/" + catalog.RunnersFile) }

// oldCatalogFaults returns the faults of the merge base's catalog, if the head's has any.
func (c *checker) oldCatalogFaults() map[string]bool {
	old := map[string]bool{}
	if slices.ContainsFunc(c.PlanFaults, func(f diag.Fault) bool { return f.Rule == changelog.RuleBadCatalog }) {
		_, faults := catalog.Salvage(c.MergeBase.Files)
		for _, fault := range faults {
			if fault.Severity == diag.Error {
				old[fault.Message] = true
			}
		}
	}
	return old
}
