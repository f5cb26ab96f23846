package model

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/infersweep/infersweep/internal/base/stats"
)

// A Trial marks a record as one of several boots' measurements of a point.
type Trial struct {
	Kind TrialKind `json:"kind"`
	// Of is the fingerprint of the point.
	Of Fingerprint `json:"of"`
	// Boots is set on a pooled record, and counts the boots in its figures.
	Boots int `json:"boots,omitempty"`
}

// A TrialKind says what a measurement is good for.
type TrialKind string

// The kinds. A short measurement only screens a variant. A probe is evidence for
// an explanation, and lies on no curve.
const (
	TrialFull  TrialKind = "full"
	TrialShort TrialKind = "short"
	TrialProbe TrialKind = "probe"
)

// Pool gives each point that several boots measured one record, so that no
// frontier is made of lucky boots. It leaves out probes.
func Pool(measurements []Point) []Point {
	var groups [][]Point
	index := map[Fingerprint]int{}
	for _, p := range measurements {
		switch t := p.Trial; {
		case t == nil:
			groups = append(groups, []Point{p})
		case t.Kind != TrialProbe:
			if _, ok := index[t.Of]; !ok {
				index[t.Of], groups = len(groups), append(groups, nil)
			}
			groups[index[t.Of]] = append(groups[index[t.Of]], p)
		}
	}
	var points []Point
	for _, group := range groups {
		if group[0].Trial == nil {
			points = append(points, group[0])
		} else {
			points = append(points, pool(group))
		}
	}
	return points
}

// preferring returns the points for which holds is true or, if none, all.
func preferring(points []Point, holds func(Point) bool) []Point {
	if kept := slices.DeleteFunc(slices.Clone(points), func(p Point) bool { return !holds(p) }); len(kept) > 0 {
		return kept
	}
	return points
}

// pool averages the best kind of boot that there is. The result has the place,
// and so the log and the requests, of the first of them.
func pool(group []Point) Point {
	group = preferring(group, func(r Point) bool { return r.Trial.Kind == TrialFull })
	worked := preferring(group, func(r Point) bool { return r.Verdict != Failed })
	// One boot that fell behind is enough to make the load not sustained.
	used := preferring(worked, func(r Point) bool { return !r.Sustained() })
	used = preferring(used, func(r Point) bool { return r.Verdict == Valid })
	r := used[0]
	if r.Verdict == Failed {
		return r
	}
	r.Trial, r.Reasons = &Trial{r.Trial.Kind, r.Trial.Of, len(used)}, slices.Clone(r.Reasons)
	if failed := len(group) - len(worked); failed > 0 {
		r.Mark(Suspect, Reason{Code: "some-boots-failed", Message: fmt.Sprintf("it failed in %d of %d boots", failed, len(group))})
	}
	if r.Trial.Kind == TrialShort {
		r.Mark(Suspect, Reason{Code: "short", Message: "it was only measured briefly, in a search"})
	}
	if len(used) == 1 {
		return r
	}
	r.Metrics, r.Intervals, r.EngineMetrics = maps.Clone(r.Metrics), map[string]Interval{}, maps.Clone(r.EngineMetrics)
	for name := range r.Metrics {
		values := gather(used, func(r Point) (float64, bool) { return r.Metric(name) })
		if len(values) > 1 && slices.Min(values) < slices.Max(values) {
			r.Metrics[name] = average(values, func(in Interval) { r.Intervals[name] = in })
		}
	}
	// Each boot's search finds a rate of its own.
	if rates := gather(used, func(r Point) (float64, bool) { return r.Rate, true }); slices.Min(rates) < slices.Max(rates) {
		r.Rate = average(rates, func(Interval) {})
	}
	for name := range r.EngineMetrics {
		r.EngineMetrics[name] = average(gather(used, func(r Point) (float64, bool) {
			v, ok := r.EngineMetrics[name]
			return v, ok
		}), func(Interval) {})
	}
	return r
}

func gather(points []Point, get func(Point) (float64, bool)) (values []float64) {
	for _, p := range points {
		if v, ok := get(p); ok {
			values = append(values, v)
		}
	}
	return values
}

// average takes the geometric mean, which keeps figures that are each other's
// inverse so. Values that are not all positive get the plain mean, and no interval.
func average(values []float64, interval func(Interval)) float64 {
	n := float64(len(values))
	var sum, logs, squares float64
	for _, v := range values {
		sum, logs = sum+v, logs+math.Log(v)
	}
	if least := slices.Min(values); least <= 0 || least == slices.Max(values) {
		return sum / n
	}
	for _, v := range values {
		squares += (math.Log(v) - logs/n) * (math.Log(v) - logs/n)
	}
	half := stats.StudentT(len(values)-1, 0.05) * math.Sqrt(squares/(n-1)/n)
	if high := math.Exp(logs/n + half); !math.IsInf(high, 0) {
		interval(Interval{math.Exp(logs/n - half), high})
	}
	return math.Exp(logs / n)
}
