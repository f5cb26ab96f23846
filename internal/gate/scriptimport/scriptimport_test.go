package scriptimport

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/infersweep/infersweep/internal/gate/shellscan"
	"github.com/infersweep/infersweep/internal/testbed"
	"github.com/infersweep/infersweep/internal/upstream/benchscript"
)

const master = `m-fp8-gpu:
  image: example/engine:v1
  model: example/m
  model-prefix: m
  precision: fp8
  framework: %s
  runner: gpu
  multinode: false
  scenarios:
    fixed-seq-len:
    - isl: 1024
      osl: 1024
      search-space: [{tp: 4, conc-list: [4, 8, 32]}]
    - isl: 8192
      osl: 1024
      search-space: [{tp: 8, conc-list: [4, 64]}%s]
`

const (
	wideItem = ", {tp: 8, ep: 8, dp-attn: true, conc-list: [128]}"
	// A script's own lines start at line 2.
	head  = `source "$(dirname "$0")/../../benchmark_lib.sh"` + "\n"
	serve = `python3 -m sglang.launch_server --model-path $MODEL --port $PORT --tp $TP `
	wait  = " > /workspace/server.log 2>&1 &\nwait_for_server_ready\n"
	eval  = "\nif [ \"$RUN_EVAL\" = true ]; then run_eval --framework lm-eval --port \"$PORT\"; fi\n"
	bench = wait + "run_benchmark_serving"
)

func checkout(framework, moreItems, script string) fstest.MapFS {
	return fstest.MapFS{
		"configs/a-master.yaml": {Data: fmt.Appendf(nil, master, framework, moreItems)},
		"configs/runners.yaml":  {Data: []byte("labels: {gpu: [gpu_0]}\n")},
		benchscript.Library:     {Data: must(os.ReadFile("testdata/library.sh"))},
		"benchmarks/single_node/fixed_seq_len/m_fp8_gpu_" + framework + ".sh": {Data: []byte(head + script + eval)},
	}
}

const sglangScript = `if [[ $MODEL != /* ]]; then hf download "$MODEL"; fi
[[ -n $SLURM_JOB_ID ]] && echo "job $SLURM_JOB_ID"
export SGLANG_FAST=${SGLANG_FAST:-1} QUOTED="it's \${here}: #1" EMPTY= NCCL_PORT=29000
INTERVAL=$([[ $CONC -gt 16 ]] && echo 30 || echo 10)
CONTEXT="--context-length $((ISL + OSL + 20))"
if [ "$EVAL_ONLY" = true ]; then setup_eval_context; CONTEXT="--context-length $EVAL_MAX_MODEL_LEN"; fi
WIDE=()
if [ "$DP_ATTENTION" = true ]; then WIDE+=(--dp "$TP" --enable-dp-attention --ep $EP_SIZE); export SGLANG_WIDE=yes; fi
echo x | export LOST=1
ONCE=0.80 sglang serve --model-path="$MODEL" --host 0.0.0.0 --port "$PORT" --tp $TP "${WIDE[@]}" $CONTEXT --cuda-graph-max-bs $CONC --nccl-port 29500 \
  --max-running-requests $((CONC * 3 / 2 > 8 ? CONC * 3 / 2 : 8)) --scheduler-recv-interval=$INTERVAL --mem-fraction-static 0.80 \
  --lora a --lora b --extra '{"a": true}'` + wait + `pip install -q datasets
run_benchmark_serving --num-prompts $((CONC * 5)) --use-chat-template`

const trtScript = `BATCH=$((CONC < 8 ? CONC : CONC / 4))
cat > options.yml <<END
enable_attention_dp: $DP_ATTENTION
graphs: {max_batch_size: $BATCH, share: 0.5, name: "on"}
END
if [[ $ISL == 1024 ]]; then
  SIZES=(1 2 $(seq 4 4 $CONC))
  LIST=$(printf '%s, ' "${SIZES[@]}")
  cat <<END >> options.yml
capture: [${LIST%, }]
END
fi
mpirun -n 1 --oversubscribe --allow-run-as-root trtllm-serve $MODEL --port=$PORT --tp_size=$TP --ep_size=$EP_SIZE --config options.yml` +
	bench + " --backend openai-chat --endpoint /v1/chat/completions"

