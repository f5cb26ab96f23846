package server

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/report/reporttest"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
)

// A run is 20 curves of 10 points, a batch is 10,000 points, and a day has one run.
// The 5,000 days must all be past, since a future date is refused.
const scaleCurves, scaleConcs, batchRuns, batches = 20, 10, 50, 100

// timed returns the CPU time of this process, and the time that passed.
func timed(do func()) (cpu, wall float64) {
	used := func() float64 {
		var usage syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
		return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
	}
	before, start := used(), time.Now()
	do()
	return used() - before, time.Since(start).Seconds()
}

func ingestBatch(b *testing.B, db string, batch int) (cpu, wall float64) {
	var rows []object
	for i := range scaleCurves * scaleConcs {
		rows = append(rows, reporttest.Point(1+i%scaleConcs, float64(100+i), object{"hw": fmt.Sprint("gpu", i/scaleConcs), "median_ttft": 0.5, "p99_ttft": 0.9}))
	}
	aggregate, files, list := reporttest.Bytes(b, rows), map[string]any{}, []object{}
	for id := 1 + batch*batchRuns; len(list) < batchRuns; id++ {
		files[fmt.Sprint(id, "/agg_bmk.json")] = aggregate
		list = append(list, object{"databaseId": id, "createdAt": time.Date(2010, 1, id, 0, 0, 0, 0, time.UTC)})
	}
	files["runs.json"] = list
	dir := reporttest.Files(b, files)
	defer os.RemoveAll(dir)
	return timed(func() {
		if r, err := store.IngestPaths(b.Context(), db, []string{dir}, ingest.Given{}, runfolder.Official); err != nil || r.RowsStored != batchRuns*len(rows) {
			b.Fatalf("stored %d rows; error: %v", r.RowsStored, err)
		}
	})
}

// BenchmarkAMillionPoints gives ratios to a store of 10,000 points on the same
// curves. PostgreSQL's CPU is another process's, so there the ratios are of elapsed time.
func BenchmarkAMillionPoints(b *testing.B) {
	b.Run("db=sqlite", func(b *testing.B) {
		atScale(b, filepath.Join(b.TempDir(), "small.db"), filepath.Join(b.TempDir(), "large.db"), func(cpu, _ float64) float64 { return cpu })
	})
	b.Run("db=postgres", func(b *testing.B) {
		db := testbed.Postgres(b)
		atScale(b, db(b), db(b), func(_, wall float64) float64 { return wall })
	})
}

func atScale(b *testing.B, small, large string, cost func(cpu, wall float64) float64) {
	ingestBatch(b, small, 0)
	var tenths [10]float64
	for batch := range batches {
		tenths[batch*10/batches] += cost(ingestBatch(b, large, batch))
	}
	var sites [2]http.Handler
	for i, db := range []string{small, large} {
		s, err := store.Open(b.Context(), db)
		if err != nil {
			b.Fatal(err)
		}
		defer s.Close()
		sites[i] = Handler(s, slog.Default())
	}
	spent := map[string]*[2]float64{"benchmarks": {}, "curves": {}}
	for b.Loop() {
		for route, sums := range spent {
			for i, site := range sites {
				w := httptest.NewRecorder()
				sums[i] += cost(timed(func() {
					site.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "http://localhost/api/v1/"+route+"?model=dsr1", nil))
				}))
				if n := strings.Count(w.Body.String(), `"conc":`); n != scaleCurves*scaleConcs {
					b.Fatalf("%s gives %d points", route, n)
				}
			}
		}
	}
	for route, sums := range spent {
		b.ReportMetric(sums[1]/sums[0], route+"-ratio")
		b.ReportMetric(1e3*sums[1]/float64(b.N), route+"-ms")
	}
	b.ReportMetric(tenths[9]/tenths[0], "ingest-last/first-tenth")
	b.ReportMetric(tenths[9], "ingest-s/last-tenth")
}
