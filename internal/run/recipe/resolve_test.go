package recipe

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/shell"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/upstream/engineargs"
)

// oneRow makes the row of a config named key, with this framework and search-space item.
func oneRow(tb testing.TB, framework, item string) matrix.Row {
	tb.Helper()
	nodes := "multinode: false"
	if strings.Contains(item, "prefill") {
		nodes = "multinode: true, disagg: true, kv-p2p-transfer: nixl"
	}
	c, err := catalog.Load(fstest.MapFS{
		"configs/runners.yaml": {Data: []byte("labels: {box: [a]}")},
		"configs/a-master.yaml": {Data: fmt.Appendf(nil, `key: {image: i, model: m, model-prefix: key, precision: fp8, framework: %s, runner: box, %s,
  scenarios: {fixed-seq-len: [{isl: 100, osl: 10, search-space: [{%s}]}]}}`, framework, nodes, item)},
	})
	if err != nil {
		tb.Fatal(err)
	}
	rows, err := matrix.FullSweep(c, matrix.FullSweepOptions{})
	if err != nil {
		tb.Fatal(err)
	}
	return rows[0]
}

func resolveFiles(row matrix.Row, files fstest.MapFS) (Resolved, diag.List) {
	var faults diag.List
	r, _ := Load(files, &faults).Resolve(Target{Row: row, Conc: row.Conc[0], MaxConc: 64, GPUsPerNode: 8}, &faults)
	return r, faults.Sorted()
}

func resolveText(row matrix.Row, text string) (Resolved, diag.List) {
	return resolveFiles(row, fstest.MapFS{"recipes/key.yaml": {Data: []byte(text)}})
}

func lines(r Resolved) []string {
	var out []string
	for _, p := range r.Launch.Processes {
		out = append(out, strings.ReplaceAll(shell.Line(p.Env, p.Command), "'", ""))
	}
	return out
}

func TestLaunch(t *testing.T) {
	const own = "engine: [serve, '${port}']\n"
	const sim = "${infersweep} sim --listen ${host}:${port} --model m --tp 1 "
	for _, tc := range []struct{ name, item, recipe, want string }{
		{"an empty recipe is the bare preset", "tp: 1", "", sim + "--max-model-len 366"},
		{"a flag replaces the preset's", "tp: 1", "args: [--max-model-len=999]", sim + "--max-model-len=999"},
		{"a value may follow as its own item", "tp: 1", "args: [--max-model-len, 999]", sim + "--max-model-len 999"},
		{"a flag can be dropped", "tp: 1", "drop: [--max-model-len]", strings.TrimSpace(sim)},
		{"expressions", "tp: 1", own + `args: ["${max(16, conc)}", "${conc / 2}", "${conc / 64}", "${max_conc}"]`, "serve ${port} 16 4 0.125 64"},
		{"numbers stay as typed", "tp: 1", own + "args: [0.50, 010]\nenv: {A: 1.0, B: on}", "A=1.0 B=on serve ${port} 0.50 010"},
		{"braces and escapes", "tp: 1", own + `args: ['{"n": ${ {"a": conc}.a }, "s": "${"}"}"}', "$${HOME}"]`, `serve ${port} {"n": 8, "s": "}"} ${HOME}`},
		{"conditions", "tp: 1", own + "args: [{if: conc >= 8, args: [a], env: {X: y}}, {if: conc > 8, args: [b]}]", "X=y serve ${port} a"},
		{"the GPU count stands for tp", "tp: 4", own + `args: ["${gpus}"]`, "serve ${port} 4"},
		{"a setting can be vouched for", "tp: 1, spec-decoding: mtp", own + "handles: [spec-decoding]", "serve ${port}"},
		{"a preset's speculation can be tuned", "tp: 1, spec-decoding: mtp", "args: [--draft-tokens=5]", sim + "--max-model-len 366 --draft-tokens=5"},
		{"repeating the row's value is no conflict", "tp: 1", "args: [--tp=1]\ndrop: [--max-model-len, --model]", "${infersweep} sim --listen ${host}:${port} --tp=1"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r, faults := resolveText(oneRow(t, "sim", tc.item+", conc-list: [8]"), tc.recipe)
			if diff := cmp.Diff([]string{tc.want}, lines(r)); diff != "" || len(faults) > 0 {
				t.Errorf("launch (-want +got):\n%s%s", diff, faults.Text())
			}
		})
	}
}

func TestAnEngineWithoutTheEqualsFormGetsTwoWords(t *testing.T) {
	r, faults := resolveText(oneRow(t, "llama.cpp", "tp: 1, conc-list: [8]"), "args: [-c=512]")
	if got := lines(r)[0]; len(faults) > 0 || !strings.HasSuffix(got, " -c 512") || strings.Contains(got, "--ctx-size") {
		t.Errorf("got %s\n%s", got, faults.Text())
	}
}

