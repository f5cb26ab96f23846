package project

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/shell"
	"github.com/infersweep/infersweep/internal/run/executor"
)

// fromCommand makes a project of a command, and describes its first job.
func fromCommand(t *testing.T, command string) (described string, err error) {
	t.Helper()
	onMachine(t, nil)
	if err := os.WriteFile("options.yaml", []byte("\ufeffenable_attention_dp: true\r\nnote: ${x}\r\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	putFile(t, "engine.yaml", "tensor-parallel-size: 8\nmax-model-len: 4096")
	started, err := Init(t.Context(), InitOptions{From: command})
	if err != nil {
		return "", err
	}
	p, err := Open()
	if err != nil {
		t.Fatalf("%s: %v", command, err)
	}
	plan, err := p.Plan(t.Context(), Request{}, executor.Machine{})
	if err != nil || len(plan.Jobs) == 0 {
		t.Fatalf("%s: %v\n%s", command, err, plan.Faults.Text())
	}
	job := plan.Jobs[0]
	id, process := job.Points[0].Identity, job.Launch.Processes[0]
	return fmt.Sprintf("image %s, model %s, %d GPUs, ep %d, dp-attn %v, spec %s, pool %v, secrets %v, options %v\n%s\n%s", id.Image, id.ModelPath, id.GPUs, id.EP,
		id.DPAttention, id.SpecDecoding, job.Pool.Container, job.Launch.Secrets, process.Options, shell.Line(process.Env, process.Command), started.Notes), nil
}

func TestACommandBecomesAProject(t *testing.T) {
	t.Setenv("MODEL", "org/m")
	for command, wants := range map[string][]string{
		"\ufeffsudo docker run -it --rm --gpus all \\\r -p 8000:8000 -eA=0.10 --ulimit memlock=-1 -v ~/.cache/huggingface:/root/.cache/huggingface \\\r\n" +
			" vllm/vllm-openai:v1 --model $MODEL --tensor_parallel_size=2 --enable-prefix-caching --port 1 --served-model-name x\r\n": {
			"image vllm/vllm-openai:v1, model org/m, 2 GPUs", "pool {docker []  [--ulimit=memlock=-1]}",
			"A=0.10 ", "vllm serve org/m --host '${host}' --port '${port}' --tensor-parallel-size 2 --max-model-len 2304 --max-num-seqs 64 --enable-prompt-tokens-details --enable-prefix-caching\n",
		},
		`CUDA_VISIBLE_DEVICES=3 vllm serve m -tp 4 -dp 2 --enable-expert-parallel -sc '{"method": "mtp", "a": "${b}"}' 2>&1 | tee log &`: {
			"8 GPUs, ep 8, dp-attn true, spec mtp", " vllm serve m ", "adds --no-enable-prefix-caching", `-tp 4 -dp 2 -sc '{"method": "mtp", "a": "${b}"}'`,
		},
		"podman run --shm-size 32g -v /data:/models:ro,z sglang:1 python -m sglang.launch_server --model /models/m --tp 8 --dp 8 --enable-dp-attention --speculative-algorithm NEXTN --bs 1 2": {
			"model /data/m, 8 GPUs, ep 1, dp-attn true, spec mtp", "pool {podman [/data:/models:ro] 32g []}", "python -m sglang.launch_server --model-path /data/m ",
			"--tp-size 8 --dp-size 8 --enable-dp-attention --context-length", "--speculative-algorithm NEXTN --bs 1 2\n",
		},
		"python3 -m sglang.launch_server --model-path m --tp 2 --dp 2 --speculative-algorithm EAGLE --speculative-draft-model-path d":    {"4 GPUs, ep 1, dp-attn false, spec draft_model", "--tp 2 --dp 2"},
		"trtllm-serve m --tp_size 4 --extra_llm_api_options options.yaml":                                                                {"4 GPUs, ep 1, dp-attn true", "${x}", "\ntrtllm-serve m "},
		`docker run -e N=2 --entrypoint bash i -lc 'export X=on && exec python3 -m vllm.entrypoints.openai.api_server --model m -tp $N'`: {"image i, model m, 2 GPUs", "N=2 ", "X=on vllm serve m "},
		"numactl -N 0 ./llama-server -hf org/m:Q4_K_M -t 2":                                                                              {"numactl -N 0 ./llama-server --hf-repo org/m:Q4_K_M ", " -t 2\n", "preset adds --no-cache-prompt --cache-ram"},
		"vllm serve m --config engine.yaml -tp 2":                                                                                        {"2 GPUs", "--tensor-parallel-size 2 ", "--max-model-len 4096"},
		"vllm serve m --max-model-len 512":                                                                                               {"allows 512 tokens", "128 in and 128 out"},
	} {
		got, err := fromCommand(t, command)
		for _, want := range wants {
			if !strings.Contains(got, want) {
				t.Errorf("%s\ngave %v %s\nwithout %q", command, err, got, want)
			}
		}
	}
}

func TestNoSecretOfACommandIsKept(t *testing.T) {
	t.Setenv("MY_TOKEN", "hunter2")
	got, err := fromCommand(t, `API_KEY=hunter2 docker run -e HF_TOKEN=hunter2 -e API_KEY -e COPY=$MY_TOKEN -e PROXY=http://u:hunter2@p `+
		`i vllm serve m --api-key hunter2 --hf-token=hunter2 --header "Bearer $MY_TOKEN"`)
	if err != nil || !strings.Contains(got, "secrets [API_KEY HF_TOKEN MY_TOKEN OPENAI_API_KEY PROXY]") {
		t.Fatal(err, got)
	}
	err = fs.WalkDir(os.DirFS("."), ".", func(name string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(name)
		got += string(data)
		return err
	})
	if err != nil || strings.Contains(got, "hunter2") {
		t.Error(err, got)
	}
}

func TestABadCommandWritesNothing(t *testing.T) {
	for command, want := range map[string]string{
		"python app.py": "no engine", "vllm serve --port 1": "--model", "vllm serve $NO_SUCH": "$NO_SUCH is not set", `vllm serve "m`: "line 1, column 12",
		"vllm serve $(touch made)": "none is run", "pip install vllm; vllm serve m": "not one command", "docker ps": "not a `run`", "docker run --rm": "no image",
		"vllm serve m -tp 0": "whole number", "vllm serve m --nnodes 2": "several nodes", "vllm serve m --a {1..99999999}": "64 KiB", " ": "no program",
		"vllm serve m --a '--b c'": "no sound recipe", "trtllm-serve m --config missing.yaml": "missing.yaml", strings.Repeat("(", 70000): "64 KiB",
		"A=12345678;" + strings.Repeat("A=$A$A;", 40) + "vllm serve m": "64 KiB",
	} {
		_, err := fromCommand(t, command)
		if entries, _ := os.ReadDir("."); err == nil || !strings.Contains(err.Error()+diag.Fix(err), want) || len(entries) != 2 {
			t.Errorf("%.60s: %v, and %d files", command, err, len(entries))
		}
	}
}
