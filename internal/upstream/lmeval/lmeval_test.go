package lmeval

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

// putFiles writes files under dir, each newer than the last.
func putFiles(t *testing.T, dir string, files ordered.Object) {
	t.Helper()
	for i, m := range files {
		data, _ := json.Marshal(m.Value)
		if text, ok := m.Value.(string); ok {
			data = []byte(text)
		}
		path, at := filepath.Join(dir, m.Key), time.Unix(1e9+int64(i), 0)
		for _, err := range []error{os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, data, 0o644), os.Chtimes(path, at, at)} {
			if err != nil {
				t.Fatal(err)
			}
		}
	}
}

func plainRows(t *testing.T, rows []ordered.Object) (plain []map[string]any) {
	t.Helper()
	if err := ordered.Convert(rows, &plain); err != nil {
		t.Fatal(err)
	}
	return plain
}

func TestCollectEvalsGivesUpstreamsRows(t *testing.T) {
	var cases []struct {
		Name  string
		Files ordered.Object
		Rows  []ordered.Object
	}
	if err := runfolder.ReadJSON(testbed.Shared(t, "vectors/evals/collect-cases.json"), &cases); err != nil || len(cases) == 0 {
		t.Fatal(len(cases), err)
	}
	firstScores := map[string]ordered.Object{
		"fault-gpqa-null-score":       {{Key: "score", Value: 1.0 / 6}, {Key: "score_name", Value: "exact_match,extract_abcd"}, {Key: "score_se", Value: 0.16666666666666669}},
		"fault-unfiltered-null-score": {{Key: "score", Value: 0.7}, {Key: "score_name", Value: "acc,none"}, {Key: "score_se", Value: 0.01}},
	}
	for _, tc := range cases {
		t.Run(tc.Name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			putFiles(t, "eval_results", tc.Files)
			rows, skipped, err := Collect("eval_results")
			if err != nil || len(rows) != len(tc.Rows) {
				t.Fatalf("%d rows, want %d: %v %v", len(rows), len(tc.Rows), skipped, err)
			}
			for _, want := range tc.Rows {
				for _, m := range firstScores[tc.Name] {
					want.Set(m.Key, m.Value)
				}
				i := slices.IndexFunc(rows, func(r ordered.Object) bool { return metaValue(r, "source", "") == metaValue(want, "source", "") })
				if i < 0 {
					t.Fatalf("no row like %v", want)
				}
				wantText, _ := json.Marshal(want)
				gotText, _ := json.Marshal(rows[i][:len(want)])
				if diff := cmp.Diff(strings.ReplaceAll(string(wantText), ".0,", ","), strings.ReplaceAll(string(gotText), ".0,", ",")); diff != "" {
					t.Errorf("(-want +got):\n%s", diff)
				}
			}
		})
	}
}

func TestCollectEvalsGoesByTheDateInTheFileAndNamesWhatItSkips(t *testing.T) {
	dir := t.TempDir()
	putFiles(t, dir, ordered.Object{
		{Key: "meta_env.json", Value: `{"pp": 2, "image": "engine:1"}`},
		{Key: "results_new.json", Value: `{"lm_eval_version": "1", "date": 20, "results": {"t": {"acc": 0.75}, "u": {"acc": NaN}}}`},
		{Key: "results_copied_later.json", Value: `{"lm_eval_version": "1", "date": 10, "results": {"t": {"acc": 0.5}}}`},
		{Key: "results_cut.json", Value: "{\n\"lm_eval"},
	})
	rows, skipped, err := Collect(dir)
	if err != nil || len(rows) != 2 || len(skipped) != 1 || !strings.Contains(skipped[0].Error(), "results_cut.json:2") {
		t.Fatalf("rows %v, skipped %v, error %v", rows, skipped, err)
	}
	got := plainRows(t, rows)
	if got[0]["score"] != 0.75 || got[0]["pp"] != 2.0 || got[0]["image"] != "engine:1" || got[1]["score"] != nil {
		t.Errorf("rows: %v", got)
	}
}

