package runfolder

import (
	"slices"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

// A JobOutline is the part of job.json that reports show.
type JobOutline struct {
	Pool string
	// Runner is the runner label of the job's first point.
	Runner    string
	Simulated bool
	// Points counts the planned points and evals.
	Points int
	// Configs are the keys of its points' configs.
	Configs []string
}

type outlinedPoint struct {
	Name     string
	Identity resultjson.Identity
}

// ReadJobOutline reads the outline of the job at jobDir. It is zero if the job has no
// readable job.json, as in a run against an endpoint.
func ReadJobOutline(jobDir string) JobOutline {
	var job struct {
		Pool      struct{ Name string }
		Simulated bool
		Choice    *struct{}
		Points    []outlinedPoint
	}
	_ = ReadJSON(JobPath(jobDir), &job)
	outline := JobOutline{Pool: job.Pool.Name, Simulated: job.Simulated, Points: len(job.Points)}
	if job.Choice != nil { // its points are candidates, and those that it chose have a folder
		folders, _ := subfolders(jobDir)
		outline.Points = len(slices.DeleteFunc(folders, func(name string) bool {
			return !slices.ContainsFunc(job.Points, func(p outlinedPoint) bool { return p.Name == name })
		}))
	}
	if len(job.Points) > 0 {
		outline.Runner = job.Points[0].Identity.Runner
	}
	for _, p := range job.Points {
		if key := p.Identity.ConfigKey; key != "" && !slices.Contains(outline.Configs, key) {
			outline.Configs = append(outline.Configs, key)
		}
	}
	return outline
}

// JobProgress is the part of status.json that reports show.
type JobProgress struct {
	State State  `json:"state"`
	Node  string `json:"node"`
	// Point is being measured, and Done of its Total requests have ended.
	Point   string        `json:"point"`
	Done    int           `json:"done"`
	Total   int           `json:"total"`
	Cause   *model.Reason `json:"cause"`
	LogTail []string      `json:"log_tail"`
}

// ReadJobProgress reads the progress of the job at jobDir. It is zero if the job has
// no readable status.json.
func ReadJobProgress(jobDir string) JobProgress {
	var progress JobProgress
	if ReadJSON(StatusPath(jobDir), &progress) != nil {
		return JobProgress{}
	}
	return progress
}
