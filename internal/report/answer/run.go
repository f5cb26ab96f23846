package answer

import "github.com/infersweep/infersweep/internal/report/store"

// A Run is a stored run, with the sums of its counts that pages show.
type Run struct {
	store.Run
	// Measured counts the points of any verdict, and WithResults those that did not fail.
	Measured    int `json:"measured"`
	WithResults int `json:"with_results"`
	// NotMeasured counts the planned points that have no verdict.
	NotMeasured   int `json:"not_measured"`
	JobsSucceeded int `json:"jobs_succeeded"`
}

// NewRun returns a run as answers give it.
func NewRun(run store.Run) Run {
	run.JobsTotal = max(run.JobsTotal, run.JobsEnded) // an older store has only the latter
	measured := run.Valid + run.Suspect + run.Failed
	return Run{
		Run: run, Measured: measured, WithResults: run.Valid + run.Suspect,
		NotMeasured: max(0, run.Planned-measured), JobsSucceeded: run.JobsEnded - run.JobsFailed,
	}
}
