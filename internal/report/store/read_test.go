package store

import (
	"encoding/json"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/report/reporttest"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
	"github.com/infersweep/infersweep/internal/upstream/dump"
)

func testACurveIsKnownAsOfAnyTime(t *testing.T, db backend) {
	s := db.store(t)
	mustIngest(t, s, reporttest.Run(t, 5, tuesdayPM, record(16, 60, 500)), "")
	mustIngest(t, s, reporttest.Run(t, 9, tuesday, record(8, 80, 350)), "")
	mustIngest(t, s, reporttest.Run(t, 7, monday, record(4, 90, 200), record(8, 80, 340), record(4, 60, 100, onH200)), "")

	wantPoints(t, s, Query{}, "b200 run7 4", "b200 run9 8", "b200 run5 16", "h200 run7 4")
	wantPoints(t, s, Query{Date: "2026-08-04"}, "b200 run7 4", "b200 run9 8", "b200 run5 16", "h200 run7 4")
	wantPoints(t, s, Query{Date: "2026-08-03"}, "b200 run7 4", "b200 run7 8", "h200 run7 4")
	wantPoints(t, s, Query{Date: "2026-08-02"})
	wantPoints(t, s, Query{Date: "2026-08-04", OnlyDate: true}, "b200 run7 4", "b200 run9 8", "b200 run5 16")
	wantPoints(t, s, Query{Date: "2026-08-05", OnlyDate: true})
	wantPoints(t, s, Query{RunID: 9}, "b200 run7 4", "b200 run9 8", "h200 run7 4")
	wantPoints(t, s, Query{RunID: 9, OnlyRun: true}, "b200 run9 8")
	wantPoints(t, s, Query{Sequence: "8k/1k"})
	if _, err := latest(t, s, Query{RunID: 6}); !errors.Is(err, ErrUnknownRun) {
		t.Errorf("error for a run that is not there: %v", err)
	}
}

func testOneOfficialRunHidesAllOthers(t *testing.T, db backend) {
	s := db.store(t)
	mustIngest(t, s, reporttest.Run(t, 2, tuesday, record(8, 80, 350)), "")
	mustIngest(t, s, reporttest.Run(t, 3, tuesday, record(4, 60, 100, onH200)), runfolder.Staged)
	wantPoints(t, s, Query{}, "b200 run2 8", "h200 run3 4")
	mustIngest(t, s, reporttest.Run(t, 1, monday, record(4, 90, 200)), runfolder.Official)
	wantPoints(t, s, Query{}, "b200 run1 4")
	wantPoints(t, s, Query{RunID: 2, OnlyRun: true}, "b200 run2 8")
}

func testLatestCurvesEqualUpstreams(t *testing.T, db backend) {
	testbed.Slow(t)
	var vectors struct {
		Defaults json.RawMessage `json:"point_defaults"`
		Cases    []struct {
			Name string
			Runs []struct {
				ID         int64     `json:"run_id"`
				Attempt    int       `json:"attempt"`
				StartedAt  time.Time `json:"started_at"`
				AppendOnly bool      `json:"append_only"`
				Points     []json.RawMessage
			}
			Latest []string
		}
	}
	if err := runfolder.ReadJSON(testbed.Shared(t, "vectors/dashboard/latest.json"), &vectors); err != nil || len(vectors.Cases) == 0 {
		t.Fatalf("no vectors: %v", err)
	}
	for _, tc := range vectors.Cases {
		for _, order := range []string{"as given", "reversed"} {
			s := db.store(t)
			for _, r := range tc.Runs {
				run := &ingest.Run{ID: r.ID, Attempt: r.Attempt, StartedAt: r.StartedAt, DateSource: ingest.ByCaller, State: runfolder.StateDone}
				run.Changelog = []dump.ChangelogEntry{{AppendOnly: r.AppendOnly}}
				for _, fields := range r.Points {
					var p struct {
						curve.Row
						ID string `json:"id"`
						TP int    `json:"tp"`
					}
					check(t, errors.Join(json.Unmarshal(vectors.Defaults, &p), json.Unmarshal(fields, &p)))
					p.PrefillKeys.TP, p.Node, p.Verdict = p.TP, p.ID, model.Valid
					run.Points = append(run.Points, ingest.Measurement{Version: ingest.RowVersion{Key: p.ID, Attempt: r.Attempt}, Member: p.Member()})
				}
				_, err := s.put(t.Context(), put{in: run, standing: runfolder.Official})
				check(t, err)
			}
			points, err := latest(t, s, Query{})
			check(t, err)
			var got []string
			for _, p := range points {
				got = append(got, p.Node)
			}
			slices.Sort(got)
			if !slices.Equal(got, tc.Latest) {
				t.Errorf("%s, %s: got %v, want %v", tc.Name, order, got, tc.Latest)
			}
			slices.Reverse(tc.Runs)
		}
	}
}
