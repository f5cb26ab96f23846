package floors

import (
	"slices"
	"testing"
)

func TestAMisspeltNameRaisesAFloorAndNeverLowersIt(t *testing.T) {
	models := map[string]map[string]float64{"DSR1": {"gsm8k": 0.8}, "qwen-3.5": {"gsm8k": 0.95}, "glm5": {"gsm8k": 0.7, "gpqa": 0.93}}
	defaults := map[string]float64{"gsm8k": 0.9, "mmul": 0.88}
	for _, tc := range []struct {
		prefix, task string
		floor        float64
		rule         string
	}{
		{"dsr1", "GSM8K", 0.8, "models.dsr1"},
		{"other", "gsm8k", 0.9, "default"},
		{"other", "gpqa", 0.85, "min-score"},
		{"other", "mmlu", 0.88, "default.mmul, taken for a misspelling"},
		{"qwen3.5", "gsm8k", 0.95, "models.qwen-3.5.gsm8k, taken for a misspelling"},
		{"qwen3.6", "gsm8k", 0.9, "default"},
		{"zai-org/GLM-5-FP8", "gpqa", 0.93, "models.glm5.gpqa, taken for this model's"},
		{"zai-org/GLM-5-FP8", "gsm8k", 0.9, "default"},
	} {
		floor, rule := For(tc.prefix, models, defaults, 0.85).Of(tc.task)
		if floor != tc.floor || rule != tc.rule {
			t.Errorf("%s of %s: got %v by %q, want %v by %q", tc.task, tc.prefix, floor, rule, tc.floor, tc.rule)
		}
	}
	unused := For("glm5", models, defaults, 0.85).UnknownTasks([]string{"gsm8k"})
	if want := []string{"default.mmul", "models.glm5.gpqa"}; !slices.Equal(unused, want) {
		t.Errorf("the floors of no task are %v, want %v", unused, want)
	}
}
