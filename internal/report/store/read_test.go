package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/base/testbed"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/reporttest"
	"github.com/infersweep/infersweep/internal/result"
)

func TestTheNewestRunOwnsACurveAsOfAnyTime(t *testing.T) {
	s := newStore(t)
	ingest(t, s, reporttest.Run(t, 5, tuesdayPM, record(16, 60, 500)), "")
	ingest(t, s, reporttest.Run(t, 9, tuesday, record(8, 80, 350)), "")
	ingest(t, s, reporttest.Run(t, 7, monday, record(4, 90, 200), record(8, 80, 340), record(4, 60, 100, onH200)), "")

	wantPoints(t, s, Query{}, "b200 run5 16", "h200 run7 4")
	wantPoints(t, s, Query{Date: "2026-08-04"}, "b200 run5 16", "h200 run7 4")
	wantPoints(t, s, Query{Date: "2026-08-03"}, "b200 run7 4", "b200 run7 8", "h200 run7 4")
	wantPoints(t, s, Query{Date: "2026-08-02"})
	wantPoints(t, s, Query{Date: "2026-08-04", OnlyDate: true}, "b200 run5 16")
	wantPoints(t, s, Query{Date: "2026-08-05", OnlyDate: true})
	wantPoints(t, s, Query{RunID: 9}, "b200 run9 8", "h200 run7 4")
	wantPoints(t, s, Query{RunID: 9, OnlyRun: true}, "b200 run9 8")
	wantPoints(t, s, Query{Sequence: "8k/1k"})
	if _, err := latest(t, s, Query{RunID: 6}); !errors.Is(err, ErrUnknownRun) {
		t.Errorf("error for a run that is not there: %v", err)
	}
}

func TestOneOfficialRunHidesAllOthers(t *testing.T) {
	s := newStore(t)
	ingest(t, s, reporttest.Run(t, 2, tuesday, record(8, 80, 350)), "")
	ingest(t, s, reporttest.Run(t, 3, tuesday, record(4, 60, 100, onH200)), result.Staged)
	wantPoints(t, s, Query{}, "b200 run2 8", "h200 run3 4")
	ingest(t, s, reporttest.Run(t, 1, monday, record(4, 90, 200)), result.Official)
	wantPoints(t, s, Query{}, "b200 run1 4")
	wantPoints(t, s, Query{RunID: 2, OnlyRun: true}, "b200 run2 8")
}

func TestLatestCurvesEqualUpstreams(t *testing.T) {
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
	if err := result.ReadJSON(testbed.Shared(t, "vectors/dashboard/latest.json"), &vectors); err != nil || len(vectors.Cases) == 0 {
		t.Fatalf("no vectors: %v", err)
	}
	for _, tc := range vectors.Cases {
		for _, order := range []string{"as given", "reversed"} {
			s := newStore(t)
			for _, r := range tc.Runs {
				points := map[string]curve.Point{}
				for _, fields := range r.Points {
					var p struct {
						curve.Point
						ID string `json:"id"`
						TP int    `json:"tp"`
					}
					check(t, errors.Join(json.Unmarshal(vectors.Defaults, &p), json.Unmarshal(fields, &p)))
					p.Prefill.TP, p.Node, p.Verdict = p.TP, p.ID, result.Valid
					points[p.ID] = p.Point
				}
				run := Run{ID: r.ID, Attempt: r.Attempt, Date: r.StartedAt.Format(time.DateOnly), StartedAt: r.StartedAt, AppendOnly: r.AppendOnly}
				_, _, err := s.put(t.Context(), run, points, result.Official)
				check(t, err)
			}
			points, err := latest(t, s, Query{})
			check(t, err)
			var got []string
			for _, p := range points {
				got = append(got, p.Node)
			}
			if slices.Sort(got); !slices.Equal(got, tc.Latest) {
				t.Errorf("%s, %s: got %v, want %v", tc.Name, order, got, tc.Latest)
			}
			slices.Reverse(tc.Runs)
		}
	}
}

// The same 20 curves of 10 points, with a short and a long history.
func BenchmarkLatest(b *testing.B) {
	const curves, concs = 20, 10
	points := map[string]curve.Point{}
	for i := range curves * concs {
		points[fmt.Sprint(i)] = curve.NewPoint(record(1+i%concs, 90, 200, func(r *result.Record) { r.Label = fmt.Sprint(i / concs) }))
	}
	for _, runs := range []int{50, 1000} {
		b.Run(fmt.Sprintf("points=%d", runs*len(points)), func(b *testing.B) {
			s := newStore(b)
			for i := range runs {
				start := time.Date(2026, 1, 1, i, 0, 0, 0, time.UTC)
				_, _, err := s.put(b.Context(), Run{ID: int64(1 + i), Date: start.Format(time.DateOnly), StartedAt: start}, points, result.Official)
				check(b, err)
			}
			for b.Loop() {
				if got, err := latest(b, s, Query{}); err != nil || len(got) != len(points) {
					b.Fatalf("got %d points, want %d; error: %v", len(got), len(points), err)
				}
			}
		})
	}
}
