package project

import (
	"errors"
	"os"
	"testing"

	"github.com/infersweep/infersweep/internal/run"
)

func TestTheDemoPlantsNoRegressionInEditedFiles(t *testing.T) {
	for _, path := range []string{demoMaster, "recipes/" + DemoRegressed + ".yaml"} {
		t.Chdir(t.TempDir())
		const mine = "# mine\n"
		if err := errors.Join(WriteDemo(), os.WriteFile(path, []byte(mine), 0o644)); err != nil {
			t.Fatal(err)
		}
		_, err := RegressDemo(t.Context(), run.Options{View: run.Silent{}})
		if after, _ := os.ReadFile(path); !errors.Is(err, ErrDemoEdited) || string(after) != mine {
			t.Errorf("%s: got %v, and it holds %q", path, err, after)
		}
	}
}
