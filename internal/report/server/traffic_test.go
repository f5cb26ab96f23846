package server

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/report/reporttest"
	"github.com/infersweep/infersweep/internal/report/store"
)

// trafficSite has a workload by rate, a named one, embeddings, and a plain one.
func trafficSite(t *testing.T) *httptest.Server {
	at, h200 := reporttest.AtRate, reporttest.On("h200")
	limited := func(r *model.Point) { r.Traffic.Limits = model.NewLimits(map[string]float64{model.E2EL: 900}, 0) }
	return serve(t, reporttest.Run(t, 1, "2026-08-03T10:00:00Z",
		at(0.5, 1), at(8, 0.95), at(12, 0.5), at(16, 0, reporttest.NotSustained), at(2, 1, h200), at(4, 0.2, h200),
		record(4, 90, 200), record(4, 80, 300, reporttest.Named("<b>chats", "1a2b3c4d5e"), limited),
		reporttest.Embeddings(1, 0.01, 10), reporttest.Embeddings(64, 0.5, 100)))
}

func TestUpstreamsRouteGivesOurWorkloadsOnlyByName(t *testing.T) {
	site := trafficSite(t)
	for sequence, want := range map[string]int{"": 1, "1k/1k@rate-ttft500": 6, "<b>chats-1a2b3c4d": 1, "embeddings-512": 2} {
		route := "benchmarks?model=dsr1&sequence=" + url.QueryEscape(sequence)
		rows := get[[]object](t, site, route, http.StatusOK)
		if len(rows) != want {
			t.Errorf("%q has %d rows, want %d", sequence, len(rows), want)
		}

		// The answer can be ingested again, and loses nothing.
		data, err := json.Marshal(rows)
		check(t, err)
		file, db := filepath.Join(t.TempDir(), "rows.json"), filepath.Join(t.TempDir(), "results.db")
		check(t, os.WriteFile(file, data, 0o644))
		_, err = store.IngestPaths(t.Context(), db, []string{file}, ingest.Given{}, "")
		check(t, err)
		s, err := store.Open(t.Context(), db)
		check(t, err)
		t.Cleanup(func() { s.Close() })
		again := get[[]object](t, listen(t, s), route, http.StatusOK)
		if len(again) != len(rows) {
			t.Fatalf("%q came back with %d of %d rows", sequence, len(again), len(rows))
		}
		for i, row := range rows {
			for _, key := range []string{"request_rate", "traffic", "limits", "data", "api", "isl", "osl", "conc", "metrics", "reasons"} {
				if !reflect.DeepEqual(row[key], again[i][key]) {
					t.Errorf("%q: %s was %v, and came back as %v", sequence, key, row[key], again[i][key])
				}
			}
		}
	}
}
