package telemetry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/infersweep/infersweep/internal/model"
)

// The pauses between the readings of a worker.
const (
	// They grow from the shortest to the usual one, so that a short point has samples too.
	shortestPause, usualPause = 100 * time.Millisecond, time.Second
	// A reading takes the server's time, so a pause is also this many times as long as
	// its fastest answer, up to the longest pause.
	pausePerReading = 100
	longestPause    = 10 * time.Second
)

// lastReadingLimit bounds the reading after a point that was cut short.
const lastReadingLimit = 2 * time.Second

// rankLabels tell the data-parallel ranks of one process apart.
var rankLabels = []string{"engine", "dp_rank"}

// mostRanks bounds a server whose labels mean something else.
const mostRanks = 512

// Readings are what an engine said of itself during a point.
type Readings struct {
	// Figures has those that the engine offers of acceptance_length, cache_hit_rate,
	// preemptions, kv_capacity_tokens, prefill_requests and decode_requests.
	Figures map[string]float64
	// Samples are in order of worker, and then of time. The last of each worker is
	// from after the point.
	Samples []model.EngineSample
	// Whole is set if every worker has samples, and none restarted.
	Whole bool
	// Ranks is the most data-parallel ranks that any process has.
	Ranks int
	// Preset is that of the engine whose metrics these are, or "".
	Preset string
	// Err says why a worker could not be read. There are no figures then, and the
	// point's own are not in doubt.
	Err error
}

// An EngineWatch samples the metrics of an engine's workers through a point.
type EngineWatch struct {
	workers []*watched
	stop    context.CancelFunc
	running sync.WaitGroup
}

// watched is the state of one route.
type watched struct {
	Route
	first, last page
	err         error // of the first reading or the last
	fastest     time.Duration
	samples     []model.EngineSample
	ranks       int
	// fell says that a count went down: the worker restarted, or several answer at this address.
	fell bool
}

// WatchEngine reads the routes of all of an engine's workers now, and goes on
// until [EngineWatch.Stop]. Call it after the warm-up, just before the measured
// window. A route that offers nothing at first is not sampled, nor is an optional one.
func WatchEngine(ctx context.Context, routes ...Route) *EngineWatch {
	w := &EngineWatch{}
	for _, route := range routes {
		if !route.Optional {
			w.workers = append(w.workers, &watched{Route: route, fastest: longestPause})
		}
	}
	w.each(func(r *watched) {
		r.first, r.err = r.scrape(ctx)
		r.last = r.first
	})
	ctx, w.stop = context.WithCancel(ctx)
	for _, r := range w.workers {
		if len(r.first) > 0 {
			w.running.Go(func() { r.sampleOften(ctx) })
		}
	}
	return w
}

func (w *EngineWatch) each(do func(*watched)) {
	var all sync.WaitGroup
	for _, r := range w.workers {
		all.Go(func() { do(r) })
	}
	all.Wait()
}

// Stop reads the routes a last time, and returns all that was seen. A nil watch has seen nothing.
func (w *EngineWatch) Stop(ctx context.Context) Readings {
	if w == nil {
		return Readings{}
	}
	w.stop()
	w.running.Wait()
	if ctx.Err() != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), lastReadingLimit)
		defer cancel()
	}
	w.each(func(r *watched) {
		if r.first != nil {
			r.err = r.sample(ctx)
		}
	})

	seen := Readings{Whole: len(w.workers) > 0}
	var routes []Route
	var before, after []page
	for _, r := range w.workers {
		routes, before, after = append(routes, r.Route), append(before, r.first), append(after, r.last)
		slices.SortStableFunc(r.samples, func(a, b model.EngineSample) int {
			return cmp.Or(cmp.Compare(len(a.Worker), len(b.Worker)), cmp.Compare(a.Worker, b.Worker))
		})
		seen.Samples = append(seen.Samples, r.samples...)
		seen.Whole = seen.Whole && r.err == nil && !r.fell && len(r.samples) > 0
		seen.Ranks = max(seen.Ranks, r.ranks)
		seen.Preset = cmp.Or(seen.Preset, presetOf(r.last))
		seen.Err = errors.Join(seen.Err, r.err)
	}
	restarted := slices.ContainsFunc(w.workers, func(r *watched) bool { return r.fell })
	if seen.Err == nil && !restarted {
		seen.Figures = figuresOf(routes, before, after)
	}
	return seen
}

