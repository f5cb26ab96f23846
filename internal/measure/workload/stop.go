package workload

import (
	"context"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/upstream/power"
)

// StoppingWithin returns a copy that ends once its throughput and median TPOT are
// known to within this share, such as [load.DefaultStopWithin]. A workload that
// cannot be shortened is returned as it is.
func StoppingWithin(w Workload, tolerance float64) Workload {
	fixed, ok := w.(*Fixed)
	if !ok {
		return w
	}
	stopping := *fixed
	stopping.StopWithin = tolerance
	return &stopping
}

// runInFull measures the point again with no stop rule, and with prompts that the
// engine's cache has not seen.
func (p fixedPlan) runInFull(ctx context.Context, t Target) (Measurement, error) {
	o := p.options
	o.Salt += "-full"
	plan, err := StoppingWithin(p.workload, 0).Prepare(ctx, o)
	if err != nil {
		return nil, err
	}
	defer plan.Close()
	m, err := plan.Run(ctx, t)
	if full, ok := m.(*FixedMeasurement); ok {
		full.Notes = append(full.Notes, model.Reason{
			Code: "measured-again", Message: "a request failed or stalled just after the point had been shortened, so it was measured again at full length",
		})
	}
	return m, err
}

// unsent returns what a shortened point left out, or nil.
func (m *FixedMeasurement) unsent() *power.Unsent {
	s := m.Shortening
	if s == nil {
		return nil
	}
	return &power.Unsent{
		Requests: s.Requests, InputTokens: s.InputTokens, OutputTokens: s.OutputTokens, Seconds: s.Seconds,
		SteadyStart: m.StartUnix + s.SteadyFromSeconds, SteadyEnd: m.StartUnix + s.SteadyToSeconds,
	}
}
