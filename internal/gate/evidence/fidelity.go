package evidence

import (
	"path/filepath"
	"slices"

	"github.com/infersweep/infersweep/internal/gate/change"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// A Fidelity is the result of that task for a config, launched as the head would launch it.
type Fidelity struct {
	model.Fidelity
	Run       *Run
	Simulated bool
	// OfBase is set if each recording of the reference is a file of the base
	// that the change leaves alone, or is in a run that launched what the merge base would.
	OfBase bool
}

// Fidelities returns what the runs have for a config, whether or not the plan asks for it.
// A recording that was compared with nothing is left out.
func (e *Evidence) Fidelities(key string) (all []Fidelity) {
	for _, r := range e.Runs {
		if r.folder == nil {
			continue
		}
		for _, record := range r.folder.evals {
			i := slices.IndexFunc(record.Tasks, func(t model.TaskResult) bool { return t.Fidelity != nil && !t.Fidelity.LacksOnlyReference() })
			if i < 0 || record.ConfigKey != key {
				continue
			}
			planned, ok := findPlanned(runfolder.JobDir(r.Dir, record.Job), record.Folder)
			if !ok || !launchesAlike(e.change.Head, planned) {
				continue
			}
			recordings := planned.point.Recordings()
			foreign := func(path string) bool { return !e.isOfBase(r, path, key) }
			all = append(all, Fidelity{*record.Tasks[i].Fidelity, r, record.Simulated, len(recordings) > 0 && !slices.ContainsFunc(recordings, foreign)})
		}
	}
	return all
}

// isOfBase takes the path of a recording as run r names it.
func (e *Evidence) isOfBase(r *Run, path, key string) bool {
	if name := filepath.ToSlash(path); filepath.IsLocal(path) && e.change.MergeBase.Has(name) {
		return !e.change.Touched[name]
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(runfolder.ProjectOf(r.Dir), path)
	}
	dir := filepath.Dir(path)
	planned, ok := findPlanned(filepath.Dir(dir), filepath.Base(dir))
	return ok && planned.point.Identity.ConfigKey == key && launchesAlike(e.change.MergeBase, planned)
}

// findPlanned returns a point of the job in a folder, if there is such a job and point.
func findPlanned(jobDir, point string) (jobPoint, bool) {
	job, err := worker.ReadJob(jobDir)
	i := slices.IndexFunc(job.Points, func(p worker.PointSpec) bool { return p.Name == point })
	if err != nil || i < 0 {
		return jobPoint{}, false
	}
	return jobPoint{job, job.Points[i]}, true
}

// launchesAlike reports whether a side would boot an eval's engine as its job did, whatever it would ask.
func launchesAlike(side *change.Side, planned jobPoint) bool {
	id := planned.point.Identity
	config := side.Catalog().Config(id.ConfigKey)
	if config == nil {
		return false
	}
	for _, item := range side.Items(config) {
		for _, row := range item.Rows {
			if row.SetupID() != id.RecipeFingerprint {
				continue
			}
			row.Eval = matrix.Eval{Marked: true, RunEval: true, EvalOnly: true}
			// The evals of a batch share the launch of the highest concurrency.
			for _, p := range planned.job.Points {
				resolved, err := resolveLike(side, planned.job, row, p.Identity.Conc)
				if err == nil && sweep.SameLaunch(planned.job, planned.point, resolved) {
					return true
				}
			}
		}
	}
	return false
}
