package checks_test

import (
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/gate/review"
	"github.com/infersweep/infersweep/internal/testbed/sample"
)

type treeCase struct {
	name   string
	files  files
	status review.Status
	text   string
}

// auditAll judges each case as it is, and with a byte order mark and CRLF in every file.
func auditAll(t *testing.T, id int, cases []treeCase) {
	for _, tc := range cases {
		t.Run(tc.name, func(t *testing.T) {
			all := sample.Checkout(tc.files)
			for range 2 {
				expect(t, audit(t, all), id, tc.status, strings.Fields(tc.text)...)
				for name, text := range all {
					all[name] = "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") + "\r\n"
				}
			}
		})
	}
}

func script(text string) files { return files{sample.FixedScript: text + "\n"} }

func ours(scenario, recipe string) files {
	return files{sample.Master: sample.Config("c", scenario), "recipes/c.yaml": recipe + "\n"}
}

func multi(edits ...string) files {
	return files{sample.Master: sample.Config("c", sample.MultiNode), sample.SRTRecipe: strings.NewReplacer(edits...).Replace(sample.SRT)}
}

func TestImages(t *testing.T) {
	with := func(edits ...string) files { return files{sample.Master: sample.Config("c", sample.Fixed, edits...)} }
	auditAll(t, 6, []treeCase{
		{"the makers' image", nil, pass, ""},
		{"as enroot spells it", with("lmsysorg/", "docker.io#lmsysorg/"), pass, ""},
		{"a vendor's image", with("lmsysorg/", "vendor/"), fail, sample.Master + ":2 foreign-image"},
		{"the same under a wrapper", with("lmsysorg/", "vendor/", "framework: sglang", "framework: dynamo-sglang"), human, "foreign-image"},
		{"no tag", with(":v1-20260101", ""), fail, "unpinned-image"},
		{"a space for a dash", with(":v1-", ":v1 "), fail, "unpinned-image"},
		{"a file", with("lmsysorg/sglang:v1-20260101", "/images/a.sqsh"), fail, "unpinned-image"},
		{"another engine first", with("framework: sglang", "framework: trt"), fail, "engine-order"},
		{"another engine second", files{sample.Master: sample.Config("c", sample.Fixed) + sample.Config("d", sample.Fixed, "framework: sglang", "framework: trt")}, pass, "engine-order"},
		{"a policy of one's own", files{"infersweep.yaml": "review: {images: {sglang: [ours/]}}\n"}, fail, "`ours/`"},
		{"a faulty policy passes nothing", files{"infersweep.yaml": "review: {imgaes: {}}\n"}, human, "infersweep.yaml:1 unread-policy"},
	})
}

func TestDeprecations(t *testing.T) {
	page := func(prefix, active, deprecated string) files {
		return files{"MODELS.md": "## Model support matrix\n\n| Model | Prefix | Active scenarios | Deprecated scenarios |\n|---|---|---|---|\n| M | `" + prefix + "` | " + active + " | " + deprecated + " |\n"}
	}
	auditAll(t, 7, []treeCase{
		{"no page", nil, na, ""},
		{"active", page("m", "Single-turn 8k1k, Agentic coding", "Single-turn 1k1k"), pass, ""},
		{"deprecated", page("m", "Agentic coding", "**Single-turn 8k1k** (removed, [#1](https://example.com))"), fail, "MODELS.md:5"},
		{"retired", page("m", "None (retired)", ""), fail, "retired"},
		{"a precision", page("m", "Single-turn 8k1k", "all FP8 recipes"), fail, "FP8"},
		{"the arm that does not speculate", page("m", "Single-turn 8k1k", "Single-turn 8k1k non-MTP arm"), fail, "arm"},
		{"past its last day", page("m", "Single-turn 8k1k (until 2020-01-01)", ""), fail, "2020-01-01"},
		{"another model", page("n", "Single-turn 8k1k", ""), human, "unlisted-model"},
		{"as data", files{"infersweep.yaml": "review: {models: {m: {active: [agentic], deprecated: [8k1k]}}}\n"}, fail, "deprecated"},
	})
}

