package project

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/experiment"
	"github.com/infersweep/infersweep/internal/experiment/explain"
	"github.com/infersweep/infersweep/internal/experiment/infer"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/run"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
	"github.com/infersweep/infersweep/internal/testbed/sweeptest"
)

var silently = run.Options{View: run.Silent{}}

func scriptedConfig(key string) []byte {
	return []byte(key + `: {image: none, model: m, model-prefix: m, precision: fp8, framework: sim, runner: box, multinode: false,
  scenarios: {fixed-seq-len: [{isl: 100, osl: 10, search-space: [{tp: 2, conc-list: [4]}]}]}}`)
}

// scriptedProject makes a project with one point, which the variable SLOW slows by a fifth.
func scriptedProject(t *testing.T) *sweeptest.Executor {
	testbed.Slow(t)
	ex := sweeptest.NewExecutor(t, func(job worker.Job, _ int) float64 {
		if job.Launch.Processes[0].Env["SLOW"] == "1" {
			return 80
		}
		return 100
	})
	err := writeNew([]file{
		{"infersweep.yaml", []byte("pools: {box: {executor: scripted}}")},
		{"configs/runners.yaml", []byte("labels: {box: [a]}")},
		{"configs/a-master.yaml", scriptedConfig("key")},
		{"recipes/key.yaml", []byte("env: {SLOW: 0}")},
	})
	if err != nil {
		t.Fatal(err)
	}
	return ex
}

func runsInStore(t *testing.T) (runs []store.Run) {
	db, err := StoreAt("")
	if err != nil {
		t.Fatal(err)
	}
	s, err := store.Open(t.Context(), db)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	err = s.Read(t.Context(), func(r *store.Reader) (err error) {
		runs, err = r.Runs(t.Context(), 0, 10)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return runs
}

func TestAResumeKeepsToTheConfigsThatTheRunHad(t *testing.T) {
	ex := scriptedProject(t)
	works := ex.Figure
	ex.Figure = func(worker.Job, int) float64 { return 0 }
	out, err := Start(t.Context(), Request{}, silently)
	if err != nil || out.Report.State != runfolder.StateFailed {
		t.Fatalf("got %+v, %v", out, err)
	}
	ex.Figure = works
	if err := os.WriteFile("configs/b-master.yaml", scriptedConfig("later"), 0o644); err != nil {
		t.Fatal(err)
	}
	out, err = Resume(t.Context(), LatestRun, silently)
	if err != nil || out.Report.State != runfolder.StateDone || out.Report.Planned != 1 {
		t.Fatalf("got %+v, %v", out, err)
	}
	if runs := runsInStore(t); len(runs) != 1 || runs[0].Valid != 1 {
		t.Errorf("the store has %+v", runs)
	}
}

func TestAnExperimentIsPreviewedMeasuredAndResumed(t *testing.T) {
	ex := scriptedProject(t)
	axes, err := experiment.ParseAxes([]string{"env.SLOW=0,1"})
	if err != nil {
		t.Fatal(err)
	}
	e := experiment.Request{Axes: axes, Repeat: 3}
	dry, err := PreviewExperiment(t.Context(), Request{}, e, run.Silent{})
	if err != nil || dry.Cost.Boots != 6 || dry.Outline != "2 variants in 6 boots" || len(ex.Started()) > 0 {
		t.Fatalf("the preview is %+v, %v", dry, err)
	}
	out, err := StartExperiment(t.Context(), Request{}, e, silently)
	if err != nil || len(ex.Started()) != 6 || out.Summary.Comparisons[0].Entries[1].Verdict != "worse" {
		t.Fatalf("got %+v, %v", out, err)
	}
	out, err = Resume(t.Context(), LatestRun, silently)
	if err != nil || len(ex.Started()) > 0 || out.Summary.Boots != 6 {
		t.Errorf("the resume gave %+v, %v", out, err)
	}
	withCanary := silently
	withCanary.Canary = true
	if _, err := Resume(t.Context(), LatestRun, withCanary); !errors.Is(err, ErrCanary) {
		t.Errorf("a canary gave %v", err)
	}
}

func TestAnExplanationIsARunOfItsOwn(t *testing.T) {
	scriptedProject(t)
	for _, recipe := range []string{"env: {SLOW: 0}", "env: {SLOW: 1}"} {
		if err := os.WriteFile("recipes/key.yaml", []byte(recipe), 0o644); err != nil {
			t.Fatal(err)
		}
		if _, err := Start(t.Context(), Request{}, silently); err != nil {
			t.Fatal(err)
		}
	}
	c, err := OpenCase(PreviousRun, LatestRun, explain.Request{Least: 0.02})
	if err != nil {
		t.Fatal(err)
	}
	out, err := Explain(t.Context(), c, silently)
	if err != nil || out.Explanation.Verdict != infer.Explained || !strings.HasPrefix(out.Explanation.Summary, "SLOW (0 → 1)") {
		t.Fatalf("got %+v, %v", out, err)
	}
	again, err := Resume(t.Context(), LatestRun, silently)
	if err != nil || again.Explanation.Summary != out.Explanation.Summary || len(runsInStore(t)) != 3 {
		t.Errorf("the resume gave %+v, %v", again, err)
	}
}
