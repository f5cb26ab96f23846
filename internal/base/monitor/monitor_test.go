package monitor

import (
	"bytes"
	"os"
	"runtime"
	"sync"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

func gauges(t *testing.T) map[string]float64 {
	t.Helper()
	runtime.GC()
	var e Exposition
	e.Process()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(e))
	if err != nil {
		t.Fatalf("%v in:\n%s", err, e)
	}
	values := map[string]float64{}
	for name, family := range families {
		values[name] = family.GetMetric()[0].GetGauge().GetValue()
	}
	return values
}

func TestALeakShows(t *testing.T) {
	const n, size = 50, 32 << 20
	before := gauges(t)
	var waiting sync.WaitGroup
	defer waiting.Wait()
	release := make(chan struct{})
	defer close(release)
	for range n {
		waiting.Go(func() { <-release })
		file, err := os.Open(os.DevNull)
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
	}
	held := bytes.Repeat([]byte{1}, size)
	after := gauges(t)
	runtime.KeepAlive(held)

	rises := map[string]float64{"go_goroutines": n, "go_memstats_heap_alloc_bytes": size, "go_gc_heap_live_bytes": size}
	if runtime.GOOS == "linux" {
		rises["process_open_fds"], rises["process_resident_memory_bytes"] = n, size
	}
	for name, want := range rises {
		if got := after[name] - before[name]; got < 0.9*want {
			t.Errorf("%s rose by %g, want about %g", name, got, want)
		}
	}
}
