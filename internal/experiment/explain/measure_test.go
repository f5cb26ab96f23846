package explain

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/experiment/infer"
	"github.com/infersweep/infersweep/internal/experiment/trial"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
	"github.com/infersweep/infersweep/internal/testbed/sweeptest"
)

func TestTwoRunsAreExplainedFromTheirFolders(t *testing.T) {
	testbed.Slow(t)
	sweeptest.NewExecutor(t, func(job worker.Job, _ int) float64 { return figureIf(job.Launch.Processes[0].Env["SLOW"] != "") })
	measure := func(id int64, recipe string) *sweep.Sweep {
		s, err := sweep.Create(runfolder.RunsDir, runfolder.Run{ID: id}, config{Executor: sweeptest.Scripted, Recipe: recipe}.Plans(t, sweep.Variant{})[0])
		if err == nil {
			err = s.Run(t.Context(), sweep.Options{})
		}
		if err != nil {
			t.Fatal(err)
		}
		return s
	}
	good, bad := measure(1, ""), measure(2, "env: {HARMLESS: 1, SLOW: 1}")
	c, err := Open(good, bad, Request{Least: trial.Least})
	if err != nil || c.Obstacle() != "" || !slices.Equal(c.names(), []string{"env.HARMLESS", "env.SLOW"}) {
		t.Fatalf("got %+v, %v", c, err)
	}
	s, err := c.Create(runfolder.RunsDir, runfolder.Run{ID: 3})
	if err != nil {
		t.Fatal(err)
	}
	err = s.Run(t.Context(), sweep.Options{ChooseJobs: func(ctx context.Context, queue *sweep.JobQueue) error {
		_, err := c.Measure(ctx, queue)
		return err
	}})
	if err != nil {
		t.Fatal(err)
	}
	r, err := ReadReport(bad.Folder.Dir)
	if err != nil || r.Verdict != infer.Explained || r.Run != 3 || !strings.HasPrefix(r.Summary, "SLOW (unset → 1) changes throughput by -20.0%") {
		t.Errorf("the bad run has the explanation %+v, %v", r, err)
	}
}
