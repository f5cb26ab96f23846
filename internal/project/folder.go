package project

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/changelog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// exists returns an error unless files, the working folder, is a project.
func exists(files fs.FS) error {
	if err := catalog.CheckFolder("."); err != nil {
		return err
	}
	if err := checkLaterRoot(files); err != nil {
		return err
	}
	if _, err := fs.Stat(files, path.Join(catalog.Root(files), "configs")); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return diag.WithFix(errors.New("this folder is not a project: it has no configs folder"),
		"name a project with -C DIR, make one with `infersweep init`, or try `infersweep demo`")
}

// checkLaterRoot refuses the root of upstream's later layout if the settings
// are those of the checkout around it.
func checkLaterRoot(files fs.FS) error {
	hasSettings := func(files fs.FS) bool {
		name, _ := textfile.FindYAML(files, SettingsFile) // the reader of the settings reports the error
		_, err := fs.Stat(files, name)
		return err == nil
	}
	if here, _ := os.Getwd(); filepath.Base(here) != catalog.LaterRoot || hasSettings(files) || !hasSettings(os.DirFS("..")) {
		return nil
	}
	return diag.WithFix(errors.New("the settings are in the folder above, and are not read from here"), "run the command there")
}

// checkStoreFolder refuses to start a second store in a subfolder of a project.
func checkStoreFolder() error {
	for _, own := range []string{filepath.Dir(runfolder.RunsDir) + "/*", "infersweep.y*ml"} {
		if found, _ := filepath.Glob(own); found != nil { // only a bad pattern fails
			return nil
		}
	}
	return catalog.CheckNotInside(".")
}

// unreadLookalikes warns of each file that seems meant to be one of the project's,
// while that one exists and is read. If it is missing, its reader refuses.
func unreadLookalikes(files fs.FS) (faults diag.List) {
	root := catalog.Root(files)
	for _, usual := range []string{
		SettingsFile, hardware.ProjectFile, "thresholds.yaml",
		path.Join(root, catalog.RunnersFile), path.Join(root, matrix.PolicyFile), path.Join(root, changelog.FileName),
	} {
		name, err := textfile.FindYAML(files, usual)
		if _, missing := fs.Stat(files, name); err != nil || missing != nil {
			continue
		}
		for _, file := range textfile.Lookalikes(files, name) {
			faults.Warn(diag.Place{File: file}, catalog.RuleUnreadFile, "this file is not read; "+name+" is", "merge it into "+name+", and remove it")
		}
	}
	return faults
}
