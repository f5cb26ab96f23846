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
	"encoding/json"
	"path/filepath"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/container"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

// The files of a job's folder.
const (
	JobFile    = "job.json"
	StatusFile = "status.json"
	// EngineLog has the output of the process that gets the load. Each other
	// process has a log named after it.
	EngineLog = "engine.log"
	// attemptsDir keeps what earlier tries left of the points that they failed.
	attemptsDir = "attempts"
	lockFile    = "lock"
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
	// Hold keeps an engine that is alive but has failed up until the job is cancelled.
	Hold   bool        `json:"hold,omitempty"`
	Points []PointSpec `json:"points"`
}

// A PointSpec is what to measure for one row at one concurrency.
type PointSpec struct {
	// Name is the name of its folder.
	Name     string         `json:"name"`
	Row      ordered.Object `json:"row"`
	Identity model.Identity `json:"-"`
	Load     load.Spec      `json:"load"`
	Eval     *Eval          `json:"eval,omitempty"`
	Replay   *Replay        `json:"replay,omitempty"`
	// Inputs has the digest of each of the user's files that the point depends on, by path.
	Inputs map[string]string `json:"inputs,omitempty"`
}

// pointJSON is a [PointSpec] with its identity under a record's keys.
type pointJSON struct {
	plainPoint
	Identity resultjson.Identity `json:"identity"`
}

// plainPoint is a [PointSpec] without its JSON methods.
type plainPoint PointSpec

// MarshalJSON writes the point as job.json has it.
func (p PointSpec) MarshalJSON() ([]byte, error) {
	return ordered.Marshal(pointJSON{plainPoint(p), resultjson.Identity{Identity: p.Identity}})
}

// UnmarshalJSON reads the point from job.json.
func (p *PointSpec) UnmarshalJSON(data []byte) error {
	var read pointJSON
	err := json.Unmarshal(data, &read)
	*p = PointSpec(read.plainPoint)
	p.Identity = read.Identity.Identity
	return err
}

// ReadJob reads the job whose folder is dir. From then on, this process hides
// the job's secrets in all that it writes.
func ReadJob(dir string) (Job, error) {
	var job Job
	err := runfolder.ReadJSON(filepath.Join(dir, JobFile), &job)
	secret.AddVariables(job.secrets()...)
	return job, err
}

// ReadRecord returns the record of a point of the job at dir, or nil if the
// point has not finished.
func ReadRecord(dir, point string) (*model.Point, error) {
	return runfolder.ReadPoint(filepath.Join(dir, point))
}

// Missing returns the points of the job at dir that have no result, or a failed one.
func (j Job) Missing(dir string) ([]PointSpec, error) {
	if j.Evaluates() {
		return j.missingEvals(dir)
	}
	var missing []PointSpec
	for _, p := range j.Points {
		record, err := ReadRecord(dir, p.Name)
		if err != nil {
			return nil, err
		}
		if record == nil || record.Verdict == model.Failed {
			missing = append(missing, p)
		}
	}
	return missing, nil
}

// InstallFix is the advice for a job whose program is missing.
func (j Job) InstallFix() string { return cmp.Or(j.Install, "check the command in "+j.Recipe) }

// projectOf returns the project that a job's folder lies in.
func projectOf(dir string) string {
	return filepath.Join(dir, "..", "..", "..", "..", "..") // .infersweep/runs/ID/jobs/JOB
}
