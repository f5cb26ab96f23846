// Package worker carries out one job: it boots the engine, waits until that has
// answered a real request, measures each point beside it, and writes the results.
//
// It is the same program wherever an executor starts it. It reads job.json and
// writes only in that folder. What a point is, the sweep has said there already.
// Points that have a result are skipped, so a job can be started again at any
// time; a lock keeps a second worker waiting until the first has gone.
package worker

import (
	"cmp"
	"time"

	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/container"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// A Job is one boot of an engine and the points measured on it: the content of
// job.json.
type Job struct {
	Name   string        `json:"name"`
	Pool   executor.Pool `json:"pool"`
	Launch model.Launch  `json:"launch"`
	// ImageName is the row's image. Image and ModelRevision are what the sweep
	// fetched, if it could.
	ImageName     string          `json:"image_name"`
	Image         container.Image `json:"image,omitzero"`
	ModelRevision string          `json:"model_revision,omitempty"`
	// Weights is the Hub model that the job gets onto its nodes itself, if any.
	Weights string `json:"weights,omitempty"`
	// Recipe is the file that the launch came from, if any.
	Recipe string `json:"recipe,omitempty"`
	// ScriptsOf is the id of the run whose copy of upstream's scripts is used, if
	// that is not the job's own run.
	ScriptsOf int64 `json:"scripts_of,omitempty"`
	// Install says how to get the engine, should it be missing.
	Install   string `json:"install,omitempty"`
	Simulated bool   `json:"simulated,omitempty"`
	// Untrusted is set for a fork's job, whose containers are kept from the host.
	Untrusted bool `json:"untrusted,omitempty"`
	// Method is the version of the method that the points' fingerprints hold.
	// Jobs of the first version do not say.
	Method int `json:"method_version,omitempty"`
	// Nodes is how many machines the job takes, and GPUs how many on each.
	Nodes    int             `json:"nodes"`
	GPUs     int             `json:"gpus"`
	Timeouts recipe.Timeouts `json:"timeouts"`
	// Profiler, if set, takes a profile of each point once all are measured.
	Profiler *recipe.Profiler `json:"profiler,omitempty"`
	// Hold keeps an engine that is alive but has failed up until the job is cancelled.
	Hold   bool        `json:"hold,omitempty"`
	Points []PointSpec `json:"points"`
	// Choice, if set, says which of the points are measured, and in what order.
	Choice *Choice `json:"choice,omitempty"`
	// Budget, unless 0, is how long the job may hold its machines. It then ends as
	// done, with the points that it has.
	Budget time.Duration `json:"budget_ns,omitempty"`
	// SpentUSD is what the run had spent of the launch's cap when the job was last started.
	SpentUSD float64 `json:"spent_before_usd,omitempty"`
}

// ReadJob reads the job whose folder is dir. From then on, this process hides
// the job's secrets in all that it writes.
func ReadJob(dir string) (Job, error) {
	var job Job
	err := runfolder.ReadJSON(runfolder.JobPath(dir), &job)
	secret.AddVariables(job.secrets()...)
	return job, err
}

// Missing returns what the job at dir has yet to measure. Of a job with a choice,
// only the next point is known.
func (j Job) Missing(dir string) ([]PointSpec, error) {
	if j.Choice != nil {
		return j.nextChosen(dir)
	}
	return j.Unmeasured(dir)
}

// Unmeasured returns the points of the job at dir that have no result, or a failed one.
func (j Job) Unmeasured(dir string) ([]PointSpec, error) {
	var missing []PointSpec
	for _, p := range j.Points {
		done, err := p.hasResult(dir)
		if err != nil {
			return nil, err
		}
		if !done {
			missing = append(missing, p)
		}
	}
	return missing, nil
}

// Evaluates reports whether the job's points are evals. They all are, or none is.
func (j Job) Evaluates() bool { return len(j.Points) > 0 && j.Points[0].IsEval() }

// InstallFix is the advice for a job whose program is missing.
func (j Job) InstallFix() string { return cmp.Or(j.Install, "check the command in "+j.Recipe) }

// projectOf returns the project that a job's folder lies in.
func projectOf(dir string) string { return runfolder.ProjectOf(runfolder.RunDirOf(dir)) }
