package catalog

import (
	"cmp"
	"io/fs"
	"path"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/textfile"
)

// RunnersFile is the path of the runners file from the project root. Like all
// of a project's files, it may end in .yml instead.
const RunnersFile = "configs/runners.yaml"

// LaterRoot is the folder that holds the project in upstream's later layout.
const LaterRoot = "inferencex-e2e"

// oldFolder held upstream's catalog until July 2026.
const oldFolder = ".github/configs"

// Root returns the project root within a checkout: [LaterRoot] or ".".
func Root(fsys fs.FS) string {
	if found, _ := fs.Glob(fsys, LaterRoot+"/configs/runners.y*ml"); len(found) > 0 { // only a bad pattern fails
		return LaterRoot
	}
	return "."
}

// Files names the files of a catalog.
type Files struct {
	Masters []string
	Runners string

	// project is where Masters were found, and nil if a user named them.
	project fs.FS
	// runnersErr says why Runners, which was searched for, cannot be used.
	runnersErr error
}

// Find returns the files of the project in fsys: its runners.yaml, and every
// configs/*-master.yaml in order of name.
func Find(fsys fs.FS) Files { return findIn(fsys, path.Join(Root(fsys), "configs")) }

func findIn(fsys fs.FS, folder string) Files {
	usual := path.Join(folder, path.Base(RunnersFile))
	runners, err := textfile.FindYAML(fsys, usual)
	return Files{Masters: mastersIn(fsys, folder), Runners: cmp.Or(runners, usual), project: fsys, runnersErr: err}
}

func mastersIn(fsys fs.FS, folder string) (masters []string) {
	entries, _ := fs.ReadDir(fsys, folder) // the lack of a catalog is reported when it is read
	for _, entry := range entries {
		if stem, ok := textfile.CutYAML(entry.Name()); ok && strings.HasSuffix(stem, "-master") && !strings.HasPrefix(stem, ".") {
			masters = append(masters, path.Join(folder, entry.Name()))
		}
	}
	return masters
}

// Or returns f, with what it leaves out taken from defaults.
func (f Files) Or(defaults Files) Files {
	if f.Masters == nil {
		f.Masters, f.project = defaults.Masters, defaults.project
	}
	if f.Runners == "" {
		f.Runners, f.runnersErr = defaults.Runners, defaults.runnersErr
	}
	return f
}

// faults returns what is wrong with the choice of files, before any is parsed.
func (f Files) faults() (faults diag.List) {
	if f.project != nil {
		faults = unreadMasters(f.project, f.Masters)
	}
	if len(f.Masters) == 0 {
		faults.Add(diag.Place{File: path.Dir(f.Runners)}, "no-catalog", "there is no *-master.yaml here",
			"name the project's folder with -C, or start one with 'infersweep init'")
	} else if f.runnersErr != nil {
		faults.Add(diag.Place{File: f.Runners}, RuleUnreadFile, f.runnersErr.Error(), diag.Fix(f.runnersErr))
	}
	return faults
}
