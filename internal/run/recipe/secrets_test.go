package recipe

import (
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/base/shell"
)

func TestACredentialAnywhereIsRefusedAndNotShown(t *testing.T) {
	for text, fix := range map[string]string{
		"env: {HF_TOKEN: %s}":                                                   "secrets: [HF_TOKEN]",
		"env: {S3_SECRET_KEY: %s}":                                              "secrets: [S3_SECRET_KEY]",
		"env: {CACHE_URL: 'redis://:%s@host'}":                                  "secrets: [CACHE_URL]",
		"env: {VLLM_API_KEY: %s}":                                               "${secrets.OPENAI_API_KEY}",
		"roles: {decode: {env: {PGPASSWORD: %s}}}":                              "secrets: [PGPASSWORD]",
		"args: [{if: conc > 99, env: {PGPASSWORD: %s}}]":                        "secrets: [PGPASSWORD]",
		"command: [env, HF_TOKEN=%s, serve]":                                    "${secrets.HF_TOKEN}",
		"engine: [sh, -c, 'serve --hf-token %s --port ${port}']":                "${secrets.HF_TOKEN}",
		"args: [--api-key=%s]":                                                  "${secrets.OPENAI_API_KEY}",
		"args:\n  - --api-key\n  - %s":                                          "${secrets.OPENAI_API_KEY}",
		"args: [[--admin-api-key, %s]]":                                         "${secrets.ADMIN_API_KEY}",
		"args: [--api-key %s]":                                                  "${secrets.OPENAI_API_KEY}",
		`args: [[--config, '{"store": {"password": "%s"}}']]`:                   "${secrets.PASSWORD}",
		"args: [--store=redis://u:%s@host]":                                     "${secrets.ENGINE_SECRET}",
		"args: ['--hf-token=${lower(\"%s\")}']":                                 "under secrets",
		"options: {a: [{password: %s}]}":                                        "under secrets",
		"bench: {extra-body: {api_key: %s}}":                                    "OPENAI_API_KEY",
		"replay: {extra-body: {headers: {Authorization: 'Bearer %s'}}}":         "OPENAI_API_KEY",
		"eval: {task: [./task, --api-key, %s]}":                                 "the task",
		"endpoint: http://u:%s@host":                                            "OPENAI_API_KEY",
		"endpoint: http://%s@host":                                              "OPENAI_API_KEY",
		"endpoint: http://host/?key=%s":                                         "OPENAI_API_KEY",
		"env: {SENTRY_DSN: 'https://%s@host/1'}":                                "secrets: [SENTRY_DSN]",
		"env: {SLACK_WEBHOOK_URL: 'https://hooks.slack.com/services/T0/B0/%s'}": "secrets: [SLACK_WEBHOOK_URL]",
		"env: {REPO: 'https://0123456789abcdef%s@host/r.git'}":                  "secrets: [REPO]",
		"engine: [sh, -c, 'curl -u me:%s http://host && serve --port ${port}']": "${secrets.ENGINE_SECRET}",
		"engine: [sh, -c, 'redis-cli -a %s ping; serve --port ${port}']":        "${secrets.ENGINE_SECRET}",
		"eval: {extra-body: {authentication: {key: %s}}}":                       "OPENAI_API_KEY",
		"secrets: [HF_TOKEN=%s]":                                                "only the variable's name",
	} {
		for _, value := range []string{"pw7", "a-longer-made-up-value-1"} {
			r, faults := resolveText(oneRow(t, "sim", "tp: 1, conc-list: [8]"), strings.Replace(text, "%s", value, 1))
			asJSON, _ := json.Marshal(faults)
			if len(faults) != 1 || faults[0].Rule != ruleSecret || !strings.Contains(faults[0].Fix, fix) || strings.Contains(string(asJSON), value) {
				t.Errorf("%s: want the fix %q, got %v and:\n%s", text, fix, lines(r), faults.Text())
			}
		}
	}
}

func TestWhatOnlyLooksLikeACredentialIsTaken(t *testing.T) {
	_, faults := resolveText(oneRow(t, "vllm", "tp: 1, conc-list: [8]"), `
env: {HF_TOKEN_PATH: /run/token, TOKENIZERS_PARALLELISM: "false", DRAFT_TOKEN_MODE: real, REPO: "ssh://git@host", DB_DSN: "postgres://user@host"}
args: [--max-num-batched-tokens=8192, [--tokenizer, org/name], --api-key=EMPTY, --hf-token]
secrets: [HF_TOKEN]
bench: {extra-body: {stop_token: "</s>"}}
replay: {session-header: [X-Routing-Key]}`)
	if len(faults) > 0 {
		t.Error(faults.Text())
	}
}

func TestASecretReachesOnlyItsProcess(t *testing.T) {
	const value = `it's "$HOME" *`
	r, faults := resolveText(oneRow(t, "sim", "tp: 1, conc-list: [8]"), `
engine: [sh, -c, 'printf "%s|" "$URL" "$GONE" "$@"', sh, "${port}"]
env: {URL: "redis://:${secrets.PW}@it's", PLAIN: "1"}
args: ["--api-key=${secrets.KEY}", "${ secrets.PW }", "$KEY", ""]`)
	if len(faults) > 0 || !slices.Equal(r.Launch.Secrets, []string{"KEY", "PW"}) {
		t.Fatalf("the secrets are %v\n%s", r.Launch.Secrets, faults.Text())
	}
	p := Filled(r.Launch.Processes[0], map[string]string{LatePort: "1"})
	p.Unset = []string{"GONE"}
	p = Runnable(r.Launch, p, false)
	cmd := exec.CommandContext(t.Context(), "sh", "-c", shell.Line(p.Env, p.Command))
	cmd.Env = append(cmd.Environ(), "KEY="+value, "PW=pw", "GONE=inherited")
	out, err := cmd.Output()
	if want := "redis://:pw@it's||1|--api-key=" + value + "|pw|$KEY||"; string(out) != want || err != nil {
		t.Errorf("got %s, %v, want %s", out, err, want)
	}
}

func TestASecretCannotBeNamedWhereNothingFillsItIn(t *testing.T) {
	for _, text := range []string{"options: {a: '${secrets.A}'}", "bench: {extra-body: {a: '${secrets.A}'}}", "label: ${secrets.A}"} {
		if _, faults := resolveText(oneRow(t, "trt", "tp: 1, conc-list: [8]"), text); !strings.Contains(faults.Text(), "[misplaced-secret]") {
			t.Errorf("%s gave:\n%s", text, faults.Text())
		}
	}
}

func TestTensorRTLLMStartsThroughItsImagesShell(t *testing.T) {
	r, _ := resolveText(oneRow(t, "trt", "tp: 1, conc-list: [8]"), "")
	p := r.Launch.Processes[0]
	if got := Runnable(r.Launch, p, true).Command; !slices.Equal(got, append([]string{"bash", "-c", `exec "$@"`, "bash"}, p.Command...)) {
		t.Errorf("in a container: %q", got)
	}
	if got := Runnable(r.Launch, p, false).Command; !slices.Equal(got, p.Command) {
		t.Errorf("outside one: %q", got)
	}
}
