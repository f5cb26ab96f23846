package recipe

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/testbed"
	"github.com/infersweep/infersweep/internal/upstream/benchscript"
	"github.com/infersweep/infersweep/internal/upstream/srtslurm"
)

// sweepRows returns the rows of every config, and the evals that are marked among them.
func sweepRows(files fs.FS) []matrix.Row {
	rows := must(matrix.TestConfig(must(catalog.Load(files)), matrix.TestConfigOptions{Keys: []string{"*"}}))
	for i, row := range rows {
		rows[i].Eval = matrix.Eval{}
		if row.RunEval {
			row.EvalOnly = true
			rows = append(rows, row)
		}
	}
	return rows
}

// wantTheCatalogPlanned wants every point of 190 of upstream's 208 configs to have a
// launch, and the manual to name each of the others. It returns the launches of srtctl.
func wantTheCatalogPlanned(t *testing.T, files fs.FS, srtctl srtslurm.Options) (launches []Resolved) {
	t.Helper()
	book, runners := Load(files, new(diag.List)), must(catalog.Load(files)).Runners
	manual := string(must(os.ReadFile("../../../docs/upstream.md")))
	all, refused := map[string]bool{}, map[string]bool{}
	for _, row := range sweepRows(files) {
		all[row.Key] = true
		var faults diag.List
		top := slices.Max(row.Conc)
		r, ok := book.Resolve(Target{Row: row, Conc: top, MaxConc: top, GPUsPerNode: runners.GPUsPerNode(row.Config.Runner), Srtctl: srtctl.For(row.Key)}, &faults)
		if ok && r.Launch.SRT != nil {
			launches = append(launches, r)
		}
		if ok || refused[row.Key] {
			continue
		}
		refused[row.Key] = true
		if !strings.Contains(manual, "`"+row.Key+"`") {
			t.Errorf("docs/upstream.md does not say why %s is refused: %v", row.Key, slices.DeleteFunc(faults, func(f diag.Fault) bool { return f.Severity != diag.Error }))
		}
	}
	planned := len(all) - len(refused)
	t.Logf("%d of %d configs have a launch for every row", planned, len(all))
	if len(all) != 208 || planned < 190 {
		t.Error("want at least 190 of 208")
	}
	return launches
}

// The shared data has upstream's catalog without its scripts and recipes. So here each row
// gets the plainest file that fits it. The test behind the upstream tag counts on the real ones.
func TestUpstreamsCatalogPlansWhereItsLaunchFilesExist(t *testing.T) {
	testbed.Slow(t)
	shared := os.DirFS(testbed.Shared(t, "data", "inferencex"))
	files := folder(benchscript.Library, "")
	for _, name := range slices.Concat(must(fs.Glob(shared, "configs/*")), must(fs.Glob(shared, "golden_al_distribution/*"))) {
		files[name] = &fstest.MapFile{Data: must(fs.ReadFile(shared, name))}
	}
	// Rows that select from one bundle get a file each.
	asFile := strings.NewReplacer(".yaml:", ".yaml-")
	for _, name := range must(fs.Glob(files, "configs/*-master.yaml")) {
		files[name].Data = []byte(asFile.Replace(string(files[name].Data)))
	}
	for _, row := range sweepRows(files) {
		if !row.MultiNode() {
			files[scriptName(row).SingleNodePaths()[0]] = &fstest.MapFile{}
		}
		for _, setting := range []string{"CONFIG_FILE", "EVAL_CONFIG_FILE"} {
			if file := row.Settings().Value(setting); strings.Contains(file, "/") {
				files[srtslurm.UpstreamPath(file)] = &fstest.MapFile{Data: []byte(plainRecipe(row))}
			}
		}
	}
	wantTheCatalogPlanned(t, files, srtslurm.Options{})
}

// plainRecipe returns a recipe with a row's engine and workers.
func plainRecipe(row matrix.Row) string {
	engine := strings.Replace(strings.TrimPrefix(row.Framework, "dynamo-"), "trt", "trtllm", 1)
	args := "{}"
	if row.SpecDecoding != "none" {
		args = `{speculative-num-steps: 3, speculative-config: '{"num_speculative_tokens": 3}', speculative_config: {max_draft_len: 3}}`
	}
	var roles []string
	for name, size := range sizesOf(Target{Row: row}) {
		roles = append(roles, fmt.Sprintf("%s: {workers: %d, gpus: %d, args: %s}", name, size.Workers, size.GPUs, args))
	}
	return fmt.Sprintf("{engine: %s, frontend: {type: own}, roles: {%s}}", engine, strings.Join(roles, ", "))
}
