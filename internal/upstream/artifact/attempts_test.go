package artifact

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/infersweep/infersweep/internal/upstream/lmeval"
)

func TestWhatARunSetAsideIsNotCollected(t *testing.T) {
	const record = `{"hw": "h200", "conc": 4, "tput_per_gpu": %d}`
	files := fstest.MapFS{
		"run.json": {Data: []byte("{}")}, "jobs/1-a/job.json": {Data: []byte("{}")},
		"jobs/1-a/conc4/result.json":             {Data: fmt.Appendf(nil, record, 1)},
		"jobs/1-a/attempts/1-conc4/result.json":  {Data: fmt.Appendf(nil, record, 2)},
		"attempts/1-2-b/conc4/result.json":       {Data: fmt.Appendf(nil, record, 3)},
		"jobs/1-a/attempts/1-eval/meta_env.json": {Data: []byte("{}")},
		"jobs/1-a/attempts/1-eval/eval.json":     {Data: []byte("{")},
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
	if got, err := Collect(dir, filepath.Join(t.TempDir(), "agg.json")); err != nil || got.Records != 1 {
		t.Errorf("got %+v, %v", got, err)
	}
	if rows, skipped, err := lmeval.Collect(dir); err != nil || len(rows)+len(skipped) > 0 {
		t.Errorf("the evals are %v, %v, %v", rows, skipped, err)
	}
}
