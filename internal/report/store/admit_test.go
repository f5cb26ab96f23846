package store

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/report/reporttest"
	"github.com/infersweep/infersweep/internal/runfolder"
)

func ingestFiles(t *testing.T, location string, content files, given ingest.Given, standing runfolder.Standing) Report {
	t.Helper()
	r, err := IngestPaths(t.Context(), location, []string{reporttest.Files(t, content)}, given, standing)
	check(t, err)
	return r
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("the error is %v, want one with %q", err, words)
	}
}

func testAGuessedDateCannotBeOfficial(t *testing.T, db backend) {
	location, undated := db(t), files{"agg.json": []reporttest.Row{reporttest.Point(4, 200)}}
	r := ingestFiles(t, location, undated, ingest.Given{RunID: 5}, runfolder.Official)
	if len(r.Runs) != 0 || r.RowsRefused != 1 {
		t.Fatalf("got %+v", r)
	}
	wantError(t, r.Refused[0].Err, "only a guess")
	if run := ingestFiles(t, location, undated, ingest.Given{RunID: 5}, "").Runs[0]; !strings.HasSuffix(run.DateText(), " (guessed)") {
		t.Errorf("the date reads %q", run.DateText())
	}
	s := openAt(t, location)
	_, err := s.Decide(t.Context(), Decision{RunID: 5, Standing: runfolder.Official})
	wantError(t, err, "only a guess")
	if run := decide(t, s, Decision{RunID: 5, Standing: runfolder.Official, MergedAt: time.Date(2025, 10, 7, 0, 0, 0, 0, time.UTC)}); run.DateText() != "2025-10-07" {
		t.Errorf("the date reads %q", run.DateText())
	}
}

func apiRow(changes reporttest.Row) files {
	return files{"rows.json": []reporttest.Row{reporttest.Point(4, 200, reporttest.Row{
		"hw": nil, "hardware": "b200", "model": "dsr1", "date": "2026-05-13", "metrics": reporttest.Row{"tput_per_gpu": 200},
	}, changes)}}
}

func testAFutureDateIsRefused(t *testing.T, db backend) {
	location, later := db(t), time.Now().AddDate(0, 0, 2)
	s, early := openAt(t, location), reporttest.Run(t, 1, later.Format(time.RFC3339), record(4, 90, 200))
	_, err := s.Ingest(t.Context(), early.Dir, "")
	wantError(t, err, "in the future")
	var packed bytes.Buffer
	check(t, ingest.Folder{Dir: early.Dir}.Pack(&packed))
	if _, err := s.Push(t.Context(), &packed); !errors.Is(err, ErrBadPush) {
		t.Errorf("the push gave %v", err)
	}
	_, err = s.Decide(t.Context(), Decision{Dir: reporttest.Run(t, 2, monday, record(8, 80, 300)).Dir, Standing: runfolder.Official, MergedAt: later})
	wantError(t, err, "in the future")
	wantError(t, ingestFiles(t, location, apiRow(reporttest.Row{"date": later.Format(time.DateOnly)}), ingest.Given{}, "").Refused[0].Err, "in the future")
	wantPoints(t, s, Query{})

	// The fix that the refusal gives.
	decide(t, s, Decision{Dir: early.Dir, Standing: runfolder.Staged, MergedAt: time.Date(2026, 8, 3, 0, 0, 0, 0, time.UTC)})
	wantPoints(t, s, Query{}, "b200 run1 4")
}

func testOnlyUpstreamsRowsAreOfficialByThemselves(t *testing.T, db backend) {
	const upstream = "https://github.com/SemiAnalysisAI/InferenceX/actions/runs/77"
	for _, tc := range []struct {
		row         reporttest.Row
		given, want runfolder.Standing
	}{
		{reporttest.Row{"run_url": upstream + "/attempts/2"}, "", runfolder.Official},
		{reporttest.Row{"run_url": upstream, "standing": "staged"}, "", runfolder.Unofficial},
		{reporttest.Row{"run_url": upstream, "date_assumed": true}, "", runfolder.Unofficial},
		{reporttest.Row{"run_url": "https://github.com/someone/InferenceX/actions/runs/77"}, "", runfolder.Unofficial},
		{reporttest.Row{"run_id": "77", "standing": "official"}, "", runfolder.Unofficial},
		{reporttest.Row{}, "", runfolder.Unofficial},
		{reporttest.Row{}, runfolder.Official, runfolder.Official},
	} {
		if r := ingestFiles(t, db(t), apiRow(tc.row), ingest.Given{}, tc.given); len(r.Runs) != 1 || r.Runs[0].Standing != tc.want {
			t.Errorf("%v, given %q: got %+v, want %s", tc.row, tc.given, r, tc.want)
		}
	}
}
