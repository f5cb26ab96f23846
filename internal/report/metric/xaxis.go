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

// families has the family of metrics that each mode shows.
var families = map[string]string{
	Interactivity: model.Interactivity,
	EndToEnd:      model.E2EL,
	TTFT:          model.TTFT,
	Normalized:    model.EndToEndInteractivity,
}

// UsualXAxis returns interactivity at the workload's usual percentile.
func UsualXAxis(w model.Workload) XAxis {
	return XAxis{Percentile: w.UsualPercentile()}.In(Interactivity)
}

// NewXAxis returns an axis. An empty mode or percentile is that of [UsualXAxis].
func NewXAxis(mode, percentile string, w model.Workload) (XAxis, error) {
	mode, percentile = cmp.Or(mode, Interactivity), cmp.Or(percentile, w.UsualPercentile())
	if families[mode] == "" {
		return XAxis{}, fmt.Errorf("unknown x mode %q: choose %s, %s, %s or %s", mode, Interactivity, EndToEnd, TTFT, Normalized)
	}
	if !slices.Contains(Percentiles, percentile) {
		return XAxis{}, fmt.Errorf("unknown percentile %q: choose one of %s", percentile, strings.Join(Percentiles, ", "))
	}
	return XAxis{Percentile: percentile}.In(mode), nil
}

// In returns the axis of another of the modes, at the same percentile.
func (x XAxis) In(mode string) XAxis {
	name := model.MetricName(x.Percentile, families[mode])
	m, _ := model.LookupMetric(name)
	return XAxis{Mode: mode, Percentile: x.Percentile, Metric: name, Label: m.Title + ", " + x.Percentile, Unit: m.Unit, LowerIsBetter: m.LowerIsBetter}
}

// Of returns p's place on the axis, if it has one.
func (x XAxis) Of(p curve.Member) (float64, bool) { return p.Value(x.Metric) }
