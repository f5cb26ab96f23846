package sweep

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/executor/kinds"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

// SetAsideDamaged makes each point whose record cannot be read a missing one, and
// returns those records' paths.
func (s *Sweep) SetAsideDamaged() (paths []string, err error) {
	lock, err := s.awaitLock()
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	for _, j := range s.jobs {
		for _, p := range j.Points {
			path := j.damagedRecord(p)
			if path == "" {
				continue
			}
			if _, err := runfolder.SetAside(j.dir, runfolder.PointDir(j.dir, p.Name)); err != nil {
				return nil, err
			}
			paths = append(paths, path)
			if err := s.reopen(j, model.Reason{Code: "unreadable", Message: path + " was damaged"}); err != nil {
				return nil, err
			}
		}
	}
	return paths, nil
}

// damagedRecord returns the path of a point's record if that is not its record, and else "".
func (j *job) damagedRecord(p worker.PointSpec) string {
	dir := runfolder.PointDir(j.dir, p.Name)
	path := runfolder.RecordPath(dir)
	var record resultjson.Record
	var eval resultjson.Eval
	into, id := any(&record), &record.Identity
	if p.IsEval() {
		path, into, id = runfolder.EvalRecordPath(dir), &eval, &eval.Identity
	}
	err := runfolder.ReadJSON(path, into)
	if errors.As(err, new(diag.List)) || err == nil && id.Load() != p.Identity.Load() && !p.Workload.Traits().Searches {
		return path
	}
	return ""
}

// reopen records that a job has work to do again, unless it is still at work.
func (s *Sweep) reopen(j *job, cause model.Reason) error {
	if j.onCluster() {
		return nil
	}
	j.last = runfolder.Event{Job: j.Name, State: runfolder.StateInterrupted, Cause: &cause}
	return s.Folder.Append(j.last)
}

// onCluster reports whether the job may be queued or running with no process to drive it.
func (j *job) onCluster() bool {
	status, _ := worker.ReadStatus(j.dir)
	return kinds.Of(j.Pool).Detached && j.handle != "" && !j.last.State.Final() && !status.State.Final()
}

// OlderMethod reports whether an earlier version of the method planned any job.
func (s *Sweep) OlderMethod() bool { return slices.ContainsFunc(s.jobs, (*job).olderMethod) }

func (j *job) olderMethod() bool { return j.Method != load.MethodVersion }

// checkMethod refuses to go on with an experiment that an earlier method began.
func (s *Sweep) checkMethod() error {
	if !s.OlderMethod() {
		return nil
	}
	return diag.WithFix(fmt.Errorf("run %d was begun by an infersweep that measures in another way, and the difference would pass for one between its variants", s.Folder.Run.ID),
		"start it anew, or resume it with the infersweep that began it")
}

// renewFingerprints gives the points that a job of an earlier method lacks
// fingerprints of their own, since this build will measure them.
func (j *job) renewFingerprints() error {
	if !j.olderMethod() {
		return nil
	}
	missing, err := j.Missing(j.dir)
	if err != nil {
		return err
	}
	for i := range j.Points {
		if p := &j.Points[i]; slices.ContainsFunc(missing, func(m worker.PointSpec) bool { return m.Name == p.Name }) {
			p.Identity.Fingerprint = p.Identity.Fingerprint.With(strconv.Itoa(load.MethodVersion))
		}
	}
	j.Method = load.MethodVersion
	return writeJob(j.dir, j.Job)
}

// withResumeFix gives the faults of damaged records the advice that mends them.
func (s *Sweep) withResumeFix(err error) error {
	faults, _ := errors.AsType[diag.List](err)
	for i := range faults {
		pointDir := filepath.Dir(faults[i].File)
		if _, statErr := os.Stat(runfolder.JobPath(filepath.Dir(pointDir))); statErr == nil {
			faults[i].Fix = fmt.Sprintf("measure the point again with: infersweep run --resume %d", s.Folder.Run.ID)
		}
	}
	return err
}
