package recipe

import (
	"strings"
	"testing"
)

func TestALaunchAtOddsWithItsRunIsAFault(t *testing.T) {
	const shared = "bench: {shared-prefix: 0.6}\n"
	for _, tc := range []struct{ framework, recipe, rule string }{
		{"vllm", "env: {CUDA_VISIBLE_DEVICES: 0}", "device-variable"},
		{"sglang", "args: [{if: conc > 1, env: {ROCR_VISIBLE_DEVICES: 0}}]", "device-variable"},
		{"vllm", "engine: [serve, '${port}']\nenv: {HABANA_VISIBLE_MODULES: 0}", "device-variable"},
		{"vllm", "env: {CUDA_DEVICE_MAX_CONNECTIONS: 1}", ""},
		{"vllm", "args: [--tp=1]", "unknown-flag"},
		{"sglang", "args: [--tp=1]", ""},
		{"vllm", shared, ""},
		{"vllm", "args: [--no-enable-prefix-caching]", ""},
		{"vllm", shared + "args: [--no-enable-prefix-caching]", "cache-off"},
		{"vllm", shared + "args: [--no-enable-prefix]", "cache-off"},
		{"sglang", shared + "args: [--disable-radix]", "cache-off"},
		{"atom", shared + "args: [--no-enable_prefix_caching]", "cache-off"},
		{"llama.cpp", shared + "args: [--no-cache-prompt]", "cache-off"},
		{"trt", shared + "options: {kv_cache_config: {enable_block_reuse: false}}", "cache-off"},
	} {
		_, faults := resolveText(oneRow(t, tc.framework, "tp: 1, conc-list: [8]"), tc.recipe)
		if (len(faults) == 0) != (tc.rule == "") || !strings.Contains(faults.Text(), tc.rule) {
			t.Errorf("%+v:\n%s", tc, faults.Text())
		}
	}
}
