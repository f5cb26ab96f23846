package review

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/plan/matrix"
)

// jobFamily returns what the names of a row's jobs begin with in upstream's workflow.
func jobFamily(row matrix.Row) string {
	family := row.Workload()
	switch {
	case row.EvalOnly && row.Agentic():
		family += " eval"
	case row.EvalOnly:
		family = "eval"
	case !row.MultiNode() && !row.Agentic():
		return "single-node" // of any length, since the canary's name has none
	}
	if row.MultiNode() {
		family = "multi-node " + family
	}
	return family
}

// jobCounts counts by family. Skipped jobs and collectors prove nothing.
func (c *change) jobCounts(r *run) (planned, succeeded map[string]int) {
	planned, succeeded = map[string]int{}, map[string]int{}
	for _, row := range c.plan.Rows() {
		planned[jobFamily(row)]++
	}
	for _, job := range r.Jobs {
		family, _, ok := strings.Cut(job.Name, " /")
		if family == "canary" || strings.HasPrefix(family, "single-node ") {
			family = "single-node"
		}
		if ok && job.Conclusion == "success" {
			succeeded[family]++
		}
	}
	return planned, succeeded
}

// countJobs asks that as many jobs succeeded as the plan has rows, unless other runs make up for them.
func (c *change) countJobs(f *findings, r *run) {
	planned, succeeded := c.jobCounts(r)
	for _, family := range slices.Sorted(maps.Keys(planned)) {
		if message := fmt.Sprintf("%d of %d %s jobs succeeded", succeeded[family], planned[family], q(family)); succeeded[family] >= planned[family] {
			f.pass(nowhere, "jobs", message).in(r.String())
		} else if len(c.evidence.runs) == 1 {
			f.fail(nowhere, "missing-jobs", message, sweepAgain).in(r.String())
		}
	}
}
