package metric

import (
	"cmp"
	"math"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/report/curve"
)

// Figures are what metrics are made of: throughputs, measured power, and the
// price and provisioned power of a GPU. Each is finite and positive.
type Figures map[string]float64

// The names of the figures that are not a point's metrics. A price has that of its tier.
const (
	kilowatts   = "kw"
	concurrency = "conc"
)

func usable(v float64) bool { return v > 0 && !math.IsInf(v, 0) }

func (f Figures) set(name string, v float64) {
	if usable(v) {
		f[name] = v
	}
}

// KW returns the power provisioned for a GPU, or 0 if that is unknown.
func (f Figures) KW() float64 { return f[kilowatts] }

// USDPerHour returns the price of a GPU in a tier, or 0 if that is unknown.
func (f Figures) USDPerHour(tier string) float64 { return f[tier] }

// Conc returns the concurrency, to the nearest whole number.
func (f Figures) Conc() int { return int(math.Round(f[concurrency])) }

// Throughput returns tokens of one kind a second, over all GPUs, or 0 if that
// is unknown.
func (f Figures) Throughput(tokens string) float64 {
	m, _ := Choose(Throughput, tokens, "")
	return f[m.source]
}

// Values returns every metric that has a value, by key.
func (f Figures) Values() map[string]float64 {
	values := map[string]float64{}
	for _, m := range All {
		if v, ok := m.Of(f); ok {
			values[m.Key] = v
		}
	}
	return values
}

// FiguresOf returns the figures of a point at some prices. Where prefill and
// decode run on different accelerators, the rates are the mean over all GPUs.
func FiguresOf(p curve.Member, prices hardware.Table) Figures {
	f := Figures{}
	for _, m := range All {
		f.set(m.source, p.Metrics[m.source])
	}
	f.set(concurrency, float64(p.Conc))
	if !p.ByInteractivity() { // these are read by more than their tokens
		for name, v := range p.Metrics {
			f.set(name, v)
		}
		f.set(offeredRatePerGPU, p.Rate/float64(p.GPUs))
	}
	if inputShare, outputShare, ok := roleShares(p); ok && f[model.OutputThroughputAllGPUs] == 0 {
		f.set(model.InputThroughputAllGPUs, f[model.InputThroughput]*inputShare)
		f.set(model.OutputThroughputAllGPUs, f[model.OutputThroughput]*outputShare)
	}
	prefillers, decoders := p.Roles(p.Disagg)
	prefill, decode := prices.Find(cmp.Or(prefillers.Hardware, p.Hardware)), prices.Find(cmp.Or(decoders.Hardware, p.Hardware))
	mean := func(a, b float64) float64 {
		if a == b || a == 0 || b == 0 {
			return min(a, b)
		}
		return a + (b-a)*float64(decoders.GPUs)/float64(prefillers.GPUs+decoders.GPUs)
	}
	f.set(kilowatts, mean(prefill.KW, decode.KW))
	for _, tier := range hardware.Tiers {
		f.set(tier, mean(prefill.USDPerHour[tier], decode.USDPerHour[tier]))
	}
	return f
}

// roleShares returns the shares of all GPUs by which p's input and output
// throughputs were divided. They must make the two add up to the total, because
// some old rows give the whole deployment as the size of each role.
func roleShares(p curve.Member) (input, output float64, ok bool) {
	total, in, out := p.Metrics[model.TotalThroughput], p.Metrics[model.InputThroughput], p.Metrics[model.OutputThroughput]
	addsUp := func(input, output float64) bool { return math.Abs((in*input+out*output)/total-1) < 0.01 }
	if !p.Disagg || addsUp(1, 1) {
		return 1, 1, true
	}
	prefill, decode := p.Roles(p.Disagg)
	share := float64(prefill.GPUs) / float64(prefill.GPUs+decode.GPUs)
	if in == 0 {
		return share, 1 - share, prefill.GPUs+decode.GPUs == p.GPUs && decode.GPUs > 0
	}
	if !addsUp(share, 1-share) {
		share = (total - out) / (in - out)
	}
	return share, 1 - share, out > 0 && share > 0 && share < 1
}
