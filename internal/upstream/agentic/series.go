package agentic

import (
	"fmt"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/model"
)

// Scraped is what a server's Prometheus routes showed over a run. A counter has
// lost the _total of its name.
type Scraped struct {
	Metrics map[string]Metric `json:"metrics"`
}

// A Metric is the series of one name.
type Metric struct {
	Type   string   `json:"type"`
	Series []Series `json:"series"`
}

// A Series is one set of labels at one route.
type Series struct {
	URL    string         `json:"endpoint_url"`
	Labels map[string]any `json:"labels"`
	Stats  SeriesStats    `json:"stats"`
	// Role is ours: that of the route's worker, where its labels may not say.
	Role string `json:"role,omitempty"`
}

// SeriesStats has Total for a counter, Avg and Max for a gauge, and Sum, Count
// and Avg for a histogram.
type SeriesStats struct {
	Total Figure `json:"total,omitzero"`
	Sum   Figure `json:"sum,omitzero"`
	Count Figure `json:"count,omitzero"`
	Avg   Figure `json:"avg,omitzero"`
	Max   Figure `json:"max,omitzero"`
}

func (s SeriesStats) rise() Figure { return s.Total.or(s.Sum).or(s.Max).or(s.Avg) }
func (s SeriesStats) peak() Figure { return s.Max.or(s.Avg).or(s.Total) }

func (s Series) label(name string) (string, bool) {
	return fmt.Sprint(s.Labels[name]), s.Labels[name] != nil
}

func (s Series) role() string {
	component := s.Role
	for _, name := range []string{"component", "dynamo_component"} {
		if v, ok := s.label(name); ok && v != "" && s.Role == "" {
			component = v
		}
	}
	switch component {
	case model.RolePrefill:
		return component
	case model.RoleDecode, "backend":
		return model.RoleDecode
	case "router", "frontend":
		return "router"
	}
	return "combined"
}

func (s Series) source() string {
	id := s.role()
	if s.URL != "" {
		id += "|" + s.URL
	}
	for _, name := range []string{"worker_id", "dp_rank", "engine"} {
		if v, ok := s.label(name); ok {
			id += "|" + name + "=" + v
		}
	}
	return id
}

func (m Scraped) hasPrefix(prefixes ...string) bool {
	for name := range m.Metrics {
		if slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(name, p) }) {
			return true
		}
	}
	return false
}

func (m Scraped) series(names ...string) (all []Series) {
	for _, name := range names {
		all = append(all, m.Metrics[name].Series...)
	}
	return all
}

func (m Scraped) where(keep func(Series) bool) Scraped {
	kept := Scraped{map[string]Metric{}}
	for name, metric := range m.Metrics {
		metric.Series = slices.DeleteFunc(slices.Clone(metric.Series), func(s Series) bool { return !keep(s) })
		kept.Metrics[name] = metric
	}
	return kept
}

// counter adds up how far the series rose.
func (m Scraped) counter(names ...string) (sum Figure) {
	for _, s := range m.series(names...) {
		sum = sum.plus(s.Stats.rise())
	}
	return sum
}

// byLabel is counter for each value of a label.
func (m Scraped) byLabel(name, label string) map[string]Figure {
	sums := map[string]Figure{}
	for _, s := range m.series(name) {
		if v, ok := s.label(label); ok && s.Stats.rise().Known {
			sums[v] = sums[v].plus(s.Stats.rise())
		}
	}
	return sums
}

func sumOf(parts map[string]Figure) (sum Figure) {
	for _, part := range parts {
		sum = sum.plus(part) // counts of tokens, so the order does not matter
	}
	return sum
}

// peak is the most that any of the gauges showed.
func (m Scraped) peak(names ...string) (most Figure) {
	for _, s := range m.series(names...) {
		if v := s.Stats.peak(); v.Known && (!most.Known || v.Value > most.Value) {
			most = v
		}
	}
	return most
}

func (m Scraped) mean(name string) Figure {
	var sum Figure
	n := 0
	for _, s := range m.series(name) {
		if v := s.Stats.Avg.or(s.Stats.peak()); v.Known {
			sum, n = sum.plus(v), n+1
		}
	}
	return sum.over(Known(n))
}

// fraction takes a ratio above 1.5 for a percentage.
func fraction(f Figure) Figure {
	if f.Value > 1.5 {
		f.Value /= 100
	}
	return f
}
