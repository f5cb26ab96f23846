package store

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/reporttest"
)

func wantLoads(t *testing.T, s *Store, want ...string) {
	t.Helper()
	points, err := latest(t, s, Query{})
	check(t, err)
	var got []string
	for _, p := range points {
		got = append(got, fmt.Sprintf("%s: %s, run %d", p.Sequence(), p.Load(), p.Run.ID))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("latest points (-want +got):\n%s", diff)
	}
}

func testRatesKeepApart(t *testing.T, db backend) {
	s, at := db.store(t), reporttest.AtRate
	bursty := func(r *model.Point) { r.Traffic.Burstiness = 0.5 }
	strict := func(r *model.Point) { r.Traffic.Limits.TTFTMS = 200 }
	mustIngest(t, s, reporttest.Run(t, 1, monday,
		at(0.2, 1), at(0.4, 1), at(10, 1), at(0.4, 1, bursty), at(0.4, 1, strict), record(4, 90, 200), reporttest.Embeddings(4, 0.1, 50)), "")
	// A rate that is not sustained replaces the older point. One that is only suspect does not.
	mustIngest(t, s, reporttest.Run(t, 2, tuesday, at(10, 1, reporttest.NotSustained), at(0.4, 1, reporttest.Suspect)), "")
	wantLoads(t, s,
		"1k/1k: conc 4, run 1",
		"1k/1k@rate-burstiness0.5-ttft500: 0.4 req/s, run 1",
		"1k/1k@rate-ttft200: 0.4 req/s, run 1",
		"1k/1k@rate-ttft500: 0.2 req/s, run 1", "1k/1k@rate-ttft500: 0.4 req/s, run 1", "1k/1k@rate-ttft500: 10 req/s, run 2",
		"embeddings-512: conc 4, run 1")
}

func testASearchReplacesTheOneBefore(t *testing.T, db backend) {
	s, searched := db.store(t), reporttest.Figure(model.Searched, 1)
	mustIngest(t, s, reporttest.Run(t, 1, monday, reporttest.AtRate(15, 1, searched)), "")
	mustIngest(t, s, reporttest.Run(t, 2, tuesday, reporttest.AtRate(11, 1, searched)), "")
	wantLoads(t, s, "1k/1k@rate-ttft500: 11 req/s, run 2")
}

func testDataIsKnownByItsContent(t *testing.T, db backend) {
	s, named := db.store(t), reporttest.Named
	ours := func(r *model.Point) { r.MethodVersion = 2 }
	limited := func(r *model.Point) { r.Traffic.Limits = model.NewLimits(map[string]float64{model.TTFT: 500}, 0) }
	mustIngest(t, s, reporttest.Run(t, 1, monday, record(4, 90, 200, ours, named("chats", "aa")), record(8, 70, 300, ours, named("chats", "aa"))), "")
	mustIngest(t, s, reporttest.Run(t, 2, tuesday, record(4, 90, 200, ours, named("renamed", "aa"), limited), record(4, 90, 200, ours, named("chats", "bb"))), "")
	wantLoads(t, s, "chats-aa: conc 4, run 2", "chats-aa: conc 8, run 1", "chats-bb: conc 4, run 2")
}
