package command

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

func TestEveryPresetHasADialect(t *testing.T) {
	for _, engine := range recipe.Engines() {
		preset, _ := recipe.LookupPreset(engine)
		found := preset.Frontend != "" // no one command starts those
		for _, d := range dialects() {
			found = found || d.Engine == engine
		}
		if !found {
			t.Errorf("dialects.yaml lacks %s", engine)
		}
	}
}

// with gives a shell whose MY_TOKEN is a credential, and a machine with these files.
func with(files map[string]string) Options {
	return Options{
		Getenv: func(name string) string { return map[string]string{"MY_TOKEN": "hunter2", "BACKEND": "fast"}[name] },
		Version: func(program string) string {
			return map[string]string{"/new/vllm": "0.28.0+cpu", "/old/vllm": "0.27.1"}[program]
		},
		Exists: func(name string) bool { return files[name] != "" },
		ReadFile: func(name string) ([]byte, error) {
			if files[name] == "" {
				return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
			}
			return []byte(files[name]), nil
		},
	}
}

var files = map[string]string{
	"e.yaml":       "model: org/a\ntensor_parallel_size: 8\nmax-model-len: 32K\nport: 1\ntrust-remote-code: yes\nenforce-eager: false\nsizes: [1, 2]\nspeculative-config: {method: mtp}",
	"/c/e.yml":     "tp: 4\nhf-token: hunter2",
	"/c/t.jinja":   "{{ x }}",
	"bad.yaml":     "api-key: hunter2: [",
	"list.yaml":    "- a",
	"trt.yaml":     "tensor_parallel_size: 4\nbig: 12345678901",
	"vars":         "# comment\r\nA=\"x\" y\r\nBACKEND\r\nB=file\r\nHF_TOKEN=hunter2\r\n",
	"vars.sh":      "TP=2",
	"serve.sh":     "#!/bin/bash\nset -euo pipefail\nset -a; . vars.sh; set +a\nEXTRA=\nexec vllm serve m -tp $TP $EXTRA",
	"/c/inside.sh": "vllm serve m -tp $N",
	"off.yaml":     "enable-chunked-prefill: false\nasync_scheduling: false\ndisable-log-stats: false",
	"all.sh":       `vllm serve m "$@"`,
	"first.sh":     `M=$1; TP=${2:-2}; shift; shift; . vars.sh; bash all.sh -tp $TP "$@"`,
	"/c/off.yaml":  "enable-chunked-prefill: false",
	"loop.sh":      "source loop.sh",
}

func describe(l *Launch) string {
	return fmt.Sprintf("model %s, tp %d, pp %d, ep %d, dp-attn %v, %s, context %d, program %v, args %v, env %v, secrets %v, options %v, pool %v, %v",
		l.Model, l.TP, l.PP, l.EP, l.DPAttention, l.SpecDecoding, l.Context, l.Program, l.Args, l.Env, l.Secrets, l.Options, l.Container, l.Notes)
}

