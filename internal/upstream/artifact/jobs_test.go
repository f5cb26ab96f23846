package artifact_test

import (
	"testing"

	"github.com/infersweep/infersweep/internal/upstream/artifact"
)

func TestAJobsNameGivesItsFamily(t *testing.T) {
	for name, job := range map[string]artifact.Job{
		"canary / a":                  {Workload: "1k1k"},
		"single-node 8k1k / a":        {Workload: "8k1k"},
		"multi-node 8k1k / a":         {Workload: "8k1k", MultiNode: true},
		"eval / a":                    {Workload: "8k1k", Eval: true},
		"agentic / a":                 {Workload: "agentic", Agentic: true},
		"multi-node agentic eval / a": {Workload: "agentic", Agentic: true, MultiNode: true, Eval: true},
	} {
		if got, ok := artifact.JobFamily(name); !ok || got != job.Family() {
			t.Errorf("%s is of the family %q, want %q", name, got, job.Family())
		}
	}
	if _, ok := artifact.JobFamily("collect-results"); ok {
		t.Error("a collector counts as a measurement")
	}
}
