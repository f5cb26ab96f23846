package worker

import (
	"os"
	"slices"
	"testing"

	"github.com/infersweep/infersweep/internal/measure/eval"
	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/model"
)

func TestAnEvalsCommandNamesFilesAsALaunchDoes(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"ask", "questions.jsonl", "scores.json"} {
		if err := os.WriteFile(name, nil, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	task := &workload.Eval{Spec: eval.Spec{Command: []string{"./ask", "--data=questions.jsonl", "--out", "scores.json"}}}
	want := []string{"ask", "questions.jsonl"}
	if got := LaunchFiles(model.Launch{}, task); !slices.Equal(got, want) {
		t.Errorf("a fingerprint covers %v, want %v", got, want)
	}
	if got := FilesRead(os.DirFS("."), model.Launch{}, task, "m"); !slices.Equal(got, want) {
		t.Errorf("a review compares %v, want %v", got, want)
	}
}