func TestArchitecture(t *testing.T) {
	auditAll(t, 8, []treeCase{
		{"a comment", script(`# --hf-overrides '{"index_topk_freq": 4}'` + "\n" + sample.Serve), pass, ""},
		{"lower precision", script(sample.Serve + " --kv-cache-dtype fp8_e4m3"), pass, "lower-precision"},
		{"nested", script(sample.Serve + ` --hf-overrides '{"text_config": {"index_topk_freq": 4}}'`), fail, "text_config.index_topk_freq"},
		{"dotted", script(sample.Serve + ` --hf_overrides.num_hidden_layers=2`), fail, "num_hidden_layers"},
		{"through an array", script(`K=num_experts_per_tok; A=(--json-model-override-args "{\"$K\": 2}")` + "\n" + sample.Serve + ` "${A[@]}"`), fail, ":1 num_experts_per_tok"},
		{"at one concurrency", script(`[ "$CONC" -gt 16 ] && X='--hf-overrides {"skip_index":true}'` + "\n" + sample.Serve + " $X"), fail, "skip_index"},
		{"only in an eval", script(`[[ $EVAL_ONLY == true ]] && X='--hf-overrides {"skip_index":true}'` + "\n" + sample.Serve + " $X"), pass, ""},
		{"another key", script(sample.Serve + ` --hf-overrides '{"rope_theta": 1}'`), human, "rope_theta"},
		{"from a program", script(sample.Serve + ` --hf-overrides "$(cat o.json | jq .)"`), human, "unread-override"},
		{"in the model's files", script(`sed -i s/61/4/ "$DIR/config.json"` + "\n" + sample.Serve), human, "model-config"},
		{"no shell", script("if then ("), human, "unread-launch"},
		{"in a recipe of ours", ours(sample.Fixed, "args:\n  - [--json-model-override-args, '{\"num_hidden_layers\": 2}']"), fail, "recipes/c.yaml:2"},
		{"in srt-slurm's", multi("tp-size: 4", `tp-size: 4, json-model-override-args: '{"index_topk_freq": 4}'`), fail, sample.SRTRecipe + ":6"},
		{"in another repository", files{sample.Master: sample.Config("c", sample.MultiNode)}, human, "another repository"},
		{"native to the model", files{sample.FixedScript: sample.Serve + ` --hf-overrides '{"index_topk_freq": 4}'`, "infersweep.yaml": "review: {native-overrides: {m: [index_topk_freq]}}\n"}, pass, "native-override"},
	})
}

func TestChatTemplate(t *testing.T) {
	mtp := func(text string) files {
		return files{sample.Master: sample.Config("c", sample.MTP), sample.MTPScript: sample.Serve + "\n" + text + "\n"}
	}
	auditAll(t, 9, []treeCase{
		{"no speculation", nil, na, ""},
		{"the flag", mtp(sample.Client + " --use-chat-template"), pass, sample.MTPScript + ":2"},
		{"no flag", mtp(sample.Client + " # --use-chat-template"), fail, sample.MTPScript + ":2"},
		{"one call of two", mtp(sample.Client + " --dsv4\n" + sample.Client), fail, ":3"},
		{"on a condition", mtp(`[ -f x ] && F=--use-chat-template` + "\n" + sample.Client + " $F"), human, ""},
		{"undeclared", script(sample.Serve + " --speculative-algorithm EAGLE\n" + sample.Client), fail, ""},
		{"srt-slurm's default", multi(), pass, "default-chat-template"},
		{"turned off there", multi("isl:", "use_chat_template: false, isl:"), fail, sample.SRTRecipe + ":8"},
		{"our default", ours(sample.MTP, "args: [--speculative-algorithm=EAGLE]"), pass, ""},
		{"turned off in ours", ours(sample.MTP, "args: [--speculative-algorithm=EAGLE]\nbench: {use-chat-template: false}"), fail, "recipes/c.yaml:2"},
	})
}

