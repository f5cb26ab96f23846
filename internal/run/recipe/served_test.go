package recipe

import (
	"strings"
	"testing"
)

func TestRequestsNameTheModelAsTheLaunchDoes(t *testing.T) {
	for recipe, want := range map[string]string{
		"":                                    "",
		"args: [--served-model-name=a]":       "a",
		"args: [[--served_model_name, a, b]]": "a",
		"args: [[--served-model-name, a, b]]\nbench: {served-model-name: b}": "b",
	} {
		if r, faults := resolveText(oneRow(t, "vllm", "tp: 1, conc-list: [8]"), recipe); len(faults) > 0 || r.Bench.ServedModel != want {
			t.Errorf("%s: got %q, want %q\n%s", recipe, r.Bench.ServedModel, want, faults.Text())
		}
	}
}

func TestAContextTooShortForTheRequestsIsAFault(t *testing.T) {
	const one, split = "tp: 1", "prefill: {num-worker: 1, tp: 1, ep: 1, dp-attn: false}, decode: {num-worker: 1, tp: 1, ep: 1, dp-attn: false}"
	for _, tc := range []struct {
		framework, item, recipe string
		eval, short             bool
	}{
		{"vllm", one, "args: [--max-model-len=109]", false, true},
		{"vllm", one, "args: [--max-model-len=110]", false, false},
		{"vllm", one, "args: [--max-model-len=8K]", false, false},
		{"vllm", one, "args: [--max-model-len=2304]", true, true},
		{"vllm", one, "args: [--max-model-len=2304]\neval: {max-tokens: 512}", true, false},
		{"sglang", one, "args: [[--context-length, 64]]", false, true},
		{"vllm", one, "args: [--max-model-len=0.1k]", false, true},
		{"vllm", one, "args: [--max_model_l=64]", false, true},
		{"sglang", one, "args: [[--context-len, 64]]", false, true},
		{"sglang", one, "args: [--context-len=1Ki]", false, false},
		{"trt", one, "args: [--max_seq_len=64]", false, true},
		{"atom", one, "args: [--max-model-len=64]", false, true},
		{"llama.cpp", one, "args: [[-c, 64]]", false, true},
		{"llama.cpp", one, "args: [[-c, 0]]", false, false},
		{"sglang", split, "roles: {prefill: {args: [--context-length=101]}}", false, false},
		{"sglang", split, "roles: {decode: {args: [--context-length=101]}}", false, true},
	} {
		row := oneRow(t, tc.framework, tc.item+", conc-list: [8]")
		row.EvalOnly = tc.eval
		if _, faults := resolveText(row, tc.recipe); strings.Contains(faults.Text(), "[short-context]") != tc.short || !tc.short && len(faults) > 0 {
			t.Errorf("%+v:\n%s", tc, faults.Text())
		}
	}
}

func TestALaunchMayNameItsOwnWeights(t *testing.T) {
	for recipe, want := range map[string]bool{
		"":                                false,
		"args: ['--model=${model}']":      false,
		"args: [[--revision, v1]]":        true,
		"args: [--model-path=/data/copy]": true,
	} {
		if r, faults := resolveText(oneRow(t, "sglang", "tp: 1, conc-list: [8]"), recipe); len(faults) > 0 || r.OwnWeights != want {
			t.Errorf("%s: got %v\n%s", recipe, r.OwnWeights, faults.Text())
		}
	}
}

func TestALaunchThatLoadsAnotherModelIsAFault(t *testing.T) {
	if _, faults := resolveText(oneRow(t, "sglang", "tp: 1, conc-list: [8]"), "args: [--model-path=org/other]"); !strings.Contains(faults.Text(), "[other-model]") {
		t.Errorf("got:\n%s", faults.Text())
	}
}
