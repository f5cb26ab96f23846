package server

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/report/reporttest"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// runUnderWay has a job of each kind: done, on this machine, in a queue, at work on a shared disk, not started, and refused.
func runUnderWay(t *testing.T) (run *runfolder.Folder, kill func()) {
	run = reporttest.Run(t, 7, "2026-08-03T10:00:00Z", record(4, 90, 200))
	for _, job := range []string{"local", "queued", "shared", "waiting"} {
		reporttest.Add(t, run, record(4, 1, 1, reporttest.Failed, func(p *model.Point) { p.ConfigKey = job }))
	}
	tooLarge := model.Reason{Message: "it takes 16 GPUs"}
	for _, e := range []runfolder.Event{
		{Cause: &tooLarge},
		{Cause: &model.Reason{Message: "c has no recipe"}},
		{Refused: []runfolder.RefusedJob{{Name: "x-large", Configs: []string{"large"}, Planned: 3, Cause: tooLarge}}},
		{State: runfolder.StateMeasuring},
		{Job: "base", State: runfolder.StateDone},
		{Job: "local", State: runfolder.StateMeasuring, Handle: "1", Attached: true},
		{Job: "queued", State: runfolder.StateQueued, Handle: "2"},
		{Job: "shared", State: runfolder.StateMeasuring, Handle: "3"},
	} {
		check(t, run.Append(e))
	}
	worker := runfolder.Folder{Dir: run.JobDir("shared")}
	t.Cleanup(worker.Hold())
	return run, run.Hold()
}

func wantStates(t *testing.T, site *httptest.Server, run string, jobs ...string) {
	t.Helper()
	want := `{"state": "` + run + `", "jobs_succeeded": 1, "jobs_total": 6}`
	wantKeys(t, get[[]object](t, site, "runs", http.StatusOK)[0], want)
	wantKeys(t, get[object](t, site, "runs/7", http.StatusOK), want)
	for i, job := range get[struct{ Jobs []object }](t, site, "runs/7", http.StatusOK).Jobs {
		wantKeys(t, job, `{"state": "`+jobs[i]+`"}`)
	}
}

func TestARunIsAbandonedWhileNoProcessDrivesIt(t *testing.T) {
	run, kill := runUnderWay(t)
	s := storeOf(t, run)
	site := listen(t, s)
	ingestAgain := func() {
		_, err := s.Ingest(t.Context(), run.Dir, "")
		check(t, err)
	}
	driven := []string{"done", "measuring", "queued", "measuring", "queued", "refused"}
	abandoned := []string{"done", "abandoned", "unknown", "measuring", "abandoned", "refused"}
	wantStates(t, site, "measuring", driven...)
	kill()
	wantStates(t, site, "abandoned", abandoned...)
	ingestAgain()
	wantStates(t, site, "abandoned", abandoned...)
	defer run.Hold()()
	ingestAgain()
	wantStates(t, site, "measuring", driven...)
}

func TestAPushSaysWhetherItsRunIsAbandoned(t *testing.T) {
	run, kill := runUnderWay(t)
	s := storeOf(t)
	site := listen(t, s)
	push := func() {
		var packed bytes.Buffer
		check(t, ingest.Folder{Dir: run.Dir, Name: run.Dir}.Pack(&packed))
		_, err := s.Push(t.Context(), &packed)
		check(t, err)
	}
	push()
	wantStates(t, site, "measuring", "done", "measuring", "queued", "measuring", "queued", "refused")
	kill()
	push()
	wantStates(t, site, "abandoned", "done", "abandoned", "unknown", "unknown", "abandoned", "refused")
}

func TestARefusedJobHasARowAndACause(t *testing.T) {
	run, kill := runUnderWay(t)
	defer kill()
	page := get[struct{ Jobs, Refusals []object }](t, serve(t, run), "runs/7", http.StatusOK)
	if len(page.Jobs) != 6 || len(page.Refusals) != 1 {
		t.Fatalf("got %+v, want 6 jobs and 1 refusal besides", page)
	}
	wantKeys(t, page.Jobs[5], `{"name": "x-large", "configs": ["large"], "planned": 3}`)
	cause, _ := page.Jobs[5]["cause"].(object)
	wantKeys(t, cause, `{"message": "it takes 16 GPUs"}`)
	wantKeys(t, page.Refusals[0], `{"message": "c has no recipe"}`)
}
