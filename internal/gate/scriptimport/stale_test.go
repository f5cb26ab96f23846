package scriptimport

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/upstream/benchscript"
)

func TestAnImportIsRefusedOnceTheScriptOrRowsCallForAnother(t *testing.T) {
	const (
		script = "benchmarks/single_node/fixed_seq_len/m_fp8_gpu_sglang.sh"
		rows   = "configs/a-master.yaml"
		recipe = "recipes/m-fp8-gpu.yaml"
		source = "PAGE=16\nif [[ $CONC -gt 100 ]]; then PAGE=64; fi\n" + serve + "--page-size $PAGE --cuda-graph-max-bs $CONC" + bench
	)
	type edit struct{ file, before, after string }
	own, page := edit{recipe, "${conc}", "${max_conc}"}, edit{script, "PAGE=16", "PAGE=32"}
	im := open(checkout("sglang", "", source))
	draft, faults := im.Import(im.Catalog.Configs[0])
	if draft == nil {
		t.Fatal(faults.Text())
	}
	for _, tc := range []struct {
		name  string
		edits []edit
		why   string
	}{
		{"the user's own edit", []edit{own}, ""},
		{"a comment in the script", []edit{own, {script, "PAGE=16", "PAGE=16 # tuned"}}, ""},
		{"a row on a known branch", []edit{own, {rows, "[4, 64]", "[4, 16, 64]"}}, ""},
		{"the same edit in both", []edit{page, {recipe, "size, 16", "size, 32"}}, ""},
		{"a recipe that the user keeps", []edit{page, {recipe, "# import-hashes", "#"}}, ""},
		{"another value", []edit{page}, "the script has 32"},
		{"another value under an edited recipe", []edit{own, page}, "have changed"},
		{"a row on another branch", []edit{{rows, "[4, 64]", "[4, 64, 128]"}}, "conc 128 the script has 64"},
		{"a patch", []edit{{script, "PAGE=16", "sed -i s/a/b/ /engine.py; PAGE=16"}}, "cannot run sed"},
		{"another load in the library", []edit{{benchscript.Library, "--ignore-eos", "--ignore-eos --seed 7"}}, "--seed"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			files := checkout("sglang", "", source)
			files[recipe] = &fstest.MapFile{Data: draft.Text}
			for _, e := range tc.edits {
				text := string(files[e.file].Data)
				if !strings.Contains(text, e.before) {
					t.Fatalf("%s lacks %q:\n%s", e.file, e.before, text)
				}
				files[e.file].Data = []byte(strings.Replace(text, e.before, e.after, 1))
			}
			var faults diag.List
			im := open(files)
			im.Check(im.Catalog.Configs[0], &faults)
			if (faults.Err() != nil) != (tc.why != "") || !strings.Contains(faults.Text(), tc.why) {
				t.Errorf("got %q, want %q", faults.Text(), tc.why)
			}
		})
	}
}
