package review

import (
	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/plan/changelog"
)

// checkChangelog reports the faults of `changelog check`.
func checkChangelog(c *change, f *findings) {
	f.judged("the changelog is right")
	for _, fault := range c.planFaults.Sorted() {
		switch {
		case fault.Rule == changelog.RuleNoAdditions:
			f.skip("the change adds no entry")
		case fault.Severity == diag.Error:
			f.fail(fault.Place, fault.Rule, fault.Message, fault.Fix)
		default:
			f.note(fault.Place, fault.Rule, fault.Message).Fix = fault.Fix
		}
	}
}
