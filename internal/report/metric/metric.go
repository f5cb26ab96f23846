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

// A tokenCount is one way to count tokens, and upstream's keys for the metrics that follow from it.
type tokenCount struct {
	tokens, throughput string
	// perRole is [Metric.PerRole].
	perRole                           bool
	perGPU, perMW, costSuffix, energy string
}

var tokenCounts = []tokenCount{
	{Total, model.TotalThroughput, false, "tpPerGpu", "tpPerMw", "", "jTotal"},
	{Output, model.OutputThroughputAllGPUs, false, "outputTputPerGpuAllGpus", "outputTputPerMwAllGpus", "OutputAllGpus", "jOutputAllGpus"},
	{Input, model.InputThroughputAllGPUs, false, "inputTputPerGpuAllGpus", "inputTputPerMwAllGpus", "iAllGpus", "jInputAllGpus"},
	{Output, model.OutputThroughput, true, "outputTputPerGpu", "outputTputPerMw", "Output", "jOutput"},
	{Input, model.InputThroughput, true, "inputTputPerGpu", "inputTputPerMw", "i", "jInput"},
}

func define() (all []Metric) {
	for _, count := range tokenCounts {
		all = append(all, count.metrics()...)
	}
	return append(all,
		registered(model.JoulesPerTotalToken, "measuredJPerTotalToken", MeasuredEnergy, Total),
		registered(model.JoulesPerOutputToken, "measuredJPerOutputToken", MeasuredEnergy, Output),
		registered(model.JoulesPerInputToken, "measuredJPerInputToken", MeasuredEnergy, Input),
		registered(model.AveragePower, "measuredAvgPower", MeasuredPower, ""),
		registered(model.PrefillAveragePower, "measuredPrefillAvgPower", MeasuredPower, ""),
		registered(model.DecodeAveragePower, "measuredDecodeAvgPower", MeasuredPower, ""),
	)
}

// registered returns the metric that is a point's own figure, as the model's registry describes it.
func registered(name, key string, kind Kind, tokens string) Metric {
	m, _ := model.LookupMetric(name)
	return Metric{Key: key, Label: m.Title, Unit: m.Unit, LowerIsBetter: m.LowerIsBetter, Kind: kind, Tokens: tokens, source: name}
}

// metrics returns the throughput, and the metrics that follow from it by a table of prices.
func (c tokenCount) metrics() []Metric {
	throughput := registered(c.throughput, c.perGPU, Throughput, c.tokens)
	throughput.PerRole = c.perRole
	_, counted, _ := strings.Cut(throughput.Label, ", ")
	derive := func(kind Kind, key, label, unit, tier string) Metric {
		m := throughput
		m.Kind, m.Key, m.Label, m.Unit, m.Tier = kind, key, label, unit, tier
		m.LowerIsBetter = kind != PerMegawatt
		return m
	}
	all := []Metric{throughput, derive(PerMegawatt, c.perMW, "Throughput per provisioned MW, "+counted, "tok/s/MW", "")}
	for _, tier := range hardware.Tiers {
		all = append(all, derive(Cost, "cost"+tier[:1]+c.costSuffix, "Cost per million "+counted+", "+tier, "$/M tok", tier))
	}
	return append(all, derive(Energy, c.energy, "Provisioned energy, "+counted, "J/tok", ""))
}

// aliases are upstream's keys for a user's own price and power. Here those
// change the table, and so every metric.
var aliases = map[string]string{"": "tpPerGpu", "costUser": "costh", "powerUser": "tpPerMw"}

// ByKey returns the metric with this key, which may start with y_. The empty
// key is total throughput.
func ByKey(key string) (Metric, error) {
	key = strings.TrimPrefix(key, "y_")
	for _, m := range All {
		if m.Key == key || m.Key == aliases[key] {
			return m, nil
		}
	}
	return Metric{}, diag.WithFix(fmt.Errorf("unknown metric %q", key), "%s", diag.Suggest(key, Keys()))
}

// Pick is [ByKey] for a workload, with latencies at a percentile. The empty key, and
// that of a metric which the workload lacks, give the first of [For].
func Pick(key string, w model.Workload, percentile string) (Metric, error) {
	key = strings.TrimPrefix(key, "y_")
	if key != "" && !slices.Contains(Keys(), key) {
		aliased, err := ByKey(key)
		if err != nil {
			return Metric{}, err
		}
		key = aliased.Key
	}
	offered := For(w, percentile)
	return offered[max(0, slices.IndexFunc(offered, func(m Metric) bool { return m.Key == key }))], nil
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
	case Share:
		v = 100 * source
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
