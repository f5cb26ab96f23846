package sweep

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/worker"
)

func vllmJob(kind string, words ...string) *Planned {
	launch := model.Launch{Engine: "vllm", Processes: []model.Process{{Role: model.RoleWorker, Command: append([]string{"vllm", "serve"}, words...)}}}
	return &Planned{Job: worker.Job{Launch: launch, Pool: executor.Pool{Executor: kind}}, row: matrix.Row{Config: &catalog.Config{}}}
}

func TestTheFolderThatALaunchNamesIsChecked(t *testing.T) {
	folder := func(config string) string {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "config.json"), []byte(config), 0o644); err != nil {
			t.Fatal(err)
		}
		return dir
	}
	const config = `{"hidden_size": 8, "max_position_embeddings": 4096}`
	model := folder(config)
	for _, tc := range []struct{ folder, executor, rule string }{
		{folder(config), "local", ""},
		{folder(`{"hidden_size": 16}`), "local", "other-model"},
		{folder(`{"quantization_config": {}}`), "local", "other-model"},
		{folder(`{"max_position_embeddings": 512}`), "local", "model-context"},
		{model + "/none", "local", "does not exist"},
		{model + "/none", "slurm", ""},
	} {
		f, job := &fetcher{done: map[string]fetched{}}, vllmJob(tc.executor, "--model", tc.folder, "--max-model-len=1k")
		job.row.Model = model
		f.checkModel(t.Context(), job)
		if job.Refused != (tc.rule != "") || !strings.Contains(f.faults.Text(), tc.rule) {
			t.Errorf("%+v:\n%s", tc, f.faults.Text())
		}
	}
}

func TestADryRunSaysOnceThatFlagsWereNotChecked(t *testing.T) {
	var said []string
	f := &fetcher{done: map[string]fetched{}, checkOnly: true, announce: func(line string) { said = append(said, line) }}
	for range 2 {
		f.checkLaunch(t.Context(), vllmJob("slurm", "m"))
	}
	if len(said) != 1 || !strings.Contains(said[0], "were not checked") {
		t.Errorf("it said %q", said)
	}
}