func TestAllThatACommandRefersToIsPlaced(t *testing.T) {
	const docker, sglang = "docker run -v /c:/in:ro ", "python3 -m sglang.launch_server --model m "
	for command, wants := range map[string][]string{
		"vllm serve --config e.yaml":                                                    {"model org/a, tp 8", "mtp, context 32768", "[--trust-remote-code] [--sizes 1 2] [--speculative-config {"},
		"vllm serve m -tp 2 --config e.yaml":                                            {"model m, tp 2", "args [[--max-model-len"},
		"vllm serve m -tp 8 --tensor-par 2 --max_model 4096 --served-model x y":         {"tp 2", "args [[--tensor-par", " 2] [--max-model-len 4096]]", "--served-model-name."},
		"vllm serve m -tp 2 -ep --no-enable-expert-parallel":                            {"ep 1"},
		"numactl -N 0 /v/bin/python -u -m vllm.entrypoints.openai.api_server --model m": {"program [numactl -N 0 /v/bin/vllm serve]"},
		"bash serve.sh": {"tp 2", "env map[TP:2]"},

		sglang + "--tensor-par=4 --moe-a2a-backend deepep --enable-dp-attention": {"tp 4, pp 1, ep 4, dp-attn false"},
		sglang + "--tp_size 8 --attn-dp-size 8":                                  {"tp 8, pp 1, ep 1, dp-attn true"},
		"trtllm-serve m --config trt.yaml":                                       {"tp 4", "options map[big:12345678901]"},
		"CUDA_VISIBLE_DEVICES=0,1 llama-server -hf o/m -c 8192":                  {"tp 1, pp 2", "context 8192", "[--parallel 4] [--kv-unified]]"},

		"llama-server -hf o/m -c 8192 -np 2":      {"context 4096", "[-np 2]]"},
		"llama-server -hf o/m -c 8192 -np 2 -kvu": {"context 8192"},
		"bash all.sh":                         {"args []"},
		"all.sh -tp 4 --x 'a b'":              {"tp 4", "[--x a b]]"},
		"bash first.sh m 2 --seed 1":          {"tp 2", "[--seed 1]]"},
		`sh -c 'vllm serve "$@"' sh m -tp 4`:  {"model m, tp 4"},
		"/new/vllm serve m --config off.yaml": {"args [[--no-enable-chunked-prefill]]"},
		"/old/vllm serve m --config off.yaml": {"args []", "left out: enable-chunked-prefill."},

		"vllm serve m --config off.yaml --no-enable-chunked-prefill": {"args [[--no-enable-chunked-prefill]]"},
		docker + "vllm/vllm-openai:latest m --config /in/off.yaml":   {"args [[--no-enable-chunked-prefill]]"},
		docker + "vllm/vllm-openai:v0.27.1 m --config /in/off.yaml":  {"args []"},

		"trtllm-serve m --tp_size 8 --enable_attention_dp": {"tp 8, pp 1, ep 1, dp-attn true"},
		"llama-server -hf o/m --spec-draft-model d":        {"draft_model"},
		"llama-server -hf o/m -hfd o/d":                    {"draft_model"},
		"llama-server -hf o/m --spec-draft-hf o/d":         {"draft_model"},
		"llama-server -hf o/m -hft hunter2":                {"[--hf-token ${secrets.HF_TOKEN}]"},
		docker + "--cpu-rt-runtime 9 vllm/vllm-openai m":   {"[--cpu-rt-runtime=9]"},

		docker + "i " + sglang + "--config /in/e.yml":                            {"tp 4", "[--hf-token ${secrets.HF_TOKEN}]", "secrets [HF_TOKEN]"},
		docker + "-e B=flag --env-file vars vllm/vllm-openai m":                  {`env map[A:"x" y B:flag BACKEND:fast], secrets [HF_TOKEN]`},
		docker + "-dp 80:80 -w /in vllm/vllm-openai ./m --chat-template=t.jinja": {"model /c/m,", "[--chat-template=/in/t.jinja]"},
		docker + "-itu1 -e N=4 --entrypoint /in/inside.sh i":                     {"tp 4", "[--user=1]"},

		"docker run --mount type=bind,src=/c,dst=/m,readonly vllm/vllm-openai /m/x":                                  {"model /c/x,", "[/c:/m:ro]"},
		"docker run -v /c:/r/.cache/huggingface vllm/vllm-openai m --chat-template /r/.cache/huggingface/t.jinja":    {"[/c:/r/.cache/huggingface]", "HF_HOME=/c"},
		`docker run -e HF_TOKEN=$MY_TOKEN i sh -c "vllm serve m --hf-token '$MY_TOKEN'"`:                             {"HF_TOKEN:${secrets.MY_TOKEN}", "[--hf-token ${secrets.MY_TOKEN}]", "secrets [MY_TOKEN]"},
		"VLLM_API_KEY=hunter2 PGPASSWORD=hunter2 vllm serve m --api-key hunter2 hunter2 --url redis://u:hunter2@h/0": {"[[--api-key ${secrets.OPENAI_API_KEY}] [--url redis://u:${secrets.URL_SECRET}@h/0]]", "secrets [OPENAI_API_KEY PGPASSWORD URL_SECRET]"},
		`vllm serve m --api-key EMPTY --a '{"password": "hunter2"}' --b '{"password": "hunter22"}'`:                  {`args [[--a {"password": "${secrets.PASSWORD}"}] [--b {"password": "${secrets.PASSWORD_2}"}]]`},
	} {
		l, err := Read(command, with(files))
		if err != nil {
			t.Errorf("%s: %v", command, err)
			continue
		}
		for _, want := range wants {
			if got := describe(l); !strings.Contains(got, want) || strings.Contains(got, "hunter") {
				t.Errorf("%s\ngave %s\nwithout %q, or with a credential", command, got, want)
			}
		}
	}
}

