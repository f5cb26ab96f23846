package series

import (
	"context"
	"errors"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/measure/spend"
	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/model"
)

// HostAt makes d a hosted API with these prices, if there are any. given reports whether
// the user set a flag. The server's host stands for its framework, so that two providers
// never share a curve.
func (d *Deployment) HostAt(prices model.TokenPrices, server endpoint.Server, given func(flag string) bool) error {
	if !prices.Any() {
		return nil
	}
	if given("gpus") || given("hardware") || given("gpu-hour-price") {
		return diag.WithFix(errors.New("an endpoint with prices for tokens has no GPUs"), "leave out --gpus, --hardware and --gpu-hour-price, or the prices")
	}
	root, err := server.Root()
	if err != nil {
		return err
	}
	d.Prices = prices
	if !given("framework") {
		d.Framework = root.Host
	}
	return nil
}

// estimate returns the most that the call can be charged for.
func (r *runner) estimate(ctx context.Context) (spend.Estimate, error) {
	options := workload.Options{Preparer: &r.preparer, Server: r.Server}
	if r.Search != nil {
		first, err := r.nextSearched()
		if err != nil {
			return spend.Estimate{}, err
		}
		e, err := workload.Estimate(ctx, []workload.Workload{&workload.Fixed{Spec: *first}}, options)
		e.OpenEnded = workload.SearchIsOpenEnded
		return e, err
	}
	var workloads []workload.Workload
	for _, spec := range r.listed() {
		workloads = append(workloads, &workload.Fixed{Spec: spec})
	}
	return workload.Estimate(ctx, workloads, options)
}

// hostedCosts returns the costs that the point's record will have.
func (d Deployment) hostedCosts(m *workload.FixedMeasurement, curve model.Workload) (costs model.Metrics) {
	record, _ := m.Raw().Point(d.identity(m.Measurement, curve)) // saving the record reports that
	for _, name := range []string{model.TokenCost, model.OutputTokenCost, model.RequestCost} {
		if cost, ok := record.Metric(name); ok {
			costs.Set(name, cost)
		}
	}
	return costs
}
