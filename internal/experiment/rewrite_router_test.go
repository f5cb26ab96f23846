package experiment

import (
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

func TestARoutersFlagIsSavedInItsRole(t *testing.T) {
	preset, _ := recipe.LookupPreset("vllm")
	variant := NewVariant([]Setting{{"arg.policy", "random"}, {"arg.block-size", "32"}})
	const want = "roles:\n  router:\n    args:\n      - [--policy, random]\nargs:\n  - [--block-size, 32]\n"
	for _, before := range []string{"", "roles:\n  router:\n    args: [--policy=cache_aware]\n"} {
		got, err := Rewrite([]byte(before), variant.Override, preset, model.Process{})
		if err != nil || string(got) != want {
			t.Errorf("%q became %q, %v", before, got, err)
		}
	}
}
