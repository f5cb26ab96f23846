package fit

import (
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/base/hub"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

func modelOf(t *testing.T, config string, gigabytes int64) Model {
	t.Helper()
	o, ok := parseObject([]byte(config))
	if !ok {
		t.Fatalf("not an object: %s", config)
	}
	return Model{"m", o, gigabytes * 1e9}
}

// workerOf returns a worker of one GPU. A word with no dash before its = is a variable.
func workerOf(engine, words string) Worker {
	p := model.Process{Role: model.RoleWorker, GPUs: 1, Env: map[string]string{}}
	for word := range strings.FieldsSeq(words) {
		if name, value, ok := strings.Cut(word, "="); ok && name[0] != '-' {
			p.Env[name] = value
		} else {
			p.Command = append(p.Command, word)
		}
	}
	return Workers(model.Launch{Engine: engine, Processes: []model.Process{p}}, func(string) string { return "" })[0]
}

func TestEachEngineDerivesTheContextItsOwnWay(t *testing.T) {
	for config, want := range map[string][2]int{
		`{"max_position_embeddings": 8192, "rope_scaling": null, "limit": [0.0, Infinity]}`: {8192, 8192},
		`{"max_position_embeddings": 77, "text_config": {"max_position_embeddings": 4096}}`: {4096, 4096},
		`{"thinker_config": {"text_config": {"max_position_embeddings": 4096}}}`:            {4096, 4096},
		`{"text_config": {"rope_scaling": {"factor": 8}}}`:                                  {0, 0}, // the class has the default
		`{"max_position_embeddings": 2048, "seq_length": 8192}`:                             {2048, 8192},
		`{"max_position_embeddings": 8192, "model_max_length": 131072}`:                     {131072, 131072},

		`{"max_position_embeddings": 4096, "rope_scaling": {"type": "linear", "factor": 4}}`:                                            {16384, 16384},
		`{"max_position_embeddings": 131072, "rope_scaling": {"rope_type": "llama3", "factor": 8}}`:                                     {131072, 131072},
		`{"max_position_embeddings": 163840, "rope_scaling": {"type": "yarn", "factor": 40, "original_max_position_embeddings": 4096}}`: {163840, 163840},
		`{"max_position_embeddings": 40960, "rope_scaling": {"type": "yarn", "factor": 4, "original_max_position_embeddings": 32768}}`:  {131072, 40960},
		`{"max_position_embeddings": 1000, "rope_parameters": {"full_attention": {"rope_type": "linear", "factor": 8}}}`:                {8000, 8000},
		`{"max_position_embeddings": 1000, "model_type": "gemma3_text", "rope_scaling": {"rope_type": "linear", "factor": 8}}`:          {1000, 8000},
	} {
		m := modelOf(t, config, 0)
		if got := [2]int{m.Context("vllm"), m.Context("sglang")}; got != want {
			t.Errorf("%s: vLLM and SGLang allow %v, want %v", config, got, want)
		}
	}
}

func TestALaunchMayLiftTheContext(t *testing.T) {
	m := modelOf(t, `{"text_config": {"max_position_embeddings": 8192}}`, 0)
	for launch, fits := range map[string]bool{
		"vllm --max-model-len 8K":                                                                             true,
		"vllm --max_model_len=9k":                                                                             false,
		"vllm --max-model-len auto":                                                                           true,
		"vllm --max-model-len 9000 VLLM_ALLOW_LONG_MAX_MODEL_LEN=1":                                           true,
		"vllm --max-model-len 9000 VLLM_ALLOW_LONG_MAX_MODEL_LEN=0":                                           false,
		"vllm --max-model-len 9000 --config more.yaml":                                                        true,
		"vllm --max-model-len 9000 --hf-overrides.max_position_embeddings=9000":                               true,
		`vllm --max-model-len 32768 --hf-overrides {"rope_parameters":{"rope_type":"yarn","factor":4}}`:       true,
		`vllm --max-model-len 32769 --hf-overrides {"rope_parameters":{"rope_type":"yarn","factor":4}}`:       false,
		"sglang --context-length 99 --context-len 9Ki":                                                        false,
		"sglang --context-length 9000":                                                                        false,
		"sglang --context-length 9000 SGLANG_ALLOW_OVERWRITE_LONGER_CONTEXT_LEN=true":                         true,
		`sglang --context-length 9000 --json-model-override-args {"text_config":{"max_sequence_length":1e4}}`: true,
		"trtllm --max_seq_len 9000":                                                                           true,
		"llama.cpp --ctx-size 90000":                                                                          true,
	} {
		engine, words, _ := strings.Cut(launch, " ")
		if err := m.CheckContext(workerOf(engine, words), Request{Tokens: 2048}, "r.yaml"); (err == nil) != fits {
			t.Errorf("%s: %v", launch, err)
		}
	}
}

func TestOnlyWeightsThatCannotFitAreRefused(t *testing.T) {
	const bf16, fp8 = `{"torch_dtype": "bfloat16"}`, `{"dtype": "bfloat16", "quantization_config": {}}`
	for _, tc := range []struct {
		config    string
		gigabytes int64
		words     string
		fits      bool
	}{
		{bf16, 85, "", true},
		{bf16, 141, "", false},
		{bf16, 40, "--gpu-memory-util=0.3", false},
		{bf16, 40, "--gpu-memory-utilization 0.6", true},
		{bf16, 141, "--kv-cache-dtype fp8 --kv-offloading-size 9 --cpu-offload-gb 0", false},
		{bf16, 141, "--cpu-offload-gb 80", true},
		{bf16, 141, "-q fp8", true},
		{bf16, 200, "--quantization=fp8", false},
		{bf16, 200, "--quantization bitsandbytes", true},
		{bf16, 200, `--load-format dummy --hf-overrides {"num_hidden_layers":2}`, true},
		{fp8, 141, "--quantization fp8", false},
		{`{"torch_dtype": "float32"}`, 141, "", true},
	} {
		if err := modelOf(t, tc.config, tc.gigabytes).CheckMemory(workerOf("vllm", tc.words), GPUNamed("h100-cluster_3")); (err == nil) != tc.fits {
			t.Errorf("%d GB of %s with %q: %v", tc.gigabytes, tc.config, tc.words, err)
		}
	}
}

func TestAWorkerHasTheGPUsOfAllItsNodes(t *testing.T) {
	workers := Workers(model.Launch{Engine: "sglang", Processes: []model.Process{
		{Role: model.RolePrefill, GPUs: 4}, {Role: model.RolePrefill, Index: 1, GPUs: 4},
		{Role: model.RoleDecode, GPUs: 8}, {Role: model.RoleDecode, Rank: 1, GPUs: 8}, {Role: model.RoleRouter},
	}}, func(string) string { return "" })
	if len(workers) != 2 || workers[0].gpus != 4 || workers[1].gpus != 16 {
		t.Errorf("got %+v", workers)
	}
}

func TestOneCopyOfTheWeightsIsCounted(t *testing.T) {
	for names, want := range map[string]Weights{
		"consolidated.safetensors model-00001-of-00002.safetensors model-00002-of-00002.safetensors": {2, 2, 2},
		"pytorch_model.bin model.safetensors original/model.safetensors model.gguf":                  {1, 1, 0},
		"pytorch_model-1-of-2.bin pytorch_model-2-of-2.bin training_args.bin":                        {2, 2, 2},
		"model-00001-of-00003.safetensors config.json":                                               {1, 1, 3},
	} {
		var files []hub.Entry
		for name := range strings.FieldsSeq(names) {
			files = append(files, hub.Entry{Name: name, Size: 1})
		}
		if got := WeightsOf(files); got != want {
			t.Errorf("%s: got %+v, want %+v", names, got, want)
		}
	}
}

func TestImagesAreForTheirVendorAndGeneration(t *testing.T) {
	for image, want := range map[string]string{
		"vllm/vllm-openai:v0.27.1":               "h100",
		"docker.io/lmsysorg/sglang@sha256:00":    "h100",
		"nvcr.io#nvidia/ai-dynamo/runtime:1":     "h100",
		"vllm/vllm-openai-rocm:v0.27.1":          "mi325x mi355x",
		"lmsysorg/sglang:v0.5.16-rocm720-mi30x":  "mi325x",
		"lmsysorg/sglang-rocm:v1-mi35x-20260730": "mi355x",
		"registry.example/our/engine:3":          "h100 mi325x mi355x",
	} {
		var got []string
		for _, label := range []string{"h100", "mi325x", "mi355x"} {
			if GPUNamed(label).runs(image) {
				got = append(got, label)
			}
		}
		if strings.Join(got, " ") != want || !GPUNamed("box").runs(image) {
			t.Errorf("%s runs on %v, want %s", image, got, want)
		}
	}
}

func FuzzConfig(f *testing.F) {
	f.Add(`{"text_config": {"seq_len": 1e99, "num_attention_heads": 9, "rope_scaling": {"factor": -Infinity}}}`, `{"rope_parameters":{"a":{}}}`)
	f.Fuzz(func(t *testing.T, config, overrides string) {
		o, _ := parseObject([]byte(config))
		m, w := Model{config: o}, workerOf("vllm", "")
		w.command = []string{w.Overrides + "=" + overrides}
		if m.Context("sglang") < 0 || m.limitFor(w) < 0 || recipe.ParseLength(config) < 0 || !m.SplitsOver(1) {
			t.Errorf("a size is negative")
		}
	})
}
