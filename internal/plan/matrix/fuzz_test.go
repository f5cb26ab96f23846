package matrix_test

import (
	"regexp"
	"slices"
	"testing"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/testbed"
)

const offloading = "kv-offloading: dram, kv-offload-backend: {name: b}, conc-list: [16]"

// samples are sound pairs of a master file and a runners file.
var samples = [][2]string{
	{config("a", catalog.Fixed, "tp: 8, dcp-size: 2, conc-start: 4, conc-end: 16"), runnersYAML},
	{config("a", catalog.Agentic, "tp: 8, "+offloading), runnersYAML},
	{config("a", catalog.Agentic, workers+", "+offloading), runnersYAML},
	{config("a", catalog.Agentic, "conc-list: [2], worker: {tp: 4, ep: 1, dp-attn: false, gpus-per-worker: 4}"), clustersYAML},
	{laterMulti, clustersYAML},
	{laterVideo, clustersYAML},
}

// checkAgreement holds that Check and the sweeps agree on what is an error,
// and that what passes gives rows that make sense.
func checkAgreement(t *testing.T, master, runners string) {
	_, faults := check(project(master, runners))
	faults = slices.DeleteFunc(faults, func(f diag.Fault) bool { return f.Rule == yamlnode.RuleRepeatedKey })
	c, err := catalog.Load(project(master, runners))
	for mode := matrix.MarkEvals; mode <= matrix.AllEvals && err == nil; mode++ {
		var rows []matrix.Row
		if rows, err = matrix.FullSweep(c, withEvals(mode)); err == nil {
			_, err = matrix.Marshal(rows)
		}
		if slices.ContainsFunc(rows, func(r matrix.Row) bool { return r.GPUs() <= 0 || len(r.Conc) == 0 || r.Conc[0] <= 0 }) {
			t.Fatalf("a row has no GPU or no point:\n%s%s", master, runners)
		}
	}
	if (err == nil) != (faults.Err() == nil) {
		t.Fatalf("the sweep gives %v, but Check gives %v\n%s%s", err, faults, master, runners)
	}
}

func TestAnyValueMayBeWrong(t *testing.T) {
	testbed.Slow(t)
	// A scalar, a list of scalars, or a mapping of scalars, as the value of a key.
	value := regexp.MustCompile(`: ([^\s,{}\[\]]+|\[[^\[\]]*\]|\{[^{}]*\})`)
	for _, sample := range samples {
		for file, text := range sample {
			for _, span := range value.FindAllStringSubmatchIndex(text, -1) {
				for _, wrong := range []string{"~", "0", "-1", "3", "true", ".nan", "''", "[]", "[~]", "{}"} {
					changed := sample
					changed[file] = text[:span[2]] + wrong + text[span[3]:]
					checkAgreement(t, changed[0], changed[1])
				}
			}
		}
	}
}

func FuzzCheck(f *testing.F) {
	for _, sample := range samples {
		f.Add(sample[0], sample[1])
	}
	f.Fuzz(checkAgreement)
}
