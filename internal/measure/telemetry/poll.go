package telemetry

import (
	"context"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/infersweep/infersweep/internal/upstream/agentic"
)

const (
	pollInterval = time.Second
	// mostSeries bounds a server whose labels never repeat.
	mostSeries = 100_000
)

// A Poll follows every series of an engine's routes through a window. It is for
// a trace replay, whose record wants the peaks of gauges too.
type Poll struct {
	routes  []*polled
	stop    context.CancelFunc
	running sync.WaitGroup
}

type polled struct {
	Route
	series map[string]map[string]*seriesTotals // by name and labels
	// whole says that the first read worked, without which no rise is known.
	whole bool
	// fell says that a count of tokens went down: the worker restarted, or several answer at this address.
	fell bool
}

// seriesTotals sums up the reads of one series.
type seriesTotals struct {
	labels                map[string]string
	last, rise, sum, most float64
	reads                 int
}

// StartPoll reads the routes now, and then every second until [Poll.Stop].
func StartPoll(ctx context.Context, routes ...Route) *Poll {
	p := &Poll{}
	for _, route := range routes {
		p.routes = append(p.routes, &polled{Route: route, series: map[string]map[string]*seriesTotals{}})
	}
	p.each(func(r *polled) { r.whole = r.read(ctx, true) })
	ctx, p.stop = context.WithCancel(ctx)
	for _, r := range p.routes {
		p.running.Go(func() {
			for tick := time.Tick(pollInterval); r.whole && ctx.Err() == nil; {
				select {
				case <-tick:
					r.read(ctx, false)
				case <-ctx.Done():
				}
			}
		})
	}
	return p
}

func (p *Poll) each(f func(*polled)) {
	var all sync.WaitGroup
	for _, r := range p.routes {
		all.Go(func() { f(r) })
	}
	all.Wait()
}

// read adds one look at the route. A counter that is new starts from zero, and
// so does one that fell.
func (r *polled) read(ctx context.Context, first bool) bool {
	now, err := scrape(ctx, r.Route, func(name string) bool {
		return name[0] != '#' && !strings.HasSuffix(name, "_bucket") && !strings.HasSuffix(name, "_created")
	})
	for name, all := range now {
		if r.series[name] == nil {
			r.series[name] = map[string]*seriesTotals{}
		}
		for key, s := range all {
			t := r.series[name][key]
			if math.IsNaN(s.value) || math.Abs(s.value) > 1e100 || t == nil && len(r.series[name]) >= mostSeries {
				continue
			}
			if t == nil {
				t = &seriesTotals{labels: s.labels, most: s.value}
				r.series[name][key] = t
			}
			if s.value < t.last {
				t.last = 0
				r.fell = r.fell || strings.HasSuffix(name, "_tokens_total")
			}
			if !first {
				t.rise += s.value - t.last
			}
			t.last, t.sum, t.most, t.reads = s.value, t.sum+s.value, max(t.most, s.value), t.reads+1
		}
	}
	return err == nil && now != nil
}

// Stop reads the routes a last time, and returns what they showed. If one that is
// not optional could not be read at either end, or its counts fell, there is
// nothing, since a sum over the others would pass for the whole.
func (p *Poll) Stop(ctx context.Context) agentic.Scraped {
	p.stop()
	p.running.Wait()
	p.each(func(r *polled) { r.whole = r.whole && r.read(ctx, false) && !r.fell })
	all := agentic.Scraped{Metrics: map[string]agentic.Metric{}}
	if p.Unread() != nil {
		return all
	}
	for _, r := range p.routes {
		if r.whole {
			r.export(all.Metrics)
		}
	}
	return all
}

// Unread names the routes for which [Poll.Stop] returned nothing.
func (p *Poll) Unread() (addresses []string) {
	for _, r := range p.routes {
		if !r.whole && !r.Optional {
			addresses = append(addresses, r.Address())
		}
	}
	return addresses
}

func (r *polled) export(metrics map[string]agentic.Metric) {
	address := r.Address()
	for name, all := range r.series {
		if stem, ok := strings.CutSuffix(name, "_count"); ok && r.series[stem+"_sum"] != nil {
			continue
		}
		for _, key := range slices.Sorted(maps.Keys(all)) {
			t, family, kind := all[key], name, "gauge"
			stats := agentic.SeriesStats{Avg: agentic.Known(t.sum / float64(t.reads)), Max: agentic.Known(t.most)}
			if stem, ok := strings.CutSuffix(name, "_total"); ok {
				family, kind, stats = stem, "counter", agentic.SeriesStats{Total: agentic.Known(t.rise)}
			} else if stem, ok := strings.CutSuffix(name, "_sum"); ok && r.series[stem+"_count"][key] != nil {
				count := r.series[stem+"_count"][key].rise
				family, kind, stats = stem, "histogram", agentic.SeriesStats{Sum: agentic.Known(t.rise), Count: agentic.Known(count)}
				stats.Avg = agentic.Figure{Value: t.rise / max(count, 1), Known: count > 0}
			}
			labels := map[string]any{}
			for k, v := range t.labels {
				labels[k] = v
			}
			s := agentic.Series{URL: address, Labels: labels, Stats: stats, Role: r.Role}
			metrics[family] = agentic.Metric{Type: kind, Series: append(metrics[family].Series, s)}
		}
	}
}
