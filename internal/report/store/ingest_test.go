package store

import (
	"os"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/reporttest"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
)

func testIngestFollowsTheFolder(t *testing.T, db backend) {
	s, f := db.store(t), reporttest.Run(t, 1, monday, record(4, 90, 200))
	step := func(want Change, points ...string) {
		t.Helper()
		if got := mustIngest(t, s, f, "").Change; got != want {
			t.Errorf("change is %s, want %s", got, want)
		}
		wantPoints(t, s, Query{}, points...)
	}
	step(Added, "b200 run1 4")
	step(Unchanged, "b200 run1 4")
	added := reporttest.Add(t, f, record(8, 80, 350))
	step(Updated, "b200 run1 4", "b200 run1 8")
	check(t, os.Remove(added))
	step(Updated, "b200 run1 4")
}

// A result of all zeros is a failed point, and no division by zero.
func testFailedPointsAreCountedAndOwnNoCurve(t *testing.T, db backend) {
	s := db.store(t)
	mustIngest(t, s, reporttest.Run(t, 1, monday, record(4, 90, 200)), "")
	in := mustIngest(t, s, reporttest.Run(t, 2, tuesday,
		record(4, 95, 210, reporttest.Failed), record(8, 0, 0),
		record(4, 60, 100, onH200), record(8, 50, 150, onH200, reporttest.Suspect), record(16, 40, 200, onH200, reporttest.Failed)), "")
	if in.Valid != 1 || in.Suspect != 1 || in.Failed != 3 {
		t.Errorf("got %d valid, %d suspect and %d failed, want 1, 1 and 3", in.Valid, in.Suspect, in.Failed)
	}
	wantPoints(t, s, Query{}, "b200 run1 4", "h200 run2 4", "h200 run2 8")
}

func testConfigsThatDifferOnlyInRecipeBothStay(t *testing.T, db backend) {
	s := db.store(t)
	mustIngest(t, s, reporttest.Run(t, 1, monday, record(4, 90, 200), record(4, 95, 210, func(r *model.Point) { r.ConfigKey = "tuned" })), "")
	wantPoints(t, s, Query{}, "b200 run1 4", "b200 run1 4")
}

func testEveryOrderOfIngestGivesTheSameStore(t *testing.T, db backend) {
	folders := []*runfolder.Folder{
		reporttest.Run(t, 9, tuesdayPM, record(4, 90, 200), record(4, 60, 100, onH200)),
		reporttest.Run(t, 10, tuesdayPM, record(8, 80, 350)), // a copy, taken while the run went on
		reporttest.Run(t, 10, tuesdayPM, record(8, 80, 350), record(16, 60, 500)),
	}
	var first []Entry
	for _, order := range []string{"012", "021", "102", "120", "201", "210210"} {
		s := db.store(t)
		for _, i := range order {
			mustIngest(t, s, folders[i-'0'], "")
		}
		wantPoints(t, s, Query{}, "b200 run9 4", "b200 run10 8", "b200 run10 16", "h200 run9 4")
		points, err := latest(t, s, Query{})
		check(t, err)
		if first == nil {
			first = points
		} else if !reflect.DeepEqual(points, first) {
			t.Errorf("order %s gives\n%v\nwant\n%v", order, points, first)
		}
	}
}

func testABadRecordRefusesItsRunAndLosesNothing(t *testing.T, db backend) {
	for content, want := range map[string]string{
		`{"conc": 8,`: "bad-json",
		`{}`:          "names no model",
		`{"infmax_model_prefix": "dsr1", "verdict": "fine"}`: `verdict "fine"`,
	} {
		s, f := db.store(t), reporttest.Run(t, 1, monday, record(4, 90, 200))
		mustIngest(t, s, f, "")
		reporttest.Add(t, f, record(2, 99, 100))
		bad := reporttest.Add(t, f, record(8, 80, 350))
		check(t, os.WriteFile(bad, []byte(content), 0o644))
		if _, err := s.Ingest(t.Context(), f.Dir, ""); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), bad) {
			t.Errorf("error for %s is %v, want one with %q and the file", content, err, want)
		}
		wantPoints(t, s, Query{}, "b200 run1 4")
	}
}

func testAWriteThatFailsMidwayChangesNothing(t *testing.T, db backend) {
	s, f := db.store(t), reporttest.Run(t, 1, monday, record(4, 90, 200))
	mustIngest(t, s, f, "")
	reporttest.Add(t, f, record(2, 99, 100, reporttest.Suspect))
	reporttest.Add(t, f, record(8, 80, 350))
	_, err := s.db.Exec("CREATE UNIQUE INDEX fault ON points (verdict)") // lets only the first of them in
	check(t, err)
	if _, err := s.Ingest(t.Context(), f.Dir, ""); err == nil {
		t.Fatal("the ingest passed")
	}
	wantPoints(t, s, Query{}, "b200 run1 4")
	_, err = s.db.Exec("DROP INDEX fault")
	check(t, err)
	mustIngest(t, s, f, "")
	wantPoints(t, s, Query{}, "b200 run1 2", "b200 run1 4", "b200 run1 8")
}

func testAGivenStandingHoldsUntilTheFolderChangesItsOwn(t *testing.T, db backend) {
	s, f := db.store(t), reporttest.Run(t, 1, monday, record(4, 90, 200))
	step := func(given, want runfolder.Standing) {
		t.Helper()
		if got := mustIngest(t, s, f, given).Standing; got != want {
			t.Errorf("standing is %s, want %s", got, want)
		}
	}
	step("", runfolder.Unofficial)
	step(runfolder.Official, runfolder.Official)
	reporttest.Add(t, f, record(8, 80, 350))
	step("", runfolder.Official)
	check(t, f.Append(runfolder.Event{Standing: runfolder.Staged}))
	step("", runfolder.Staged)
}

func testReadersSeeWholeRunsWhileAnotherHandleWrites(t *testing.T, db backend) {
	testbed.Slow(t)
	path := db(t)
	writer, reader := openAt(t, path), openAt(t, path)
	run := func(id int64) *runfolder.Folder {
		return reporttest.Run(t, id, monday, record(4, 90, 200), record(8, 80, 350), record(4, 60, 100, onH200))
	}
	mustIngest(t, writer, run(1), "")
	var readers sync.WaitGroup
	defer readers.Wait()
	for range 8 {
		readers.Go(func() {
			for range 25 {
				points, err := latest(t, reader, Query{})
				if err != nil || len(points) != 3 || points[0].Run.ID != points[2].Run.ID {
					t.Errorf("read %d points, not those of one whole run; error: %v", len(points), err)
					return
				}
			}
		})
	}
	for id := range int64(10) {
		mustIngest(t, writer, run(2+id), "")
	}
}

func testSeveralMayMakeOneStoreAtOnce(t *testing.T, db backend) {
	path := db(t)
	var makers sync.WaitGroup
	for range 4 {
		makers.Go(func() {
			if s, err := OpenOrCreate(t.Context(), path); err != nil {
				t.Error(err)
			} else {
				s.Close()
			}
		})
	}
	makers.Wait()
}
