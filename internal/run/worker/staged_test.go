package worker

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/executor"
)

func TestAJobUsesTheCopiesOfFilesFromOutsideItsProject(t *testing.T) {
	const weights, trace = "/models/m.gguf", "/data/trace.jsonl"
	project, staged := t.TempDir(), executor.StagedPath(weights)
	path := filepath.Join(project, staged)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, nil, 0o644)); err != nil {
		t.Fatal(err)
	}
	replay := &workload.Replay{}
	replay.Trace, replay.Model = trace, weights
	job := Job{
		Launch: model.Launch{Processes: []model.Process{{Command: []string{"serve", weights, "--model=" + weights, weights + ".lora"}}}},
		Points: []PointSpec{{Workload: replay, Inputs: map[string]string{weights: "digest"}, Identity: model.Identity{ModelPath: weights}}},
	}
	if err := job.useStagedInputs(project); err != nil {
		t.Fatal(err)
	}
	if got := job.Launch.Processes[0].Command; !slices.Equal(got, []string{"serve", staged, "--model=" + staged, weights + ".lora"}) {
		t.Errorf("the command is %q", got)
	}
	if got := job.summaryOf(job.Launch).Processes[0].Command; !slices.Equal(got, []string{"serve", weights, "--model=" + weights, weights + ".lora"}) {
		t.Errorf("the recorded command is %q", got)
	}
	if point := job.Points[0]; point.Workload.Traits().Model != staged || point.Workload.Traits().Files[0] != trace || point.Identity.ModelPath != weights {
		t.Errorf("the point is %+v of %+v", point, point.Workload)
	}
}

func TestOnlyTheSecretsThatAJobNeedsGoWithIt(t *testing.T) {
	home := t.TempDir()
	for name, value := range map[string]string{"HF_HOME": home, "HF_TOKEN_PATH": home + "/token", "HF_TOKEN": "", "HUGGING_FACE_HUB_TOKEN": "", "HF_ENDPOINT": "", "OPENAI_API_KEY": "key", "OWN": "own"} {
		t.Setenv(name, value)
	}
	if err := os.WriteFile(home+"/token", []byte("saved"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct {
		job  Job
		want map[string]string
	}{
		{Job{Launch: model.Launch{Secrets: []string{"OWN"}}}, map[string]string{"HF_TOKEN": "saved", "OWN": "own"}},
		{Job{Launch: model.Launch{Endpoint: "http://localhost"}}, map[string]string{"HF_TOKEN": "saved", "OPENAI_API_KEY": "key"}},
		{Job{Untrusted: true}, map[string]string{}},
	} {
		got := tc.job.Environment()
		maps.DeleteFunc(got, func(_, value string) bool { return value == "" })
		if !maps.Equal(got, tc.want) {
			t.Errorf("got %v, want %v", got, tc.want)
		}
	}
}
