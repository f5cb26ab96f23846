package sweep

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// ErrStillRunning is the error for a plan that would change a job which a cluster still has.
var ErrStillRunning = errors.New("the project has changed a job that is still on the cluster")

// A revision brings a run's jobs into line with a new plan.
type revision struct {
	*Sweep
	// successors has the planned job that takes each job's folder. Those in added get new ones.
	successors map[*job]*Planned
	added      []*Planned
	// places has where each fingerprint of the plan belongs.
	places map[model.Fingerprint]place
}

type place struct {
	job   *Planned
	point string
}

// Revise replaces the run's plan with one that was made of the same request, and
// fetched. A point is kept if the plan has its fingerprint. The others are set
// aside to be measured again, and Revise returns how many of them had a result.
// It changes nothing if a result would be left with no point to take its place.
func (s *Sweep) Revise(plan *Plan, commit string) (outdated int, err error) {
	lock, err := s.awaitLock()
	if err != nil {
		return 0, err
	}
	defer lock.Close()
	if _, err := s.readEvents(); err != nil {
		return 0, err
	}
	r := newRevision(s, plan)
	if outdated, err = r.check(); err != nil {
		return 0, err
	}
	if slices.ContainsFunc(s.jobs, r.changes) || len(r.added) > 0 {
		s.Folder.Run.Commit = commit
		if err := r.renewFiles(plan); err != nil {
			return 0, err
		}
	}
	if err := r.apply(); err != nil {
		return 0, err
	}
	plan.count(&s.Folder.Run)
	err = errors.Join(s.Folder.SaveRun(),
		s.Folder.Append(runfolder.Event{Cause: &model.Reason{Code: runfolder.CodeRevised, Message: "the run was planned again"}}), plan.writeRefusals(s.Folder))
	if err != nil {
		return 0, err
	}
	revised, err := Open(s.Folder.Dir)
	if err != nil {
		return 0, err
	}
	*s = *revised
	return outdated, nil
}

func newRevision(s *Sweep, plan *Plan) *revision {
	r := &revision{Sweep: s, successors: map[*job]*Planned{}, places: map[model.Fingerprint]place{}}
	for _, planned := range plan.Jobs {
		if planned.Refused {
			continue
		}
		r.added = append(r.added, planned)
		for _, p := range planned.Points {
			r.places[p.Identity.Fingerprint] = place{planned, p.Name}
		}
	}
	// A job keeps its folder if it keeps a point, and else if it is for the same config.
	r.pair(func(j *job, planned *Planned) bool {
		return slices.ContainsFunc(j.Points, func(p worker.PointSpec) bool { return r.places[p.Identity.Fingerprint].job == planned })
	})
	r.pair(func(j *job, planned *Planned) bool {
		return j.Points[0].Identity.ConfigKey == planned.Points[0].Identity.ConfigKey
	})
	number := 0
	for _, j := range s.jobs {
		digits, _, _ := strings.Cut(j.Name, "-")
		n, _ := strconv.Atoi(digits)
		number = max(number, n)
	}
	for i, planned := range r.added {
		digits, key, _ := strings.Cut(planned.Name, "-")
		planned.Name = fmt.Sprintf("%0*d-%s", len(digits), number+i+1, key)
	}
	return r
}

func (r *revision) pair(match func(*job, *Planned) bool) {
	for _, j := range r.jobs {
		if r.successors[j] != nil || len(j.Points) == 0 {
			continue
		}
		if i := slices.IndexFunc(r.added, func(planned *Planned) bool { return match(j, planned) }); i >= 0 {
			r.added[i].Name, r.successors[j] = j.Name, r.added[i]
			r.added = slices.Delete(r.added, i, i+1)
		}
	}
}

// stays reports whether a point keeps its fingerprint and its folder.
func (r *revision) stays(j *job, p worker.PointSpec) bool {
	return r.successors[j] != nil && r.places[p.Identity.Fingerprint] == place{r.successors[j], p.Name}
}

func (r *revision) changes(j *job) bool {
	next := r.successors[j]
	return next == nil || len(next.Points) != len(j.Points) || slices.ContainsFunc(j.Points, func(p worker.PointSpec) bool { return !r.stays(j, p) })
}

// slot says what a point measures, whatever its launch.
func slot(p worker.PointSpec) string {
	id := p.Identity
	return fmt.Sprintln(id.ConfigKey, id.ISL, id.OSL, id.Load(), id.GPUs, p.IsEval())
}