func TestEvalMetaHasUpstreamsKeysAndTheTrueTopology(t *testing.T) {
	var cases []struct {
		Meta map[string]any `json:"meta_env"`
	}
	if err := runfolder.ReadJSON(testbed.Shared(t, "vectors/evals/meta-env-cases.json"), &cases); err != nil {
		t.Fatal(err)
	}
	single := model.Identity{ModelPath: "example/model-a", ModelPrefix: "dsr1", Framework: "sglang", Precision: "fp8", SpecDecoding: "none", Runner: "h200", Workload: model.Lengths(8192, 1024), Conc: 64, Topology: model.Topology{Parallelism: model.Parallelism{TP: 8, EP: 1}}}
	multi := single
	multi.Framework, multi.SpecDecoding, multi.Runner = "dynamo-trt", "mtp", "gb200"
	multi.Topology = model.WithRoles(model.Workers{Parallelism: model.Parallelism{TP: 4, EP: 4, DPAttention: true}, Count: 2, GPUs: 8}, model.Workers{Parallelism: model.Parallelism{TP: 16, EP: 16}, Count: 1, GPUs: 16})
	for i, id := range map[int]model.Identity{0: single, 2: multi} {
		meta, err := Meta(id)
		if err != nil {
			t.Fatal(err)
		}
		got := plainRows(t, []ordered.Object{meta})[0]
		for key, want := range cases[i].Meta {
			if got[key] != want {
				t.Errorf("case %d: %s is %#v, want %#v", i, key, got[key], want)
			}
		}
	}
}

func TestARunsAggregateKeepsTheIdentityAndLeavesOutUnfinishedEvals(t *testing.T) {
	run, err := runfolder.Create(t.TempDir(), runfolder.Run{})
	if err != nil {
		t.Fatal(err)
	}
	score := 0.5
	id := model.Identity{Runner: "b200", Image: "engine:1", Topology: model.Topology{Parallelism: model.Parallelism{TP: 8, PP: 2, EP: 8, DPAttention: true}, GPUs: 16}, Conc: 64}
	task := model.TaskResult{Task: "gsm8k", Metric: "exact_match", Filters: []string{"strict-match"}, Scores: []model.Score{{Name: "exact_match,strict-match", Value: &score}}, File: "results_1.json"}
	putFiles(t, run.JobDir("j"), ordered.Object{
		{Key: "a/" + runfolder.EvalRecordFile, Value: resultjson.Eval{Eval: model.Eval{Identity: id, Check: model.Check{Verdict: model.Valid}, Tasks: []model.TaskResult{task}}}},
		{Key: "b/" + runfolder.EvalRecordFile, Value: resultjson.Eval{Eval: model.Eval{Identity: id, Check: model.Check{Verdict: model.Failed}, Tasks: []model.TaskResult{task}}}},
		{Key: "c/unfinished.jsonl", Value: ""},
	})
	var rows []map[string]any
	if err := WriteAggregate(run); err != nil {
		t.Fatal(err)
	}
	if err := runfolder.ReadJSON(runfolder.EvalAggregatePath(run.Dir), &rows); err != nil || len(rows) != 1 {
		t.Fatal(rows, err)
	}
	for key, want := range map[string]any{
		"hw": "B200", "ep": 8.0, "dp_attention": "true", "pp": 2.0, "image": "engine:1",
		"score": 0.5, "gate_passed": false, "source": "jobs/j/a/results_1.json",
	} {
		if rows[0][key] != want {
			t.Errorf("%s is %#v, want %#v", key, rows[0][key], want)
		}
	}
}

func FuzzEvalFiles(f *testing.F) {
	f.Add(`{"lm_eval_version": 1, "results": {"t": {"exact_match,a": NaN, "acc": 1}}, "configs": {"t": {"filter_list": [{"name": "strict"}]}}}`)
	f.Add(`{"doc_id": 1, "exact_match": 1.0, "resps": [["a"]], "eval_concs": [1]}`)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		putFiles(t, dir, ordered.Object{{Key: runfolder.EvalMetaFile, Value: text}, {Key: "results_conc1.json", Value: text}})
		rows, _, err := Collect(dir)
		if _, unwritable := json.Marshal(rows); err != nil || unwritable != nil {
			t.Fatal(err, unwritable)
		}
		_, _ = parseSample([]byte(text), "exact_match")
	})
}
