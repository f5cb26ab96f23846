package recipe

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/upstream/benchscript"
	"github.com/infersweep/infersweep/internal/upstream/engineargs"
	"github.com/infersweep/infersweep/internal/upstream/srtslurm"
)

// folder makes files from names and contents.
func folder(pairs ...string) fstest.MapFS {
	files := fstest.MapFS{}
	for i := 0; i < len(pairs); i += 2 {
		files[pairs[i]] = &fstest.MapFile{Data: []byte(pairs[i+1])}
	}
	return files
}

const scriptBase = "benchmarks/single_node/fixed_seq_len/key_fp8_box"

func TestFallbackOrder(t *testing.T) {
	for _, tc := range []struct{ item, files, want string }{
		{"tp: 1", "", "engine vllm"},
		{"tp: 1", benchscript.Library, "no-script"},
		{"tp: 1", benchscript.Library + " " + scriptBase + ".sh", "file " + scriptBase + ".sh"},
		{"tp: 1", benchscript.Library + " " + scriptBase + ".sh " + scriptBase + "_vllm.sh", "file " + scriptBase + "_vllm.sh"},
		{"tp: 1", benchscript.Library + " " + scriptBase + ".sh recipes/key.yaml", "file recipes/key.yaml"},
		{"tp: 1, spec-decoding: mtp", benchscript.Library + " " + scriptBase + ".sh", "no-script"},
		{"tp: 1, spec-decoding: mtp", benchscript.Library + " " + scriptBase + "_mtp.sh", "engine script"},
		{"prefill: {num-worker: 1, tp: 1, ep: 1, dp-attn: false}, decode: {num-worker: 1, tp: 1, ep: 1, dp-attn: false}", benchscript.Library, "names no CONFIG_FILE"},
	} {
		files := folder()
		for name := range strings.FieldsSeq(tc.files) {
			files[name] = &fstest.MapFile{}
		}
		r, faults := resolveFiles(oneRow(t, "vllm", tc.item+", conc-list: [8]"), files)
		if got := "engine " + r.Launch.Engine + ", file " + r.File + "\n" + faults.Text(); !strings.Contains(got, tc.want) {
			t.Errorf("%s with %s: want %s, got %s", tc.item, tc.files, tc.want, got)
		}
	}
}

func TestAScriptsDigestCoversWhatItRuns(t *testing.T) {
	row := oneRow(t, "vllm", "tp: 2, conc-list: [8]")
	files := folder(benchscript.Library, "", scriptBase+".sh", "", benchscript.ClientDir+"/client.py", "", "benchmarks/other.sh", "")
	for name, counts := range map[string]bool{benchscript.Library: true, scriptBase + ".sh": true, benchscript.ClientDir + "/client.py": true, "benchmarks/other.sh": false} {
		before, _ := resolveFiles(row, files)
		files[name].Data = []byte("edited")
		after, _ := resolveFiles(row, files)
		dir := t.TempDir()
		err := Snapshot(files, dir, []model.Script{*before.Launch.Script})
		if (*before.Launch.Script != *after.Launch.Script) != counts || (err != nil) != counts || string(must(os.ReadFile(filepath.Join(dir, name)))) != "edited" {
			t.Errorf("an edit of %s: %v became %v, and the snapshot said %v", name, before.Launch.Script, after.Launch.Script, err)
		}
	}
}

