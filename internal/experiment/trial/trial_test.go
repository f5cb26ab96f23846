package trial

import (
	"context"
	"math"
	"testing"

	"github.com/infersweep/infersweep/internal/experiment/infer"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed/sweeptest"
)

// bootInTurn boots the requests in a run, and returns their outcomes.
func bootInTurn(t *testing.T, s *sweep.Sweep, requests ...Request) (outcomes []Outcome) {
	t.Helper()
	err := s.Run(t.Context(), sweep.Options{ChooseJobs: func(ctx context.Context, queue *sweep.JobQueue) error {
		runner := Runner{Queue: queue}
		for _, r := range requests {
			outcome, err := runner.Boot(ctx, r)
			if err != nil {
				return err
			}
			outcomes = append(outcomes, outcome)
		}
		return nil
	}})
	if err != nil {
		t.Fatal(err)
	}
	return outcomes
}

func TestBootsShareANodeAndAreNotRepeatedByAResume(t *testing.T) {
	ex := sweeptest.NewExecutor(t, func(job worker.Job, _ int) float64 {
		if job.Name == "0003-broken" {
			return 0
		}
		return 100
	})
	job := sweeptest.Config{Executor: sweeptest.Scripted}.Job(t, sweep.Variant{})
	s, err := sweep.CreateEmpty(runfolder.RunsDir, runfolder.Run{}, nil, func(*runfolder.Folder) error { return nil })
	if err != nil {
		t.Fatal(err)
	}
	requests := []Request{{Job: job, Name: "a/b", Kind: model.TrialFull}, {Job: job, Name: "brief", Kind: model.TrialShort}, {Job: job, Name: "broken", Kind: model.TrialFull}}
	outcomes := bootInTurn(t, s, requests...)
	if o := outcomes[0]; o.Name != "0001-a_b" || o.Infeasible() || o.Figure(0, Throughput.Key) != 100 {
		t.Errorf("the first boot gave %+v", o)
	}
	if o := outcomes[2]; !o.Infeasible() || o.Figure(0, Throughput.Key) != 0 {
		t.Errorf("the broken boot gave %+v", o)
	}
	started, planned := ex.Started(), job.Points[0].Identity.Fingerprint
	if started[0].Pool.Node != "" || started[1].Pool.Node != "node-1" {
		t.Errorf("the boots asked for the nodes %q and %q", started[0].Pool.Node, started[1].Pool.Node)
	}
	full, short := started[0].Points[0].Identity, started[1].Points[0].Identity
	if full.Fingerprint != planned || short.Fingerprint == planned || short.Trial.Of != planned {
		t.Errorf("only the full boot may have the fingerprint %s: got %+v and %+v", planned, full, short)
	}
	again := bootInTurn(t, s, requests...)
	if n := len(ex.Started()); n > 0 || again[0].Figure(0, Throughput.Key) != 100 || !again[2].Infeasible() {
		t.Errorf("the resume booted %d jobs, and gave %+v", n, again)
	}
}

func TestALostBootIsAnErrorAndNoFinding(t *testing.T) {
	var o Outcome
	o.Name, o.State, o.Cause = "j", runfolder.StateFailed, &model.Reason{Code: "worker-lost", Message: "the node went down"}
	if err := o.Err(); o.Infeasible() || err == nil || err.Error() != "job j was lost: the node went down" {
		t.Errorf("got %v", err)
	}
}

func TestAnEffectHasAnIntervalOnlyIfTheNoiseIsKnown(t *testing.T) {
	for want, estimate := range map[string]infer.Estimate{
		"-":      {},
		"+10.0%": {Mean: math.Log(1.1), Rounds: 1},
		// Student's t for 4 degrees of freedom is 2.776, and 1.1 × exp(±0.02776) is 1.070 and 1.131.
		"+10.0% (+7.0 to +13.1)": {Mean: math.Log(1.1), Error: 0.01, Rounds: 3, DF: 4},
	} {
		if got := NewEffect(estimate, infer.Alpha).String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
