package worker

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/container"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/runfolder"
)

func TestInputsNameAllThatAJobReadsOutsideItsFolder(t *testing.T) {
	project := t.TempDir()
	run := runfolder.RunDir(filepath.Join(project, runfolder.RunsDir), 7)
	for path, content := range map[string]string{
		filepath.Join(project, "serve.py"):                  "",
		filepath.Join(project, "helper.py"):                 "",
		filepath.Join(project, "lib", "__init__.py"):        "",
		filepath.Join(project, "chat.jinja"):                "",
		filepath.Join(project, "unused.txt"):                "",
		runfolder.ImagePath(runfolder.JobDir(run, "same")):  `{"name": "engine:1", "id": "a"}`,
		runfolder.ImagePath(runfolder.JobDir(run, "other")): `{"name": "engine:2", "id": "b"}`,
	} {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	job := Job{
		ImageName: "engine:1", ScriptsOf: 5,
		Pool: executor.Pool{Container: container.Settings{Runtime: container.Docker}},
		Launch: model.Launch{
			Script:    &model.Script{},
			Processes: []model.Process{{Command: []string{"python", "./serve.py", "--template=chat.jinja", ".", "/etc"}}},
		},
		Points: []PointSpec{{Workload: &workload.Fixed{}, Inputs: map[string]string{"prompts.jsonl": "digest"}}},
	}
	want := []string{
		".infersweep/runs/5/checkout", ".infersweep/runs/7/jobs/same/image.json", ".infersweep/runs/7/run.json",
		"chat.jinja", "helper.py", "lib", "prompts.jsonl", "serve.py",
	}
	if got := job.Inputs(runfolder.JobDir(run, "own")); !slices.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
	job.Points[0].Inputs["/etc/passwd"] = "digest"
	for _, job.Untrusted = range []bool{false, true} {
		if got := job.Inputs(runfolder.JobDir(run, "own")); slices.Contains(got, "/etc/passwd") == job.Untrusted {
			t.Errorf("with untrusted %v, got %v", job.Untrusted, got)
		}
	}
}
