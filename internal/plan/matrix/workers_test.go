package matrix_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
)

// printedRows returns the JSON of the rows of a config with these fields and scenarios, or else its faults.
func printedRows(fields, scenarios string) string {
	c, err := catalog.Load(fstest.MapFS{
		"configs/runners.yaml":  {Data: []byte("labels: {'cluster:box': [a]}\nhardware: {'cluster:box': {gpus-per-node: 8, available-cpu-dram-mib: 800000}}")},
		"configs/a-master.yaml": {Data: fmt.Appendf(nil, "key: {image: i, model: m, model-prefix: key, precision: fp8, framework: vllm, runner: 'cluster:box', %s scenarios: {%s}}", fields, scenarios)},
	})
	if err != nil {
		return err.Error()
	}
	rows, err := matrix.FullSweep(c, matrix.FullSweepOptions{})
	if err != nil {
		return err.Error()
	}
	var text []byte
	for _, row := range rows {
		data, _ := ordered.Marshal(row.JSON())
		text = append(text, data...)
	}
	return string(text)
}

func TestPlainWorkersGiveTheRowsOfTheLongForm(t *testing.T) {
	const long = "prefill: {num-worker: 2, tp: 4, ep: 1, dp-attn: false}, decode: {num-worker: 0, tp: 4, ep: 1, dp-attn: false}"
	for _, block := range []string{
		"fixed-seq-len: [{isl: 100, osl: 10, search-space: [{%s, conc-list: [4, 8]}]}]",
		"agentic-coding: [{dram-utilization: 0.5, search-space: [{%s, kv-offloading: dram, kv-offload-backend: {name: native}, conc-list: [4, 8]}]}]",
	} {
		want := printedRows("multinode: true,", fmt.Sprintf(block, long))
		if got := printedRows("", fmt.Sprintf(block, "workers: 2, tp: 4")); got != want || !strings.Contains(got, `"num-worker"`) {
			t.Errorf("got  %s\nwant %s", got, want)
		}
		want = printedRows("multinode: false,", fmt.Sprintf(block, "tp: 4"))
		if got := printedRows("", fmt.Sprintf(block, "workers: 1, tp: 4")); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestPlainWorkersAreRefusedWhereTheyMeanNothing(t *testing.T) {
	for _, tc := range []struct{ fields, item, want string }{
		{"", "workers: 3, tp: 4", "needs 12 GPUs"},
		{"", "workers: 0, tp: 4", "workers"},
		{"", "tp: 4", "multinode"},
		{"disagg: true,", "workers: 2, tp: 4", "needs multinode"},
		{"multinode: true,", "workers: 2, tp: 4", "set multinode: false"},
	} {
		got := printedRows(tc.fields, "fixed-seq-len: [{isl: 100, osl: 10, search-space: [{"+tc.item+", conc-list: [4]}]}]")
		if strings.HasPrefix(got, "{") || !strings.Contains(got, tc.want) {
			t.Errorf("%s %s gives %s", tc.fields, tc.item, got)
		}
	}
}
