package server

import (
	"database/sql"
	"encoding/csv"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/answer"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/report/reporttest"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/runfolder"
)

func noted(r *model.Point) {
	r.Notes = []model.Reason{{Code: "no-reset", Message: "the cache was not reset"}}
}

// pointRoutes each give the points of run 7, or figures that are read off them.
var pointRoutes = []string{
	"benchmarks?model=dsr1", "benchmarks/history?model=dsr1&isl=1k&osl=1,024", "../unofficial-run?runId=7", "curves?sequence=1K1K",
	"best?interactivity=50+tok/s&users=2,000", "trend?interactivity=90", "export.csv", "runs/7",
}

func TestNotesGoWhereverThePointDoes(t *testing.T) {
	site := serve(t, reporttest.Run(t, 7, "2026-08-03T10:00:00Z", record(4, 90, 200, noted)))
	for _, route := range pointRoutes {
		if status, _, body := getText(t, site, route); status != http.StatusOK || !strings.Contains(body, "the cache was not reset") {
			t.Errorf("%s: status %d, and no note in %.300s", route, status, body)
		}
	}
}

func serveStore(t *testing.T, db string) *httptest.Server {
	t.Helper()
	s, err := store.OpenOrCreate(t.Context(), db)
	check(t, err)
	t.Cleanup(func() { s.Close() })
	return listen(t, s)
}

func TestAGuessedDateIsMarkedWhereverItStands(t *testing.T) {
	db := filepath.Join(t.TempDir(), "results.db")
	files := reporttest.EvalFolder("eval_dsr1", 4)
	files["agg_bmk.json"] = []object{reporttest.Point(4, 200, object{"hw": "h200"})} // the B200 failed its eval
	files["run_stats.json"] = object{"b200": object{"n_success": 1, "total": 2}}
	_, err := store.IngestPaths(t.Context(), db, []string{reporttest.Files(t, files)}, ingest.Given{RunID: 7}, runfolder.Unofficial)
	check(t, err)
	site := serveStore(t, db)
	for _, route := range append([]string{"evaluations", "scores", "latest-images", "workflow-info", "runs", "reliability", "success-rates"}, pointRoutes...) {
		_, mediaType, body := getText(t, site, route)
		inCSV := strings.Contains(mediaType, "csv") && guessedInCSV(t, body)
		if !inCSV && !strings.Contains(body, `"date_assumed":true`) {
			t.Errorf("%s: no mark in %.300s", route, body)
		}
	}
	if asked := get[answer.Chart](t, site, "curves", http.StatusOK).Asked; !strings.Contains(asked, "(guessed)") {
		t.Errorf("no mark in %q", asked)
	}
}

func guessedInCSV(t *testing.T, text string) bool {
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	check(t, err)
	return rows[1][slices.Index(rows[0], "date_assumed")] == "true"
}

func TestCredentialsOfAnOlderVersionAreNotServed(t *testing.T) {
	launch := &model.Launch{Processes: []model.Process{{Command: []string{"serve", "--api-key", "older1"}, Env: map[string]string{"CACHE": "redis://:older2@cache", "NOT_YET": "older-value-3"}}}}
	run := reporttest.Run(t, 7, "2026-08-03T10:00:00Z", record(4, 90, 200, func(r *model.Point) { r.Launch = launch }))
	putInJob(t, run, "engine.log", "login older-value-3 failed\nargs: {'api_key': ['older4']}\n")
	check(t, run.Append(runfolder.Event{Job: "base", State: runfolder.StateFailed, Cause: &model.Reason{Message: "login older-value-3 failed"}}))
	wantNone := func(site *httptest.Server) {
		t.Helper()
		for _, route := range append([]string{"runs/7/log?job=base"}, pointRoutes...) {
			if status, _, body := getText(t, site, route); status != http.StatusOK || regexp.MustCompile(`\bolder`).MatchString(body) {
				t.Errorf("%s: status %d, %s", route, status, body)
			}
		}
	}

	// The store gets the value under a harmless name, which is then changed to what an older version let through.
	db := filepath.Join(t.TempDir(), "results.db")
	_, err := store.IngestPaths(t.Context(), db, []string{run.Dir}, ingest.Given{}, "")
	check(t, err)
	raw, err := sql.Open("sqlite", db)
	check(t, err)
	defer raw.Close()
	_, err = raw.ExecContext(t.Context(), "UPDATE points SET body = replace(body, 'NOT_YET', 'PGPASSWORD')")
	check(t, err)
	wantNone(serveStore(t, db))

	// A push leaves them behind, by what the job's file says.
	putInJob(t, run, "job.json", `{"launch": {"env": {"PGPASSWORD": "older-value-3"}}}`)
	team, s := serveFiles(t, nil, AcceptPushes("the-right-token"))
	base, _ := url.Parse(team.URL)
	_, err = Push(t.Context(), base, "the-right-token", run.Dir)
	check(t, err)
	wantNone(team)
	check(t, s.Read(t.Context(), func(r *store.Reader) error {
		log, err := r.Log(t.Context(), 7, "base", "engine.log")
		if want := "login [secret] failed\nargs: {'api_key': ['[secret]']}\n"; string(log) != want {
			t.Errorf("the stored log is %q", log)
		}
		return err
	}))
}

func TestTheFeedGainsAColumnOnlyForAGuessedDate(t *testing.T) {
	itself := func(guessed bool) bool { return guessed }
	got := fmt.Sprint(withGuessedDates(csvRows{{"a"}, {1}, {2}}, []bool{false, true}, itself), withGuessedDates(csvRows{{"a"}, {1}}, []bool{false}, itself))
	if want := "[[a date_assumed] [1 false] [2 true]] [[a] [1]]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
