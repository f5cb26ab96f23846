package worker

import (
	"context"
	"errors"
	"time"

	"github.com/infersweep/infersweep/internal/base/numeral"
	"github.com/infersweep/infersweep/internal/model"
)

// errOutOfBudget ends a job whose [Job.Budget] is spent. That is no failure.
var errOutOfBudget = errors.New("the job's budget is spent")

// withBudget returns a context that ends when the job's budget is spent. What
// earlier tries took for their points counts against it.
func (w *worker) withBudget(ctx context.Context) (context.Context, context.CancelFunc) {
	if w.job.Budget == 0 {
		return context.WithCancel(ctx)
	}
	var boot, points time.Duration
	for _, p := range w.job.Points {
		if record, _ := ReadRecord(w.dir, p.Name); record != nil {
			boot = numeral.Duration(record.Phases["boot"])
			points += TimeOf(*record)
		}
	}
	w.budgetEnds = time.Now().Add(w.job.Budget - boot - points)
	return context.WithDeadlineCause(ctx, w.budgetEnds, errOutOfBudget)
}

// affords reports whether the budget has room for a point that takes this long.
// A point that is cut short would be paid for and lost.
func (w *worker) affords(point time.Duration) bool {
	return w.job.Budget == 0 || time.Until(w.budgetEnds) > point
}

// TimeOf returns how long a point took, without the boot.
func TimeOf(p model.Point) time.Duration {
	return numeral.Duration(p.Phases["prompts"] + p.Phases["warmup"] + p.Phases["measure"])
}
