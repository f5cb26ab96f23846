package server

import (
	"context"
	"net/http"
	"regexp"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/infersweep/infersweep/internal/report/store"
)

type healthy struct {
	Status string `json:"status"`
}

func (s *site) health(ctx context.Context, _ *noParams) (healthy, error) {
	if err := s.store.Read(ctx, func(*store.Reader) error { return nil }); err != nil {
		if ctx.Err() == nil { // a probe that hung up says nothing of the store
			s.log.Error("check the store", "error", err)
		}
		return healthy{}, apiError{http.StatusServiceUnavailable, "The store cannot be read"}
	}
	return healthy{"ok"}, nil
}

const metricPrefix = "infersweep_"

// A Metric is one more series of /metrics. Kind is counter or gauge.
type Metric struct {
	Name, Kind, Help string
	Value            int64
}

// AddMetrics makes /metrics hold what read returns too.
func AddMetrics(read func() []Metric) Option { return func(s *site) { s.extraMetrics = read } }

func (m Metric) collector() prometheus.Collector {
	opts := prometheus.Opts{Name: metricPrefix + m.Name, Help: m.Help}
	value := func() float64 { return float64(m.Value) }
	if m.Kind == "counter" {
		return prometheus.NewCounterFunc(prometheus.CounterOpts(opts), value)
	}
	return prometheus.NewGaugeFunc(prometheus.GaugeOpts(opts), value)
}

// instrument registers the metrics of this process, and of the requests that next
// answers. A route is named by its pattern, so no client can add a series.
func (s *site) instrument(next http.Handler) http.Handler {
	requests := prometheus.NewSummaryVec(prometheus.SummaryOpts{
		Name: metricPrefix + "http_request_duration_seconds",
		Help: "Requests answered, and the time that they took.",
	}, []string{"route", "code"})
	liveHeap := collectors.GoRuntimeMetricsRule{Matcher: regexp.MustCompile(`^/gc/heap/live:bytes$`)}
	s.metrics.MustRegister(
		requests,
		collectors.NewGoCollector(collectors.WithGoCollectorRuntimeMetrics(liveHeap)),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	route := promhttp.WithLabelFromRequest("route", func(r *http.Request) string { return r.Pattern })
	return promhttp.InstrumentHandlerDuration(requests, next, route)
}

// A metricsPage is the answer to Prometheus.
type metricsPage struct{ http.Handler }

// scrape adds the figures of this moment to those that the server has gathered.
func (s *site) scrape(ctx context.Context, r *store.Reader, _ *noParams) (metricsPage, error) {
	counts, err := r.CountRuns(ctx)
	if err != nil {
		return metricsPage{}, err
	}
	newest, found, err := r.NewestRun(ctx)
	if err != nil {
		return metricsPage{}, err
	}
	runs := prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: metricPrefix + "runs",
		Help: "Runs in the store. Staged ones count as unofficial.",
	}, []string{"standing"})
	runs.WithLabelValues("official").Set(float64(counts.Official))
	runs.WithLabelValues("unofficial").Set(float64(counts.Unofficial))
	runs.WithLabelValues("withdrawn").Set(float64(counts.Withdrawn))
	now := prometheus.NewRegistry()
	now.MustRegister(runs)
	if found {
		now.MustRegister(Metric{"newest_run_timestamp_seconds", "gauge", "The time of the newest run that is shown.", newest.When().Unix()}.collector())
	}
	if s.extraMetrics != nil {
		for _, m := range s.extraMetrics() {
			now.MustRegister(m.collector())
		}
	}
	// The server compresses all its answers itself.
	return metricsPage{promhttp.HandlerFor(prometheus.Gatherers{s.metrics, now}, promhttp.HandlerOpts{DisableCompression: true})}, nil
}
