package runfolder

import "github.com/infersweep/infersweep/internal/model"

// StateRefused is that of a planned job that could not run, and so has no folder.
const StateRefused State = "refused"

// CodeRevised is the cause of an event that voids the run's earlier refusals.
const CodeRevised = "revised"

// A RefusedJob was planned, and never written to the run.
type RefusedJob struct {
	Name    string   `json:"name"`
	Pool    string   `json:"pool"`
	Configs []string `json:"configs"`
	// Planned counts its points and evals.
	Planned int          `json:"planned"`
	Cause   model.Reason `json:"cause"`
}

// Refusals returns why the run's latest plan left some points out, and the jobs
// that were refused. A point may be refused before it has a job.
func Refusals(events []Event) (reasons []model.Reason, jobs []RefusedJob) {
	for _, e := range events {
		jobs = append(jobs, e.Refused...)
		switch {
		case e.Job != "" || e.State != "" || e.Cause == nil:
		case e.Cause.Code == CodeRevised:
			reasons, jobs = nil, nil
		default:
			reasons = append(reasons, *e.Cause)
		}
	}
	return reasons, jobs
}
