package store

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/reporttest"
	"github.com/infersweep/infersweep/internal/runfolder"
)

const (
	monday    = "2026-08-03T10:00:00Z"
	tuesday   = "2026-08-04T10:00:00Z"
	tuesdayPM = "2026-08-04T20:00:00Z"
)

var record = reporttest.Record

func onH200(r *model.Point) { r.Runner, r.ConfigKey = "h200", "h200" }

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func (b backend) store(tb testing.TB) *Store { return openAt(tb, b(tb)) }

func openAt(tb testing.TB, path string) *Store {
	tb.Helper()
	s, err := OpenOrCreate(tb.Context(), path)
	check(tb, err)
	tb.Cleanup(func() { check(tb, s.Close()) })
	return s
}

func mustIngest(tb testing.TB, s *Store, f *runfolder.Folder, standing runfolder.Standing) Ingest {
	tb.Helper()
	in, err := s.Ingest(tb.Context(), f.Dir, standing)
	check(tb, err)
	return in
}

func latest(tb testing.TB, s *Store, q Query) (points []Entry, err error) {
	q.Models = []string{"dsr1"}
	err = s.Read(tb.Context(), func(r *Reader) error {
		curves, err := r.Latest(tb.Context(), q)
		for _, c := range curves {
			points = append(points, c.Points...)
		}
		return err
	})
	return points, err
}

// wantPoints checks the latest points, each written as "HARDWARE runID CONC".
func wantPoints(t *testing.T, s *Store, q Query, want ...string) {
	t.Helper()
	points, err := latest(t, s, q)
	check(t, err)
	var got []string
	for _, p := range points {
		got = append(got, fmt.Sprintf("%s run%d %d", p.Hardware, p.Run.ID, p.Conc))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("latest points of %+v (-want +got):\n%s", q, diff)
	}
}