func TestImportsLaunchWhatTheScriptsDo(t *testing.T) {
	testbed.Slow(t)
	bash := newShell(t)
	for _, tc := range []struct {
		framework, moreItems, script string
		boots, fewest                int
		holds                        []string
	}{
		{"sglang", wideItem, sglangScript, 6, 3, []string{"[--cuda-graph-max-bs, '${conc}']", "'${isl + osl + 20}'", "if: conc > 16", "num-prompts: '${conc * 5}'"}},
		{"trt", wideItem, trtScript, 6, 3, []string{"max_batch_size: '${conc < 8 ? conc : int(conc / 4)}'", "backend: openai-chat"}},
		{"vllm", "", `vllm serve $MODEL --port $PORT -tp $TP --max-num-seqs 64 --enable-prefix-caching` + bench + " --use-chat-template --dsv4", 2, 2, []string{"[--max-num-seqs, 64]"}},
		{"atom", "", `case $CONC in 4) N=1 ;; 8) N=2 ;; 32) N=3 ;; *) N=4 ;; esac
python3 -m atom.entrypoints.openai_server --model $MODEL --server-port $PORT -tp $TP --level $N` + bench, 5, 2, nil},
	} {
		t.Run(tc.framework, func(t *testing.T) {
			im := open(checkout(tc.framework, tc.moreItems, tc.script))
			d, faults := im.Import(im.Catalog.Configs[0])
			if d == nil {
				t.Fatal(faults.Text())
			}
			if judged := bash.judge(t, im, d); judged <= d.Points {
				t.Errorf("%d rows were judged, so no eval was", judged)
			}
			if d.Boots != tc.boots || d.FewestBoots != tc.fewest {
				t.Errorf("got %d boots, or %d with max_conc; want %d, %d", d.Boots, d.FewestBoots, tc.boots, tc.fewest)
			}
			for _, text := range tc.holds {
				if !strings.Contains(string(d.Text), text) {
					t.Errorf("the recipe lacks %q:\n%s", text, d.Text)
				}
			}
		})
	}
}

func TestWhatCannotBeCarriedOverIsNamed(t *testing.T) {
	const plain = serve + bench
	for _, tc := range []struct {
		script string
		line   int
		why    string
	}{
		{"pip install -U sglang\n" + plain, 2, "cannot run pip"},
		{"sed -i s/a/b/ /opt/engine.py\n" + plain, 2, "cannot run sed"},
		{"nvidia-smi -lgc 1900\n" + plain, 2, "cannot run nvidia-smi"},
		{"ulimit -n 65536\n" + plain, 2, "cannot run ulimit"},
		{"source ./more.sh\n" + plain, 2, "cannot run source"},
		{"set -a\n" + plain, 2, "cannot run set"},
		{"unset NCCL_DEBUG\n" + plain, 2, "cannot run unset"},
		{"hf download other/draft\n" + plain, 2, "cannot run hf"},
		{"for i in 1 2; do break; done\n" + plain, 2, "cannot run break"},
		{"echo 0 > /proc/sys/kernel/numa_balancing\n" + plain, 2, "cannot write the file"},
		{"echo x | tee sitecustomize.py\n" + plain, 2, "cannot write the file"},
		{"if [ -e /dev/kfd ]; then export A=1; fi\n" + plain, 2, "A depends on the machine"},
		{"export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:-/lib}\n" + plain, 2, "LD_LIBRARY_PATH depends on the machine"},
		{"OMP_NUM_THREADS=4\n" + plain, 2, "depends on the image"},
		{"export CUDA_VISIBLE_DEVICES=0\n" + plain, 3, "device-variable"},
		{"export HF_TOKEN=abc\n" + plain, 3, "secret-in-recipe"},
		{"export EVAL_CONCURRENT_REQUESTS=8\n" + plain, 2, "changes the eval"},
		{"if [ $CONC = 64 ]; then exit 1; fi\n" + plain, 2, "conc 64 the script may end"},
		{"A=(x y); A[0]=z\n" + plain, 2, "by its index"},
		{"IFS=,\n" + plain, 2, "IFS"},
		{"declare -i N=1+1\n" + plain, 2, "declaration"},
		{"N=$((010 + 1))\n" + plain, 2, "leading zero"},
		{"f() { :; }; A=1 f\n" + plain, 2, "one call of a function"},
		{"export A=~/cache\n" + plain, 2, "home folder"},
		{serve + "--sizes {1..4}" + bench, 2, "list in braces"},
		{serve + `${A:-"--x y"}` + bench, 2, "quotes inside"},
		{serve + "--size $(echo -n 4)" + bench, 2, "--size depends on the machine"},
		{serve + "--size $(echo 4 >&2)" + bench, 2, "--size depends on the machine"},
		{serve + `--chat-template "$(dirname "$0")/t.jinja"` + bench, 2, "a file of the checkout"},
		{serve + "--host 0.0.0.0 stray" + bench, 2, "for program"},
		{serve + "--context-length 2000" + bench, 2, "short-context"},
		{strings.Replace(serve, "$TP", "2", 1) + bench, 2, "unused-setting"},
		{strings.Replace(serve, "$MODEL", "other/model", 1) + bench, 2, "other-model"},
		{"numactl -N 0 " + plain, 2, "cannot run numactl"},
		{"vllm serve $MODEL --port $PORT" + bench, 2, "framework is sglang"},
		{serve + "&\n" + plain, 3, "second engine"},
		{serve + wait + "curl localhost/warm\nrun_benchmark_serving", 4, "cannot run curl"},
		{plain + " --port 9000", 4, "not the engine's port"},
		{plain + " --seed 7", 4, "the client's --seed"},
		{plain + " --request-rate 2", 4, "the client's --request-rate"},
		{plain + " $([[ $CONC -gt 8 ]] && echo --use-chat-template || echo --ignore-eos)", 4, "the client's --use-chat-template"},
		{plain + "\nrun_benchmark_serving", 5, "a second time"},
		{serve + "&\nrun_benchmark_serving", 3, "after the engine is ready"},
		{serve + wait, 0, "measures nothing"},
		{"if then\n", 2, "must be followed"},
	} {
		im := open(checkout("sglang", "", tc.script))
		d, faults := im.Import(im.Catalog.Configs[0])
		if d != nil {
			t.Errorf("%s\nis imported as\n%s", tc.script, d.Text)
		} else if f := faults[0]; !strings.HasSuffix(f.File, "_sglang.sh") || f.Line != tc.line || !strings.Contains(f.Message, tc.why) {
			t.Errorf("%s\ngot %s: %s; want line %d: %s", tc.script, f.Place, f.Message, tc.line, tc.why)
		}
	}
}

