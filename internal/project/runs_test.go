package project

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/compare"
	"github.com/infersweep/infersweep/internal/report/reporttest"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// withRuns makes the working folder a project with runs 1, 2 and so on, a day apart.
// Each has three points of one of these throughputs.
func withRuns(t *testing.T, throughputs ...float64) (dirs []string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for i, throughput := range throughputs {
		timed := func(p *model.Point) { p.Phases = map[string]float64{"measure": throughput} }
		f := reporttest.Run(t, int64(i+1), fmt.Sprintf("2026-08-%02dT10:00:00Z", i+1),
			reporttest.Record(1, 90, throughput, timed), reporttest.Record(2, 80, throughput), reporttest.Record(4, 70, throughput))
		dir := runfolder.RunDir(runfolder.RunsDir, f.Run.ID)
		if err := os.CopyFS(dir, os.DirFS(f.Dir)); err != nil {
			t.Fatal(err)
		}
		dirs = append(dirs, dir)
	}
	return dirs
}

func mustIndex(t *testing.T, dirs ...string) (db string) {
	t.Helper()
	db, skipped, err := Index(t.Context(), dirs...)
	if err != nil || len(skipped) > 0 {
		t.Fatal(skipped, err)
	}
	return db
}

func TestWordsNameRuns(t *testing.T) {
	dirs := withRuns(t, 100, 100)
	for arg, want := range map[string]string{LatestRun: dirs[1], PreviousRun: dirs[0], "1": dirs[0], "results.zip": "results.zip"} {
		if got := RunPath(arg); got != want {
			t.Errorf("%s is %s, want %s", arg, got, want)
		}
	}
	if _, err := OpenRun("7"); err == nil || !strings.Contains(err.Error(), `no run "7"`) {
		t.Errorf("an unknown run gives %v", err)
	}
	withRuns(t, 100)
	if _, err := RunNamed(PreviousRun); err == nil || !strings.Contains(err.Error(), "has one run") {
		t.Errorf("the run before the only one gives %v", err)
	}
}

func TestAStoreNamesTheLatestRunWhereNoFolderDoes(t *testing.T) {
	db, err := filepath.Abs(mustIndex(t, withRuns(t, 100, 100)...))
	if err != nil {
		t.Fatal(err)
	}
	withRuns(t)
	if got, err := StoredRunNamed(t.Context(), db, PreviousRun); got != "1" {
		t.Errorf("got %q, %v; want 1", got, err)
	}
}

func TestRunsAreListedFromFoldersAndTheStore(t *testing.T) {
	dirs := withRuns(t, 100, 100, 100)
	mustIndex(t, dirs[:2]...)
	_, err := Decide(t.Context(), "", store.Decision{RunID: 2, Standing: runfolder.Official})
	if err := errors.Join(err, os.RemoveAll(dirs[0])); err != nil {
		t.Fatal(err)
	}
	runs, err := ListRuns(t.Context(), "", func(err error) { t.Error(err) })
	var got []string
	for _, r := range runs {
		got = append(got, fmt.Sprintf("%d %s, %d valid, only stored: %t", r.ID, r.Standing, r.Valid, r.Stored != nil))
	}
	want := []string{"3 unofficial, 3 valid, only stored: false", "2 official, 3 valid, only stored: false", "1 unofficial, 3 valid, only stored: true"}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestIndexSkipsAFolderThatIsNoRun(t *testing.T) {
	dirs := withRuns(t, 100)
	if _, skipped, err := Index(t.Context(), "notes", dirs[0]); err != nil || len(skipped) != 1 || skipped[0].Path != "notes" {
		t.Errorf("got %v, %v", skipped, err)
	}
}

func TestCompareTakesWordsIDsAndPaths(t *testing.T) {
	dirs := withRuns(t, 100, 80)
	s, err := store.Open(t.Context(), mustIndex(t, dirs...))
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	for _, tc := range []struct {
		args       []string
		want       compare.Verdict
		needsStore bool
	}{
		{nil, compare.Regression, true},
		{[]string{"2", PreviousRun}, compare.Improvement, true},
		{dirs, compare.Regression, false},
	} {
		usedStore := false
		report, err := Compare(t.Context(), tc.args, func(do func(*store.Reader) error) error {
			usedStore = true
			return s.Read(t.Context(), do)
		})
		if err != nil || report.Verdict != tc.want || usedStore != tc.needsStore {
			t.Errorf("%q: got %s, %v; used the store: %t", tc.args, report.Verdict, err, usedStore)
		}
	}
}

func TestHistoryKeepsAPointsNewestTimes(t *testing.T) {
	withRuns(t, 100, 80)
	h := ReadHistory()
	if got := h[keyOf(reporttest.Record(1, 0, 0).Identity)]["measure"]; got != 80 || len(h) != 1 {
		t.Errorf("got %v", h)
	}
}

func TestSavingKeepsEachOlderRecipe(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, step := range []struct {
		text, backup string
		changed      bool
	}{{"one", "", true}, {"one", "", false}, {"two", "r.yaml.~1~", true}, {"three", "r.yaml.~2~", true}} {
		s := Saved{File: "r.yaml"}
		if err := s.replace([]byte(step.text)); err != nil || s.Backup != step.backup || s.Changed != step.changed {
			t.Errorf("saving %q: got %+v, %v", step.text, s, err)
		}
	}
	if got := readText("r.yaml.~1~") + readText("r.yaml.~2~") + readText("r.yaml"); got != "onetwothree" {
		t.Errorf("the files hold %q", got)
	}
}
