package answer

import (
	"context"
	"slices"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/store"
)

// failedEvalNote is the code of the note on a point that no ranking takes.
const failedEvalNote = "failed-eval"

// latestWithEvals is [store.Reader.Latest], with a note on each point that has a [failedEval].
func latestWithEvals(ctx context.Context, r *store.Reader, q store.Query) ([]store.Curve, error) {
	curves, err := r.Latest(ctx, q)
	if err != nil {
		return nil, err
	}
	evals, err := evalsOf(ctx, r, q)
	for _, c := range curves {
		for i, p := range c.Points {
			if e, failed := failedEval(p, evals); failed {
				note := model.Reason{Code: failedEvalNote, Message: "it failed an eval, so it is not ranked and is on no envelope: " + e.String()}
				c.Points[i].Notes = append(slices.Clone(p.Notes), note)
			}
		}
	}
	return curves, err
}

// rankable returns the points of a curve in their places, with those that failed an eval marked as failed.
func rankable(c store.Curve) []curve.Member {
	members := c.Members()
	for i, p := range members {
		if slices.ContainsFunc(p.Notes, func(note model.Reason) bool { return note.Code == failedEvalNote }) {
			members[i].Verdict = model.Failed
		}
	}
	return members
}
