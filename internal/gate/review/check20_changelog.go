package review

import (
	"maps"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/changelog"
)

// checkChangelog reports the faults of `changelog check`, against the merge base.
func checkChangelog(c *change, f *findings) {
	touches := func(part string) bool {
		return slices.ContainsFunc(slices.Collect(maps.Keys(c.touched)), func(file string) bool {
			return strings.HasPrefix(strings.TrimPrefix(strings.TrimPrefix(file, c.head.root), ".github/"), part)
		})
	}
	switch {
	case touches(strings.TrimSuffix(changelog.FileName, ".yaml")):
		f.judged("the changelog is right")
	case touches("configs/"):
		f.skip("the change adds no entry")
	case slices.ContainsFunc(c.planFaults, func(f diag.Fault) bool { return f.Rule == catalog.RuleUnreadFile && f.Severity == diag.Error }):
		f.judged("a file of the project is not read")
	default:
		f.skip("the change touches neither the changelog nor the catalog")
		return
	}
	old := c.oldCatalogFaults()
	for _, fault := range c.planFaults.Sorted() {
		switch {
		case fault.Rule == badCatalog && (old[fault.Message] || c.fork.hasOldLayout()):
			f.ask(diag.Place{File: c.head.changelogFile()}, "old-catalog", "no plan can be made, since the catalog was faulty or of an older form before this change",
				"Do the new entries name the right configs?").Inherited = true
		case fault.Rule == badCatalog && (touches("utils/matrix_logic/validation.py") || touches("infx/matrix/validation.py")):
			f.ask(fault.Place, "new-schema", "no plan can be made, and the change edits upstream's schema: "+fault.Message, "Does its schema allow this?")
		case fault.Rule == changelog.RuleNoAdditions && f.outcome == NotApplicable:
		case fault.Rule == "unlisted-config" || fault.Rule == "unchanged-config": // Check 21 knows the launch files too
		case fault.Severity == diag.Error:
			f.fail(fault.Place, fault.Rule, fault.Message, fault.Fix)
		default:
			f.note(fault.Place, fault.Rule, fault.Message).Fix = fault.Fix
		}
	}
}

const badCatalog = "bad-catalog"

// oldCatalogFaults returns the faults of the merge base's catalog, if the head's has any.
func (c *change) oldCatalogFaults() map[string]bool {
	old := map[string]bool{}
	if slices.ContainsFunc(c.planFaults, func(f diag.Fault) bool { return f.Rule == badCatalog }) {
		_, faults := catalog.Salvage(c.fork.files)
		for _, fault := range faults {
			if fault.Severity == diag.Error {
				old[fault.Message] = true
			}
		}
	}
	return old
}
