package experiment_test

import (
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/experiment"
	"github.com/infersweep/infersweep/internal/experiment/explain"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/testbed"
	"github.com/infersweep/infersweep/internal/testbed/sweeptest"
)

func TestARewrittenRecipeLaunchesTheVariant(t *testing.T) {
	testbed.Slow(t)
	axes, err := experiment.ParseAxes([]string{
		`arg.size=007,{"a": [1]},unset`, "arg.max-num-seqs=true,false", `env.MODE=on,1.50,"${conc} # x",unset`,
	})
	if err != nil {
		t.Fatal(err)
	}
	preset, _ := recipe.LookupPreset("vllm")
	for _, text := range []string{
		"",
		"# why\n",
		"\ufeff# why\r\nargs: []\r\nenv:\r\n",
		"env: {MODE: old, KEPT: 0.10}\nargs:\n  - --size=1\n  # why\n  - --kept\n  - --max-num-seqs\n  - 1\n  - 2\n",
		"args: [{if: conc > 1, env: {MODE: old}, args: [[--size, 1], --kept]}]\nroles: {worker: {args: [--size, 2], env: {MODE: own}}}\ndrop: [--max-num-seqs]",
		"command: [vllm, serve, --size, 1, --kept]",
	} {
		for _, v := range experiment.Variants(axes) {
			config := sweeptest.Config{Framework: "vllm", Recipe: text}
			measured := config.Job(t, v).Launch
			written, err := experiment.Rewrite([]byte(text), v.Override, preset, measured.Processes[0])
			if err != nil {
				t.Fatalf("%q: %v", text, err)
			}
			config.Recipe = string(written)
			if why := explain.Unlike(measured, config.Job(t, sweep.Variant{}).Launch); why != "" || strings.Contains(text, "# why") != strings.Contains(config.Recipe, "# why") {
				t.Fatalf("%s: %s\n%s\nbecame\n%s", v.Label, why, text, written)
			}
		}
	}
}
