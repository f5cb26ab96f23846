package review

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/run/sweep"
)

// readArtifacts reads a sweep of upstream's workflow.
func (c *change) readArtifacts(ctx context.Context, r *run) error {
	if r.Dir != "" {
		// Artifacts name no run, and the scan wants one.
		batch, err := ingest.Scan(ctx, []string{r.Dir}, ingest.Given{RunID: max(1, r.ID), Date: c.Date})
		if err != nil {
			return err
		}
		r.close = batch.Close
		if i := slices.IndexFunc(batch.Refused, ingest.Refusal.Fault); i >= 0 {
			return fmt.Errorf("%s: %s", batch.Refused[i].Path, batch.Refused[i].Reason)
		}
		if n := len(batch.Runs) + len(batch.Folders); len(batch.Runs) != 1 || n != 1 {
			return diag.WithFix(fmt.Errorf("%s is no run folder, and has the artifacts of %s", r.Dir, diag.Count(n, "run")), "name one run")
		}
		read := batch.Runs[0]
		r.points, _, _ = ingest.Deduplicate(read.Points, nil, read.Attempt)
		r.evals, _, _ = ingest.Deduplicate(read.Evals, nil, read.Attempt)
		if r.Commit == "" && len(read.Changelog) > 0 {
			r.Commit = read.Changelog[0].HeadRef
		}
	}
	if r.Commit == "" {
		return diag.WithFix(errors.New("the artifacts do not say which commit was swept"), "add the artifact changelog-metadata, or name the commit with --run-commit")
	}
	return nil
}

// proveByArtifacts holds the row and launch files of the run's commit against the head's.
func (c *change) proveByArtifacts(p *proof) {
	r := p.run
	switch {
	case r.Dir == "": // a job's name does not say which row it ran
		if planned, succeeded := c.jobCounts(r); succeeded[jobFamily(p.Row)] >= planned[jobFamily(p.Row)] {
			p.grade = sound
		}
	case p.Row.EvalOnly:
		if p.evals = r.takeEvals(p.Wanted); len(p.evals) > 0 {
			p.judged(p.evals[0].Verdict, p.evals[0].Reasons)
		}
	default:
		if p.point = r.takePoint(p.Wanted); p.point != nil {
			p.judged(p.point.Verdict, p.point.Reasons)
		}
	}
	if p.grade == missing {
		return
	}
	if r.at == nil {
		p.grade, p.why = min(p.grade, doubtful), "this clone lacks the run's commit "+q(r.Commit)
	} else if !r.at.hasPoint(p.Row, p.Conc) || p.point != nil && p.point.Image != "" && !sameImage(p.point.Image, p.Image) {
		p.grade, p.why = stale, "its config has changed since"
	} else if file := c.drifted(r, p.Row, func(string) bool { return false }); file != "" {
		p.grade, p.why = stale, q(file)+" has changed since"
	}
}

// takePoint removes a planned point from a run. Older records have no
// fingerprint, and are known by their curve and topology.
func (r *run) takePoint(w sweep.Wanted) *curve.Member {
	want := curve.NewMember(model.Point{Identity: w.Identity})
	i := slices.IndexFunc(r.points, func(p ingest.Measurement) bool {
		return p.Conc == w.Conc && p.RecipeFingerprint != "" && p.RecipeFingerprint == w.RecipeFingerprint
	})
	if i < 0 {
		i = slices.IndexFunc(r.points, func(p ingest.Measurement) bool {
			workload := p.Workload == want.Workload || w.Row.Agentic() && p.Kind == model.Replay
			return p.Conc == w.Conc && sameSeries(p.Key, want.Key) && workload && p.DescribeTopology() == want.DescribeTopology() && p.RecipeFingerprint == ""
		})
	}
	if i < 0 {
		return nil
	}
	point := r.points[i].Member
	r.points = slices.Delete(r.points, i, i+1)
	return &point
}
