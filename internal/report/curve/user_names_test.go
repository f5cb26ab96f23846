package curve_test

import (
	"testing"

	"github.com/infersweep/infersweep/internal/report/curve"
)

func TestTypedNamesAreReadAsMeant(t *testing.T) {
	for _, tc := range []struct {
		field, typed, value string
		want                bool
	}{
		{"framework", "TensorRT-LLM", "trt", true},
		{"framework", "trtllm", "trt", true},
		{"framework", "dynamo tensorrt llm", "dynamo-trt", true},
		{"framework", "TensorRT-LLM", "dynamo-trt", false},
		{"model", "DeepSeek R1", "dsr1", true},
		{"model", "deepseek-r1-0528", "dsr1", true},
		{"model", "deepseek-ai/DeepSeek-R1-0528", "dsr1", true},
		{"model", "gpt-oss-120b", "gptoss", true},
		{"model", "GLM-5", "glm5.1", true},
		{"model", "glm5", "glm5.1", false},
		{"model", "qwen3-fp8-8b", "qwen3-8b", true},
		{"model", "qwen3-fp8-8b", "qwen3-32b", false},
		{"hardware", "MI355X", "cluster:mi355x-amds", true},
		{"hardware", "GB200 NVL72", "gb200", true},
		{"hardware", "H100", "h100-pcie", false},
		{"precision", "NVFP4", "fp4", true},
	} {
		if got := curve.SameName(tc.field, tc.typed, tc.value); got != tc.want {
			t.Errorf("SameName(%q, %q, %q) = %v", tc.field, tc.typed, tc.value, got)
		}
	}
	for typed, want := range map[string]string{"8k1k": "8k/1k", "8K/1K": "8k/1k", "8192_1024": "8k/1k", "64/8": "64/8", "Agentic Traces": "agentic-traces", "": ""} {
		if got := curve.SequenceOf(typed); got != want {
			t.Errorf("SequenceOf(%q) = %q, want %q", typed, got, want)
		}
	}
}