func TestAPoolCanAskForUpstreamsClient(t *testing.T) {
	const bundle = `
base: {name: n, resources: {prefill_nodes: 1, decode_nodes: 1, gpus_per_node: 4}, extra: 1, benchmark: {type: sa-bench, isl: 100, osl: 10, concurrencies: "1x2"}}
override_long: {benchmark: {isl: 8192}}
override_own: {benchmark: {type: custom}}
zip_override_wide: {extra: null, resources: {decode_nodes: [2, 3], gpus_per_node: [8]}}`
	files := folder(srtslurm.RecipesDir+"/a.yaml", bundle, "srt-slurm/recipes/b.yaml", bundle, srtslurm.RecipesDir+"/bad.yaml", "a: [", srtslurm.RecipesDir+"/zip.yaml", "{base: {}, zip_override_a: {a: [1, 2], b: [1, 2, 3]}}")
	for settings, want := range map[string]string{
		"recipes/a.yaml:zip_override_wide[1]": `{"resources": {"prefill_nodes": 1, "decode_nodes": 3, "gpus_per_node": 8}, "benchmark": {"type": "sa-bench", "isl": 100, "osl": 10, "concurrencies": "4x8"}, ` +
			`"name": "job", "health_check": {"max_attempts": 6}} nodes 4`,
		"recipes/b.yaml:base":                              "nodes 2",
		"recipes/c.yaml":                                   "no-srt-recipe",
		"../a.yaml":                                        "no-srt-recipe",
		"recipes/a.yaml":                                   "4 variants",
		"recipes/a.yaml:zip_override_wide[2]":              "only base, override_long",
		"recipes/a.yaml:override_long":                     "lengths 8192/10",
		"recipes/a.yaml:override_own":                      `a.yaml:4:28: key cannot use this recipe: benchmark.type is "custom"`,
		"recipes/bad.yaml":                                 srtslurm.RecipesDir + "/bad.yaml:2:1: key cannot use",
		"recipes/zip.yaml":                                 "differ in length",
		`recipes/b.yaml:base", "SYNTHETIC_ACCEPTANCE=true`: "rewrites the recipe",
	} {
		r, faults := resolveOn(srtslurm.Options{UpstreamClient: true}, oneRow(t, "dynamo-trt", `conc-list: [8], decode: {num-worker: 1, tp: 1, ep: 1, dp-attn: false},
  prefill: {num-worker: 1, tp: 1, ep: 1, dp-attn: false, additional-settings: ["CONFIG_FILE=`+settings+`"]}`), files)
		got := faults.Text()
		if nodes, _ := r.Launch.Size(); got == "" {
			got = engineargs.Word(srtslurm.Submitted(r.Launch.SRT, "job", []int{4, 8}, time.Minute)) + " nodes " + engineargs.Word(nodes)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: want %s, got %s", settings, want, got)
		}
	}
}

func TestALaterRecipeIsReadAsOurs(t *testing.T) {
	const sglang = "python3 -m sglang.launch_server --model-path m --host ${host} --port ${port} "
	const bundle = `
schema: 2
base:
  engine: sglang
  frontend: {type: sglang}
  roles: {agg: {args: {tp_size: 2, fast: true, slow: false, sizes: [1, 2], json: '{"a": "${b}"}'}, env: {A: 1}}}
override_tp4: {roles: {agg: {gpus: 4, args: {tp_size: 4, json: null, sizes: null}}}}
override_mtp: {roles: {agg: {args: {speculative-algorithm: EAGLE}}}}
zip_override_conc: {benchmark: {env: {CONC: ["4", "8"]}}, roles: {agg: {args: {batch: [4, 8]}}}}`
	const plain = "engine: sglang\nroles: {agg: {args: {}}}\n"
	for _, tc := range []struct{ framework, item, selector, recipe, want string }{
		{"sglang", "tp: 2", "", bundle, "A=1 SHARED=x " + sglang + `--tp-size 2 --fast --sizes 1 2 --json {"a": "${b}"} --batch 8 `},
		{"sglang", "tp: 4", "", bundle, sglang + "--tp-size 4 --fast "},
		{"sglang", "tp: 2, spec-decoding: mtp", "", bundle, "--speculative-algorithm EAGLE "},
		{"sglang", "tp: 2", ":base", bundle, `"${b}"} `},
		{"sglang", "tp: 2, ep: 2", ":base", bundle, "base has ep 1, not 2"},
		{"sglang", "tp: 2", ":zip_override_conc[0]", bundle, "has CONC 4, not 8"},
		{"sglang", "tp: 2", "", bundle + "\noverride_twin: {}", "both override_twin and zip_override_conc[1]"},
		{"vllm", "tp: 1", "", plain, "engine sglang, not vllm"},
		{"vllm", "tp: 8, ep: 8, dp-attn: true", "", "engine: {type: vllm}\nroles: {agg: {args: {data-parallel-size: 8, enable-expert-parallel: true}}}",
			"vllm serve m --host ${host} --port ${port} --data-parallel-size 8 --enable-expert-parallel "},
		{"trt", "tp: 2", "", "engine: trtllm\nroles: {agg: {args: {tensor_parallel_size: 2, kv: {a: b}}}}", `${options_file} {"tensor_parallel_size": 2, "kv": {"a": "b"}} `},
		{"sglang", "tp: 1", "", plain + "health_check: {max_attempts: 1}", "r.yaml:3:1: warning: infersweep launches this engine itself, and only srt-slurm uses health_check"},
		{"sglang", "tp: 1", "", plain + "benchmark: {env: {NEW: 1}}", "benchmark.env.NEW has no counterpart"},
		{"sglang", "tp: 1", "", plain + "environment: {IB: '@fabric.devices'}", "environment.IB is @fabric.devices, and runners.yaml"},
	} {
		row := oneRow(t, tc.framework, tc.item+", conc-list: [8]")
		row.SRTRecipe = "r.yaml" + tc.selector
		const root = "inferencex-e2e/"
		r, faults := resolveFiles(row, folder(root+catalog.RunnersFile, "", root+"r.yaml", tc.recipe, root+"configs/srt-recipes/fixed-sequence-single.yaml", "environment: {SHARED: x}"))
		if got := describe(r); !strings.Contains(faults.Text(), tc.want) && (len(faults) > 0 || !strings.HasSuffix(got, tc.want)) {
			t.Errorf("%s%s: want %s, got %s\n%s", tc.item, tc.selector, tc.want, got, faults.Text())
		}
	}
}

