package review

import (
	"maps"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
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
	default:
		f.skip("the change touches neither the changelog nor the catalog")
		return
	}
	for _, fault := range c.planFaults.Sorted() {
		switch {
		case fault.Rule == changelog.RuleNoAdditions && f.outcome == NotApplicable:
		case fault.Rule == "unlisted-config" || fault.Rule == "unchanged-config": // Check 21 knows the launch files too
		case fault.Severity == diag.Error:
			f.fail(fault.Place, fault.Rule, fault.Message, fault.Fix)
		default:
			f.note(fault.Place, fault.Rule, fault.Message).Fix = fault.Fix
		}
	}
}
