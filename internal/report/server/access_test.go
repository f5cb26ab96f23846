package server

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/report/reporttest"
	"github.com/infersweep/infersweep/internal/runfolder"
)

func TestWhoIsAnsweredAndWhoReadsLogs(t *testing.T) {
	const line, token = "a line of the log", "the-right-token"
	run := reporttest.Run(t, 7, "2026-08-03T10:00:00Z", record(4, 90, 200))
	putInJob(t, run, "engine.log", line+"\n")
	check(t, run.Append(runfolder.Event{Job: "base", State: runfolder.StateFailed, LogTail: []string{line}}))
	check(t, os.WriteFile(filepath.Join(run.Dir, runfolder.ExperimentFile), []byte(`{"variants": [{"log_tail": ["\"]", "`+line+`"]}]}`), 0o644))
	site := Handler(storeOf(t, run), slog.New(slog.DiscardHandler))

	header := func(name, value string) func(*http.Request) {
		return func(r *http.Request) { r.Header.Set(name, value) }
	}
	elsewhere := func(r *http.Request) { r.RemoteAddr = "192.0.2.1:4000" }
	for _, tc := range []struct {
		name, host     string
		access         Access
		change         func(*http.Request)
		answered, logs bool
	}{
		{"this machine", "127.0.0.1:8411", Access{}, nil, true, true},
		{"by name", "LOCALHOST:8411", Access{}, nil, true, true},
		{"by IPv6", "[::1]:8411", Access{}, nil, true, true},
		{"a foreign name", "other.example", Access{}, nil, false, false},
		{"a name that starts like ours", "localhost.other.example", Access{}, nil, false, false},
		{"open logs open no name", "other.example", Access{PublicLogs: true}, nil, false, false},
		{"a named proxy", "bench.example:443", Access{Hosts: []string{"bench.example"}}, nil, true, false},
		{"a proxy that says so", "127.0.0.1:8411", Access{}, header("X-Forwarded-For", "192.0.2.1"), true, false},
		{"a proxy in HTTP/1.0", "127.0.0.1:8411", Access{}, func(r *http.Request) { r.ProtoMinor = 0 }, true, false},
		{"another machine", "localhost", Access{AnyHost: true}, elsewhere, true, false},
		{"open logs", "bench.example", Access{AnyHost: true, PublicLogs: true}, elsewhere, true, true},
		{"the token", "other.example", Access{Token: token}, header("Authorization", "Bearer "+token), true, true},
		{"a wrong token", "other.example", Access{AnyHost: true, Token: token}, header("Authorization", "Bearer wrong"), true, false},
	} {
		for _, route := range []string{"runs/7", "runs/7/log?job=base"} {
			request, response := httptest.NewRequest(http.MethodGet, "http://"+tc.host+"/api/v1/"+route, nil), httptest.NewRecorder()
			request.RemoteAddr = "127.0.0.1:4000"
			if tc.change != nil {
				tc.change(request)
			}
			WithAccess(site, tc.access).ServeHTTP(response, request)
			wantOK := tc.logs || tc.answered && route == "runs/7"
			if (response.Code == http.StatusOK) != wantOK || strings.Contains(response.Body.String(), line) != tc.logs {
				t.Errorf("%s, %s: status %d, %.200s", tc.name, route, response.Code, response.Body)
			}
		}
	}
}