func TestPatches(t *testing.T) {
	var cases []treeCase
	for status, lines := range map[review.Status][]string{
		fail: {
			`F=/sgl-workspace/sglang/a.py; sed -i s/a/b/ "$F"`,
			`D=$(python3 -c 'import vllm; print(vllm.__file__)'); cp fix.py "$(dirname "$D")/"`,
			`cd /usr/lib/python3/dist-packages && patch -p1 < a.diff`,
			`echo x >> /opt/site-packages/vllm/a.py`,
			"python3 - <<'E'\nimport importlib.util as u\nopen(u.find_spec('vllm').origin, 'w').write('')\nE",
			`pip install git+https://example.com/org/vllm.git@abc`,
			`uv pip install https://example.com/sgl_kernel-1.0-any.whl`,
			`echo 'import x' > /tmp/hook/sitecustomize.py`,
			`bash -c 'git -C /sgl-workspace/sglang apply /tmp/p'`,
		},
		human: {`pip install triton==3.7.0`, `patch -p1 < "$1"`, `cd /tmp/lib && pip install .`},
		pass: {
			`# sed -i s/a/b/ /sgl-workspace/a.py`, `grep x /sgl-workspace/a.py > /tmp/out`, `cp /sgl-workspace/a.py /tmp/`,
			`pip install -q mooncake-transfer-engine==0.3 sglang-router`, `export PYTHONPATH=/sgl-workspace/sglang`,
			`sed -i s/a/b/ /opt/site-packages/lm_eval/a.py`, `echo "patch /sgl-workspace"`,
		},
	} {
		for _, line := range lines {
			cases = append(cases, treeCase{line, script(line + "\n" + sample.Serve), status, ""})
		}
	}
	const patch = "sed -i s/a/b/ /sgl-workspace/a.py\n"
	auditAll(t, 10, append(cases,
		treeCase{"in a helper", files{sample.FixedScript: sample.Serve + "\nbash \"$(dirname \"$0\")/fix.sh\"\n", "benchmarks/single_node/fixed_seq_len/fix.sh": patch}, fail, sample.FixedScript + ":2 fix.sh:1"},
		treeCase{"in a command of ours", ours(sample.Fixed, "engine: [sh, -c, 'sed -i s/a/b/ /sgl-workspace/a.py; serve ${port} ${tp}']"), fail, "recipes/c.yaml"},
		treeCase{"a setup script elsewhere", multi("backend:", "setup_script: x.sh\nbackend:"), human, "x.sh"},
		treeCase{"a mount", multi("backend:", "extra_mount: ['/fix.py:/sgl-workspace/a.py']\nbackend:"), fail, "mounts"},
	))
}

func TestAcceptance(t *testing.T) {
	agentic := func(text string) files {
		return files{sample.Master: sample.Config("c", sample.Agentic), sample.AgenticScript: text + "\n"}
	}
	const steps = sample.Serve + " --speculative-algorithm EAGLE --speculative-num-steps "
	const vllm = `vllm serve "$MODEL" --speculative-config '{"num_speculative_tokens": 3, `
	auditAll(t, 11, []treeCase{
		{"nothing to judge", nil, na, ""},
		{"golden", agentic("export SGLANG_SIMULATE_ACC_LEN=3.0\n" + steps + "3"), pass, "m_mtp.yaml thinking_on"},
		{"another length's", agentic("export SGLANG_SIMULATE_ACC_LEN=3.0\n" + steps + "2"), fail, "2.5"},
		{"not exported", agentic("SGLANG_SIMULATE_ACC_LEN=3.0\n" + steps + "3"), fail, "real-acceptance"},
		{"no such cell", agentic("export SGLANG_SIMULATE_ACC_LEN=3.0\n" + steps + "5"), human, "no-golden-curve"},
		{"branches stay together", agentic("if [ -f x ]; then K=2 L=2.5; else K=3 L=3; fi\nexport SGLANG_SIMULATE_ACC_LEN=$L\n" + steps + "$K"), pass, ""},
		{"branches crossed", agentic("if [ -f x ]; then K=2 L=3; else K=3 L=2.5; fi\nexport SGLANG_SIMULATE_ACC_LEN=$L\n" + steps + "$K"), fail, ""},
		{"vLLM", agentic(vllm + `"rejection_sample_method": "synthetic", "synthetic_acceptance_length": 3}'`), pass, ""},
		{"vLLM without the method", agentic(vllm + `"synthetic_acceptance_length": 3}'`), fail, "real-acceptance"},
		{"TensorRT-LLM leaves out a token", agentic("export TLLM_SPEC_DECODE_FORCE_NUM_ACCEPTED_TOKENS=2\ncat > c.yaml <<E\nspeculative_config:\n  max_draft_len: 3\nE\ntrtllm-serve m --config c.yaml"), pass, ""},
		{"ATOM's rate", agentic("python3 -m atom.entrypoints.openai_server --num-speculative-tokens 2 --spec-decode-acceptance-rate 0.75"), pass, ""},
		{"thinking off", agentic("export SGLANG_SIMULATE_ACC_LEN=3.3 DEFAULT_THINKING=false\n" + steps + "3"), pass, "thinking_off"},
		{"thinking off, with the other value", agentic("export SGLANG_SIMULATE_ACC_LEN=3 DEFAULT_THINKING=false\n" + steps + "3"), human, "3.3"},
		{"on a fixed-length item", script("export SGLANG_SIMULATE_ACC_LEN=3\n" + sample.Serve), fail, "simulated-acceptance"},
		{"ours sets it", ours(sample.Agentic, "args: [--speculative-algorithm=EAGLE, --speculative-num-steps=3]"), pass, "m_mtp.yaml"},
		{"ours turns it off", ours(sample.Agentic, "args: [--speculative-algorithm=EAGLE, --speculative-num-steps=3]\nreplay: {acceptance: real}"), fail, "real-acceptance"},
	})
}