func TestFaults(t *testing.T) {
	const own = "engine: [serve, '${port}']\n"
	for _, tc := range []struct{ name, item, recipe, want, fix string }{
		{"unknown engine", "tp: 1", "engine: simm", "recipes/key.yaml:1:9", `"sim"`},
		{"unknown field", "tp: 1", "arg: [a]", "recipes/key.yaml:1:1 unknown-field", `"args"`},
		{"unknown name", "tp: 1", "args:\n  - --n=${cocn}", "recipes/key.yaml:2:5 bad-expression", `"conc"`},
		{"dashed name", "tp: 1", "args:\n  - --n=${max-model-len}", "recipes/key.yaml:2:5 bad-expression", "max_model_len"},
		{"open expression", "tp: 1", "args:\n  - --n=${conc", "recipes/key.yaml:2:5 bad-expression", "add the }"},
		{"a condition that is no boolean", "tp: 1", "args: [{if: conc, args: [a]}]", "recipes/key.yaml:1:13 bad-expression", "write"},
		{"division by zero", "tp: 1", `args: ["${1 / (conc - 8)}"]`, "recipes/key.yaml:1:8 bad-expression", "finite"},
		{"two words in one", "tp: 1", "args: [--max-batch 4]", "recipes/key.yaml:1:8 bad-argument", "--max-batch=VALUE"},
		{"bad duration", "tp: 1", "timeouts: {boot: 30}", "recipes/key.yaml:1:18 bad-duration", "90s"},
		{"bench type", "tp: 1", "bench: {num-prompts: many}", "recipes/key.yaml:1:22 wrong-type", "change"},
		{"a number in quotes", "tp: 1", `bench: {num-prompts: "20"}`, "recipes/key.yaml:1:22 wrong-type", "without quotes"},
		{"too few prompts", "tp: 1", "bench: {num-prompts: 7}", "recipes/key.yaml few-prompts", "10 * conc"},
		{"bench value", "tp: 1", "bench: {backend: tgi}", "recipes/key.yaml bad-bench", "flags"},
		{"ep that nothing uses", "tp: 4, ep: 4", "", "configs/a-master.yaml:2:66 unused-setting", "${ep}"},
		{"speculation that nothing uses", "tp: 1, spec-decoding: mtp", own, "configs/a-master.yaml:2:66 unused-setting", "${spec_decoding}"},
		{"speculation dropped", "tp: 1, spec-decoding: mtp", "drop: [--draft-tokens]", "configs/a-master.yaml:2:66 unused-setting", "${spec_decoding}"},
		{"a tp other than the row's", "tp: 1", "args: [--tp=8]", "configs/a-master.yaml:2:66 unused-setting", "${tp}"},
		{"a fixed port", "tp: 1", "engine: [serve, --port=8000]", "recipes/key.yaml no-port", "free port"},
		{"options that nothing reads", "tp: 1", "options: {a: 1}", "recipes/key.yaml:1:1 unused-options", "options_file"},
		{"an endpoint with args", "tp: 1", "endpoint: http://a\nargs: [x]", "recipes/key.yaml:1:11 endpoint-with-launch", "remove"},
		{"an endpoint that is no URL", "tp: 1", "endpoint: a:80", "recipes/key.yaml:1:11 bad-endpoint", "http://"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			_, faults := resolveText(oneRow(t, "sim", tc.item+", conc-list: [8]"), tc.recipe)
			place, rule, _ := strings.Cut(tc.want, " ")
			place = strings.TrimSuffix(place, ":1:1")
			if len(faults) != 1 || !strings.HasPrefix(faults[0].Place.String(), place) || !strings.HasPrefix(faults[0].Rule, rule) || !strings.Contains(faults[0].Fix, tc.fix) {
				t.Errorf("want one fault %s with the fix %s, got:\n%s", tc.want, tc.fix, faults.Text())
			}
		})
	}
}

func TestWhichRecipeApplies(t *testing.T) {
	row := oneRow(t, "sim", "tp: 1, conc-list: [8]")
	for _, tc := range []struct{ files, want, fault string }{
		{"key.yaml *.yaml", "recipes/key.yaml", ""},
		{"ke*.yml *.yaml other.yaml", "recipes/ke*.yml", ""},
		{"other.yaml notes.txt", "", ""},
		{"k*.yaml *y.yaml", "recipes/*y.yaml", "ambiguous-recipe"},
	} {
		files := fstest.MapFS{}
		for name := range strings.FieldsSeq(tc.files) {
			files["recipes/"+name] = &fstest.MapFile{}
		}
		r, faults := resolveFiles(row, files)
		if r.File != tc.want || (len(faults) > 0) != (tc.fault != "") || !strings.Contains(faults.Text(), tc.fault) {
			t.Errorf("of %s, %q was used, want %q\n%s", tc.files, r.File, tc.want, faults.Text())
		}
	}
}

