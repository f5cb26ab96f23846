package eval

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/upstream/lmeval"
)

func TestASpecWithNoNameRunsGSM8KOnItsData(t *testing.T) {
	spec := Spec{Data: t.TempDir()}
	put(t, spec.Data, "test.jsonl", sums(3))
	put(t, spec.Data, "train.jsonl", sums(8))
	data, task := must(LoadData(spec.Data))(t), must(spec.Task())(t)
	if dir := must(spec.FetchData(t.Context(), nil))(t); dir != spec.Data || must(task.Digest())(t) != data.Digest() {
		t.Errorf("the task has other data, in %s", dir)
	}
	o := serve(t, data, alwaysRight(data)).options(t)
	tasks := Tasks(must(task.Run(t.Context(), o))(t))
	if len(tasks) != 1 || tasks[0].Task != GSM8K || Check(tasks).Verdict == model.Failed {
		t.Errorf("got %+v", tasks)
	}
	if _, name := ModelNames(o.Dir); name != o.Model {
		t.Errorf("the folder names the model %q", name)
	}
	_, err := Spec{Name: "gms8k"}.Task()
	wantError(t, err, `"gms8k" is not a built-in task`)
}

func TestACommandIsToldWhatToAskAndItsFilesAreTakenIn(t *testing.T) {
	const script = `echo "$EVAL_MODEL $EVAL_CONCURRENT_REQUESTS $EVAL_LIMIT"; mkdir "$EVAL_RESULT_DIR/deep"
		echo '{"results": {"sums": {"exact_match,strict-match": 0.5}}}' > "$EVAL_RESULT_DIR/deep/results_1.json"`
	var output strings.Builder
	data := madeUp(t, 1)
	o := serve(t, data, alwaysRight(data)).options(t)
	o.Output, o.Limit = &output, 7
	run := func(script string) ([]lmeval.File, error) {
		return must(Spec{Command: []string{"sh", "-c", script}}.Task())(t).Run(t.Context(), o)
	}
	files := must(run(script))(t)
	if len(files) != 1 || files[0].Path != filepath.Join(o.Dir, "results_1.json") || output.String() != "example/model-a 4 7\n" {
		t.Fatalf("got %+v, and the output %q", files, output.String())
	}
	if text := must(os.ReadFile(files[0].Path))(t); !strings.Contains(string(text), `"limit": 7`) {
		t.Errorf("the limit is not noted in %s", text)
	}
	// The result of the first command is not taken for a later one's.
	_, err := run("true")
	wantError(t, err, "left no results")
	_, err = run("exit 3")
	wantError(t, err, "exit status 3")
}
