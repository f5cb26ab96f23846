package server

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/report/reporttest"
)

func TestOnlyTheTokenPushesAndNoOfficialCurveMoves(t *testing.T) {
	const token = "the-right-token"
	open, _ := serveFiles(t, twoUpstreamRuns(), AcceptPushes(token))
	readOnly, _ := serveFiles(t, nil)
	moved := httptest.NewServer(http.RedirectHandler(open.URL+PushPath, http.StatusTemporaryRedirect))
	defer moved.Close()
	for _, tc := range []struct {
		site        *httptest.Server
		id          int64
		token, want string
	}{
		{readOnly, 7, "", "read-only"},
		{readOnly, 7, token, "read-only"},
		{open, 7, "", "(401)"},
		{open, 7, token + "x", "(401)"},
		{moved, 7, token, "status 307"},
		{open, 2, token, "(409): run 2 is official"},
		{open, 7, token, "added unofficial"},
	} {
		base, _ := url.Parse(tc.site.URL)
		pushed, err := Push(t.Context(), base, tc.token, reporttest.Run(t, tc.id, "2026-09-01T10:00:00Z", record(64, 10, 9999)).Dir)
		got := string(pushed.Change) + " " + string(pushed.Standing)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, tc.want) || strings.Contains(got, token) {
			t.Errorf("run %d with the token %q gives %q, want %q", tc.id, tc.token, got, tc.want)
		}
	}
	if response, _ := fetch(t, open, http.MethodPost, PushPath, "Authorization", "Bearer "+token); response.StatusCode != http.StatusBadRequest {
		t.Errorf("status %d for an empty push", response.StatusCode)
	}
	wantItems(t, get[any](t, open, "benchmarks?model=dsr1", 200), `{"run_id": "2"}`, `{"run_id": "2"}`)
	wantItems(t, get[object](t, open, "../unofficial-run?runId=7", 200)["benchmarks"], `{"conc": 64, "standing": "unofficial"}`)
	wantItems(t, get[any](t, readOnly, "runs", 200))
}
