package metric

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/report/curve"
)

// The modes of the x axis, as upstream's links name them.
const (
	Interactivity = "interactivity"
	EndToEnd      = "e2e"
	TTFT          = "ttft"
	Normalized    = "e2e-normalized-interactivity"
)

// Percentiles lists those that an x axis may take. Each is of the slow tail: the
// p90 interactivity is one over the p90 time per token.
var Percentiles = []string{"median", "p75", "p90", "p95", "p99"}

// An XAxis is a latency, or its inverse, at one percentile.
type XAxis struct {
	Mode       string `json:"mode"`
	Percentile string `json:"percentile"`
	// Metric is the name of the figure in a point's metrics.
	Metric        string `json:"metric"`
	Label         string `json:"label"`
	Unit          string `json:"unit"`
	LowerIsBetter bool   `json:"lower_is_better"`
}

var modes = []XAxis{
	{Mode: Interactivity, Metric: "intvty", Label: "Interactivity", Unit: "tok/s/user"},
	{Mode: EndToEnd, Metric: "e2el", Label: "End-to-end latency", Unit: "s", LowerIsBetter: true},
	{Mode: TTFT, Metric: "ttft", Label: "Time to first token", Unit: "s", LowerIsBetter: true},
	{Mode: Normalized, Metric: "e2e_norm_intvty", Label: "End-to-end interactivity", Unit: "tok/s/user"},
}

// NewXAxis returns an axis. The empty mode is interactivity; the empty
// percentile is p90 for an agentic workload, and otherwise the median.
func NewXAxis(mode, percentile string, agentic bool) (XAxis, error) {
	i := slices.IndexFunc(modes, func(x XAxis) bool { return x.Mode == cmp.Or(mode, Interactivity) })
	if i < 0 {
		return XAxis{}, fmt.Errorf("unknown x mode %q: choose %s, %s, %s or %s", mode, Interactivity, EndToEnd, TTFT, Normalized)
	}
	if percentile == "" && agentic {
		percentile = "p90"
	}
	if percentile = cmp.Or(percentile, "median"); !slices.Contains(Percentiles, percentile) {
		return XAxis{}, fmt.Errorf("unknown percentile %q: choose one of %s", percentile, strings.Join(Percentiles, ", "))
	}
	return modes[i].at(percentile), nil
}

func (x XAxis) at(percentile string) XAxis {
	x.Percentile, x.Metric, x.Label = percentile, percentile+"_"+x.Metric, x.Label+", "+percentile
	return x
}

// In returns the axis of another of the modes, at the same percentile.
func (x XAxis) In(mode string) XAxis {
	return modes[slices.IndexFunc(modes, func(x XAxis) bool { return x.Mode == mode })].at(x.Percentile)
}

// Of returns p's place on the axis, if it has one.
func (x XAxis) Of(p curve.Member) (float64, bool) { return p.Value(x.Metric) }
