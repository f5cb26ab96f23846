package workload

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/base/stats"
	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/measure/load/prompts"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/sim"
	"github.com/infersweep/infersweep/internal/testbed"
)

func tenWaves(conc, output int, salt string) *Fixed {
	return &Fixed{Spec: load.Spec{
		Model: "tiny", Concurrency: conc, Count: 10 * conc, IgnoreEOS: true,
		Prompts: prompts.Spec{Tokenizer: prompts.NoTokenizer, InputLen: 32, OutputLen: output, RangeRatio: 0.8, Salt: salt},
	}}
}

func measureAt(tb testing.TB, url string, w Workload) (Measurement, model.Point) {
	tb.Helper()
	server := endpoint.Server{BaseURL: url}
	plan, err := w.Prepare(tb.Context(), Options{Preparer: new(load.Preparer), Server: server, Launched: true})
	if err != nil {
		tb.Fatal(err)
	}
	defer plan.Close()
	m, err := plan.Run(tb.Context(), Target{Server: server})
	if err != nil {
		tb.Fatal(err)
	}
	record, err := m.Record(model.Identity{Topology: model.Topology{GPUs: 1}}, nil)
	if err != nil {
		tb.Fatal(err)
	}
	return m, record
}

// steadyEngine holds one request back for long enough to be a stall, unless stalled is 0.
func steadyEngine(t *testing.T, stalled int64) string {
	config := sim.Defaults()
	config.Model, config.TTFT, config.TPOT = "tiny", 40*time.Millisecond, 4*time.Millisecond
	engine, err := sim.New(config)
	if err != nil {
		t.Fatal(err)
	}
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && requests.Add(1) == stalled {
			time.Sleep(3 * time.Second)
		}
		engine.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// anyNoise is a tolerance that a busy machine meets at the first look.
const anyNoise = 100

func TestShortenedPointSaysSo(t *testing.T) {
	testbed.Slow(t)
	t.Parallel()
	measurement, record := measureAt(t, steadyEngine(t, 0), StoppingWithin(tenWaves(2, 40, ""), anyNoise))
	for try := 0; try < 3 && !record.Shortened(); try++ { // a busy machine may stall
		measurement, record = measureAt(t, steadyEngine(t, 0), StoppingWithin(tenWaves(2, 40, ""), anyNoise))
	}
	_, hasTail := record.Metric("p99_ttft")
	sent, unsent := record.Metrics[model.Completed], measurement.Window().Unsent
	if !record.Shortened() || hasTail || record.Metrics[model.Planned] != sent || unsent == nil || sent+float64(unsent.Requests) != 20 {
		t.Errorf("it sent %v and left out %+v, with the notes %v and a p99: %t", sent, unsent, record.Notes, hasTail)
	}
}

func TestStallInTheDrainGivesTheFullLength(t *testing.T) {
	testbed.Slow(t)
	t.Parallel()
	_, record := measureAt(t, steadyEngine(t, 8), StoppingWithin(tenWaves(2, 20, ""), anyNoise))
	if record.Shortened() || record.Metrics[model.Completed] != 20 {
		t.Errorf("it completed %v of 20 requests, with the notes %v", record.Metrics[model.Completed], record.Notes)
	}
}

// BenchmarkShortenedOnLlama measures each point with a stop rule, and twice in full.
// The two full ones give the spread. A noisy machine meets only the wider tolerance.
func BenchmarkShortenedOnLlama(b *testing.B) {
	url := testbed.Llama(b, "-np", "4", "-c", "2048", "--cache-ram", "0")
	measureAt(b, url, tenWaves(4, 32, "warm-up"))
	for _, tolerance := range []float64{load.DefaultStopWithin, 0.2} {
		b.Run(fmt.Sprint("tolerance=", tolerance), func(b *testing.B) { compareWithFull(b, url, tolerance) })
	}
}

func compareWithFull(b *testing.B, url string, tolerance float64) {
	names := []string{model.TotalThroughput, model.MetricName("median", model.TPOT)}
	errors, spreads := map[string][]float64{}, map[string][]float64{}
	trials, waves := 0, 0.0
	for b.Loop() {
		trials++
		conc := 1 << (trials % 3)
		point := func(salt string) Workload { return tenWaves(conc, 48, fmt.Sprint(salt, trials, tolerance)) }
		_, short := measureAt(b, url, StoppingWithin(point("short"), tolerance))
		waves += short.Metrics[model.Completed] / float64(conc)
		if !short.Shortened() {
			continue
		}
		_, full := measureAt(b, url, point("full"))
		_, again := measureAt(b, url, point("again"))
		for _, name := range names {
			errors[name] = append(errors[name], math.Abs(short.Metrics[name]/full.Metrics[name]-1))
			spreads[name] = append(spreads[name], math.Abs(again.Metrics[name]/full.Metrics[name]-1))
		}
	}
	b.ReportMetric(waves/float64(trials), "waves/10")
	b.ReportMetric(float64(len(errors[names[0]])), "shortened")
	for name, all := range errors {
		spread := stats.Percentile(slices.Sorted(slices.Values(spreads[name])), 95)
		within := func(limit float64) float64 {
			return float64(len(slices.DeleteFunc(slices.Clone(all), func(e float64) bool { return e > limit })))
		}
		b.ReportMetric(100*spread, "p95-spread-%-"+name)
		b.ReportMetric(within(0.02), "within-2%-"+name)
		b.ReportMetric(within(max(0.02, spread)), "within-spread-"+name)
	}
}