// check counts the results that the plan outdates.
func (r *revision) check() (outdated int, err error) {
	slots := map[string]bool{}
	for _, at := range r.places {
		i := slices.IndexFunc(at.job.Points, func(p worker.PointSpec) bool { return p.Name == at.point })
		if !at.job.lacksProgram {
			slots[slot(at.job.Points[i])] = true
		}
	}
	for _, j := range r.jobs {
		if j.onCluster() && r.changes(j) {
			return 0, ErrStillRunning
		}
		missing, err := j.Missing(j.dir)
		if err != nil {
			return 0, err
		}
		for _, p := range j.Points {
			if r.places[p.Identity.Fingerprint].job != nil || slices.ContainsFunc(missing, func(m worker.PointSpec) bool { return m.Name == p.Name }) {
				continue
			}
			if !slots[slot(p)] {
				return 0, diag.WithFix(
					fmt.Errorf("run %d has measured %s of %s, which the project no longer has or cannot run, so the run was left as it is", r.Folder.Run.ID, p.Name, p.Identity.ConfigKey),
					"mend the faults above or put the config back, or else start a new run")
			}
			outdated++
		}
	}
	return outdated, nil
}

// renewFiles brings the run's copies of the project's files up to date.
func (r *revision) renewFiles(plan *Plan) error {
	// A job on the cluster may copy the scripts at any moment, so they stay unless they differ.
	if slices.ContainsFunc(plan.Jobs, r.needsScript) {
		if _, err := runfolder.SetAside(r.Folder.Dir, runfolder.ScriptsDir(r.Folder.Dir)); err != nil {
			return err
		}
		if err := plan.snapshot(r.Folder); err != nil {
			return err
		}
	}
	return plan.writeChangelog(r.Folder)
}

func (r *revision) needsScript(planned *Planned) bool {
	script := planned.Launch.Script
	return script != nil && !planned.Refused && !slices.ContainsFunc(r.jobs, func(j *job) bool {
		return j.Launch.Script != nil && j.Launch.Script.Digest == script.Digest
	})
}

// apply first sets aside every point that moves or goes, then writes the jobs,
// and last puts back the points that moved. So a kill at any moment leaves no
// result twice, and none under another's fingerprint.
func (r *revision) apply() error {
	moved := map[place]string{}
	for _, j := range r.jobs {
		if err := r.vacate(j, moved); err != nil {
			return err
		}
	}
	for _, j := range r.jobs {
		if err := r.replace(j); err != nil {
			return err
		}
	}
	for _, planned := range r.added {
		if err := writeJob(r.Folder.JobDir(planned.Name), planned.Job); err != nil {
			return err
		}
	}
	for to, from := range moved {
		if err := os.Rename(from, runfolder.PointDir(r.Folder.JobDir(to.job.Name), to.point)); err != nil {
			return err
		}
	}
	for _, j := range r.jobs {
		if r.successors[j] != nil {
			continue
		}
		if _, err := runfolder.SetAside(r.Folder.Dir, j.dir); err != nil {
			return err
		}
	}
	return nil
}

// vacate sets aside a job's points that do not stay, and notes where those lie that the plan keeps.
func (r *revision) vacate(j *job, moved map[place]string) error {
	for _, p := range j.Points {
		if r.stays(j, p) {
			continue
		}
		kept, err := runfolder.SetAside(j.dir, runfolder.PointDir(j.dir, p.Name))
		if err != nil {
			return err
		}
		if to := r.places[p.Identity.Fingerprint]; to.job != nil && kept != "" {
			moved[to] = kept
		}
	}
	return nil
}

// replace writes a job's successor. Its deadlines or its pool may differ even if its points do not.
func (r *revision) replace(j *job) error {
	next := r.successors[j]
	if j.onCluster() {
		return nil
	}
	if r.changes(j) || !j.last.State.Final() && next.Pool.Executor != j.Pool.Executor {
		if err := r.reopen(j, model.Reason{Code: runfolder.CodeRevised, Message: "the project has changed this job"}); err != nil {
			return err
		}
	} else if j.last.State == runfolder.StateDone {
		return nil // its file says how it was measured
	}
	if next == nil {
		return nil
	}
	return writeJob(j.dir, next.Job)
}
