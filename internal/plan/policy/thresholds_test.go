package policy

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/infersweep/infersweep/internal/model/floors"
)

func TestFloorPrefersTheModelThenTheDefault(t *testing.T) {
	const file = "\uFEFFdefault:\r\n  gsm8k: 0.90\r\nmodels:\r\n  glm5: {gsm8k: 0.94}\r\n  5.10: {gsm8k: 1}\r\n"
	for _, path := range thresholdPaths {
		thresholds, err := LoadThresholds(fstest.MapFS{path: {Data: []byte(file)}})
		if err != nil {
			t.Fatal(err)
		}
		for _, tc := range []struct {
			prefix, task string
			floor        float64
			rule         string
		}{
			{"glm5", "gsm8k", 0.94, "models.glm5"},
			{"glm5.2", "gsm8k", 0.90, "default"},
			{"5.10", "gsm8k", 1, "models.5.10"},
			{"glm5", "other", 0.85, "min-score"},
		} {
			if floor, rule := thresholds.For(tc.prefix).Of(tc.task); floor != tc.floor || rule != tc.rule {
				t.Errorf("%s: %s of %s has %v from %s, want %v from %s", path, tc.task, tc.prefix, floor, rule, tc.floor, tc.rule)
			}
		}
	}
}

func TestAProjectNeedsNoThresholds(t *testing.T) {
	thresholds, err := LoadThresholds(fstest.MapFS{})
	if floor, _ := thresholds.For("any").Of("gsm8k"); err != nil || floor != floors.DefaultMinScore {
		t.Errorf("got %v, %v", floor, err)
	}
}

func TestBrokenThresholdsNeverLowerAFloor(t *testing.T) {
	for file, want := range map[string]string{
		"":                                     "must be",
		"default: {gsm8k: 0.9, GSM8K: 0.1}":    "the same name",
		"[0.9]":                                "must be",
		"default: {gsm8k: 94}":                 "from 0 to 1",
		"default: {gsm8k: .nan}":               "finite",
		"default: {gsm8k: high}":               "must be",
		"default: {a: 1}\nmodel: {b: {a: 1}}":  `did you mean "models"`,
		"defaults: {gsm8k: 0.9}":               "must be",
		"default: {gsm8k: 0.9, gsm8k: 0.1}":    "gsm8k",
		"default: {gsm8k: 0.9}\nmodels: {a: [": "t.yaml:",
	} {
		if _, err := ParseThresholds("t.yaml", []byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", file, err, want)
		}
	}
}

func FuzzParseThresholds(f *testing.F) {
	f.Add("default: {gsm8k: 0.9}\nmodels: {a: {gsm8k: 1}}")
	f.Add(`{"gsm8k": 0.5}`)
	f.Fuzz(func(t *testing.T, file string) {
		thresholds, err := ParseThresholds("t.yaml", []byte(file))
		if floor, _ := thresholds.For("a").Of("gsm8k"); err == nil && !(floor >= 0 && floor <= 1) {
			t.Errorf("floor %v", floor)
		}
	})
}

func TestHowANameIsTypedNeverLowersAFloor(t *testing.T) {
	for _, tc := range []struct {
		name, file string
		want       float64
	}{
		{"thresholds.yml", "default: {gsm8k: 0.94}", 0.94},
		{"utils/evals/thresholds.yml", "default: {gsm8k: 0.94}", 0.94},
		{"thresholds.yaml", "default: {GSM8K: 0.94}", 0.94},
		{"thresholds.yaml", "GSM8k: 0.94", 0.94},
		{"thresholds.yaml", "models: {Qwen3.5: {gsm8k: 0.94}}", 0.94},
		{"thresholds.yaml", "default: {gsm-8k: 0.94}", 0.94},
		{"thresholds.yaml", "{default: {gsm8k: 0.9}, models: {qwen3.5: {gms8k: 0.94}}}", 0.94},
		{"thresholds.yaml", "{default: {gsm8k: 0.9}, models: {qwen-3_5: {GSM8K: 0.94}}}", 0.94},
		// A guess cannot lower a floor, and other names are not guessed at.
		{"thresholds.yaml", "{default: {gsm8k: 0.9}, models: {qwen-3.5: {gsm8k: 0.5}}}", 0.9},
		{"thresholds.yaml", "default: {gsm8k: 0.9, gsm-8k: 0.99}", 0.9},
		{"thresholds.yaml", "{default: {gsm8k_cot: 0.99}, models: {qwen3.6: {gsm8k: 0.99}}}", floors.DefaultMinScore},
	} {
		thresholds, err := LoadThresholds(fstest.MapFS{tc.name: {Data: []byte(tc.file)}})
		if floor, rule := thresholds.For("qwen3.5").Of("gsm8k"); err != nil || floor != tc.want {
			t.Errorf("%s with %s: got %v from %s, %v; want %v", tc.name, tc.file, floor, rule, err, tc.want)
		}
	}
}

func TestThresholdsThatWouldBePassedOverAreAnError(t *testing.T) {
	file := &fstest.MapFile{Data: []byte("gsm8k: 0.9")}
	for want, project := range map[string]fstest.MapFS{
		"both":                    {"thresholds.yaml": file, "thresholds.yml": file},
		"Thresholds.YAML":         {"Thresholds.YAML": file},
		"configs/thresholds.yaml": {"configs/thresholds.yaml": file},
	} {
		if _, err := LoadThresholds(project); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestFloorsThatMatchNothingAreListed(t *testing.T) {
	thresholds, err := ParseThresholds("t.yaml", []byte("{default: {GSM8K: 0.9, gpqa: 0.3}, models: {A: {mmlu: 0.5}, b: {own: 1}}}"))
	if err != nil {
		t.Fatal(err)
	}
	got := append(thresholds.For("a").UnknownTasks([]string{"gsm8k"}), thresholds.UnknownModels([]string{"a"})...)
	if want := "default.gpqa models.a.mmlu b"; strings.Join(got, " ") != want {
		t.Errorf("got %q, want %s", got, want)
	}
}

func TestALongerNameOfAModelCanRaiseItsFloor(t *testing.T) {
	thresholds, err := ParseThresholds("t.yaml", []byte(`{default: {gsm8k: 0.6},
  models: {qwen3.5: {gsm8k: 0.9}, qwen3: {gsm8k: 0.8}, glm5: {gsm8k: 0.95}, small: {gsm8k: 0.1}, org/Own-1: {gsm8k: 0.7}, qwen3.5-fp4: {gsm8k: 0.5}}}`))
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]float64{
		"Qwen/Qwen3.5": 0.9, "qwen3.5-fp8": 0.9, "Qwen/Qwen3.5-397B-A17B-FP8": 0.9, "/models/Qwen3_5-27B/": 0.9, "qwen3.5:27b": 0.9, "zai-org/GLM-5-FP8": 0.95, "own-1": 0.7,
		"Qwen/Qwen3-5B": 0.8, "qwen3": 0.8, "qwen3.5-fp4": 0.5, "Qwen/Qwen3.6": 0.6, "qwen3.55": 0.6, "zai-org/GLM-5.1": 0.6, "org/small-7b": 0.6, "": 0.6,
	} {
		if floor, rule := thresholds.For(name).Of("gsm8k"); floor != want {
			t.Errorf("%q has %v from %s, want %v", name, floor, rule, want)
		}
	}
}