func (r *watched) scrape(ctx context.Context) (page, error) {
	// The server's own part lies between these. Connecting and parsing are ours.
	var asked, answered atomic.Int64
	began := time.Now()
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		WroteHeaders:         func() { asked.Store(int64(time.Since(began))) },
		GotFirstResponseByte: func() { answered.Store(int64(time.Since(began))) },
	})
	p, err := scrape(ctx, r.Route, isUsed)
	if err != nil {
		return nil, fmt.Errorf("read the metrics of %s: %w", r.name(), err)
	}
	r.fastest = min(r.fastest, cmp.Or(time.Duration(answered.Load()-asked.Load()), time.Since(began)))
	return p, nil
}

func (r *watched) name() string {
	u, err := url.Parse(r.URL)
	if err != nil || r.Name != "" {
		return r.Name
	}
	return u.Host + strings.TrimSuffix(u.Path, "/metrics")
}

func (r *watched) sampleOften(ctx context.Context) {
	began := time.Now()
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause(time.Since(began), r.fastest, rand.Float64())):
			_ = r.sample(ctx) // a failure leaves a gap
		}
	}
}

// pause returns the time until the next reading. chance, from 0 to 1, moves it by
// up to a quarter, so that the readings do not keep step with waves of requests.
func pause(elapsed, fastest time.Duration, chance float64) time.Duration {
	byAge := min(max(elapsed/10, shortestPause), usualPause)
	byCost := min(pausePerReading*fastest, longestPause)
	return time.Duration(float64(max(byAge, byCost)) * (0.75 + chance/2))
}

// sample reads the route, and adds a sample for each rank.
func (r *watched) sample(ctx context.Context) error {
	now, err := r.scrape(ctx)
	if err != nil {
		return err
	}
	if now == nil {
		return fmt.Errorf("%s no longer serves its metrics", r.name())
	}
	at := seconds(time.Now())
	r.fell = r.fell || countFell(r.last, now)
	ranks := now.ranks()
	r.ranks = max(r.ranks, len(ranks))
	for i, rank := range ranks {
		s := model.EngineSample{TimeUnix: at, Worker: r.name(), Role: r.Role}
		if len(ranks) > 1 {
			s.Worker += " rank " + rank
		}
		s.Values = seriesOf(span{r.last.ofRank(rank, i == 0), now.ofRank(rank, i == 0)}, r.Role)
		if len(s.Values) > 0 {
			r.samples = append(r.samples, s)
		}
	}
	r.last = now
	return nil
}

func countFell(before, after page) bool {
	for name, all := range before {
		for key, old := range all {
			if strings.HasSuffix(name, "_total") && after[name][key].value < old.value {
				return true
			}
		}
	}
	return false
}

// rank returns the data-parallel rank that s is of, or "".
func (s series) rank() string {
	for _, label := range rankLabels {
		if rank := s.labels[label]; rank != "" && strings.Trim(rank, "0123456789") == "" {
			return rank
		}
	}
	return ""
}

// ranks returns the page's ranks in order, or one empty name if it has none.
func (p page) ranks() []string {
	found := map[string]bool{}
	for _, all := range p {
		for _, s := range all {
			found[s.rank()] = true
		}
	}
	delete(found, "")
	if len(found) == 0 || len(found) > mostRanks {
		return []string{""}
	}
	return slices.Sorted(maps.Keys(found))
}

// ofRank returns the series of one rank. The first rank also gets those of the whole process.
func (p page) ofRank(rank string, isFirst bool) page {
	part := page{}
	for name, all := range p {
		part[name] = maps.Clone(all)
		maps.DeleteFunc(part[name], func(_ string, s series) bool { return s.rank() != rank && (s.rank() != "" || !isFirst) })
	}
	return part
}

// seriesOf returns the values of a sample, from a rank's page now and at the sample before.
func seriesOf(s span, role string) map[string]float64 {
	const largest = 1e15
	values := map[string]float64{}
	for _, f := range sampledFormulas() {
		if _, done := values[f.Name]; done || !f.counts(role) {
			continue
		}
		value, known := f.sampled(s)
		if known && value >= 0 && value < largest {
			values[f.Name] = value
		}
	}
	return values
}

// sampled takes the highest series of a gauge. The others are copies from further
// tensor-parallel ranks, or parts of it.
func (f formula) sampled(s span) (value float64, known bool) {
	if len(f.Gauges) == 0 {
		return f.value([]span{s})
	}
	for _, one := range s.after[f.Gauges[0]] {
		value, known = max(value, one.value), true
	}
	return value, known
}

// presetOf tells the engine by the name of its gauge of running requests.
func presetOf(p page) string {
	for _, e := range engineTables() {
		offers := func(f formula) bool { return f.Name == model.RunningSeries && p[f.Gauges[0]] != nil }
		if slices.ContainsFunc(e.Series, offers) {
			return e.Preset
		}
	}
	return ""
}
