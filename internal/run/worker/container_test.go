package worker

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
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
