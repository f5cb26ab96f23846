package answer_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/report/answer"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/report/reporttest"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/runfolder"
)

var (
	record = reporttest.Record
	on     = reporttest.On
	figure = reporttest.Figure
)

func simulated(r *model.Point) { r.Simulated, r.ConfigKey = true, "sim" }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-9, 0), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// read ingests paths into a new store, and reads it.
func read(t *testing.T, standing runfolder.Standing, paths []string, do func(*store.Reader)) {
	t.Helper()
	db := filepath.Join(t.TempDir(), "results.db")
	if report := must(store.IngestPaths(t.Context(), db, paths, ingest.Given{}, standing)); slices.ContainsFunc(report.Refused, ingest.Refusal.Fault) {
		t.Fatalf("refused: %+v", report.Refused)
	}
	s := must(store.Open(t.Context(), db))
	defer s.Close()
	if err := s.Read(t.Context(), func(r *store.Reader) error { do(r); return nil }); err != nil {
		t.Fatal(err)
	}
}

// prices are round: a GPU-hour of 3.6 dollars at 1,000 tokens a second is one
// dollar a million.
func prices() hardware.Table {
	return hardware.Default().With(must(hardware.ParseOwn("b200=3.6,h200=0.9,mi355x=3.6", "b200=1,h200=2,mi355x=1")))
}

// ranker answers questions on one run of these records.
func ranker(t *testing.T, do func(ask func(answer.Question) answer.Ranking), records ...model.Point) {
	t.Helper()
	read(t, "", []string{reporttest.Run(t, 1, "2026-08-03T10:00:00Z", records...).Dir}, func(r *store.Reader) {
		do(func(q answer.Question) answer.Ranking {
			return must(answer.Best(t.Context(), r, answer.Scope{}, q, prices()))
		})
	})
}

// rankUpstreams ranks records as if upstream had measured them, so that its usual noise holds.
func rankUpstreams(q answer.Question, records ...model.Point) answer.Ranking {
	var curves []store.Curve
	for _, c := range curve.Group(records) {
		stored := store.Curve{Key: c.Key}
		for _, m := range c.Points {
			stored.Points = append(stored.Points, store.Entry{Member: m})
		}
		curves = append(curves, stored)
	}
	return must(answer.Rank(answer.Subject{}, curves, q, prices()))
}

func order(r answer.Ranking) (chips []string) {
	for _, e := range r.Ranked {
		chips = append(chips, e.Hardware)
	}
	return chips
}

func leftOut(r answer.Ranking) map[string]string {
	codes := map[string]string{}
	for _, e := range r.LeftOut {
		codes[e.Hardware] = e.Reason.Code
	}
	return codes
}
