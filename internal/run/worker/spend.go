package worker

import (
	"context"
	"fmt"
	"os"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/spend"
	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/model"
)

func spendFailure(err error) error { return fail(model.SpendCap, diag.Fix(err), "%v", err) }

// say writes a line to the worker's log.
func say(line string) { fmt.Fprintln(os.Stderr, line) } //nolint:forbidigo // every executor sends this stream to the job's log

// startMeter holds a job on a hosted API to its cap. One that could pass the cap
// fails before its first request.
func (w *worker) startMeter(ctx context.Context, workloads []workload.Workload, o workload.Options) error {
	w.engine.meter = spend.NewMeter(w.job.Launch.Billing, say, func(err error) { w.engine.died(spendFailure(err)) })
	w.engine.meter.Carry(w.job.SpentUSD)
	err := w.engine.meter.Approve(func() (spend.Estimate, error) { return workload.Estimate(ctx, workloads, o) })
	if err != nil && ctx.Err() == nil {
		return spendFailure(err)
	}
	return err
}

func (w *worker) tellSpend() {
	if summary := w.engine.meter.Summary(); summary != "" {
		say(summary)
	}
}
