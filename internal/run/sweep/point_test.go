package sweep

import (
	"os"
	"testing"
	"testing/fstest"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

func planOf(t *testing.T, key, image, recipeText string) *Plan {
	t.Helper()
	files := fstest.MapFS{
		"configs/runners.yaml": {Data: []byte("labels: {box: [a]}")},
		"configs/a-master.yaml": {Data: []byte(key + ": {image: " + image + `, model: m.gguf, model-prefix: m, precision: fp8, framework: mine, runner: box,
  multinode: false, scenarios: {fixed-seq-len: [{isl: 32, osl: 8, search-space: [{tp: 1, conc-list: [1, 2]}]}]}}`)},
		"recipes/*.yaml": {Data: []byte("engine: ['true', '${port}']\n" + recipeText)},
	}
	c, err := catalog.Load(files)
	if err != nil {
		t.Fatal(err)
	}
	rows, err := matrix.FullSweep(c, matrix.FullSweepOptions{})
	var faults diag.List
	plan := NewPlans(t.Context(), Inputs{Catalog: c, Rows: rows, Book: recipe.Load(files, &faults), Pools: &Pools{}}, []Variant{{}})[0]
	if faults = append(faults, plan.Faults...); err != nil || len(faults) > 0 {
		t.Fatal(err, faults)
	}
	return plan
}

func writeFile(t *testing.T, name, text string) {
	t.Helper()
	if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func TestAFingerprintChangesWithAllThatCanChangeAPoint(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "m.gguf", "weights")
	of := func(key, image, recipeText string) string {
		return string(planOf(t, key, image, recipeText).Jobs[0].Points[0].Identity.Fingerprint)
	}
	base := of("key", "a", "")
	if of("renamed", "a", "# a comment\ntimeouts: {boot: 1m}") != base {
		t.Error("a name, a comment or a deadline changed it")
	}
	changed := map[string]string{
		"image": of("key", "b", ""), "argument": of("key", "a", "args: [x]"),
		"variable": of("key", "a", "env: {A: b}"), "load": of("key", "a", "bench: {num-prompts: 3}"),
	}
	writeFile(t, "m.gguf", "weighed")
	changed["model file"] = of("key", "a", "")
	for what, fingerprint := range changed {
		if fingerprint == base {
			t.Errorf("another %s did not change it", what)
		}
	}
}

func TestNoPointCanFindAnothersPromptsCached(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "m.gguf", "weights")
	writeFile(t, "own.jsonl", `{"prompt": "a"}`)
	points := planOf(t, "key", "a", "").Jobs[0].Points
	if len(points) != 2 || points[0].Workload.Traits().Salt == points[1].Workload.Traits().Salt {
		t.Errorf("the points of one boot are %+v", points)
	}
	if jobs := planOf(t, "key", "a", "bench: {dataset-path: own.jsonl}").Jobs; len(jobs) != 1 || jobs[0].Points[0].Workload.Traits().Salt == jobs[0].Points[1].Workload.Traits().Salt {
		t.Errorf("a user's own prompts have the jobs %+v", jobs)
	}
}
