package worker

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/infersweep/infersweep/internal/run/container"
	"github.com/infersweep/infersweep/internal/runfolder"
)

func TestAModelOnDiskIsMountedWhereverItLies(t *testing.T) {
	root, _ := filepath.EvalSymlinks(t.TempDir())
	project, weights := root+"/project", root+"/project-weights"
	if err := errors.Join(os.MkdirAll(project+"/own", 0o755), os.Mkdir(weights, 0o755), os.Symlink(weights, project+"/link")); err != nil {
		t.Fatal(err)
	}
	for model, want := range map[string]string{
		"org/name": "", "own": "", project + "/own": "",
		weights: weights, "../project-weights": weights, "link": weights,
	} {
		if got := outsidePath(project, model); got != want {
			t.Errorf("%s: got %q, want %q", model, got, want)
		}
	}
}

func TestANameMeansOneImageThroughoutARun(t *testing.T) {
	run := t.TempDir()
	for i, tc := range []struct {
		name, id string
		ok       bool
	}{{"engine:nightly", "a", true}, {"engine:nightly", "a", true}, {"engine:v2", "b", true}, {"engine:nightly", "b", false}} {
		d := deployment{dir: runfolder.JobDir(run, strconv.Itoa(i)), job: Job{ImageName: tc.name, Image: container.Image{Ref: tc.id}}}
		if err := errors.Join(os.MkdirAll(d.dir, 0o755), d.agreeOnImage()); (err == nil) != tc.ok {
			t.Errorf("job %d: %v", i, err)
		}
	}
}
