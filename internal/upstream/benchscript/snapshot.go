package benchscript

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model"
)

// Snapshot copies what scripts read of a checkout to the new folder dir, and
// checks that the copy has each script's digest.
func Snapshot(checkout fs.FS, dir string, scripts []model.Script) error {
	unread := []string{MultiNodeDir} // no single-node script reads it
	if !slices.ContainsFunc(scripts, func(s model.Script) bool { return s.NeedsAIPerf }) {
		unread = append(unread, AIPerfDir)
	}
	for _, top := range []string{"benchmarks", "utils", "golden_al_distribution"} {
		if _, err := fs.Stat(checkout, top); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err := fs.WalkDir(checkout, top, copyTo(checkout, dir, unread)); err != nil {
			return fmt.Errorf("copy the checkout into the run: %w", err)
		}
	}
	checked := map[model.Script]bool{}
	for _, script := range scripts {
		if checked[script] {
			continue
		}
		checked[script] = true
		if digest, err := Digest(os.DirFS(dir), script.Path); err != nil || digest != script.Digest {
			return diag.WithFix(cmp.Or(err, fmt.Errorf("%s or its library changed while the run was being planned", script.Path)), "start the run again")
		}
	}
	return nil
}

// copyTo returns a walk that copies files, and the files that links lead to.
func copyTo(checkout fs.FS, dir string, unread []string) fs.WalkDirFunc {
	return func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (slices.Contains(unread, name) || strings.HasPrefix(entry.Name(), ".") || entry.Name() == "__pycache__"):
			return fs.SkipDir
		case entry.IsDir():
			return os.MkdirAll(filepath.Join(dir, name), 0o755)
		}
		if info, err := fs.Stat(checkout, name); err != nil || !info.Mode().IsRegular() {
			return nil // a broken link, or one to a folder
		}
		data, err := fs.ReadFile(checkout, name)
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(dir, name), data, 0o755)
	}
}
