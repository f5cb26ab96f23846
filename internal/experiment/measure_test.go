package experiment

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/run"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed/sweeptest"
)

// speedFromEnv makes each variant as fast as its variable A says. With 0 its engine fails.
func speedFromEnv(job worker.Job, _ int) float64 {
	speed, _ := strconv.ParseFloat(job.Launch.Processes[0].Env["A"], 64)
	return speed
}

// carryOut runs an experiment, and returns its summary as the run's folder has it.
func carryOut(t *testing.T, r Request, vary string) (*Summary, error) {
	t.Helper()
	r.Axes = mustParse(t, vary)
	plans := sweeptest.Config{Executor: sweeptest.Scripted}.Plans(t, Variants(r.Axes)...)
	d, err := NewDesign(r, plans)
	if err != nil {
		t.Fatal(err)
	}
	o := run.Options{View: run.Silent{}}
	o.ChooseJobs = func(ctx context.Context, queue *sweep.JobQueue) error {
		stored, err := ReadDesign(queue.Folder().Dir)
		if err == nil {
			_, err = stored.Measure(ctx, queue)
		}
		return err
	}
	report, runErr := run.Start(t.Context(), nil, func() (*sweep.Sweep, error) { return d.Create(runfolder.RunsDir, runfolder.Run{}, plans) }, o)
	if report == nil {
		t.Fatal(runErr)
	}
	summary, err := ReadSummary(report.Dir)
	if err != nil {
		t.Fatal(err)
	}
	return summary, runErr
}

func TestRepeatsTakeTurnsAndAFailedVariantIsNotBootedAgain(t *testing.T) {
	ex := sweeptest.NewExecutor(t, speedFromEnv)
	s, err := carryOut(t, Request{Repeat: 2}, "env.A=100,0,120")
	if err != nil {
		t.Fatal(err)
	}
	var booted []string
	for _, job := range ex.Started() {
		booted = append(booted, job.Launch.Processes[0].Env["A"])
	}
	if got := strings.Join(booted, " "); got != "100 0 120 100 120" {
		t.Errorf("the boots were %s", got)
	}
	if v := s.Variants[1]; v.State != Infeasible || v.Cause.Code != "engine-died" {
		t.Errorf("the failed variant is %+v", v)
	}
	if e := s.Comparisons[0].Entries[1]; e.Verdict != "better" || !strings.HasPrefix(e.Effect.String(), "+20.0%") {
		t.Errorf("the faster variant is %s, by %s", e.Verdict, e.Effect)
	}
}

func TestAnExperimentFailsOnlyIfEveryVariantDoes(t *testing.T) {
	sweeptest.NewExecutor(t, speedFromEnv)
	for vary, want := range map[string]error{"env.A=0,100": nil, "env.A=0,none": ErrNoneFeasible} {
		if _, err := carryOut(t, Request{}, vary); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", vary, err, want)
		}
	}
}

func TestASearchMeasuresOnlyTheBestInFull(t *testing.T) {
	sweeptest.NewExecutor(t, speedFromEnv)
	s, err := carryOut(t, Request{Goal: &Goal{}, Budget: time.Hour, Repeat: 2}, "env.A=10,200,190")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, v := range s.Ranked() {
		got = append(got, v.Name+" "+v.State)
	}
	if want := "env.A=200 measured, env.A=190 measured, env.A=10 screened"; strings.Join(got, ", ") != want || s.Winner.Variant != "env.A=200" {
		t.Errorf("got %q and the winner %+v, want %s", got, s.Winner, want)
	}
}
