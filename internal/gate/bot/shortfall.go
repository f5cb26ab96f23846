package bot

import (
	"fmt"
	"maps"
	"slices"

	"github.com/infersweep/infersweep/internal/gate/review"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/compare"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// A shortfall says why an ended run lacks points, as far as its folder tells.
type shortfall struct {
	// problems has the failures of its launches first.
	problems []string
	// launchFailed is set if a job or a point failed by itself, and not by its machine.
	launchFailed bool
}

func (l *reconciler) shortfallOf(r *run) shortfall {
	folder, ends := runfolder.Folder{Dir: l.queue.RunDir(r.Run)}, map[string]runfolder.Event{}
	events, _ := folder.Events()
	for _, e := range events {
		if e.Job != "" && e.State != "" {
			ends[e.Job] = e
		}
	}
	var own, others []string
	if r.end.Problem != "" {
		others = append(others, r.publicText(model.Reason{Code: "sweep-failed", Message: r.end.Problem}))
	}
	for _, job := range slices.Sorted(maps.Keys(ends)) {
		end := sweep.Ending{JobReport: sweep.JobReport{State: ends[job].State, Cause: ends[job].Cause}}
		switch {
		case end.Cause == nil:
		case end.State == runfolder.StateFailed && !end.Lost():
			own = append(own, job+": "+end.Cause.Message)
		default:
			others = append(others, job+": "+r.publicText(*end.Cause))
		}
	}
	points, _ := folder.Points()
	for _, p := range points {
		if len(p.Reasons) == 0 || p.Verdict == model.Valid || ends[p.Job].Cause != nil {
			continue
		}
		problem := fmt.Sprintf("%s/%s is %s: %s", p.Job, p.Folder, p.Verdict, p.Reasons[0].Message)
		if p.Verdict == model.Failed {
			own = append(own, problem)
		} else {
			others = append(others, problem)
		}
	}
	return shortfall{slices.Concat(own, others), len(own) > 0}
}

// publicText words a failure that was not the change's own. A machine's error may name
// its keys and hosts, so the author of a fork gets only its code.
func (r *run) publicText(cause model.Reason) string {
	if r.Fork {
		return cause.Code + "; an admin finds the cause in the bot's log or the run's folder"
	}
	return cause.Message
}

// losses says what the head's results have lost against earlier ones. By default
// no check fails for that, so a pull request with losses can be ready.
func losses(report *review.Report) (all []string) {
	if report.Results != nil && report.Results.Speed != nil {
		for _, c := range report.Results.Speed.Curves {
			if c.Verdict == compare.Regression {
				all = append(all, review.Quote(c.Name)+": "+c.Summary())
			}
		}
	}
	for _, f := range report.Check(checkConsistency).Evidence {
		if f.Rule != review.RuleEvalDrop && f.Rule != review.RuleSlower && f.Rule != review.RuleLostPoints {
			continue
		}
		if len(f.Detail) > 0 {
			f.Message += "; see " + review.Quote(f.Detail[0])
		}
		all = append(all, f.Message)
	}
	for _, f := range report.Check(review.CheckFidelity).Evidence {
		if f.Rule == review.RuleNotSame {
			all = append(all, f.Message)
		}
	}
	return all
}