func TestOptionsComeFromTheScriptsOwnDocuments(t *testing.T) {
	for first, why := range map[string]string{
		":":                                 "does not write",
		"echo 'a: 1' > o.yml":               "only from here-documents",
		"cat 2> o.yml <<END\na: 1\nEND":     "only from here-documents",
		"cat >> o.yml <<END\na: 1\nEND":     "has not written",
		"cat > o.yml <<END\n[a]\nEND":       "not a sound YAML mapping",
		"cat > o.yml <<END\na: $OTHER\nEND": "depends on the machine",
	} {
		im := open(checkout("trt", "", first+"\ntrtllm-serve $MODEL --port $PORT --tp_size $TP --ep_size $EP_SIZE --config o.yml"+bench))
		if _, faults := im.Import(im.Catalog.Configs[0]); !strings.Contains(faults.Text(), why) {
			t.Errorf("%s: got %q, want %q", first, faults.Text(), why)
		}
	}
}

func TestAConditionLeavesOutWhatItImplies(t *testing.T) {
	var b branch
	for _, test := range []shellscan.Test{
		{Formula: "conc", Operator: ">=", Number: 8}, {Formula: "tp", Operator: ">", Number: 1}, {Formula: "conc", Operator: "<", Number: 128},
		{Formula: "conc", Operator: "!=", Number: 16}, {Formula: "conc", Operator: ">", Number: 16},
	} {
		b.conditions = narrowed(b.conditions, comparison(test))
	}
	if got, want := b.condition(), "tp > 1 and conc < 128 and conc > 16"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzImport(f *testing.F) {
	f.Add("sglang", sglangScript)
	f.Add("trt", trtScript)
	f.Fuzz(func(t *testing.T, framework, script string) {
		if framework != "trt" {
			framework = "sglang"
		}
		im := open(checkout(framework, wideItem, script))
		if d, faults := im.Import(im.Catalog.Configs[0]); (d == nil) != (len(faults) == 1) {
			t.Errorf("got %v and %v, want a recipe or one fault", d, faults)
		}
	})
}
