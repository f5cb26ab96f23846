package runqueue

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/base/git"
	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed/gittest"
)

func TestACheckoutHasTheCommitsFilesAndTheTrustedSettings(t *testing.T) {
	repo, client, project := gittest.New(t), gittest.New(t), t.TempDir()
	client.Commit("old", map[string]string{"main.py": "old"})
	client.Commit("new", map[string]string{"main.py": "new"})
	client.Git("clone", "-q", ".", filepath.Join(project, "utils/client"))
	repo.Commit("base", map[string]string{SettingsFile: "trusted", "a/file": "text"})
	if err := errors.Join(os.Symlink("a/file", repo.Dir+"/inside"), os.Symlink(client.Dir+"/main.py", repo.Dir+"/outside")); err != nil {
		t.Fatal(err)
	}
	repo.Commit("change", map[string]string{SettingsFile: "the change's", stateDir + "/runs/1/run.json": "{}"})
	for _, path := range []string{"utils/client", "utils/absent"} {
		repo.Git("update-index", "--add", "--cacheinfo", "160000,"+client.Git("rev-parse", "old")+","+path)
	}
	repo.Git("commit", "-m", "submodules")
	task := Task{Repo: repo.Dir, Runs: filepath.Join(project, runfolder.RunsDir), Dir: t.TempDir()}
	task.Commit, task.Settings = git.Commit(repo.Git("rev-parse", "HEAD")), git.Commit(repo.Git("rev-parse", "base"))
	if err := task.CheckOut(t.Context()); err != nil {
		t.Fatal(err)
	}
	var got []string
	files := os.DirFS(task.Checkout())
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if data, _ := fs.ReadFile(files, name); !entry.IsDir() {
			got = append(got, name+"="+string(data))
		}
		return err
	})
	if want := "a/file=text infersweep.yaml=trusted inside=text utils/client/main.py=old"; err != nil || strings.Join(got, " ") != want {
		t.Errorf("got %q, %v; want %s", got, err, want)
	}
}

func TestAForksJobMayNameOnlyWhatItsContainerIsGiven(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*worker.Job)
		want   string
	}{
		"a model of the Hub":     {func(*worker.Job) {}, ""},
		"a mounted model":        {func(j *worker.Job) { j.Points[0].Identity.ModelPath = "/models/m" }, ""},
		"no container":           {func(j *worker.Job) { j.Pool.Container.Runtime = "" }, "would not run in a container"},
		"an image from a folder": {func(j *worker.Job) { j.ImageName = "dir:/srv" }, "from this machine's files"},
		"a model beside a mount": {func(j *worker.Job) { j.Points[0].Identity.ModelPath = "/models/../srv" }, "outside its checkout"},
		"prompts from above":     {func(j *worker.Job) { j.Points[0].Workload.(*workload.Fixed).Prompts.Dataset = "../order.json" }, "outside its checkout"},
	} {
		job := worker.Job{ImageName: "vllm/vllm-openai:v1", Points: []worker.PointSpec{{Identity: model.Identity{ModelPath: "org/m"}, Workload: &workload.Fixed{}}}}
		job.Pool.Container.Runtime, job.Pool.Container.Mounts = "podman", []string{"/models:/models:ro"}
		job.Launch.Processes = append(job.Launch.Processes, model.Process{})
		c.change(&job)
		if !strings.Contains(leak(job), c.want) || c.want == "" && leak(job) != "" {
			t.Errorf("%s: got %q, want %q", name, leak(job), c.want)
		}
	}
}
