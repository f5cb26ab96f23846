package store

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/report/reporttest"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/dump"
)

func decide(t *testing.T, s *Store, d Decision) Run {
	t.Helper()
	run, err := s.Decide(t.Context(), d)
	check(t, err)
	return run
}

func testAMergeIsRepeatableAndSurvivesARebuild(t *testing.T, db backend) {
	early := reporttest.Run(t, 1, monday, record(16, 60, 500))
	later := reporttest.Run(t, 2, tuesday, record(4, 90, 200))
	merge := Decision{
		Dir: early.Dir, Standing: runfolder.Official, MergedAt: time.Date(2026, 8, 6, 1, 0, 0, 0, time.FixedZone("", 2*3600)),
		Changelog: []dump.ChangelogEntry{{BaseRef: "a", HeadRef: "b", ConfigKeys: []string{"base"}, Description: "More\nusers", AppendOnly: true}},
	}
	s := db.store(t)
	decide(t, s, Decision{Dir: later.Dir, Standing: runfolder.Official})
	decide(t, s, Decision{Dir: early.Dir, Standing: runfolder.Staged})
	wantPoints(t, s, Query{}, "b200 run2 4")
	if run := decide(t, s, merge); run.Date != "2026-08-05" || run.StartedAt.Format(time.RFC3339) != monday {
		t.Errorf("the run is of %s and started at %s", run.Date, run.StartedAt)
	}
	stamp, _ := ingest.Folder{Dir: early.Dir}.Stamp()
	decide(t, s, merge)
	if again, _ := (ingest.Folder{Dir: early.Dir}).Stamp(); again != stamp {
		t.Error("the second call changed the folder")
	}
	rebuilt := db.store(t)
	mustIngest(t, rebuilt, early, "")
	mustIngest(t, rebuilt, later, "")
	for _, s := range []*Store{s, rebuilt} {
		wantPoints(t, s, Query{}, "b200 run2 4", "b200 run1 16")
		wantPoints(t, s, Query{Date: "2026-08-04"}, "b200 run2 4")
		if diff := cmp.Diff(merge.Changelog, read(t, s, func(r *Reader) ([]dump.ChangelogEntry, error) { return r.Changelog(t.Context(), 1) })); diff != "" {
			t.Errorf("changelog (-want +got):\n%s", diff)
		}
	}
}

// A partial run says so, and one command takes it off the curves for good.
func testAWithdrawnRunStaysWithdrawn(t *testing.T, db backend) {
	s, partial := db.store(t), reporttest.Run(t, 2, tuesday, record(8, 80, 350), record(16, 1, 1, reporttest.Failed))
	mustIngest(t, s, reporttest.Run(t, 1, monday, record(4, 90, 200)), runfolder.Official)
	if in := mustIngest(t, s, partial, runfolder.Official); !in.Partial() {
		t.Error("the run does not say that it is partial")
	}
	wantPoints(t, s, Query{}, "b200 run1 4", "b200 run2 8")
	decide(t, s, Decision{RunID: 2, Standing: runfolder.Withdrawn})
	reporttest.Add(t, partial, record(32, 50, 600))
	mustIngest(t, s, partial, runfolder.Official)
	wantPoints(t, s, Query{}, "b200 run1 4")
	wantPoints(t, s, Query{RunID: 2, OnlyRun: true}, "b200 run2 8", "b200 run2 32")
	decide(t, s, Decision{RunID: 2, Standing: runfolder.Official})
	wantPoints(t, s, Query{}, "b200 run1 4", "b200 run2 8", "b200 run2 32")
}

func testOnlyAKnownRunThatHasEndedIsPublished(t *testing.T, db backend) {
	s, f := db.store(t), reporttest.Run(t, 1, monday, record(4, 90, 200))
	if _, err := s.Decide(t.Context(), Decision{RunID: 1, Standing: runfolder.Official}); !errors.Is(err, ErrUnknownRun) {
		t.Errorf("error is %v", err)
	}
	check(t, os.Remove(filepath.Join(f.Dir, runfolder.EventsFile)))
	mustIngest(t, s, f, "")
	for _, dir := range []string{f.Dir, ""} {
		if _, err := s.Decide(t.Context(), Decision{Dir: dir, RunID: 1, Standing: runfolder.Official}); err == nil || !strings.Contains(err.Error(), "has not ended") {
			t.Errorf("error is %v", err)
		}
	}
	if got := mustIngest(t, s, f, "").Standing; got != runfolder.Unofficial {
		t.Errorf("the run is %s", got)
	}
}

func testAPushArrivesUnofficialAndReplacesNothingElse(t *testing.T, db backend) {
	s, f := db.store(t), reporttest.Run(t, 1, monday, record(4, 90, 200))
	check(t, f.Append(runfolder.Event{Standing: runfolder.Official, MergedAt: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}))
	check(t, os.WriteFile(filepath.Join(f.JobDir("base"), "engine.log"), []byte("ready\n"), 0o644))
	push := func() (Ingest, error) {
		var packed bytes.Buffer
		check(t, ingest.Folder{Dir: f.Dir}.Pack(&packed))
		return s.Push(t.Context(), &packed)
	}
	for _, want := range []Change{Added, Unchanged} {
		if in, err := push(); err != nil || in.Change != want || in.Standing != runfolder.Unofficial || in.Date != "2026-08-03" {
			t.Errorf("got %+v and %v, want an unofficial run of its own day, %s", in, err, want)
		}
	}
	if log := read(t, s, func(r *Reader) ([]byte, error) { return r.Log(t.Context(), 1, "base", "engine.log") }); string(log) != "ready\n" {
		t.Errorf("the log is %q", log)
	}
	decide(t, s, Decision{RunID: 1, Standing: runfolder.Official})
	reporttest.Add(t, f, record(8, 80, 350))
	if _, err := push(); !errors.As(err, new(*ProtectedError)) {
		t.Errorf("error is %v", err)
	}
	if _, err := s.Push(t.Context(), strings.NewReader("no archive")); !errors.Is(err, ErrBadPush) {
		t.Errorf("error is %v", err)
	}
	wantPoints(t, s, Query{}, "b200 run1 4")
}

func testOnlyARunWithAResultIsPublished(t *testing.T, db backend) {
	s := db.store(t)
	for _, f := range []*runfolder.Folder{
		reporttest.Run(t, 1, monday),
		reporttest.Run(t, 2, monday, record(4, 90, 200, reporttest.Suspect), record(8, 1, 1, reporttest.Failed)),
	} {
		mustIngest(t, s, f, "")
		for _, dir := range []string{f.Dir, ""} {
			if _, err := s.Decide(t.Context(), Decision{Dir: dir, RunID: f.Run.ID, Standing: runfolder.Official, Replace: true}); !errors.Is(err, ErrNothingToPublish) {
				t.Errorf("run %d: error is %v", f.Run.ID, err)
			}
		}
		if got := mustIngest(t, s, f, "").Standing; got != runfolder.Unofficial {
			t.Errorf("run %d is %s", f.Run.ID, got)
		}
	}
	overloaded := func(p *model.Point) {
		p.Mark(model.Suspect, model.Reason{Code: model.NotSustained, Message: "the queue grew"})
	}
	decide(t, s, Decision{Dir: reporttest.Run(t, 3, monday, record(4, 90, 200, overloaded)).Dir, Standing: runfolder.Official})
}
