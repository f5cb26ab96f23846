package load

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

func TestBodiesAreUpstreams(t *testing.T) {
	t.Parallel()
	const streamed = `"stream":true,"stream_options":{"include_usage":true}`
	text := regexp.MustCompile(`"(prompt|content)":"[a-z ]+"`)
	for want, edit := range map[string]func(*Spec){
		`/v1/completions {"model":"m",prompt,"temperature":0.0,"best_of":1,"max_tokens":11,"logprobs":null,` + streamed + `,"ignore_eos":true}`: func(*Spec) {},
		`/v1/chat/completions {"model":"n","messages":[{"role":"user",content}],"temperature":0.0,"max_completion_tokens":11,` + streamed + `}`: func(s *Spec) {
			s.Backend, s.ServedModel, s.IgnoreEOS = ChatBackend, "n", false
		},
		`/v2/completions {"model":"lora",prompt,"temperature":0.7,"max_tokens":11,"logprobs":0,` + streamed + `,"ignore_eos":true,"top_k":5}`: func(s *Spec) {
			s.Endpoint, s.LoRAModules, s.Logprobs = "/v2/completions", []string{"lora"}, new(0)
			s.ExtraBody = ordered.Object{{Key: "temperature", Value: 0.7}, {Key: "best_of"}, {Key: "top_k", Value: 5}}
		},
	} {
		spec, seen := small(1, 1), new(recorder)
		edit(&spec)
		server := serve(t, seen)
		server.Header = http.Header{"Authorization": {"Bearer hunter2"}}
		m := measure(t, spec, server)
		if got := seen.got().paths[0] + " " + text.ReplaceAllString(seen.got().bodies[0], "$1"); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
		if raw, _ := json.Marshal(m.rawKeys()); seen.got().header.Get("Authorization") != "Bearer hunter2" || strings.Contains(string(raw), "hunter2") {
			t.Error("the key must reach the server, and not the result")
		}
	}
}

func TestPromptsPastTheBudgetAreTheSame(t *testing.T) {
	t.Parallel()
	spec := small(30, 1)
	spec.Warmups, spec.Prompts.RangeRatio = 3, 0.5
	sent := func(budget int, spills bool) []string {
		plan, seen := prepare(t, spec, budget), new(recorder)
		if (plan.stock.file != nil) != spills {
			t.Errorf("a budget of %d: spilled is not %v", budget, spills)
		}
		run(t.Context(), t, plan, serve(t, seen), nil)
		return seen.got().bodies
	}
	if diff := cmp.Diff(sent(PromptBudget, false), sent(2000, true)); diff != "" {
		t.Errorf("(-in memory +spilled):\n%s", diff)
	}
}

func TestTheProfilerRunsAroundTheMeasuredRequests(t *testing.T) {
	t.Parallel()
	spec, seen := small(1, 1), new(recorder)
	spec.Warmups, spec.Profile = 1, true
	measure(t, spec, serve(t, seen))
	if want := []string{"/v1/completions", "/start_profile", "/v1/completions", "/stop_profile"}; !slices.Equal(seen.got().paths, want) {
		t.Errorf("got %v", seen.got().paths)
	}
}

func TestAPointsFolderHasUpstreamsKeysFirst(t *testing.T) {
	t.Parallel()
	spec := small(6, 2)
	spec.Metadata = ordered.Object{{Key: "note", Value: "a=b"}, {Key: "simulated", Value: "no"}}
	spec.Report.Families, spec.Report.Percentiles = []string{"tpot"}, []float64{99.9}
	// A worker gets its spec as JSON.
	var carried Spec
	if data, err := json.Marshal(spec); err != nil || json.Unmarshal(data, &carried) != nil || !cmp.Equal(spec, carried) {
		t.Fatalf("the spec came through JSON as %+v, %v", carried, err)
	}
	m := measure(t, carried, serve(t, engine(t, nil)))
	id := model.Identity{Topology: model.Topology{GPUs: 2}}
	record, err := m.Raw().Point(id)
	if err != nil {
		t.Fatal(err)
	}
	dir := filepath.Join(t.TempDir(), "point")
	if err := m.Save(dir, record); err != nil {
		t.Fatal(err)
	}

	var raw ordered.Object
	var saved resultjson.Record
	if err := runfolder.ReadJSON(filepath.Join(dir, runfolder.RawFile), &raw); err != nil {
		t.Fatal(err)
	}
	fromFile, err := resultjson.FromRaw(id, raw)
	if diff := cmp.Diff(fromFile, record); err != nil || diff != "" {
		t.Errorf("the record (-from the file +from the measurement): %v\n%s", err, diff)
	}
	var keys []string
	for _, member := range raw {
		keys = append(keys, member.Key)
	}
	want := strings.Fields(`date backend model_id tokenizer_id best_of num_prompts note request_rate burstiness max_concurrency
		duration benchmark_start_time_unix benchmark_end_time_unix completed total_input_tokens total_output_tokens
		request_throughput request_goodput: output_throughput total_token_throughput input_lens output_lens
		mean_tpot_ms median_tpot_ms std_tpot_ms p99.9_tpot_ms verdict`)
	if diff := cmp.Diff(want, keys[:len(want)]); diff != "" {
		t.Errorf("keys (-want +got):\n%s", diff)
	}
	for _, key := range keys[len(want):] {
		if strings.HasSuffix(key, "ms") || strings.Contains(key, "tpot") {
			t.Errorf("upstream's process_result.py would take %s for a latency", key)
		}
	}
	err = runfolder.ReadJSON(filepath.Join(dir, runfolder.RecordFile), &saved)
	if _, bounded := saved.Intervals["tput_per_gpu"]; err != nil || !saved.Simulated || saved.MethodVersion != MethodVersion || !bounded {
		t.Errorf("the record is %+v, %v", saved, err)
	}
	if lines, _ := os.ReadFile(filepath.Join(dir, runfolder.RequestsFile)); strings.Count(string(lines), `"outcome":"ok"`) != 6 {
		t.Errorf("the requests are %s", lines)
	}
}
