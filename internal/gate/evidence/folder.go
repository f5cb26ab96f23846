package evidence

import (
	"cmp"
	"slices"

	"github.com/infersweep/infersweep/internal/gate/change"
	"github.com/infersweep/infersweep/internal/gate/review"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/run/executor/kinds"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/upstream/benchscript"
)

// A runFolder holds what a run of ours set out to measure, and its evals.
type runFolder struct {
	planned map[pointKey][]jobPoint
	evals   []model.Eval
}

type jobPoint struct {
	job   worker.Job
	point worker.PointSpec
}

func (r *Run) readFolder() error {
	s, err := sweep.Open(r.Dir)
	if err != nil {
		return err
	}
	read, err := ingest.Folder{Dir: r.Dir, Name: r.Dir}.Read()
	if err != nil {
		return err
	}
	r.ID, r.Commit = read.ID, read.Commit
	r.points, r.evals = read.Points, read.Evals
	r.folder = &runFolder{planned: map[pointKey][]jobPoint{}}
	for _, job := range s.Jobs() {
		for _, point := range job.Points {
			key := pointKey{point.Identity.RecipeFingerprint, point.Identity.Load(), point.IsEval()}
			if point.Workload.Traits().RateFromData { // which a review does not read
				key.load.Rate = 0
			}
			r.folder.planned[key] = append(r.folder.planned[key], jobPoint{job, point})
		}
	}
	r.folder.evals, err = s.Folder.Evals()
	return err
}

// matchInFolder finds the best result, and compares what its job launched with what the head would.
func (e *Evidence) matchInFolder(best *Match) {
	r := best.Run
	candidates := r.folder.planned[keyOf(best.Wanted)]
	if len(candidates) == 0 && slices.ContainsFunc(r.points, func(p ingest.Measurement) bool {
		return p.ConfigKey == best.ConfigKey && p.Load() == best.Load() && change.ImageName(p.Image) != change.ImageName(best.Image)
	}) {
		best.Grade, best.Why = Stale, "the run has another image"
	}
	for _, planned := range candidates {
		m := Match{Wanted: best.Wanted, Run: r}
		if planned.point.IsEval() {
			m.findEval(planned)
		} else {
			m.findPoint(planned)
		}
		if m.Grade != Missing {
			e.compareWithHead(&m, planned)
		}
		if m.Grade > best.Grade {
			*best = m
		}
	}
}

func (m *Match) findPoint(planned jobPoint) {
	for _, p := range m.Run.points {
		if p.Job == planned.job.Name && p.Folder == planned.point.Name {
			m.point = &p.Member
			m.gradeBy(p.Verdict, p.Reasons)
			return
		}
	}
}

func (m *Match) findEval(planned jobPoint) {
	for _, record := range m.Run.folder.evals {
		if record.Job == planned.job.Name && record.Folder == planned.point.Name {
			w := m.Wanted
			w.ConfigKey = record.ConfigKey // a config may have been renamed since
			m.evals = m.Run.takeEvals(w)
			m.Gate, m.Tasks = &record.Gate, record.Tasks
			m.gradeBy(record.Verdict, record.Reasons)
			return
		}
	}
}

// compareWithHead lowers the grade of a point that the head would measure in another way.
func (e *Evidence) compareWithHead(m *Match, planned jobPoint) {
	head, r, job := e.change.Head, m.Run, planned.job
	resolved, err := resolveLike(head, job, m.Row, m.LaunchConc)
	part := "launch"
	var settings []model.Difference
	if err == nil {
		part, settings = sweep.Changed(job, planned.point, resolved)
	}
	if part != "" {
		m.Grade, m.Why = Stale, "its "+part+" is not the head's"
		if len(settings) > 0 {
			m.Why += ", as in " + review.Quote(cmp.Or(settings[0].Name, "the program"))
		}
		return
	}
	same, changed := e.compareInputs(planned.point)
	if changed != "" {
		m.Grade, m.Why = Stale, review.Quote(changed)+" has changed since"
		return
	}
	// Only the commit has the other files that the launch runs. But a run may have
	// been made from edits that were committed later.
	switch ran := job.Launch.Script; {
	case ran == nil:
		same = append(same, resolved.File)
	case ran.Digest == resolved.Launch.Script.Digest:
		same = append(same, resolved.File, head.Root+benchscript.Library)
	case r.side == nil || scriptDigest(r.side, m.Wanted) != ran.Digest:
		m.Grade, m.Why = Stale, "it ran other scripts than the head's"
		return
	}
	switch file := e.changedFile(r, m.Row, same); {
	case file == "":
	case head.Commit == "" || r.side == nil || r.side.Commit == e.change.MergeBase.Commit:
		m.overloaded = false
		m.Grade, m.Why = min(m.Grade, Doubtful), "no commit shows that it ran "+review.Quote(file)+" as that is now"
	default:
		m.Grade, m.Why = Stale, review.Quote(file)+" has changed since"
	}
}

// resolveLike resolves a row of one side for machines like those of a job.
func resolveLike(side *change.Side, job worker.Job, row matrix.Row, conc int) (recipe.Resolved, error) {
	nodeSize := 0
	if kinds.Of(job.Pool).Nodes != nil {
		nodeSize = cmp.Or(job.Pool.GPUsPerNode, side.Catalog().Runners.GPUsPerNode(row.Config.Runner))
	}
	srtctl := job.Pool.Srtctl
	srtctl.UpstreamClient = job.Launch.SRT != nil && !job.Launch.SRT.OurClient // an older job's pool does not say
	return side.ResolveOn(row, conc, nodeSize, srtctl)
}

func scriptDigest(s *change.Side, w sweep.Wanted) string {
	r, _ := s.Resolve(w.Row, w.LaunchConc) // with an error it has no script
	return cmp.Or(r.Launch.Script, new(model.Script)).Digest
}
