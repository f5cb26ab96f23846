// Package metric derives what people compare from what was measured: cost,
// energy and throughput for each megawatt, and their values between points.
//
// A metric that lacks one of its inputs is absent, never zero. Between points
// only throughput is interpolated, and the rest is derived from it, so that a
// cost and a throughput always agree.
//
// Upstream divides a disaggregated point's input by its prefill GPUs and its
// output by its decode GPUs. Its metrics keep that; each has a twin, whose key
// ends in AllGpus, that divides by all GPUs and so compares across topologies.
package metric

import (
	"fmt"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/report/curve"
)

// A Kind is a formula.
type Kind string

// The kinds of metric. Energy is provisioned, from the table of prices.
const (
	Throughput     Kind = "throughput"
	PerMegawatt    Kind = "throughput-per-mw"
	Cost           Kind = "cost"
	Energy         Kind = "energy"
	MeasuredEnergy Kind = "measured-energy"
	MeasuredPower  Kind = "measured-power"
)

// The tokens that a metric counts.
const (
	Total  = "total"
	Input  = "input"
	Output = "output"
)

// A Metric is a figure for the y axis.
type Metric struct {
	// Key is upstream's, less the y_ of its links.
	Key           string `json:"key"`
	Label         string `json:"label"`
	Unit          string `json:"unit"`
	LowerIsBetter bool   `json:"lower_is_better"`
	Kind          Kind   `json:"kind"`
	Tokens        string `json:"tokens,omitempty"`
	Tier          string `json:"tier,omitempty"`
	// PerRole is set if a disaggregated point counts only the GPUs of one role.
	PerRole bool `json:"per_role,omitempty"`

	// source is the figure that the formula takes.
	source string
}

// All lists the metrics, the usual one first.
var All = define()

func define() []Metric {
	var all []Metric
	for _, t := range []struct {
		tokens, source, words                string
		perGPU, perMW, costSuffix, perEnergy string
		twin                                 string
	}{
		{Total, totalTput, "tokens (input plus output)", "tpPerGpu", "tpPerMw", "", "jTotal", ""},
		{Output, outputTputAll, "output tokens", "outputTputPerGpu", "outputTputPerMw", "Output", "jOutput", "AllGpus"},
		{Input, inputTputAll, "input tokens", "inputTputPerGpu", "inputTputPerMw", "i", "jInput", "AllGpus"},
		{Output, outputTput, "output tokens (decode GPUs only)", "outputTputPerGpu", "outputTputPerMw", "Output", "jOutput", ""},
		{Input, inputTput, "input tokens (prefill GPUs only)", "inputTputPerGpu", "inputTputPerMw", "i", "jInput", ""},
	} {
		add := func(kind Kind, key, label, unit, tier string) {
			all = append(all, Metric{key + t.twin, label, unit, kind == Cost || kind == Energy, kind, t.tokens, tier, t.tokens != Total && t.twin == "", t.source})
		}
		add(Throughput, t.perGPU, "Throughput per GPU, "+t.words, "tok/s/GPU", "")
		add(PerMegawatt, t.perMW, "Throughput per provisioned MW, "+t.words, "tok/s/MW", "")
		for _, tier := range hardware.Tiers {
			add(Cost, "cost"+tier[:1]+t.costSuffix, "Cost per million "+t.words+", "+tier, "$/M tok", tier)
		}
		add(Energy, t.perEnergy, "Provisioned energy, "+t.words, "J/tok", "")
	}
	return append(all,
		Metric{"measuredJPerTotalToken", "Measured energy, tokens (input plus output)", "J/tok", true, MeasuredEnergy, Total, "", false, "joules_per_total_token"},
		Metric{"measuredJPerOutputToken", "Measured energy, output tokens", "J/tok", true, MeasuredEnergy, Output, "", false, "joules_per_output_token"},
		Metric{"measuredJPerInputToken", "Measured energy, input tokens", "J/tok", true, MeasuredEnergy, Input, "", false, "joules_per_input_token"},
		Metric{"measuredAvgPower", "Measured power per GPU", "W", true, MeasuredPower, "", "", false, "avg_power_w"},
		Metric{"measuredPrefillAvgPower", "Measured power per prefill GPU", "W", true, MeasuredPower, "", "", false, "prefill_avg_power_w"},
		Metric{"measuredDecodeAvgPower", "Measured power per decode GPU", "W", true, MeasuredPower, "", "", false, "decode_avg_power_w"},
	)
}

// aliases are upstream's keys for a user's own price and power. Here those
// change the table, and so every metric.
var aliases = map[string]string{"": "tpPerGpu", "costUser": "costh", "powerUser": "tpPerMw"}

// ByKey returns the metric with this key, which may start with y_. The empty
// key is total throughput.
func ByKey(key string) (Metric, error) {
	key = strings.TrimPrefix(key, "y_")
	var keys []string
	for _, m := range All {
		if m.Key == key || m.Key == aliases[key] {
			return m, nil
		}
		keys = append(keys, m.Key)
	}
	return Metric{}, diag.WithFix(fmt.Errorf("unknown metric %q", key), "%s", diag.Suggest(key, keys))
}

// Choose returns the metric of a kind that counts these tokens over all GPUs.
// Only a cost has a tier.
func Choose(kind Kind, tokens, tier string) (Metric, bool) {
	i := slices.IndexFunc(All, func(m Metric) bool {
		return m.Kind == kind && m.Tokens == tokens && !m.PerRole && (kind != Cost || m.Tier == tier)
	})
	return All[max(i, 0)], i >= 0
}

// Measured reports whether the metric is read from the point as it stands, and
// does not follow from throughput.
func (m Metric) Measured() bool { return m.Kind == MeasuredEnergy || m.Kind == MeasuredPower }

// Of returns the metric's value, if f has all that it needs.
func (m Metric) Of(f Figures) (float64, bool) { return m.formula(f, f[m.source]) }

func (m Metric) formula(f Figures, source float64) (float64, bool) {
	v := source
	switch m.Kind {
	case PerMegawatt:
		v = 1000 * source / f[kilowatts]
	case Cost:
		v = hardware.CostPerMillion(f[m.Tier], source)
	case Energy:
		v = 1000 * f[kilowatts] / source
	}
	return v, usable(v)
}

// Interval returns the 95% interval of the metric at p, whose figures are f.
func (m Metric) Interval(p curve.Member, f Figures) (model.Interval, bool) {
	in, ok := p.Intervals[m.source]
	a, hasA := m.formula(f, in[0])
	b, hasB := m.formula(f, in[1])
	return model.Interval{min(a, b), max(a, b)}, ok && hasA && hasB
}

// Source returns the name of the figure of a point from which the metric follows.
func (m Metric) Source() string { return m.source }
