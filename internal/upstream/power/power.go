// Package power turns samples of GPU board power into the energy of a point.
//
// Each GPU's power is interpolated at both ends of the measured window, and
// integrated by trapezoids. Energy is valid only when every GPU of the
// deployment has a sample on both sides of the window and no gap above
// [MaxGap] within it. Otherwise the record gets reasons and no figures: nothing
// is scaled up from the GPUs that happened to report. A point's verdict and
// speeds never depend on its power.
//
// Keys, reason codes and audit files are those of upstream's aggregate_power.py
// and aggregate_power_multinode.py.
package power

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
)

// MaxGap is the most seconds that may lie between two samples of a GPU.
const MaxGap = 3.0

const (
	schemaVersion = 2
	method        = "per_device_trapezoidal_with_linear_boundary_interpolation"
)

// A Sample is one reading of one GPU.
type Sample struct {
	Time  float64 // seconds since the epoch
	Watts float64
}

// A Device is the samples of one GPU, in any order.
type Device struct {
	Name string
	// Role is [model.RolePrefill], [model.RoleDecode] or empty.
	Role    string
	Samples []Sample
}

// Add gives r its power keys from devices, over the window from start to end in
// seconds since the epoch. The GPU and token counts are r's own. Figures by
// role are added when the devices have roles.
func Add(r *model.Point, start, end float64, devices []Device) {
	var why reasons
	w := window{start: start, end: end}
	w.readCounts(func(name string) (int64, bool) {
		n, ok := r.Metric(name)
		return int64(n), ok
	}, &why)
	var energies []energy
	if end > start {
		energies = integrateAll(devices, r.GPUs, w, &why)
	} else {
		why.add("invalid_benchmark_window", "the measured window has no length")
	}
	prefill, decode := r.Prefill, r.Decode
	p, d := ofRole(energies, model.RolePrefill), ofRole(energies, model.RoleDecode)
	if r.Multinode && len(p)+len(d) > 0 && (len(p) != prefill.GPUs || len(d) != decode.GPUs) {
		why.add("topology_env_mismatch", "sampled %d prefill and %d decode GPUs, but the point has %d and %d", len(p), len(d), prefill.GPUs, decode.GPUs)
	}
	apply(r, w, energies, &why)
}

// reasons holds each code once, with the words of its first finding.
type reasons []model.Reason

func (rs *reasons) add(code, format string, args ...any) {
	if !slices.Contains(rs.codes(), code) {
		*rs = append(*rs, model.Reason{Code: code, Message: fmt.Sprintf(format, args...)})
	}
}

func (rs reasons) codes() []string {
	codes := []string{}
	for _, r := range rs {
		codes = append(codes, r.Code)
	}
	return codes
}

// An energy is what one device used over a window.
type energy struct {
	name, role  string
	samples     int
	bracketed   bool // without it there are no joules and no gap
	joules, gap float64
	issue       string
}

func integrateAll(devices []Device, want int, w window, why *reasons) []energy {
	if len(devices) == 0 {
		why.add("no_usable_power_samples", "no sample lies within %g s of the window from %.3f to %.3f", MaxGap, w.start, w.end)
		return nil
	}
	if len(devices) != want {
		why.add("expected_gpu_count_mismatch", "the point used %d GPUs, and %d have samples", want, len(devices))
	}
	var energies []energy
	for _, d := range devices {
		e := integrate(d, w)
		switch {
		case e.samples < 2:
			e.issue = "insufficient_power_samples"
			why.add(e.issue, "GPU %q has fewer than 2 samples", d.Name)
		case !e.bracketed:
			e.issue = "benchmark_window_not_bracketed"
			why.add(e.issue, "GPU %q lacks a sample before the window's start or after its end", d.Name)
		case e.gap > MaxGap:
			e.issue = "sampling_gap_exceeded"
			why.add(e.issue, "GPU %q has no sample for %.1f s, and the limit is %g s", d.Name, e.gap, MaxGap)
		}
		energies = append(energies, e)
	}
	return energies
}

func integrate(d Device, w window) energy {
	s := averaged(d.Samples)
	e := energy{name: d.Name, role: d.Role, samples: len(s)}
	first := sort.Search(len(s), func(i int) bool { return s[i].Time > w.start }) - 1
	last := sort.Search(len(s), func(i int) bool { return s[i].Time >= w.end })
	if first < 0 || last == len(s) || last <= first {
		return e
	}
	s = s[first : last+1]
	for i := 1; i < len(s); i++ {
		e.gap = max(e.gap, s[i].Time-s[i-1].Time)
	}
	n := len(s) - 1
	s[0], s[n] = between(s[0], s[1], w.start), between(s[n-1], s[n], w.end)
	e.bracketed, e.joules = true, trapezoids(s)
	return e
}

