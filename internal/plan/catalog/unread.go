package catalog

import (
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/textfile"
)

// RuleUnreadFile is the rule of a file that seems meant for us, and is not read.
const RuleUnreadFile = "unread-file"

var (
	configsFolder = regexp.MustCompile(`(?i)^configs?$`)
	recipesFolder = regexp.MustCompile(`(?i)^recipes?$`)
	retiredFolder = regexp.MustCompile(`(?i)deprecated|archive|retired|^old$`)
	masterStem    = regexp.MustCompile(`(?i)[-_. ]?masters?$`)
	masterField   = regexp.MustCompile(`(?m)^[^#\n]*\bmodel-prefix["']?:`)
)

// nearbyYAML returns the files that end like YAML in the places where a person
// might put one: the top, and the folders named like configs or recipes with
// their subfolders. Each file has its name less the ending.
func nearbyYAML(fsys fs.FS) map[string]string {
	stems := map[string]string{}
	var list func(folder string, depth int)
	list = func(folder string, depth int) {
		entries, _ := fs.ReadDir(fsys, folder) // what cannot be listed cannot be named
		for _, entry := range entries {
			name := entry.Name()
			stem, near := textfile.CutNearYAML(name)
			switch {
			case strings.HasPrefix(name, "."):
			case !entry.IsDir():
				if near {
					stems[path.Join(folder, name)] = stem
				}
			case depth == 0 && (configsFolder.MatchString(name) || recipesFolder.MatchString(name)),
				depth == 1 && !retiredFolder.MatchString(name):
				list(path.Join(folder, name), depth+1)
			}
		}
	}
	for _, top := range slices.Compact([]string{".", Root(fsys)}) {
		list(top, 0)
	}
	return stems
}

// unreadMasters reports the files that hold configs and are not among masters.
// One that is named and placed almost as a master file is an error, since its
// configs would be missing from every comparison. Any other may be meant for
// --config-files: it is a warning, or nothing if it is at the top under a name
// of its own.
func unreadMasters(fsys fs.FS, masters []string) (faults diag.List) {
	folder, stems := path.Join(Root(fsys), "configs"), nearbyYAML(fsys)
	for _, file := range slices.Sorted(maps.Keys(stems)) {
		named, placed := masterStem.MatchString(stems[file]), configsFolder.MatchString(path.Base(path.Dir(file)))
		if slices.Contains(masters, file) || !named && path.Dir(file) == "." || !holdsConfigs(fsys, file) {
			continue
		}
		report := faults.Warn
		if len(masters) == 0 || named && placed {
			report = faults.Add
		}
		name := masterStem.ReplaceAllString(stems[file], "")
		if name == "" {
			name = "main"
		}
		right := path.Join(folder, name+"-master.yaml")
		fix := "move it to " + right + ", or if it is not in use, to " + folder + "/deprecated/"
		if slices.Contains(masters, right) {
			fix = "move its configs into " + right + ", or if it is not in use, move it to " + folder + "/deprecated/"
		}
		report(diag.Place{File: file}, RuleUnreadFile, fmt.Sprintf("its configs are not read, since a master file must be %s/*-master.yaml", folder), fix)
	}
	return faults
}

// holdsConfigs judges a file by its start, so that a large one costs little.
func holdsConfigs(fsys fs.FS, file string) bool {
	f, err := fsys.Open(file)
	if err != nil {
		return false
	}
	defer f.Close()
	start, _ := io.ReadAll(io.LimitReader(textfile.NewReader(f), 16<<10)) // what was read will do
	return strings.Contains(string(start), "search-space") && masterField.Match(start)
}
