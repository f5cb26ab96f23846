package srtslurm

import (
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/upstream/engineargs"
)

func read(text, selector string) ([]Recipe, error) {
	all, err := ReadFile(fstest.MapFS{"r.yaml": {Data: []byte(text)}}, "r.yaml", new(diag.List))
	if err != nil {
		return nil, err
	}
	return Select(all, selector)
}

func recipeOf(t *testing.T, text string) Recipe {
	t.Helper()
	all, err := read(text, "")
	if err != nil {
		t.Fatal(err)
	}
	return all[0]
}

func TestVariants(t *testing.T) {
	const file = `
base: {m: {a: 1, b: 1}, list: [1, 2]}
zip_override_z: {m: {a: [5, 6], b: [7]}, list: null}
override_o: {m: {b: 2}, list: [3]}`
	const merged, first, second = `{"m": {"a": 1, "b": 2}, "list": [3]}`, `{"m": {"a": 5, "b": 7}}`, `{"m": {"a": 6, "b": 7}}`
	for _, tc := range []struct{ name, text, selector, want string }{
		{"mappings merge and lists replace", file, "override_o", merged},
		{"lists are zipped and null deletes", file, "zip_override_z[1]", second},
		{"a pattern names whole blocks", file, "zip_*", first + second},
		{"no selector is all but the base", file, "", merged + first + second},
		{"an unknown variant", file, "x", `it has no variant "x", only base, override_o, zip_override_z[0], zip_override_z[1]`},
		{"a plain recipe has none", "a: 1", "base", `it is one recipe, and has no variant "base"`},
		{"the last of a repeated key wins", "a: 1\na: 2", "", `{"a": 2}`},
		{"lists of two lengths", "{base: {}, zip_override_a: {a: [1, 2], b: [1, 2, 3]}}", "", "the lists of zip_override_a are empty or differ in length"},
		{"a list", "[1]", "", "it is not a mapping"},
	} {
		all, err := read(tc.text, tc.selector)
		got := ""
		for _, r := range all {
			got += engineargs.JSON(r.Fields)
		}
		if err != nil {
			got = err.Error()
		}
		if got != tc.want {
			t.Errorf("%s: got %s, want %s", tc.name, got, tc.want)
		}
	}
}

func TestAJobIsSubmittedWithItsOwnNameConcurrenciesAndDeadline(t *testing.T) {
	r := recipeOf(t, `{name: n, resources: {prefill_nodes: 1, decode_nodes: "2"}, benchmark: {concurrencies: 1x2}, health_check: {interval_seconds: 30, max_attempts: 10}}`)
	job := r.Job("setup.sh", 4)
	if job.Nodes != 3 || job.GPUs != 4 || r.BootTimeout() != 5*time.Minute {
		t.Errorf("got %d nodes of %d GPUs, and %v for the boot", job.Nodes, job.GPUs, r.BootTimeout())
	}
	want := `{"resources": {"prefill_nodes": 1, "decode_nodes": "2"}, "benchmark": {"concurrencies": "4x8"}, "health_check": {"interval_seconds": 30, "max_attempts": 120}, "name": "job"}`
	if got := engineargs.JSON(Submitted(job, "job", []int{4, 8}, time.Hour)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestARecipeMustMeasureTheRowsLengthsWithSABench(t *testing.T) {
	for benchmark, right := range map[string]bool{"type: sa-bench, isl: 8, osl: 1": true, "type: sa-bench, isl: 1, osl: 8": false, "type: custom, isl: 8, osl: 1": false} {
		if err := recipeOf(t, "benchmark: {"+benchmark+"}").CheckLengths(8, 1); (err == nil) != right {
			t.Errorf("%s: got %v", benchmark, err)
		}
	}
}

func TestMayServe(t *testing.T) {
	id := model.Identity{Framework: "dynamo-trt", Image: "registry/engine:1", Precision: "fp4", Runner: "gb200-lab"}
	for text, want := range map[string]bool{
		"{backend: {type: trtllm}, model: {container: 'registry#engine:1', precision: fp4}, resources: {gpu_type: gb200}}": true,

		"model: {container: alias}":               true,
		"model: {container: 'registry#engine:2'}": false,
		"model: {precision: fp8}":                 false,
		"backend: {type: sglang}":                 false,
		"resources: {gpu_type: h100}":             false,
	} {
		if got := recipeOf(t, text).MayServe(id); got != want {
			t.Errorf("%s: got %v", text, got)
		}
	}
}

func TestServer(t *testing.T) {
	shared := recipeOf(t, "environment: {A: shared, B: shared}")
	got := recipeOf(t, `
engine: {type: vllm}
benchmark: {env: {CONC: "8"}}
roles: {agg: {gpus: 8, env: {B: own}, args: {port: 1, tensor_parallel_size: 2, data-parallel-size: 4, enable-expert-parallel: true, slow: false, sizes: [1, 2]}}}`).Over(shared).Server()
	want := Server{
		Engine: "vllm", Parallelism: model.Parallelism{TP: 8, PP: 1, DCPSize: 1, PCPSize: 1, EP: 1, DPAttention: true}, AllExperts: true, GPUs: 8, Conc: "8",
		Env:       ordered.Object{{Key: "A", Value: "shared"}, {Key: "B", Value: "own"}},
		Arguments: [][]string{{"--tensor-parallel-size", "2"}, {"--data-parallel-size", "4"}, {"--enable-expert-parallel"}, {"--sizes", "1", "2"}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("Server (-want +got):\n%s", diff)
	}
	got = recipeOf(t, "{engine: trtllm, roles: {agg: {args: {max_batch: 2}}}}").Server()
	if got.Arguments != nil || engineargs.JSON(got.Options) != `{"max_batch": 2}` {
		t.Errorf("TensorRT-LLM got the arguments %q and the options %v", got.Arguments, got.Options)
	}
}

func TestNeeds(t *testing.T) {
	for text, want := range map[string]string{
		"frontend: {type: sglang}":              "",
		"services: [{name: a, enabled: false}]": "",
		"frontend: {type: dynamo}":              `the frontend "dynamo"`,
		"services: {etcd: {}}":                  `the service "etcd"`,
		"setup_script: a.sh":                    "the setup script a.sh",
		"environment: {IB: '@fabric.devices'}":  "a cluster's @fabric values",
		"roles: {prefill: {}, decode: {}}":      "workers other than a single agg",
	} {
		whole := "engine: sglang\n" + text
		if !strings.HasPrefix(text, "roles") {
			whole += "\nroles: {agg: {gpus: 1}}"
		}
		if got := recipeOf(t, whole).Needs(); got != want {
			t.Errorf("%s needs %q, want %q", text, got, want)
		}
	}
}
