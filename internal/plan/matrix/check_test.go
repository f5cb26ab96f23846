package matrix_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/testbed"
)

func readFile(tb testing.TB, path ...string) string {
	tb.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		tb.Fatal(err)
	}
	return string(data)
}

func check(fsys fs.FS) (*catalog.Catalog, diag.List) { return matrix.Check(fsys, catalog.Find(fsys)) }

func TestUpstreamsCatalogHasOnlyWarnings(t *testing.T) {
	c, faults := check(os.DirFS(testbed.Shared(t, "data", "inferencex")))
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
