package worker

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/lmeval"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

// measuredJob returns a job with a point, a replay with roles and an eval, and
// the files that its worker would leave.
func measuredJob(t *testing.T) (Job, map[string]string) {
	id := model.Identity{
		ModelPath: "m", Conc: 4, Fingerprint: "abc", Label: "mine",
		Workload: model.Lengths(8, 8), Topology: model.OneServer(model.Parallelism{TP: 2, PP: 1, PCPSize: 1}),
	}
	roles, role := id, model.Workers{Parallelism: id.Parallelism, Count: 1, GPUs: 2}
	roles.Kind, roles.Topology = model.Replay, model.WithRoles(role, role)
	scoring := new(workload.Eval)
	job := Job{Simulated: true, Points: []PointSpec{
		{Name: "p", Identity: id, Workload: new(workload.Fixed)},
		{Name: "r", Identity: roles, Workload: new(workload.Replay)},
		{Name: "e", Identity: id, Workload: scoring},
	}}
	files := map[string]string{
		"p/raw.json":       `{"total_token_throughput":500,"completed":2,"median_ttft_ms":250,"simulated":true,"verdict":"valid"}`,
		"p/requests.jsonl": "{}\n{}\n",
		"e/results.json":   `{"results":{"task":{"exact_match,strict-match":1.5}}}`,
	}
	var raw ordered.Object
	rawErr := json.Unmarshal([]byte(files["p/raw.json"]), &raw)
	point, pointErr := resultjson.FromRaw(id, raw)
	replay := model.Point{Identity: roles, Check: point.Check, Metrics: point.Metrics, Details: ordered.Object{{Key: "tp", Value: 4}}}
	replay.Label, replay.KVOffloading = "mine · replay", "dram"
	results, readErr := lmeval.ReadFile(filepath.Join(folderWith(t, files), "e/results.json"))
	scores := model.Eval{Identity: id, Check: point.Check, Tasks: results.Tasks, Gate: scoring.Judge([]lmeval.File{results})}
	for name, record := range map[string]any{
		"p/result.json": resultjson.Record{Point: point}, "r/result.json": resultjson.Record{Point: replay}, "e/eval.json": resultjson.Eval{Eval: scores},
	} {
		data, err := json.Marshal(record)
		if err := errors.Join(rawErr, pointErr, readErr, err); err != nil {
			t.Fatal(err)
		}
		files[name] = string(data)
	}
	return job, files
}

func folderWith(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestARecordMustAgreeWithThePlanAndItsOwnFiles(t *testing.T) {
	const point, replay, scores = "p/result.json", "r/result.json", "e/eval.json"
	for _, tc := range []struct{ record, file, old, changed, want string }{
		{point, point, "", "", ""},
		{replay, replay, "", "", ""},
		{scores, scores, "", "", ""},
		{point, point, `{`, ``, "it is damaged"},
		{point, point, `"conc":4`, `"conc":1`, "its conc is 1, and the plan's is 4"},
		{point, point, `"model":"m"`, `"model":""`, "its model"},
		{point, point, `"abc"`, `"abd"`, "its fingerprint"},
		{point, point, `"mine"`, `"mine too"`, "its label"},
		{point, point, `"conc"`, `"scenario_type":"agentic","conc"`, "its scenario_type"},
		{point, point, `"valid"`, `"great"`, "is not valid, suspect or failed"},
		{point, point, `"valid"`, `""`, "no verdict"},
		{point, point, `"simulated":true`, `"simulated":false`, "simulated"},
		{point, point, `"tput_per_gpu":250`, `"tput_per_gpu":260`, "its raw.json gives 250"},
		{point, "p/raw.json", `"valid"`, `"suspect"`, "its raw.json is suspect"},
		{point, "p/raw.json", `}`, ``, "missing or damaged"},
		{point, "p/requests.jsonl", "{}\n", "", "1 of 2 requests"},
		{replay, replay, `"mine · `, `"`, "its label"},
		{replay, replay, `"decode_tp":2`, `"decode_tp":8`, "its decode_tp"},
		{replay, replay, `"tput_per_gpu":`, `"tput_per_gpu":-`, "negative"},
		{scores, scores, `{`, ``, "it is damaged"},
		{scores, scores, `"conc":4`, `"conc":1`, "its conc"},
		{scores, scores, `"passed":false`, `"passed":true`, "claims to pass the gate"},
		{scores, scores, `1.5`, `0.9`, "no results file has its scores"},
		{"other/result.json", point, "", "", "no such point"},
		{"e/result.json", point, "", "", "no such point"},
	} {
		job, files := measuredJob(t)
		files[tc.file] = strings.Replace(files[tc.file], tc.old, tc.changed, 1)
		err := job.CheckRecord(folderWith(t, files), tc.record, []byte(files[tc.record]))
		if (err == nil) != (tc.want == "") || err != nil && !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s with %q for %q: got %v, want %q", tc.file, tc.changed, tc.old, err, tc.want)
		}
	}
}

func TestARefusalIsExplained(t *testing.T) {
	job, _ := measuredJob(t)
	dir := folderWith(t, map[string]string{"p/result.json" + runfolder.RefusedSuffix: "{"})
	if err := job.WhyRefused(dir, job.Points[0]); err == nil || !strings.Contains(err.Error(), "point p was refused: it is damaged") {
		t.Errorf("got %v", err)
	}
	if err := job.WhyRefused(dir, job.Points[1]); err != nil {
		t.Errorf("a point with no refused record gave %v", err)
	}
}
