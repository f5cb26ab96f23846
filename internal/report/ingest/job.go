package ingest

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// A Job is the latest state of one job of a run folder.
type Job struct {
	Name      string          `json:"name"`
	State     runfolder.State `json:"state"`
	Pool      string          `json:"pool,omitempty"`
	Hardware  string          `json:"hardware,omitempty"`
	Node      string          `json:"node,omitempty"`
	Simulated bool            `json:"simulated,omitempty"`
	// Configs are the keys of its points' configs.
	Configs []string `json:"configs,omitempty"`
	// Handle is what its executor calls it. Attached is set if it ends with the run's process.
	Handle   string `json:"handle,omitempty"`
	Attached bool   `json:"attached,omitempty"`
	// Planned and Measured count points and evals.
	Planned  int `json:"planned"`
	Measured int `json:"measured"`
	// Point is being measured, and Done of its Total requests have ended.
	Point     string        `json:"point,omitempty"`
	Done      int           `json:"done,omitempty"`
	Total     int           `json:"total,omitempty"`
	StartedAt time.Time     `json:"started_at,omitzero"`
	EndedAt   time.Time     `json:"ended_at,omitzero"`
	Cause     *model.Reason `json:"cause,omitempty"`
	LogTail   []string      `json:"log_tail,omitempty"`
	// Logs are the names of its log files.
	Logs []string `json:"logs"`
	// Profiles has the names of those that it took, by the folder of their point.
	Profiles map[string][]string `json:"profiles,omitempty"`
}

// readJobs needs the run's points, evals and files.
func (r *Run) readJobs(folder *runfolder.Folder, events []runfolder.Event) error {
	names, err := folder.Jobs()
	if err != nil {
		return err
	}
	r.Jobs = make([]Job, len(names))
	byName := map[string]*Job{}
	for i, name := range names {
		r.Jobs[i] = plannedJob(name, folder.JobDir(name))
		byName[name] = &r.Jobs[i]
	}
	with := func(name string, do func(*Job)) {
		if j := byName[name]; j != nil {
			do(j)
		}
	}
	for _, e := range events {
		with(e.Job, func(j *Job) { j.follow(e) })
	}
	for _, p := range r.Points {
		with(p.Job, func(j *Job) {
			j.Hardware, j.Simulated = cmp.Or(j.Hardware, p.Hardware), j.Simulated || p.Simulated
			if p.Verdict != model.Failed {
				j.Measured++
			}
		})
	}
	for _, e := range r.Evals {
		with(e.Job, func(j *Job) { j.Measured = min(j.Measured+1, j.Planned) })
	}
	for _, f := range r.Files {
		profiled, _ := runfolder.ProfileOf(f.Name)
		with(profiled, func(j *Job) { j.addProfile(f.Name) })
		if dir, name := path.Split(f.Name); runfolder.IsLog(name) {
			with(path.Base(dir), func(j *Job) { j.Logs = append(j.Logs, name) })
		}
	}
	for i := range r.Jobs {
		j := &r.Jobs[i]
		j.addProgress(folder.JobDir(j.Name))
		count := JobCount{Hardware: j.Hardware, Total: 1, Simulated: j.Simulated}
		if j.State == runfolder.StateDone {
			count.Succeeded = 1
		}
		// A job that was cancelled says nothing of its hardware.
		if j.Hardware != "" && (j.State == runfolder.StateDone || j.State == runfolder.StateFailed) {
			r.JobCounts = append(r.JobCounts, count)
		}
	}
	r.JobCounts = SumByAccelerator(r.JobCounts)
	r.addRefusals(events)
	return nil
}

// addRefusals gives each refused job a place among the others, and keeps the refusals that none of them tells.
func (r *Run) addRefusals(events []runfolder.Event) {
	reasons, refused := runfolder.Refusals(events)
	for _, j := range refused {
		r.Jobs = append(r.Jobs, Job{Name: j.Name, State: runfolder.StateRefused, Pool: j.Pool, Configs: j.Configs, Planned: j.Planned, Cause: &j.Cause, Logs: []string{}})
		reasons = slices.DeleteFunc(reasons, func(reason model.Reason) bool { return strings.Contains(j.Cause.Message, reason.Message) })
	}
	slices.SortStableFunc(r.Jobs, func(a, b Job) int { return cmp.Compare(a.Name, b.Name) })
	r.Refusals = reasons
}

// Abandon says what is known of a job whose run no process drives. runDir is
// empty if the run's folder is not at hand.
func (j *Job) Abandon(runID int64, runDir string) {
	if j.State.Final() || j.State == runfolder.StateRefused {
		return
	}
	left := runfolder.AbandonedJob{Last: j.State, Handle: j.Handle, Attached: j.Attached}
	if runDir != "" {
		left.Dir = runfolder.JobDir(runDir, j.Name)
	}
	j.State, j.Cause = left.Status(runID)
}

func plannedJob(name, dir string) Job {
	plan := runfolder.ReadJobOutline(dir)
	return Job{
		Name: name, State: runfolder.StateQueued, Pool: plan.Pool, Hardware: hardware.OfLabel(plan.Runner),
		Simulated: plan.Simulated, Configs: plan.Configs, Planned: plan.Points, Logs: []string{},
	}
}

func (j *Job) follow(e runfolder.Event) {
	if e.State == "" {
		return
	}
	j.State, j.Point, j.Cause, j.LogTail, j.EndedAt = e.State, e.Point, e.Cause, e.LogTail, time.Time{}
	if e.Handle != "" {
		j.Handle, j.Attached = e.Handle, e.Attached
	}
	if e.State.Final() {
		j.EndedAt = e.Time
	} else if j.StartedAt.IsZero() && e.State != runfolder.StateQueued {
		j.StartedAt = e.Time
	}
}

// addProgress adds what only the worker knows: its node, and how far it has come.
func (j *Job) addProgress(dir string) {
	status := runfolder.ReadJobProgress(dir)
	j.Node = status.Node
	if !j.State.Final() && status.State != "" && status.State != runfolder.StateQueued {
		j.State, j.Cause, j.LogTail = status.State, status.Cause, status.LogTail
		j.Point, j.Done, j.Total = status.Point, status.Done, status.Total
	}
}