func sorted(samples []Sample) []Sample {
	return slices.SortedFunc(slices.Values(samples), func(a, b Sample) int {
		return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.Watts, b.Watts))
	})
}

// averaged returns samples in order, with one mean reading for each time.
func averaged(samples []Sample) []Sample {
	var means []Sample
	for rest := sorted(samples); len(rest) > 0; {
		n, sum := 1, rest[0].Watts
		for ; n < len(rest) && rest[n].Time == rest[0].Time; n++ {
			sum += rest[n].Watts
		}
		means, rest = append(means, Sample{rest[0].Time, sum / float64(n)}), rest[n:]
	}
	return means
}

func between(a, b Sample, t float64) Sample {
	return Sample{t, a.Watts + (t-a.Time)/(b.Time-a.Time)*(b.Watts-a.Watts)}
}

func trapezoids(s []Sample) (joules float64) {
	for i := 1; i < len(s); i++ {
		joules += (s[i].Time - s[i-1].Time) * (s[i-1].Watts + s[i].Watts) / 2
	}
	return joules
}

func ofRole(energies []energy, role string) []energy {
	return slices.DeleteFunc(slices.Clone(energies), func(e energy) bool { return e.role != role })
}

func total(energies []energy) (joules float64) {
	for _, e := range energies {
		joules += e.joules
	}
	return joules
}

func figures(w window, energies []energy) (f ordered.Object) {
	joules, seconds := total(energies), w.end-w.start
	f.Set(model.AveragePower, joules/seconds/float64(len(energies)))
	f.Set("avg_total_gpu_power_w", joules/seconds)
	f.Set("total_gpu_energy_j", joules)
	f.Set("joules_per_successful_query", joules/float64(w.completed))
	f.Set(model.JoulesPerInputToken, joules/float64(w.input))
	f.Set(model.JoulesPerOutputToken, joules/float64(w.output))
	f.Set(model.JoulesPerTotalToken, joules/(float64(w.input)+float64(w.output)))
	role := func(name, kind string, tokens int64) {
		if own := ofRole(energies, name); len(own) > 0 {
			f.Set(name+"_gpu_energy_j", total(own))
			f.Set(name+"_avg_power_w", total(own)/seconds/float64(len(own)))
			f.Set(name+"_joules_per_"+kind+"_token", total(own)/float64(tokens))
		}
	}
	role(model.RolePrefill, "input", w.input)
	role(model.RoleDecode, "output", w.output)
	return f
}

// apply replaces r's power keys, and returns the figures as an audit file has
// them. There are none if there is a reason.
func apply(r *model.Point, w window, energies []energy, why *reasons) ordered.Object {
	if len(*why) == 0 && r.Verdict == model.Failed {
		why.add("point_failed", "a failed point has no figures")
	}
	if joules := total(energies); len(*why) == 0 && !finite(joules/(w.end-w.start)) {
		why.add("non_finite_power_metric", "the samples add up to more than a number can hold")
	}
	r.Metrics = maps.Clone(r.Metrics)
	maps.DeleteFunc(r.Metrics, func(name string, _ float64) bool {
		return strings.Contains(name, "joules_per_") || strings.HasSuffix(name, "_power_w") || strings.HasSuffix(name, "_energy_j")
	})
	r.PowerReasons = *why
	r.Metrics.Set("power_metric_schema_version", schemaVersion)
	r.Metrics.Set(model.PowerValid, 0)
	audited := ordered.Object{}
	if len(*why) > 0 {
		return audited
	}
	r.Metrics.Set(model.PowerValid, 1)
	for _, m := range figures(w, energies) {
		v, _ := ordered.Number(m.Value)
		r.Metrics.Set(m.Key, roundFigure(m.Key, v))
		audited.Set(m.Key, round(v, 6))
	}
	return audited
}

// roundFigure rounds as a record does.
func roundFigure(name string, v float64) float64 {
	if strings.Contains(name, "joules_per_") {
		return round(v, 6)
	}
	return round(v, 3)
}

func round(v float64, places int) float64 {
	v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'f', places, 64), 64) // it reads what it wrote
	return v
}

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }
