package review

import (
	"cmp"
	"context"
	"slices"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/run/executor/kinds"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/run/worker"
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

func (c *change) readFolder(_ context.Context, r *run) error {
	s, err := sweep.Open(r.Dir)
	if err != nil {
		return err
	}
	read, err := ingest.Folder{Dir: r.Dir, Name: r.Dir}.Read()
	if err != nil {
		return err
	}
	r.ID, r.Commit, r.points, r.evals = read.ID, read.Commit, read.Points, read.Evals
	r.folder = &runFolder{planned: map[pointKey][]jobPoint{}}
	for _, job := range s.Jobs() {
		for _, point := range job.Points {
			key := pointKey{point.Identity.RecipeFingerprint, point.Identity.Conc, point.Eval != nil}
			r.folder.planned[key] = append(r.folder.planned[key], jobPoint{job, point})
		}
	}
	r.folder.evals, err = s.Folder.Evals()
	return err
}

// proveByFolder holds what the run's jobs launched against what the head would.
func (c *change) proveByFolder(best *proof) {
	r := best.run
	planned := r.folder.planned[keyOf(best.Wanted)]
	if len(planned) == 0 && slices.ContainsFunc(r.points, func(p ingest.Measurement) bool {
		return p.ConfigKey == best.ConfigKey && p.Conc == best.Conc && imageName(p.Image) != imageName(best.Image)
	}) {
		best.grade, best.why = stale, "the run has another image"
	}
	for _, planned := range planned {
		p := proof{Wanted: best.Wanted, run: r}
		if planned.point.Eval != nil {
			p.takeEval(planned)
		} else if i := slices.IndexFunc(r.points, func(p ingest.Measurement) bool { return p.Job == planned.job.Name && p.Folder == planned.point.Name }); i >= 0 {
			p.point = new(r.points[i].Member)
			p.judged(p.point.Verdict, p.point.Reasons)
		}
		if p.grade != missing {
			c.holdAgainstHead(&p, planned)
		}
		if p.grade > best.grade {
			*best = p
		}
	}
}

func (p *proof) takeEval(planned jobPoint) {
	evals := p.run.folder.evals
	if i := slices.IndexFunc(evals, func(e model.Eval) bool { return e.Job == planned.job.Name && e.Folder == planned.point.Name }); i >= 0 {
		record, w := evals[i], p.Wanted
		w.ConfigKey = record.ConfigKey // a config may have been renamed since
		p.gate, p.evals = &record.Gate, p.run.takeEvals(w)
		p.judged(record.Verdict, record.Reasons)
	}
}

// holdAgainstHead lowers the grade of a point that the head would measure in another way.
func (c *change) holdAgainstHead(p *proof, planned jobPoint) {
	job, nodeSize := planned.job, 0
	if kinds.Of(job.Pool).Nodes != nil {
		nodeSize = cmp.Or(job.Pool.GPUsPerNode, c.head.catalog().Runners.GPUsPerNode(p.Row.Config.Runner))
	}
	resolved, err := c.head.resolveOn(p.Row, p.LaunchConc, nodeSize)
	part := "launch"
	if err == nil {
		part = sweep.Differs(job, planned.point, resolved)
	}
	if part != "" {
		p.grade, p.why = stale, "its "+part+" is not the head's"
		return
	}
	// A job holds the launch, and only the commit has the files that it names. But
	// a run may have been made from edits that were committed later.
	r, ran := p.run, job.Launch.Script
	sameScripts := ran != nil && ran.Digest == resolved.Launch.Script.Digest
	if ran != nil && !sameScripts && (r.at == nil || scriptDigest(r.at, p.Wanted) != ran.Digest) {
		p.grade, p.why = stale, "it ran other scripts than the head's"
		return
	}
	held := func(file string) bool {
		return file == resolved.File && (ran == nil || sameScripts) || sameScripts && file == c.head.root+library
	}
	switch file := c.drifted(r, p.Row, held); {
	case file == "":
	case c.head.commit == "" || r.at == nil || r.at.commit == c.fork.commit:
		p.grade, p.why = min(p.grade, doubtful), "no commit shows that it ran "+q(file)+" as that is now"
	default:
		p.grade, p.why = stale, q(file)+" has changed since"
	}
}

func scriptDigest(s *side, w sweep.Wanted) string {
	r, _ := s.resolve(w.Row, w.LaunchConc) // then it has no script
	return cmp.Or(r.Launch.Script, new(model.Script)).Digest
}
