package repro

import (
	"slices"
	"testing"

	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed/sweeptest"
)

func TestEqualJobsGiveOneReproWithWhatWasMeasured(t *testing.T) {
	sweeptest.NewExecutor(t, func(worker.Job, int) float64 { return 100 })
	s, err := sweep.Create(runfolder.RunsDir, runfolder.Run{}, sweeptest.Config{Executor: sweeptest.Scripted}.Plans(t, sweep.Variant{})[0])
	if err == nil {
		err = s.Run(t.Context(), sweep.Options{})
	}
	if err != nil {
		t.Fatal(err)
	}
	all, err := Of(s, slices.Concat(s.Jobs(), s.Jobs()), 9000)
	want := []string{"key on box, 1 GPU", "The engine is simulated.", "Measured at conc 4: 100.0 tok/s/GPU, 25.0 tok/s/user, valid"}
	if err != nil || len(all) != 1 || !slices.Equal(all[0].Notes, want) {
		t.Errorf("got %+v, %v", all, err)
	}
	if _, err := Of(s, nil, 9000); err == nil {
		t.Error("no job gave no error")
	}
}
