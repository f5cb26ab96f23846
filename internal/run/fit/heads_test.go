package fit

import (
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/base/diag"
)

func TestTheHeadsMustDivideByEachEnginesRule(t *testing.T) {
	m := modelOf(t, `{"num_attention_heads": 64}`, 0)
	for launch, fits := range map[string]bool{
		"vllm -tp 4":           true,
		"vllm -tp 3":           false,
		"vllm -tp 1 -dp 3":     true,
		"sglang --tp 6":        false,
		"sglang --tp 6 --dp 3": false,
		"sglang --tp 6 --dp 3 --enable-dp-attention":          true,
		"sglang --tp 6 --attn-dp-size 2":                      false,
		"sglang --tp 6 --attn-dp-size 6":                      true,
		"sglang --tp 6 --device cpu":                          true,
		"trtllm --tp_size 3":                                  false,
		"atom -tp 3 --enable-dp-attention":                    true,
		`vllm -tp 3 --hf-overrides {"num_attention_heads":6}`: true,
	} {
		engine, words, _ := strings.Cut(launch, " ")
		if err := m.CheckHeads(workerOf(engine, words)); (err == nil) != fits {
			t.Errorf("%s: %v", launch, err)
		}
	}
}

func TestTheAdviceForLargeWeightsNamesASizeThatWorks(t *testing.T) {
	for _, tc := range []struct {
		heads     string
		gigabytes int64
		words     string
		want      string
	}{
		{"64", 151, "", "4 GPUs (tp: 4)"},
		{"14", 151, "", "4 GPUs (tp: 2, pp: 2)"},
		{"64", 40, "--mem-fraction-static 0.3", "raise --mem-fraction-static"},
	} {
		err := modelOf(t, `{"num_attention_heads": `+tc.heads+`}`, tc.gigabytes).CheckMemory(workerOf("sglang", tc.words), GPUNamed("h100"))
		if !strings.Contains(diag.Fix(err), tc.want) {
			t.Errorf("%+v: %v; %s", tc, err, diag.Fix(err))
		}
	}
}
