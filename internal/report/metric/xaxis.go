package metric

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/curve"
)

// The modes of the x axis, as upstream's links name them.
const (
	Interactivity = "interactivity"
	EndToEnd      = "e2e"
	TTFT          = "ttft"
	Normalized    = "e2e-normalized-interactivity"
	// These two are ours, and the only ones of a workload by rate.
	OfferedRate       = "rate"
	OfferedRatePerGPU = "rate-per-gpu"
)

// Modes lists them all.
var Modes = []string{Interactivity, EndToEnd, TTFT, Normalized, OfferedRate, OfferedRatePerGPU}

// modesOf lists the modes that a workload has, the usual one first.
func modesOf(w model.Workload) []string {
	switch {
	case w.Traffic.OpenLoop:
		return []string{OfferedRate, OfferedRatePerGPU}
	case !w.Generates():
		return []string{EndToEnd}
	}
	return []string{Interactivity, EndToEnd, TTFT, Normalized}
}

// Percentiles lists those that an x axis may take. Each is of the slow tail: the
// p90 interactivity is one over the p90 time per token.
var Percentiles = []string{"median", "p75", "p90", "p95", "p99"}

// An XAxis is a latency, or its inverse, at one percentile. Or it is the offered rate, and
// the percentile is that of a latency on the y axis.
type XAxis struct {
	Mode       string `json:"mode"`
	Percentile string `json:"percentile"`
	// Metric is the name of the figure in a point's metrics.
	Metric        string `json:"metric"`
	Label         string `json:"label"`
	Unit          string `json:"unit"`
	LowerIsBetter bool   `json:"lower_is_better"`
}

// families has the family of metrics that each mode shows.
var families = map[string]string{
	Interactivity: model.Interactivity,
	EndToEnd:      model.E2EL,
	TTFT:          model.TTFT,
	Normalized:    model.EndToEndInteractivity,
}

// UsualXAxis returns the workload's usual mode at its usual percentile.
func UsualXAxis(w model.Workload) XAxis {
	return XAxis{Percentile: w.UsualPercentile()}.In(modesOf(w)[0])
}

// NewXAxis returns an axis. An empty mode or percentile is that of [UsualXAxis], and so
// is a mode that the workload lacks.
func NewXAxis(mode, percentile string, w model.Workload) (XAxis, error) {
	mode, percentile = cmp.Or(mode, Interactivity), cmp.Or(percentile, w.UsualPercentile())
	if !slices.Contains(Modes, mode) {
		return XAxis{}, fmt.Errorf("unknown x mode %q: choose one of %s", mode, strings.Join(Modes, ", "))
	}
	if !slices.Contains(modesOf(w), mode) {
		mode = modesOf(w)[0]
	}
	if !slices.Contains(Percentiles, percentile) {
		return XAxis{}, fmt.Errorf("unknown percentile %q: choose one of %s", percentile, strings.Join(Percentiles, ", "))
	}
	return XAxis{Percentile: percentile}.In(mode), nil
}

// In returns the axis of another of the modes, at the same percentile.
func (x XAxis) In(mode string) XAxis {
	switch mode {
	case OfferedRate:
		return XAxis{Mode: mode, Percentile: x.Percentile, Metric: offeredRate, Label: "Request rate, offered", Unit: "req/s"}
	case OfferedRatePerGPU:
		return XAxis{Mode: mode, Percentile: x.Percentile, Metric: offeredRatePerGPU, Label: RatePerGPU.Label + ", offered", Unit: RatePerGPU.Unit}
	}
	name := model.MetricName(x.Percentile, families[mode])
	m, _ := model.LookupMetric(name)
	return XAxis{Mode: mode, Percentile: x.Percentile, Metric: name, Label: m.Title + ", " + x.Percentile, Unit: m.Unit, LowerIsBetter: m.LowerIsBetter}
}

// Of returns p's place on the axis, if it has one.
func (x XAxis) Of(p curve.Member) (float64, bool) {
	switch x.Mode {
	case OfferedRate:
		return p.Rate, p.Rate > 0
	case OfferedRatePerGPU:
		return p.Rate / float64(p.GPUs), p.Rate > 0 && p.GPUs > 0
	}
	return p.Value(x.Metric)
}
