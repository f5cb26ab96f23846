package catalog

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/shell"
)

func hasMasters(fsys fs.FS) bool { return mastersIn(fsys, path.Join(Root(fsys), "configs")) != nil }

// CheckNotInside returns an error if the folder dir has no catalog and lies
// within a project, whose files would then be passed over.
func CheckNotInside(dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil || hasMasters(os.DirFS(dir)) {
		return err
	}
	for above := dir; above != filepath.Dir(above); {
		above = filepath.Dir(above)
		// The later layout's root has the catalog, but the project is the checkout around it.
		if filepath.Base(above) != LaterRoot && hasMasters(os.DirFS(above)) {
			return diag.WithFix(fmt.Errorf("this folder is inside the project %s, whose files are read only from there", above),
				"run the command there, or add: %s", shell.Line(nil, []string{"-C", above}))
		}
	}
	return nil
}

// CheckNotAround returns an error if fsys has no catalog and one of its
// subfolders, at most two levels down, has one.
func CheckNotAround(fsys fs.FS) error {
	if hasMasters(fsys) {
		return nil
	}
	for _, pattern := range []string{"*/configs", "*/*/configs"} {
		folders, _ := fs.Glob(fsys, pattern) // only a bad pattern fails
		for _, folder := range folders {
			if strings.HasPrefix(folder, ".") || mastersIn(fsys, folder) == nil {
				continue
			}
			project := strings.TrimSuffix(path.Dir(folder), "/"+LaterRoot)
			return diag.WithFix(fmt.Errorf("this folder is not a project, but its subfolder %s is", project),
				"run the command there, or add: %s", shell.Line(nil, []string{"-C", project}))
		}
	}
	return nil
}

// CheckFolder returns an error if the folder dir has no catalog that is read,
// and there is one nearby. The error says where.
func CheckFolder(dir string) error {
	fsys := os.DirFS(dir)
	if hasMasters(fsys) {
		return nil
	}
	if err := CheckNotInside(dir); err != nil {
		return err
	}
	if mastersIn(fsys, oldFolder) != nil {
		return diag.WithFix(fmt.Errorf("the catalog is in %s, as in upstream's checkouts before July 2026, and is not read there", oldFolder),
			"update the checkout, or move that folder to configs")
	}
	if unread := unreadMasters(fsys, nil); unread != nil {
		return diag.WithFix(fmt.Errorf("this folder is not a project: %s: %s", unread[0].File, unread[0].Message), "%s", unread[0].Fix)
	}
	return CheckNotAround(fsys)
}
