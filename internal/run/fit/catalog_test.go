package fit

import (
	"os"
	"path/filepath"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/testbed"
)

func TestEveryImageOfUpstreamSuitsItsRunner(t *testing.T) {
	masters, _ := filepath.Glob(filepath.Join(testbed.Shared(t, "data", "inferencex"), "configs", "*-master.yaml"))
	checked := 0
	for _, name := range masters {
		data, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		var configs map[string]struct{ Image, Runner string }
		if err := yaml.Unmarshal(data, &configs); err != nil {
			t.Fatal(err)
		}
		for key, c := range configs {
			checked++
			gpu := GPUNamed(c.Runner)
			if err := gpu.CheckImage(c.Image, recipe.Preset{}); err != nil || gpu.MemoryBytes == 0 {
				t.Errorf("%s on %s (%+v): %v", key, c.Runner, gpu, err)
			}
		}
	}
	t.Logf("%d configs", checked)
	if checked == 0 {
		t.Error("no config was found")
	}
}
