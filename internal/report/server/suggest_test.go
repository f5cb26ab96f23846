package server

import (
	"net/http"
	"testing"

	"github.com/infersweep/infersweep/internal/report/reporttest"
)

func TestSuggest(t *testing.T) {
	for _, tc := range []struct {
		name        string
		asked, want float64
		ranges      []speedRange
	}{
		{"a frontier passes through what was asked", 35, 0, []speedRange{{30, 40}, {100, 200}}},
		{"nothing was asked", 0, 0, []speedRange{{30, 40}}},
		{"there is no frontier", 35, 0, []speedRange{{}}},
		{"the roundest middle", 35, 100, []speedRange{{60, 200}}},
		{"a half rounds up", 35, 50, []speedRange{{40, 50}}},
		{"two digits if one misses", 35, 64, []speedRange{{62, 66}}},
		{"the one that most hold", 35, 300, []speedRange{{50, 70}, {200, 400}, {250, 900}}},
		{"a slow engine", 35, 0.3, []speedRange{{0.2, 0.4}}},
	} {
		if got := suggest(tc.asked, tc.ranges).Suggested; got != tc.want {
			t.Errorf("%s: got %g, want %g", tc.name, got, tc.want)
		}
	}
}

func TestAnAnswerOffEveryFrontierSuggestsAnInteractivity(t *testing.T) {
	site := serve(t,
		reporttest.Run(t, 1, "2026-08-03T10:00:00Z", record(4, 95, 200), record(16, 50, 500)),
		reporttest.Run(t, 2, "2026-08-04T10:00:00Z", record(4, 90, 200), record(16, 52, 500)))
	wantKeys(t, get[object](t, site, "trend?interactivity=35", http.StatusOK), `{"suggested_interactivity": 70, "range": [52, 90]}`)
	for _, interactivity := range []string{"35", "200"} {
		wantKeys(t, get[object](t, site, "best?by=throughput&interactivity="+interactivity, http.StatusOK), `{"suggested_interactivity": 70}`)
	}
}