func TestRolesArePlacedOnNodes(t *testing.T) {
	row := oneRow(t, "mine", `conc-list: [8], prefill: {num-worker: 3, tp: 4, ep: 1, dp-attn: false}, decode: {num-worker: 1, tp: 16, ep: 1, dp-attn: false}`)
	r, faults := resolveText(row, `
engine: [serve, "${role}", "${tp}", "${port}"]
args: [{if: nodes > 1, args: ["${node_rank}", "${leader_host}"]}]
roles:
  decode: {env: {D: 1}}
  router:
    command: [route, "${port}"]
    args: [{each: prefill, args: [[-p, "${port}"]]}, {each: decode, args: [[-d, "${port}"]]}]`)
	got := lines(r)
	for i, p := range r.Launch.Processes {
		got[i] = fmt.Sprintf("%s node %d gpus %d+%d: %s", p.Name(), p.Node, p.FirstGPU, p.GPUs, got[i])
	}
	want := []string{
		"prefill0 node 0 gpus 0+4: serve prefill 4 ${port}",
		"prefill1 node 0 gpus 4+4: serve prefill 4 ${port}",
		"prefill2 node 1 gpus 0+4: serve prefill 4 ${port}",
		"decode0 node 2 gpus 0+8: D=1 serve decode 16 ${port} 0 ${decode0.host}",
		"decode0-rank1 node 3 gpus 0+8: D=1 serve decode 16 ${port} 1 ${decode0.host}",
		"router node 0 gpus 0+0: route ${port} -p ${prefill0.port} -p ${prefill1.port} -p ${prefill2.port} -d ${decode0.port}",
	}
	if diff := cmp.Diff(want, got); diff != "" || len(faults) > 0 {
		t.Errorf("processes (-want +got):\n%s%s", diff, faults.Text())
	}
	if nodes, gpus := r.Launch.Size(); nodes != 4 || gpus != 8 {
		t.Errorf("size is %d nodes of %d GPUs, want 4 of 8", nodes, gpus)
	}
}

func TestOptionsMergeAndKeepTheirTypes(t *testing.T) {
	r, faults := resolveText(oneRow(t, "sim", "tp: 1, conc-list: [8]"), `
options: {kv: {fraction: 0.8, reuse: no}, sizes: ["${conc}", "n${conc}"]}
args: ["${options_file}", {if: conc > 4, options: {kv: {fraction: "${0.9}"}}}]`)
	got := engineargs.Word(r.Launch.Processes[0].Options)
	if want := `{"kv": {"fraction": 0.9, "reuse": false}, "sizes": [8, "n8"]}`; got != want || len(faults) > 0 {
		t.Errorf("got %s, want %s\n%s", got, want, faults.Text())
	}
}

func TestLoadFollowsUpstreamsSweeps(t *testing.T) {
	r, _ := resolveText(oneRow(t, "mine", "tp: 1, spec-decoding: mtp, conc-list: [8]"), "endpoint: http://host:1/v1/")
	b := r.Bench
	if b.Count != 80 || b.Warmups != 16 || b.Prompts.RangeRatio != 0.8 || !b.IgnoreEOS || !b.Prompts.ChatTemplate || r.Launch.Endpoint != "http://host:1" {
		t.Errorf("got %+v at %s", b, r.Launch.Endpoint)
	}
}

func TestAnotherWorkloadHasACurveOfItsOwn(t *testing.T) {
	for bench, want := range map[string]string{
		"shared-prefix: 0.5": "50% shared prefix", "random-range-ratio: 1": "", "random-range-ratio: 0.1": "lengths from 10%",
		"shared-prefix: 0.07, random-range-ratio: 0.5": "7% shared prefix, lengths from 50%", "dataset-path: a/b.jsonl": "",
	} {
		if r, faults := resolveText(oneRow(t, "sim", "tp: 1, conc-list: [8]"), "bench: {"+bench+"}"); r.Label != want || len(faults) > 0 {
			t.Errorf("%s has the label %q, want %q\n%s", bench, r.Label, want, faults.Text())
		}
	}
}

func TestAForcedAcceptanceIsOffTheRowsCurve(t *testing.T) {
	if r, _ := resolveText(oneRow(t, "sglang", "tp: 1, spec-decoding: mtp, conc-list: [8]"), "env: {SGLANG_SIMULATE_ACC_LEN: 4}"); r.Label != "forced acceptance" {
		t.Errorf("the label is %q", r.Label)
	}
}

func TestAnEndpointsFullRouteIsKept(t *testing.T) {
	const url = "https://host/openai/deployments/d/chat/completions?api-version=2024-10-21"
	if r, faults := resolveText(oneRow(t, "mine", "tp: 1, conc-list: [8]"), "endpoint: "+url); r.Launch.Endpoint != url || len(faults) > 0 {
		t.Errorf("got %s\n%s", r.Launch.Endpoint, faults.Text())
	}
}

func FuzzRecipe(f *testing.F) {
	f.Add("engine: sim\nargs: ['--a=${max(1, conc)}', {if: tp > 1, env: {A: '$${x}'}}, [b, '${\"}\"}']]\nbench: {extra-body: {a: ['${tp}']}}")
	f.Add("engine: [a, '${port}']\nroles: {router: {args: [{each: decode, args: []}]}}\noptions: {a: {b: 1}}")
	row := oneRow(f, "sim", "tp: 1, conc-list: [8]")
	f.Fuzz(func(t *testing.T, text string) {
		r, faults := resolveText(row, text)
		if faults.Err() == nil && r.Launch.Endpoint == "" && len(r.Launch.Processes[0].Command) == 0 {
			t.Error("no fault, and no launch")
		}
	})
}
