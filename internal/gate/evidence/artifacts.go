package evidence

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/gate/change"
	"github.com/infersweep/infersweep/internal/gate/review"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/upstream/artifact"
)

// readArtifacts reads a sweep of upstream's workflow.
func (r *Run) readArtifacts(ctx context.Context, date time.Time) error {
	if r.Dir != "" {
		// Artifacts name no run, and the scan wants one.
		batch, err := ingest.Scan(ctx, []string{r.Dir}, ingest.Given{RunID: max(1, r.ID), Date: date})
		if err != nil {
			return err
		}
		r.removeTemporary = batch.Close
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

func jobFamily(row matrix.Row) string {
	return artifact.Job{Workload: row.Workload(), MultiNode: row.MultiNode(), Agentic: row.Agentic(), Eval: row.EvalOnly}.Family()
}

// JobCounts returns, by family of upstream's jobs, how many rows the plan has and how
// many jobs of a run succeeded.
func (e *Evidence) JobCounts(r *Run) (planned, succeeded map[string]int) {
	planned, succeeded = map[string]int{}, map[string]int{}
	for _, row := range e.change.Plan.Rows() {
		planned[jobFamily(row)]++
	}
	for _, job := range r.Jobs {
		if family, ok := artifact.JobFamily(job.Name); ok && job.Conclusion == "success" {
			succeeded[family]++
		}
	}
	return planned, succeeded
}

// matchInArtifacts finds a result, and compares the row and launch files of the run's
// commit with the head's.
func (e *Evidence) matchInArtifacts(m *Match) {
	r := m.Run
	switch {
	case r.Dir == "": // a job's name does not say which row it ran
		if planned, succeeded := e.JobCounts(r); succeeded[jobFamily(m.Row)] >= planned[jobFamily(m.Row)] {
			m.Grade = Valid
		}
	case m.Row.EvalOnly:
		m.evals = r.takeEvals(m.Wanted)
		if len(m.evals) > 0 {
			m.gradeBy(m.evals[0].Verdict, m.evals[0].Reasons)
		}
	default:
		m.point = r.takePoint(m.Wanted)
		if m.point != nil {
			m.gradeBy(m.point.Verdict, m.point.Reasons)
		}
	}
	if m.Grade == Missing {
		return
	}
	otherImage := m.point != nil && m.point.Image != "" && !change.SameImage(m.point.Image, m.Image)
	if r.side == nil {
		m.Grade, m.Why = min(m.Grade, Doubtful), "this clone lacks the run's commit "+review.Quote(r.Commit)
	} else if otherImage || !r.side.HasPoint(m.Row, m.Conc) {
		m.Grade, m.Why = Stale, "its config has changed since"
	} else if file := e.changedFile(r, m.Row, nil); file != "" {
		m.Grade, m.Why = Stale, review.Quote(file)+" has changed since"
	}
}

// takePoint removes a planned point from a run. Older records have no
// fingerprint, and are known by their curve and topology.
func (r *Run) takePoint(w sweep.Wanted) *curve.Member {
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
