package matrix_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
)

// evalFields writes the concurrency and the eval marks of each row.
func evalFields(rows []matrix.Row) string {
	var all []string
	for _, r := range rows {
		all = append(all, fields(r, "conc", "run-eval", "eval-conc", "eval-only"))
	}
	return strings.Join(all, "; ")
}

func TestTrimAndSmoke(t *testing.T) {
	single := config("a", catalog.Fixed, "tp: 8, conc-list: [16, 4, 64]", "tp: 4, conc-list: [2, 8]")
	multi := config("a", catalog.Fixed, workers+", conc-list: [32, 4]")
	agentic := config("a", catalog.Agentic, workers+", conc-list: [32, 4, 16]")
	vendor := strings.Replace(config("a", catalog.Agentic, "tp: 8, kv-offloading: dram, kv-offload-backend: {name: b}, conc-list: [2, 8]",
		"tp: 8, kv-offloading: none, conc-list: [2, 4]"), "model-prefix: m", "model-prefix: kimik3", 1)
	for _, tc := range []struct {
		name, master string
		options      matrix.Options
		want         string
	}{
		{"the lowest row gets its setup's eval", single, matrix.Options{TrimConc: true}, "4 true - -; 2 false - -"},
		{"with no evals it gets none", single, matrix.Options{TrimConc: true, Evals: matrix.NoEvals}, "4 false - -; 2 false - -"},
		{"evals alone are chosen after trimming", single, matrix.Options{TrimConc: true, Evals: matrix.EvalsOnly}, "4 true - true"},
		{"a multi-node row and its eval shrink", multi, matrix.Options{TrimConc: true}, "[4] true 4 -"},
		{"multi-node agentic rows become one", agentic, matrix.Options{TrimConc: true}, "[4] true 4 -"},
		{"an eval-only row stays beside the others", vendor, matrix.Options{TrimConc: true}, "2 false - -; 2 true - -; 8 true - true"},
		{"a smoke eval keeps its concurrency", single, matrix.Options{Evals: matrix.Smoke}, "4 false - -; 2 false - -; 64 true - true"},
		{"so does a multi-node one", multi, matrix.Options{Evals: matrix.Smoke}, "[4] false 4 -; [32] true 32 true"},
	} {
		rows, err := matrix.FullSweep(load(t, tc.master, clustersYAML), matrix.FullSweepOptions{Options: tc.options})
		if got := evalFields(rows); err != nil || got != tc.want {
			t.Errorf("%s: got %q, %v; want %q", tc.name, got, err, tc.want)
		}
	}
}

func TestExpNamesPickOneRowEach(t *testing.T) {
	c := load(t, config("a", catalog.Agentic, "tp: 8, kv-offloading: none, conc-list: [2, 4, 8]")+config("b", catalog.Fixed, "tp: 8, conc-list: [4, 8]"), clustersYAML)
	pick := func(names string) ([]matrix.Row, error) {
		return matrix.TestConfig(c, matrix.TestConfigOptions{Keys: []string{"*"}, ExpNames: strings.Fields(names)})
	}
	rows, err := pick("m_tp8_conc4_kvnone m_tp8_conc2_kvnone")
	if got, want := evalFields(rows), "2 false - -; 4 true - -"; err != nil || got != want {
		t.Errorf("got %q, %v; want %q: the rows in their order, and the eval among them", got, err, want)
	}
	for names, want := range map[string]string{"m_8k1k": "2 rows have", "m_1k1k": "no row has", "m_tp8_conc2_kvnone m_tp8_conc2_kvnone": "twice"} {
		if _, err := pick(names); !errors.As(err, new(matrix.ExpNameError)) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", names, err, want)
		}
	}
}
