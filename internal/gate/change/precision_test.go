package change

import "testing"

func TestLowersPrecision(t *testing.T) {
	for want, changes := range map[bool][]FieldChange{
		true: {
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
		},
		false: {
			{"precision", "fp4", "fp8"},
			{"--kv-cache-dtype", "fp8", ""},
			{"--dtype", "", "bfloat16"},
			{"--max-num-seqs", "8", "4"},
			{"image", "engine:v1", "engine:v2-fp8"},
			{"--disable-radix-cache", "true", ""},
			{"VLLM_USE_FLASHINFER_MOE_FP4", "1", "0"},
			{"--speculative-config", `{"model":"d-fp8","n":2}`, `{"model":"d-fp8","n":3}`},
		},
	} {
		for _, d := range changes {
			if lowersPrecision(d) != want {
				t.Errorf("lowersPrecision(%+v) is not %v", d, want)
			}
		}
	}
}