func TestTheLastOfARepeatedKeyWinsInAnSrtRecipe(t *testing.T) {
	row := oneRow(t, "sglang", "tp: 1, conc-list: [8]")
	row.SRTRecipe = "r.yaml"
	r, faults := resolveFiles(row, folder("r.yaml", "engine: sglang\nroles: {agg: {args: {a: 1, a: 2}}}"))
	if len(faults) != 1 || faults.Err() != nil || !strings.HasSuffix(lines(r)[0], " --a 2") {
		t.Errorf("want --a 2 and a warning, got %s\n%s", lines(r), faults.Text())
	}
}

func FuzzSrtRecipe(f *testing.F) {
	f.Add("base: {engine: sglang, roles: {agg: {args: {a: [1], b: {c: d}}, env: {A: 1}}}, services: [{}]}\nzip_override_a: {roles: {agg: {args: {tp: [1, 2]}}}}")
	f.Add("benchmark: {type: sa-bench, isl: 100, osl: 10}\nhealth_check: {interval_seconds: 1, max_attempts: 5}")
	f.Add("{resources: {prefill_workers: 1, decode_workers: 1}, benchmark: {type: sa-bench, req_rate: 3, env: {ISL: 100, AIPERF_EXTRA_INPUTS: 'a:1'}}}")
	single := oneRow(f, "sglang", "tp: 1, conc-list: [8]")
	single.SRTRecipe = "r.yaml"
	multi := oneRow(f, "sglang", "conc-list: [8], decode: {num-worker: 1, tp: 1, ep: 1, dp-attn: false}, prefill: {num-worker: 1, tp: 1, ep: 1, dp-attn: false, additional-settings: [CONFIG_FILE=r.yaml]}")
	f.Fuzz(func(t *testing.T, text string) {
		if r, faults := resolveFiles(single, folder("r.yaml", text)); faults.Err() == nil && len(r.Launch.Processes) != 1 && r.Launch.SRT == nil {
			t.Error("no fault, and no launch")
		}
		if r, faults := resolveFiles(multi, folder("r.yaml", text)); faults.Err() == nil && ordered.At(srtslurm.SubmittedWith(srtslurm.Client{Command: "c"}, r.Launch.SRT, "a", time.Hour), "benchmark", "command") != "c" {
			t.Error("no fault, and no client")
		}
	})
}
