package runqueue

import (
	"testing"
	"testing/fstest"

	"github.com/infersweep/infersweep/internal/measure/replay"
	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/run/worker"
)

func TestAKeyCoversTheFilesThatAReviewCompares(t *testing.T) {
	job := worker.Job{Recipe: "recipes/a.yaml"}
	point := worker.PointSpec{Workload: &workload.Replay{Spec: replay.Spec{Trace: "./traces"}}}
	keyAfter := func(edited string) string {
		files := fstest.MapFS{}
		for name, text := range map[string]string{
			job.Recipe: "command: [serve.sh]", "serve.sh": "python3 tune.py", "tune.py": "", "other.py": "", "traces/a.jsonl": "{}", "b.jsonl": "{}",
		} {
			if name == edited {
				text += "\n1"
			}
			files[name] = &fstest.MapFile{Data: []byte(text)}
		}
		key, err := newKeyMaker(files).of(job, point)
		if err != nil {
			t.Fatal(err)
		}
		return key
	}
	for edited, counts := range map[string]bool{"tune.py": true, "traces/a.jsonl": true, "other.py": false, "b.jsonl": false} {
		if changed := keyAfter(edited) != keyAfter(""); changed != counts {
			t.Errorf("an edit of %s changed the key: %v", edited, changed)
		}
	}
}
