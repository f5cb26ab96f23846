package runqueue

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/infersweep/infersweep/internal/base/git"
	"github.com/infersweep/infersweep/internal/base/textfile"
)

// SettingsFile is the one file of a checkout that is not its commit's. It may
// end in .yml instead.
const SettingsFile = "infersweep.yaml"

const (
	stateDir = ".infersweep"

	maxCheckoutFiles = 100_000
	maxCheckoutSize  = 2 << 30
	maxCheckoutDepth = 40
)

// CheckOut writes the task's checkout, unless it is there. A link becomes a copy
// of what it leads to in the commit. The settings are those of the trusted
// commit, and nothing of the change can pass for a run's own files.
func (t Task) CheckOut(ctx context.Context) error {
	if exists(t.Checkout()) {
		return nil
	}
	repo, err := git.Open(ctx, t.Repo)
	if err != nil {
		return err
	}
	defer repo.Close()
	files, err := repo.Tree(t.Commit)
	trusted, trustedErr := repo.Tree(t.Settings)
	partial := t.Checkout() + ".partial"
	if err := errors.Join(err, trustedErr, os.RemoveAll(partial)); err != nil {
		return err
	}
	c := copier{files: files, to: partial}
	if err := c.copy(".", 0); err != nil {
		return fmt.Errorf("check out %s: %w", t.Commit.Short(), err)
	}
	submodules, err := repo.Submodules(ctx, t.Commit)
	for name, commit := range submodules {
		err = errors.Join(err, c.copySubmodule(ctx, t.project(), name, commit))
	}
	if err != nil {
		return err
	}
	settings, err := textfile.FindYAML(trusted, SettingsFile)
	if err != nil {
		return fmt.Errorf("the settings of %s: %w", t.Settings.Short(), err)
	}
	c.files = trusted
	if err := errors.Join(c.copy(settings, 1), os.Mkdir(filepath.Join(partial, stateDir), 0o755)); err != nil {
		return err
	}
	return os.Rename(partial, t.Checkout())
}

type copier struct {
	files       fs.FS
	to          string
	count, size int64
}

func (c *copier) copy(name string, depth int) error {
	info, err := fs.Stat(c.files, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	c.count++
	c.size += info.Size()
	if c.count > maxCheckoutFiles || c.size > maxCheckoutSize || depth > maxCheckoutDepth {
		return fmt.Errorf("it has more than %d files, %d GiB or %d levels", maxCheckoutFiles, maxCheckoutSize>>30, maxCheckoutDepth)
	}
	target := filepath.Join(c.to, name)
	if !info.IsDir() {
		data, err := fs.ReadFile(c.files, name)
		if err != nil {
			return err
		}
		return os.WriteFile(target, data, info.Mode().Perm()|0o200)
	}
	entries, err := fs.ReadDir(c.files, name)
	if err := errors.Join(err, os.MkdirAll(target, 0o755)); err != nil {
		return err
	}
	for _, entry := range entries {
		child := path.Join(name, entry.Name())
		if lower := strings.ToLower(child); isSettings(lower) || lower == stateDir || path.Base(lower) == ".git" {
			continue
		}
		if entry.Type() == fs.ModeSymlink {
			if _, err := fs.Stat(c.files, child); err != nil {
				continue // it leads nowhere, or out of the commit
			}
		}
		if err := c.copy(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func isSettings(name string) bool {
	stem, isYAML := textfile.CutYAML(name)
	return isYAML && stem+".yaml" == SettingsFile
}

// copySubmodule fills a submodule's folder from the clone at the same place in
// the project, if that has the commit. The address that a change names is never fetched.
func (c copier) copySubmodule(ctx context.Context, project, name string, commit git.Commit) error {
	c.to = filepath.Join(c.to, name)
	if !filepath.IsLocal(name) || !exists(c.to) || !exists(filepath.Join(project, name, ".git")) {
		return nil
	}
	clone, err := git.Open(ctx, filepath.Join(project, name))
	if err != nil {
		return err
	}
	defer clone.Close()
	if c.files, err = clone.Tree(commit); errors.Is(err, fs.ErrNotExist) {
		return nil // the plan says what lacks it
	} else if err != nil {
		return err
	}
	return c.copy(".", 0)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
