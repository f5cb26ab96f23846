package series

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/model/hardware"
)

// PriceKey names the price of a GPU in a point's raw file and its record, beside its costs.
const PriceKey = "gpu_hour_usd"

// A Deployment is what the user says stands behind the endpoint. Any part may be missing.
type Deployment struct {
	GPUs                                  int
	Hardware, Framework, Precision, Label string
	USDPerGPUHour                         float64
	// Prices are those of a hosted API, which has no GPUs.
	Prices model.TokenPrices
}

func (d Deployment) described() bool { return d != Deployment{} }

func (d *Deployment) assume(assumed announcer) error {
	if d.Prices.Any() {
		return nil
	}
	if d.described() && d.GPUs == 0 {
		d.GPUs = 1
		assumed("--gpus", "one GPU")
	}
	if d.Hardware == "" || d.USDPerGPUHour > 0 {
		return nil
	}
	// The project's table, so that a ranking gives the point the same cost.
	prices, err := hardware.Load("")
	if err != nil {
		return err
	}
	if usd, ok := prices.Find(d.Hardware).USDPerHour[hardware.Rental]; ok {
		d.USDPerGPUHour = usd
		assumed("--gpu-hour-price", "$%.2f a GPU-hour, the rental price in %s", usd, prices)
	} else {
		assumed("--gpu-hour-price", "no cost, since no price is known for %s", d.Hardware)
	}
	return nil
}

// costs returns the price and what a million tokens cost at it.
func (d Deployment) costs(m *load.Measurement) (costs model.Metrics) {
	if d.USDPerGPUHour == 0 || m.Verdict == model.Failed {
		return nil
	}
	costs.Set(PriceKey, d.USDPerGPUHour)
	add := func(key string, tokensPerSecond float64) {
		if tokensPerSecond > 0 {
			costs.Set(key, hardware.CostPerMillion(d.USDPerGPUHour, tokensPerSecond/float64(d.GPUs)))
		}
	}
	if rates := m.Figures.Rates; rates != nil {
		add(model.TokenCost, rates.TotalTokens)
		add(model.OutputTokenCost, rates.OutputTokens)
	}
	return costs
}

// Identity names a point of the deployment, whose GPUs are taken as one engine's.
func (d Deployment) Identity(modelPath string, conc int) model.Identity {
	const unknown = "unknown"
	gpus := max(d.GPUs, 1)
	return model.Identity{
		Runner: cmp.Or(d.Hardware, unknown), Framework: cmp.Or(d.Framework, "endpoint"), Precision: cmp.Or(d.Precision, unknown),
		ModelPath: modelPath, SpecDecoding: "none", Label: d.Label, Conc: conc,
		Topology: model.OneServer(model.Parallelism{TP: gpus, EP: 1}.Explicit()),
	}.HostedAt(d.Prices)
}

// identity names a measured point. Requests that were all sent at once stand at their mean concurrency.
func (d Deployment) identity(m *load.Measurement, curve model.Workload) model.Identity {
	id := d.Identity(m.Spec.Model, m.Spec.Concurrency)
	id.Workload = curve
	labels := []string{id.Label, m.RouteLabel, m.Spec.Prompts.PrefixLabel()}
	id.Label = strings.Join(slices.DeleteFunc(labels, func(label string) bool { return label == "" }), ", ")
	if m.MeanConcurrency != nil && id.Conc == 0 {
		id.Conc = int(math.Round(*m.MeanConcurrency))
	}
	id.Conc = max(id.Conc, 1)
	return m.Spec.Identify(id)
}
