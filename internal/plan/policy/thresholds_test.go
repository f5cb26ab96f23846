package policy

import (
	"strings"
	"testing"
	"testing/fstest"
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
	if floor, _ := thresholds.For("any").Of("gsm8k"); err != nil || floor != DefaultMinScore {
		t.Errorf("got %v, %v", floor, err)
	}
}

func TestBrokenThresholdsNeverLowerAFloor(t *testing.T) {
	for file, want := range map[string]string{
		"":                                     "must be",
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
