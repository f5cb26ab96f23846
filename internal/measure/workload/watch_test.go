package workload

import (
	"flag"
	"fmt"
	"math"
	"net/http/httptest"
	"testing"

	"github.com/infersweep/infersweep/internal/base/stats"
	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/measure/telemetry"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/sim"
)

var sampledURL = flag.String("sampled-url", "", "the engine that BenchmarkSampling measures, whose model is named tiny (default: a simulated one)")

// BenchmarkSampling measures a point with and without samples, in either order by
// turns. It reports the mean change of each figure, and half its 95% interval.
func BenchmarkSampling(b *testing.B) {
	url, conc, output := *sampledURL, 2, 8
	if url == "" {
		engine, err := sim.New(sim.Defaults())
		if err != nil {
			b.Fatal(err)
		}
		server := httptest.NewServer(engine)
		defer server.Close()
		url, conc, output = server.URL, 16, 16
	}
	changes := map[string][]float64{model.TotalThroughput: nil, "median_ttft": nil, "median_tpot": nil, "p99_itl": nil}
	pairs := 0
	for b.Loop() {
		pairs++
		var figures [2]model.Metrics
		for turn := range figures {
			sampled := (pairs + turn) % 2
			figures[sampled] = measureSampled(b, url, tenWaves(conc, output, fmt.Sprint(pairs, turn)), sampled == 1)
		}
		for name := range changes {
			changes[name] = append(changes[name], 100*(figures[1][name]/figures[0][name]-1))
		}
	}
	for name, all := range changes {
		var mean, squares float64
		for _, change := range all {
			mean += change / float64(pairs)
		}
		for _, change := range all {
			squares += (change - mean) * (change - mean)
		}
		b.ReportMetric(mean, "%-"+name)
		if pairs > 1 {
			b.ReportMetric(stats.StudentT(pairs-1, 0.05)*math.Sqrt(squares/float64(pairs*(pairs-1))), "±%-"+name)
		}
	}
}

func measureSampled(tb testing.TB, url string, w Workload, sampled bool) model.Metrics {
	target := Target{Server: endpoint.Server{BaseURL: url}}
	if sampled {
		target.Metrics = []telemetry.Route{{URL: url + "/metrics"}}
	}
	plan, err := w.Prepare(tb.Context(), Options{Preparer: new(load.Preparer), Server: target.Server, Launched: true})
	if err != nil {
		tb.Fatal(err)
	}
	defer plan.Close()
	m, err := plan.Run(tb.Context(), target)
	if err != nil {
		tb.Fatal(err)
	}
	record, err := m.Record(model.Identity{Topology: model.Topology{GPUs: 1}}, nil)
	if err != nil || record.Verdict == model.Failed || m.Readings().Whole != sampled {
		tb.Fatalf("%v: %+v with the readings %+v", err, record.Check, m.Readings())
	}
	return record.Metrics
}
