package runfolder

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/model"
)

func TestARunIsUnattendedOnceItsLockIsFree(t *testing.T) {
	f := Folder{Dir: folderOf(t, map[string]string{RunFile: "{}"})}
	expect := func(when string, created time.Time, want bool) {
		t.Helper()
		if err := os.Chtimes(RunPath(f.Dir), created, created); err != nil {
			t.Fatal(err)
		}
		if got := Unattended(f.Dir); got != want {
			t.Errorf("%s: got %t, want %t", when, got, want)
		}
	}
	young, old := time.Now().Add(time.Hour), time.Now().Add(-time.Hour)
	expect("before a new run has locked", young, false)
	expect("if it never did", old, true)
	release := f.Hold()
	expect("while it is locked", old, false)
	release()
	expect("after that", young, true)
}

func TestAnAbandonedJobSaysWhetherItMayBeRunning(t *testing.T) {
	working := Folder{Dir: t.TempDir()}
	defer working.Hold()()
	for _, tc := range []struct {
		job   AbandonedJob
		state State
		says  string
	}{
		{AbandonedJob{Last: StateQueued}, StateAbandoned, "before it started"},
		{AbandonedJob{Last: StateBooting, Handle: "9", Attached: true}, StateAbandoned, "ended with"},
		{AbandonedJob{Last: StateBooting, Handle: "9", Dir: working.Dir}, StateBooting, "is still running as 9"},
		{AbandonedJob{Last: StateBooting, Handle: "9", Dir: t.TempDir()}, StateUnknown, "may still be running"},
	} {
		if state, cause := tc.job.Status(7); state != tc.state || !strings.Contains(cause.Message, tc.says) {
			t.Errorf("%+v: got %s, %+v; want %s, %q", tc.job, state, cause, tc.state, tc.says)
		}
	}
}

func TestANewPlanVoidsEarlierRefusals(t *testing.T) {
	reasons, jobs := Refusals([]Event{
		{Cause: &model.Reason{Message: "old"}}, {Refused: []RefusedJob{{Name: "old"}}},
		{Cause: &model.Reason{Code: CodeRevised}},
		{Cause: &model.Reason{Message: "new"}}, {Refused: []RefusedJob{{Name: "new"}}},
		{Job: "other", State: StateFailed, Cause: &model.Reason{Message: "no refusal"}},
	})
	if len(reasons) != 1 || reasons[0].Message != "new" || len(jobs) != 1 || jobs[0].Name != "new" {
		t.Errorf("got %+v and %+v, want only the new", reasons, jobs)
	}
}
