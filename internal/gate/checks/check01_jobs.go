package checks

import (
	"fmt"
	"maps"
	"slices"

	"github.com/infersweep/infersweep/internal/gate/evidence"
	"github.com/infersweep/infersweep/internal/gate/review"
)

// countJobs asks that as many jobs succeeded as the plan has rows, unless other runs make up for them.
func (c *checker) countJobs(f *findings, r *evidence.Run) {
	planned, succeeded := c.evidence.JobCounts(r)
	for _, family := range slices.Sorted(maps.Keys(planned)) {
		if message := fmt.Sprintf("%d of %d %s jobs succeeded", succeeded[family], planned[family], review.Quote(family)); succeeded[family] >= planned[family] {
			f.pass(nowhere, "jobs", message).placeIn(r.String())
		} else if len(c.evidence.Runs) == 1 {
			f.fail(nowhere, "missing-jobs", message, sweepAgain).placeIn(r.String())
		}
	}
}
