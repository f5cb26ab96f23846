package matrix_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/testbed"
	"github.com/infersweep/infersweep/internal/plan/matrix"
)

func readFile(tb testing.TB, path ...string) string {
	tb.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		tb.Fatal(err)
	}
	return string(data)
}

func TestCheckGivesEachSmallMistakeItsSeverityAndLine(t *testing.T) {
	dir := testbed.Shared(t, "vectors", "matrix")
	var index struct {
		Small []struct {
			Name, Ours string
			Line       int
			Args       []string
		}
	}
	if err := json.Unmarshal([]byte(readFile(t, dir, "index.json")), &index); err != nil || len(index.Small) == 0 {
		t.Fatalf("no vectors: %v", err)
	}
	for _, v := range index.Small {
		_, faults := matrix.Check(project(readFile(t, dir, v.Args[2]), readFile(t, dir, v.Args[4])))
		got := "ok"
		if faults.Err() != nil {
			got = "error"
		} else if len(faults) > 0 {
			got = "warning"
		}
		onLine := func(f diag.Fault) bool { return string(f.Severity) == v.Ours && f.Line == v.Line }
		noFix := func(f diag.Fault) bool { return f.Fix == "" || f.Line == 0 }
		if got != v.Ours || v.Line > 0 && !slices.ContainsFunc(faults, onLine) || slices.ContainsFunc(faults, noFix) {
			t.Errorf("%s: want %s on line %d, got\n%s", v.Name, v.Ours, v.Line, faults.Text())
		}
	}
}

func TestUpstreamsCatalogHasOnlyWarnings(t *testing.T) {
	c, faults := matrix.Check(os.DirFS(testbed.Shared(t, "data", "inferencex")))
	got := map[string]int{}
	for _, f := range faults {
		got[string(f.Severity)+" "+f.Rule]++
	}
	if diff := cmp.Diff(map[string]int{"warning unknown-runner": 8, "warning repeated-row": 3}, got); diff != "" {
		t.Errorf("faults (-want +got):\n%s%s", diff, faults.Text())
	}
	rows, err := matrix.FullSweep(c, matrix.FullSweepOptions{})
	if n := matrix.Count(rows); err != nil || n.Configs != 208 || n.Rows != 1820 || n.Points != 2078 || n.Evals != 519 {
		t.Errorf("got %+v, %v", n, err)
	}
}
