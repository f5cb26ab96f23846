package sweep_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/testbed/sweeptest"
)

func planOfData(t *testing.T, text, fields string) (plan *sweep.Plan, path string) {
	path = filepath.Join(t.TempDir(), "mine.txt")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	config := sweeptest.Config{Item: "tp: 1, conc-list: [1, 4]", Recipe: "bench: {tokenizer: none, dataset-path: " + path + fields + "}"}
	return config.Plans(t, sweep.Variant{})[0], path
}

func onlyJobOfData(t *testing.T, text, fields string) worker.Job {
	t.Helper()
	plan, path := planOfData(t, text, fields)
	if len(plan.Jobs) != 1 || !slices.Contains(plan.Jobs[0].Inputs(filepath.Join(t.TempDir(), "runs", "1", "jobs", "a")), path) {
		t.Fatalf("want one job that takes its file along, got %d:\n%s", len(plan.Jobs), plan.Faults.Text())
	}
	return plan.Jobs[0].Job
}

func TestAFileHasOneBootAndACurveForItsContent(t *testing.T) {
	points := onlyJobOfData(t, `{"prompt": "a"}`, "").Points
	curve := points[0].Identity.Workload
	if len(points) != 2 || curve.Kind != model.Named || curve.Title() != "mine" || points[1].Identity.Workload != curve {
		t.Errorf("got %+v", points)
	}
	for text, wantSame := range map[string]bool{"\uFEFF{\"prompt\": \"a\"}\r\n": true, `{"prompt": "b"}`: false} {
		if same := onlyJobOfData(t, text, "").Points[0].Identity.Workload == curve; same != wantSame {
			t.Errorf("%q has the same curve: %v", text, same)
		}
	}
}

func TestALogSetsItsOwnRateAndDeadline(t *testing.T) {
	const log = "time,input_len,output_len\n0,5,5\n40000,5,5\n80000,5,5\n"
	job := onlyJobOfData(t, log, ", dataset-name: log, log-speed: 2")
	if id := job.Points[0].Identity; len(job.Points) != 1 || id.Rate != 0.00005 || id.Conc != 0 || !id.Traffic.OpenLoop || job.Timeouts.Point < 40000*time.Second {
		t.Errorf("got %+v within %v", job.Points, job.Timeouts.Point)
	}
	if points := onlyJobOfData(t, log, ", dataset-name: log, request-rate: [1, 2]").Points; len(points) != 2 || points[1].Identity.Rate != 2 {
		t.Errorf("got %+v", points)
	}
}

func TestABadLineStopsThePlan(t *testing.T) {
	if plan, path := planOfData(t, `{"prompt": "a"}`+"\n{", ""); len(plan.Jobs) > 0 || !strings.Contains(plan.Faults.Text(), path+":2") {
		t.Errorf("got %s", plan.Faults.Text())
	}
}

func TestTheContextHoldsTheWorkloadOrThePlanSaysSo(t *testing.T) {
	job := sweeptest.Config{Recipe: "bench: {tokenizer: none, turns: 10}"}.Job(t, sweep.Variant{})
	if command := strings.Join(job.Launch.Processes[0].Command, " "); !strings.Contains(command, "1500") {
		t.Errorf("ten turns of 110 tokens are served by %s", command)
	}
	if plan, _ := planOfData(t, "time,input_len,output_len\n0,5,5\n1,900,5\n", ", dataset-name: log"); !strings.Contains(plan.Faults.Text(), "905 tokens") {
		t.Errorf("got %s", plan.Faults.Text())
	}
}