// A catalog and its recipe must agree.
func TestLaunchable(t *testing.T) {
	auditAll(t, 22, []treeCase{
		{"they agree", multi(), pass, ""},
		{"image", multi("v1-", "v0-"), fail, sample.SRTRecipe + ":1 " + sample.Master + ":2 v0-20260101 v1-20260101"},
		{"an alias", multi("lmsysorg/sglang:v1-20260101", "sglang"), pass, "container-alias"},
		{"workers", multi("decode_workers: 2", "decode_workers: 3"), fail, sample.SRTRecipe + ":2 `3` `2`"},
		{"parallelism", multi("tp-size: 4", "tp-size: 2"), fail, sample.SRTRecipe + ":6 `2` `4`"},
		{"concurrency", multi("4x8", "4x16"), fail, "16] 8]"},
		{"no script", files{sample.Master: sample.Config("c", sample.MTP)}, fail, "no-launch-file"},
		{"a broken recipe of ours", ours(sample.Fixed, "args: ['${nope}']"), fail, "recipes/c.yaml:1"},
	})
}

// A later launcher binds the image, and sets the template and the acceptance length.
func TestLaterRecipesNeedNotSayWhatTheLauncherAdds(t *testing.T) {
	const root, dir = "inferencex-e2e/", "benchmarks/single_node/srt-slurm-recipes/m/"
	later := func(args string) *review.Report {
		scenarios := strings.ReplaceAll(sample.MTP+"\n    "+sample.Agentic, "tp: 8,", "tp: 8, srt-recipe: r.yaml,")
		return audit(t, files{
			root + "configs/runners.yaml": "labels: {'cluster:h200-a': [h200-a_0]}\nclusters: {h200-a: {gpus-per-node: 8, available-cpu-dram-mib: 1024}}\n",
			root + sample.Master:          sample.Config("c", scenarios, "  scenarios", "  srt-recipe-dir: m\n  scenarios"),
			root + dir + "r.yaml":         "schema: 2\nengine: sglang\nroles:\n  agg:\n    gpus: 8\n    args: {tp-size: 8, speculative-algorithm: EAGLE, speculative-num-steps: 3" + args + "}\n",
		})
	}
	r := later("")
	for _, id := range []int{8, 9, 10, 11, 22} {
		expect(t, r, id, pass)
	}
	expect(t, later(`, json-model-override-args: '{"skip_index": true}'`), 8, fail, root+dir+"r.yaml:6")
}

func TestAProjectWithNoPolicyHasNothingToJudge(t *testing.T) {
	all := sample.Checkout(ours(sample.MTP, "args: [--speculative-algorithm=EAGLE, '--hf-overrides={\"skip_index\": 1}']\nbench: {use-chat-template: false}"))
	delete(all, "benchmarks/benchmark_lib.sh")
	r := audit(t, all)
	for id := 6; id <= 11; id++ {
		expect(t, r, id, na)
	}
	all["infersweep.yaml"] = "review: {upstream: true}\n"
	expect(t, audit(t, all), 8, fail)
}

// FuzzLaunchFile asks that any script or recipe get a verdict, in a comment that fits.
func FuzzLaunchFile(f *testing.F) {
	f.Add(sample.Serve+` --hf-overrides "{\"a\": ${X:-1}}"`, sample.SRT)
	f.Add("f() { f; cat > a <<E\na:\n  b: $1\nE\n}; for i in 1 2; do f $i; done; pip install", "base: {a: [--x]}\nzip_override_a: {a: [1, 2]}")
	f.Fuzz(func(t *testing.T, text, recipe string) {
		r := audit(t, sample.Checkout(files{sample.Master: sample.Config("c", sample.Agentic) + sample.Config("d", sample.MultiNode), sample.AgenticScript: text, sample.SRTRecipe: recipe, "MODELS.md": text, "infersweep.yaml": "review: {" + recipe + "}"}))
		if n := len(r.Markdown()); n > review.MaxMarkdown {
			t.Errorf("the comment has %d bytes", n)
		}
	})
}
