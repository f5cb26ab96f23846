package change

import "testing"

func TestLowersPrecision(t *testing.T) {
	for _, d := range []FieldChange{
		{"precision", "fp8", "fp4"},
		{"--kv-cache-dtype", "", "fp8"},
		{"decode --kv-cache-dtype", "auto", "fp8_e4m3"},
		{"--kv-cache-dtype", "fp8_e4m3", "fp8_e5m2"},
		{"ROCM_QUICK_REDUCE_QUANTIZATION", "", "INT8"},
		{"ROCM_QUICK_REDUCE_QUANTIZATION", "INT8", "INT4"},
		{"--mamba-ssm-dtype", "", "bfloat16"},
		{"--dtype", "float32", ""},
		{"-ctk", "f16", "q4_0"},
		{"--quantization", "", "awq"},
		{"--quantization", "", "modelopt"},
		{"VLLM_USE_FLASHINFER_MOE_FP4", "0", "1"},
		{"--disable-fp8-attention", "true", ""},
		{"--enable-fp32-lm-head", "true", ""},
	} {
		if !lowersPrecision(d) {
			t.Errorf("%+v is not taken to lower a precision", d)
		}
	}
	for _, d := range []FieldChange{
		{"precision", "fp4", "fp8"},
		{"--kv-cache-dtype", "fp8", ""},
		{"--dtype", "", "bfloat16"},
		{"--max-num-seqs", "8", "4"},
		{"image", "engine:v1", "engine:v2-fp8"},
		{"--disable-radix-cache", "true", ""},
		{"VLLM_USE_FLASHINFER_MOE_FP4", "1", "0"},
		{"--speculative-config", `{"model":"d-fp8","n":2}`, `{"model":"d-fp8","n":3}`},
	} {
		if lowersPrecision(d) {
			t.Errorf("%+v is taken to lower a precision", d)
		}
	}
}