func TestWhatCannotBePlacedIsNamed(t *testing.T) {
	for command, want := range map[string]string{
		"vllm serve m --config no.yaml":                     "--config: open no.yaml",
		"vllm serve m --config=e.yaml":                      "`--config FILE`",
		"vllm serve m --config bad.yaml":                    "bad.yaml:1:",
		"vllm serve m --config list.yaml":                   "not a mapping",
		"vllm serve m --chat-template t.jinja":              "no file t.jinja",
		"vllm serve m --port 1 stray":                       "--port takes 1 value",
		"vllm serve m stray":                                "stray, before",
		"vllm serve m --p 2":                                "--p may stand for",
		"vllm serve m --headless":                           "--headless makes",
		"vllm serve m < in":                                 "the input on line 1",
		"echo tp: 2 > e.yaml; vllm serve m --config e.yaml": "the output on line 1",
		"vllm serve m | sh":                                 "what follows |",
		"cd /srv && vllm serve m":                           "cd, or vllm after it",
		"ssh box vllm serve m":                              "ssh stands before",
		"./wrap.sh vllm serve m":                            "open ./wrap.sh",
		"bash first.sh":                                     "after the script's name",
		"vllm serve m --config off.yaml":                    "sets enable-chunked-prefill to false",
		"docker run -v /c:/c other/vllm:26.01 vllm serve m --config /c/off.yaml": "add --no-enable-chunked-prefill to",
		"sudo -u other vllm serve m": "sudo -u",
		"bash loop.sh":               "more than 16 scripts",
		"sglang serve --model m --disaggregation-mode decode": "--disaggregation-mode",
		"trtllm-serve m --tp_size 2 --config trt.yaml":        "tensor_parallel_size in trt.yaml is 4",
		"LLAMA_ARG_CTX_SIZE=1 llama-server -hf o/m":           "LLAMA_ARG_CTX_SIZE",
		"docker run vllm/vllm-openai m --config /e.yaml":      "/e.yaml is inside the container",
		"docker run vllm/vllm-openai m --chat-template t.j2":  "image's working folder",
		"docker run --env-file no.env vllm/vllm-openai m":     "no.env",
		"docker run -e UNSET vllm/vllm-openai m":              "$UNSET is not set",
		"docker run --novel vllm/vllm-openai m":               "--novel is not a known",
		"docker run --network mine vllm/vllm-openai m":        "--network mine",
		"docker run --entrypoint other vllm/vllm-openai m":    "other is no engine",
		"docker run --add-host x$MY_TOKEN vllm/vllm-openai m": "--add-host holds a credential",
		"DOCKER_HOST=ssh://box docker run vllm/vllm-openai m": "DOCKER_HOST",

		"trtllm-serve m --set tensor_parallel_size=4":                                                          "--set wins",
		"trtllm-serve m --disagg_cluster_uri etcd://h":                                                         "--disagg_cluster_uri makes",
		"llama-server -hf o/m --spec-default":                                                                  "--spec-default turns on",
		`python3 -m atom.entrypoints.openai_server --model m --kv_transfer_config '{"kv_role":"kv_producer"}'`: "--kv-transfer-config makes",
	} {
		_, err := Read(command, with(files))
		if got := fmt.Sprint(err, diag.Fix(err)); !strings.Contains(got, want) || strings.Contains(got, "hunter") {
			t.Errorf("%s\ngave %s\nwithout %q, or with a credential", command, got, want)
		}
	}
}

func TestAModelThatIsNamedApartMayStandAnywhere(t *testing.T) {
	o := with(nil)
	o.Model = "org/m"
	l, err := Read("vllm serve --enforce-eager org/m --seed 1", o)
	if err != nil || fmt.Sprint(l.Args) != "[[--enforce-eager] [--seed 1]]" {
		t.Errorf("got %+v, %v", l, err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(`A=1 docker run -it -eB=$C -v /a:/b:ro --entrypoint sh i -c "vllm serve /b/m -tp 2 --x ${MY_TOKEN:-d}"`, "")
	f.Add("export A=1 && llama-server -hf m --t=1 | tee x &", "")
	f.Add("vllm serve m --a$MY_TOKEN --config f", "tensor-parallel-size: 2")
	f.Add("docker run --env-file f -v /:/in i trtllm-serve m", "A=1")
	f.Fuzz(func(t *testing.T, text, file string) {
		l, err := Read(text, with(map[string]string{"f": file}))
		if all := fmt.Sprint(l, err); strings.Contains(all, "hunter2") && !strings.Contains(text+file, "hunter") {
			t.Errorf("a secret is in %s", all)
		}
		if err == nil && (l.Model == "" || l.WorkerGPUs() < 1) {
			t.Errorf("got %+v", l)
		}
	})
}
