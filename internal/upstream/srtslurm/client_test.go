package srtslurm

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/upstream/engineargs"
)

func TestOurClientTakesThePlaceOfTheRecipesOwn(t *testing.T) {
	r := recipeOf(t, "{extra_mount: ['/a:/b'], sbatch_directives: {exclude: n9}, benchmark: {type: sa-bench, isl: 1, client_placement: last_decode}}")
	client := Client{Command: "c", Env: map[string]string{"A": "b"}, Mounts: []string{"/p"}, Exclude: []string{"n1"}}
	const want = `{"extra_mount": ["/a:/b", "/p:/p"], "sbatch_directives": {"exclude": "n1,n9"}, ` +
		`"benchmark": {"client_placement": "last_decode", "type": "custom", "command": "c", "env": {"A": "b"}}, "name": "j", "health_check": {"max_attempts": 6}}`
	if got := engineargs.Word(SubmittedWith(client, r.WithoutClient().Job("", 4), "j", time.Minute)); got != want {
		t.Errorf("got %s", got)
	}
}

func TestEndpoints(t *testing.T) {
	for want, env := range map[string]map[string]string{
		"http://localhost:8000 []": nil,
		"http://h:1 [{prefill http://a:1/metrics} {decode http://b:1/metrics} {decode http://b:2/metrics}]": {
			"SRT_FRONTEND_HOST": "h", "SRT_FRONTEND_PORT": "1", "SRT_PREFILL_ENDPOINTS": "a:1", "SRT_DECODE_ENDPOINTS": "b:1,b:2",
		},
		"http://localhost:8000 [{agg http://a:1/prometheus/metrics}]": {"SRT_AGG_ENDPOINTS": "a:1,a:1", "SRTCTL_FRONTEND_TYPE": "trtllm_serve"},
	} {
		if url, workers := Endpoints(func(name string) string { return env[name] }); fmt.Sprint(url, " ", workers) != want {
			t.Errorf("got %s %v, want %s", url, workers, want)
		}
	}
}

func TestEachKeyOfABenchmarkIsFollowedListedOrRefused(t *testing.T) {
	const custom = "type: custom, command: /infmax-workspace/agentic.sh, "
	for text, want := range map[string]string{
		"type: sa-bench, isl: 100, num_prompts_mult: 2, num_warmup_mult: 1, req_rate: 5": "use-chat-template=true num-prompts=16 num-warmups=8 rate=5",
		"random_range_ratio: 0.5, use_chat_template: false, tokenizer_mode: deepseek_v4": "random-range-ratio=0.5 use-chat-template=false dsv4=false",
		"warmup_req_rate: inf, env: {PORT: 1}":                                           "unused=[[benchmark warmup_req_rate] [benchmark env PORT]]",
		"osl: 11":                                                                        "benchmark.osl is 11, and the row says 10",
		"sweep: 1":                                                                       "benchmark.sweep has no counterpart",
		custom + "env: {DURATION: '60', AIPERF_EXTRA_INPUTS: 'thinking:true'}":           `duration=60 extra-body={"thinking": true}`,
		custom + "env: {" + sessionHeaderVariable + ": 'true', MAX_MODEL_LEN: '9'}":      "session-header=X-Dynamo-Session-ID max-context-length=9",
		custom + "env: {AIPERF_TRACE_IDLE_GAP_CAP_SECONDS: '5'}":                         "has only 300",
	} {
		load, err := recipeOf(t, "benchmark: {"+text+"}").Load(Point{Agentic: strings.HasPrefix(text, custom), ISL: 100, OSL: 10, Conc: 8})
		var got strings.Builder
		for _, s := range append(load.Bench, load.Replay...) {
			fmt.Fprintf(&got, "%s=%s ", s.Name, engineargs.Word(s.Value))
		}
		fmt.Fprintf(&got, "rate=%g unused=%v %v", load.Rate, load.Unused, err)
		if !strings.Contains(got.String(), want) {
			t.Errorf("%s: want %s, got %s", text, want, &got)
		}
	}
}

func TestBothSchemasGiveTheSameRoles(t *testing.T) {
	id := model.Identity{Framework: "dynamo-vllm", ModelPath: "m", Image: "i:1"}
	older := recipeOf(t, `{resources: {gpus_per_node: 4, prefill_nodes: 1, prefill_workers: 2, decode_nodes: 2, decode_workers: 1},
  backend: {type: vllm, decode_environment: {NIC: eth7}, vllm_config: {decode: {max_model_len: 9}}}}`)
	later, err := recipeOf(t, "{engine: vllm, roles: {prefill: {}, decode: {env: {NIC: '@fabric.nic'}, args: {max-model-len: 9}}}}").
		Bind(id, map[string]Size{RolePrefill: {2, 2}, RoleDecode: {1, 8}}, 4).WithFabric(ordered.Object{{Key: "nic", Value: "eth7"}})
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range []Recipe{older, later} {
		prefill, decode := r.GPUs()
		role := r.Roles()[1]
		p := r.Process(role)
		got := fmt.Sprintln(prefill, decode, r.Job("", 0).Nodes, role.Context(), p.Command, p.Env, r.CheckLabels(id), r.CheckRoles(true))
		if got != "4 8 3 9 [--max-model-len 9] map[NIC:eth7] <nil> <nil>\n" {
			t.Errorf("got %s", got)
		}
		if r.CheckRoles(false) == nil || r.CheckLabels(model.Identity{Framework: "sglang"}) == nil {
			t.Error("it fits a row of other roles, or of another engine")
		}
	}
}
