package catalog

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/infersweep/infersweep/internal/base/diag"
)

func TestCheckFolderSaysWhereTheCatalogIs(t *testing.T) {
	for _, tc := range []struct{ name, master, from, want string }{
		{"in its place", "configs/a-master.yml", ".", ""},
		{"the later layout", "inferencex-e2e/configs/a-master.yml", ".", ""},
		{"from within the later layout", "inferencex-e2e/configs/a-master.yml", "inferencex-e2e/configs", "inside the project"},
		{"a later checkout in a subfolder", "up/inferencex-e2e/configs/a-master.yaml", ".", "add: -C up"},
		{"two levels down", "team/bench/configs/a-master.yaml", ".", "add: -C team/bench"},
		{"the old layout", ".github/configs/a-master.yaml", ".", "before July 2026"},
		{"a folder with another name", "Config/a-master.yaml", ".", "move it to configs/a-master.yaml"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			dir := t.TempDir()
			files := fstest.MapFS{tc.master: {Data: []byte("a: {model-prefix: a, search-space: []}")}, filepath.Dir(tc.master) + "/runners.yml": {}}
			if err := os.CopyFS(dir, files); err != nil {
				t.Fatal(err)
			}
			err := CheckFolder(filepath.Join(dir, tc.from))
			if (err == nil) != (tc.want == "") || err != nil && !strings.Contains(err.Error()+diag.Fix(err), tc.want) {
				t.Errorf("got %v (%s), want %q", err, diag.Fix(err), tc.want)
			}
		})
	}
}
