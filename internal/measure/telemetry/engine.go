package telemetry

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/upstream/agentic"
)

//go:embed engines.json
var enginesJSON []byte

// A formula is one way to a figure. Of several for one name, the first that an
// engine offers counts.
type formula struct {
	Name string
	// Sum and Over are counters, each a name and perhaps " label=value". The
	// figure is the rise of the first, divided by that of the second if given.
	Sum, Over []string
	// Gauges are multiplied instead, or with Labels those labels of them are.
	Gauges, Labels []string
	// Copies are the labels of ranks that each report the same thing.
	Copies []string
	// Role, if set, is that of the only workers that count.
	Role string
}

// An engineTable says what one engine's metrics mean.
type engineTable struct {
	// Preset is the name of its preset, if it has one of its own.
	Preset string
	// Figures are of a whole point. Series are only sampled, and each of them has one gauge at most.
	Figures, Series []formula
}

var engineTables = sync.OnceValue(func() (tables []engineTable) {
	if err := json.Unmarshal(enginesJSON, &tables); err != nil {
		panic("telemetry: embedded engines.json: " + err.Error())
	}
	return tables
})

var formulas = sync.OnceValue(func() (all []formula) {
	for _, e := range engineTables() {
		all = append(all, e.Figures...)
	}
	return all
})

// sampledFormulas are those of [model.EngineSeries].
var sampledFormulas = sync.OnceValue(func() (all []formula) {
	for _, e := range engineTables() {
		all = slices.Concat(all, e.Figures, e.Series)
	}
	return slices.DeleteFunc(all, func(f formula) bool { return !slices.Contains(model.EngineSeries, f.Name) })
})

// mostFigure is beyond any true figure.
const mostFigure = 1e18

// excludedRoles holds the role whose workers count tokens towards a figure without
// doing its work, and would only dilute it.
var excludedRoles = map[string]string{"cache_hit_rate": model.RoleDecode, "acceptance_length": model.RolePrefill}

// A Route is where one worker of an engine serves Prometheus metrics.
type Route struct {
	URL    string
	Header http.Header
	// Transport, if set, replaces the default one.
	Transport http.RoundTripper
	// Name tells the worker from the others. Without one, its address does.
	Name string
	// Role is prefill, decode or empty.
	Role string
	// Optional marks a route that a [Poll] can do without, such as a router's.
	Optional bool
}

// Address is the route's URL without what may be secret.
func (r Route) Address() string {
	u, err := url.Parse(r.URL)
	if err != nil {
		return "a malformed address"
	}
	u.User, u.RawQuery = nil, ""
	return u.String()
}

// figuresOf returns the figures of a whole point, from each route's page before and after it.
func figuresOf(routes []Route, before, after []page) map[string]float64 {
	figures := map[string]float64{}
	for _, f := range formulas() {
		var spans []span
		for i, route := range routes {
			if f.counts(route.Role) {
				spans = append(spans, span{before[i], after[i]})
			}
		}
		if _, done := figures[f.Name]; !done {
			if v, ok := f.value(spans); ok && v >= 0 && v < mostFigure {
				figures[f.Name] = v
			}
		}
	}
	return figures
}

// KVCapacity returns kv_capacity_tokens from what a [Poll] saw. Routes with none
// of an engine's metrics, such as a router's, are passed over.
func KVCapacity(seen agentic.Scraped) (tokens float64, ok bool) {
	pages := map[string]page{}
	for name, metric := range seen.Metrics {
		if !isUsed(name) && !isUsed(name+"_total") {
			continue
		}
		for _, one := range metric.Series {
			s := series{map[string]string{}, one.Stats.Max.Value}
			for label, value := range one.Labels {
				s.labels[label] = fmt.Sprint(value)
			}
			if pages[one.URL] == nil {
				pages[one.URL] = page{}
			}
			pages[one.URL].add(name, s)
		}
	}
	var spans []span
	for _, p := range pages {
		spans = append(spans, span{p, p})
	}
	for _, f := range formulas() {
		if tokens, ok := f.value(spans); ok && f.Name == "kv_capacity_tokens" && tokens < mostFigure {
			return tokens, true
		}
	}
	return 0, false
}

// counts reports whether the workers of a role count towards the figure.
func (f formula) counts(role string) bool {
	if f.Role != "" {
		return role == f.Role
	}
	return role == "" || role != excludedRoles[f.Name]
}

// A span is one worker's metrics on both sides of a point.
type span struct{ before, after page }

func (f formula) value(spans []span) (float64, bool) {
	if slices.ContainsFunc(spans, func(s span) bool { return s.before == nil || s.after == nil }) {
		return 0, false // a sum over the other workers would pass for the whole
	}
	if len(f.Gauges) > 0 {
		total := 0.0
		for _, s := range spans {
			v := f.level(s.after)
			if v <= 0 {
				return 0, false
			}
			total += v
		}
		return total, total > 0
	}
	sum, ok := f.rise(f.Sum, spans)
	if len(f.Over) == 0 {
		return sum, ok
	}
	over, hasOver := f.rise(f.Over, spans)
	return sum / over, ok && hasOver && over > 0
}

// rise adds up how far counters rose. A series that is new starts from zero, as
// engines make them on first use. One that fell or left means a restart.
func (f formula) rise(counters []string, spans []span) (float64, bool) {
	total := 0.0
	for _, counter := range counters {
		name, label, _ := strings.Cut(counter, " ")
		offered := false
		for _, s := range spans {
			for key, old := range s.before[name] {
				if now, ok := s.after[name][key]; !ok || now.value < old.value {
					return 0, false
				}
			}
			rises := map[string]float64{}
			for key, now := range s.after[name] {
				if k, v, filtered := strings.Cut(label, "="); !filtered || now.labels[k] == v {
					id := now.key(f.Copies...)
					offered, rises[id] = true, max(rises[id], now.value-s.before[name][key].value)
				}
			}
			total += sum(rises)
		}
		if !offered {
			return 0, false
		}
	}
	return total, true
}

// level returns 0 if p lacks a factor.
func (f formula) level(p page) float64 {
	levels := map[string]float64{}
	for key, s := range p[f.Gauges[0]] {
		product := 1.0
		for _, name := range f.Gauges {
			product *= p[name][key].value
		}
		for _, label := range f.Labels {
			factor, _ := strconv.ParseFloat(s.labels[label], 64)
			product *= factor
		}
		id := s.key(f.Copies...)
		levels[id] = max(levels[id], product)
	}
	return sum(levels)
}

func sum(values map[string]float64) (total float64) {
	for _, v := range values {
		total += v // whole numbers, so the order does not matter
	}
	return total
}
