package recipe

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/infersweep/infersweep/internal/base/diag"
)

func TestARecipeThatIsNotReadIsNamed(t *testing.T) {
	const ours = "args: [--a]"
	for _, tc := range []struct {
		file, text string
		severity   diag.Severity
		why        string
	}{
		{"recipes/qwen3-vllm.YAML", ours, diag.Error, "lower case"},
		{"recipes/qwen3-vllm.Yml", "", diag.Error, "lower case"},
		{"recipes/qwen3-vllm.yaml.txt", ours, diag.Error, "does not end in"},
		{"recipes/qwen3-vllm.json", `{"args": []}`, diag.Error, "does not end in"},
		{"recipes/qwen3-vllm.toml", "args = []", diag.Error, "does not end in"},
		{"recipes/qwen3-vllm", ours, diag.Error, "does not end in"},
		{"recipes/*-vllm.ymal", ours, diag.Error, "does not end in"},
		{"recipes/Qwen3-vLLM.yaml", ours, diag.Error, "letter case"},
		{"recipes/qwen3-vlm.yml", ours, diag.Error, "no config has"},
		{"recipes/h100/qwen3-vllm.yaml", ours, diag.Error, "only in recipes/"},
		{"configs/recipes/qwen3-vllm.yaml", ours, diag.Error, "only in recipes/"},
		{"qwen3-vllm.yml", ours, diag.Error, "only in recipes/"},
		{"recipe/qwen3-vllm.yaml", ours, diag.Error, "only in recipes/"},
		{"Recipes/qwen3-vllm.yaml", ours, diag.Error, "only in recipes/"},
		{"recipes/old/llama-sglang.yaml", ours, diag.Warning, "only in recipes/"}, // that config has its recipe
		{"recipes/something-else.yaml", ours, diag.Warning, "no config has"},
		{"recipes/qwen3-vllm.yml", ours, "", ""},
		{"recipes/qwen3-vllm.yaml.off", ours, "", ""},
		{"recipes/qwen3-vllm.yaml.~1~", ours, "", ""},
		{"recipes/qwen3-vllm.sh", "exec serve", "", ""},
		{"recipes/llama-sglang.json", `{"a": 1}`, "", ""}, // the recipe names it
		{"recipes/srt/qwen3-vllm.yaml", "{name: a, model: {path: b}}", "", ""},
	} {
		var faults diag.List
		files := fstest.MapFS{tc.file: {Data: []byte(tc.text)}, "recipes/llama-sglang.yaml": {Data: []byte("args:\n  - --config=recipes/${config}.json")}}
		Load(files, &faults).Unused([]string{"qwen3-vllm", "llama-sglang"}, &faults)
		if tc.why == "" && len(faults) == 0 {
			continue
		}
		if len(faults) != 1 || faults[0].File != tc.file || faults[0].Severity != tc.severity || !strings.Contains(faults[0].Message, tc.why) {
			t.Errorf("%s: want %s %q, got:\n%s", tc.file, tc.severity, tc.why, faults.Text())
		}
	}
}
