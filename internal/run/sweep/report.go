package sweep

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/executor/kinds"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

// A Report is what a run folder says of its run.
type Report struct {
	ID        int64              `json:"id"`
	Dir       string             `json:"dir"`
	StartedAt time.Time          `json:"started_at"`
	Commit    string             `json:"commit,omitempty"`
	Asked     []string           `json:"asked"`
	Standing  runfolder.Standing `json:"standing"`
	State     runfolder.State    `json:"state"`
	// Simulated is set if any point is.
	Simulated bool `json:"simulated"`
	Planned   int  `json:"planned"`
	Valid     int  `json:"valid"`
	Suspect   int  `json:"suspect"`
	Failed    int  `json:"failed"`
	// Mode is set if the run chose its points, and Skipped has those that it left out.
	Mode    runfolder.Mode           `json:"mode,omitempty"`
	Skipped []runfolder.SkippedPoint `json:"skipped,omitempty"`
	// Refusals say why some planned points are in no job.
	Refusals []model.Reason `json:"refusals,omitempty"`
	// RefusedJobs are not among Jobs.
	RefusedJobs []runfolder.RefusedJob `json:"refused_jobs,omitempty"`
	Jobs        []JobReport            `json:"jobs,omitzero"`
	Points      resultjson.Records     `json:"points,omitzero"`
	Evals       *EvalReport            `json:"evals,omitempty"`
}

// A JobReport is the latest news of a job.
type JobReport struct {
	Name     string          `json:"name"`
	Pool     string          `json:"pool"`
	State    runfolder.State `json:"state"`
	Handle   string          `json:"handle,omitempty"`
	Node     string          `json:"node,omitempty"`
	Planned  int             `json:"planned"`
	Measured int             `json:"measured"`
	Cause    *model.Reason   `json:"cause,omitempty"`
	LogTail  []string        `json:"log_tail,omitempty"`
	Log      string          `json:"log"`
}

// Report reads the run's state from its folder.
func (s *Sweep) Report() (Report, error) {
	unattended := runfolder.Unattended(s.Folder.Dir)
	events, err := s.readEvents()
	if err != nil {
		return Report{}, err
	}
	measurements, err := s.Folder.Measurements()
	if err != nil {
		return Report{}, s.withResumeFix(err)
	}
	points := model.Pool(measurements)
	run := s.Folder.Run
	r := Report{
		ID: run.ID, Dir: s.Folder.Dir, StartedAt: run.StartedAt, Commit: run.Commit, Asked: run.Asked, Planned: run.Points,
		Mode: run.Mode, Skipped: run.Skipped, Jobs: []JobReport{}, Points: []model.Point{},
	}
	r.Standing, r.State = runfolder.Status(events)
	if !r.State.Final() && unattended {
		r.State = runfolder.StateAbandoned
	}
	r.Refusals, r.RefusedJobs = runfolder.Refusals(events)
	slices.SortStableFunc(points, func(a, b model.Point) int {
		return cmp.Or(cmp.Compare(a.ConfigKey, b.ConfigKey), cmp.Compare(a.Label, b.Label), cmp.Compare(a.ISL, b.ISL), cmp.Compare(a.OSL, b.OSL),
			cmp.Compare(a.GPUs, b.GPUs), cmp.Compare(a.RecipeFingerprint, b.RecipeFingerprint), a.Load().Compare(b.Load()))
	})
	measured := map[string]int{}
	for _, p := range points {
		r.add(p)
	}
	for _, p := range measurements {
		if p.Verdict != model.Failed {
			measured[p.Job]++
		}
	}
	if r.Evals, err = s.reportEvals(measured); err != nil {
		return Report{}, s.withResumeFix(err)
	}
	for _, j := range s.jobs {
		r.Simulated = r.Simulated || j.Simulated
		job := j.report(measured[j.Name])
		if r.State == runfolder.StateAbandoned && !job.State.Final() {
			job.State, job.Cause = runfolder.AbandonedJob{Dir: j.dir, Last: job.State, Handle: j.handle, Attached: !kinds.Of(j.Pool).Detached}.Status(r.ID)
		}
		r.Jobs = append(r.Jobs, job)
	}
	return r, nil
}

// Resumable reports whether a resume has anything left to try.
func (r Report) Resumable() bool {
	return len(r.Refusals) > 0 || slices.ContainsFunc(r.Jobs, func(j JobReport) bool { return j.State != runfolder.StateDone })
}

func (r *Report) add(record model.Point) {
	r.Points, r.Simulated = append(r.Points, record), r.Simulated || record.Simulated
	switch record.Verdict {
	case model.Failed:
		r.Failed++
	case model.Suspect:
		r.Suspect++
	default:
		r.Valid++
	}
}

func (j *job) report(measured int) JobReport {
	r := JobReport{
		Name: j.Name, Pool: j.Pool.Name, Handle: j.handle, Planned: len(j.Planned(j.dir)), Measured: measured,
		State: cmp.Or(j.last.State, runfolder.StateQueued), Cause: j.last.Cause, LogTail: j.last.LogTail,
		Log: runfolder.EngineLogPath(j.dir),
	}
	status, _ := worker.ReadStatus(j.dir)
	// With no process to record it, only the worker knows how far it has come.
	r.Node = status.Node
	if !r.State.Final() && status.State != runfolder.StateQueued {
		r.State, r.Cause, r.LogTail = status.State, status.Cause, status.LogTail
	}
	return r
}

// driven reports whether a process is running the sweep.
func (s *Sweep) driven() bool {
	lock, err := s.lock()
	if err == nil {
		_ = lock.Close()
	}
	return errors.Is(err, errDriven)
}
