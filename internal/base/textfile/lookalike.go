package textfile

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// nearYAML matches the endings of a file that is meant to be read as YAML. An
// editor may have added one. Those of a copy, such as .bak, are not among them.
var nearYAML = regexp.MustCompile(`(?i)(\.(ya?ml|ymal|yam|toml))+(\.txt)?\s*$`)

// CutNearYAML returns name without an ending that is or resembles that of YAML,
// such as .YAML or .yaml.txt, and whether it had one.
func CutNearYAML(name string) (stem string, ok bool) {
	stem = nearYAML.ReplaceAllString(name, "")
	return stem, stem != name
}

// likelyFolders are where a file of a project is often put by mistake.
var likelyFolders = []string{".", "configs", "config", "recipes", ".infersweep", "inferencex-e2e"}

// Lookalikes returns the files that seem meant to be the YAML file name, and
// are not read as that: Prices.yaml, price.yml, prices.yaml.txt, configs/prices.yaml.
func Lookalikes(fsys fs.FS, name string) (found []string) {
	stem, _ := CutYAML(name)
	folders := append([]string{path.Dir(name)}, likelyFolders...)
	for i, folder := range folders {
		if slices.Index(folders, folder) < i {
			continue
		}
		entries, _ := fs.ReadDir(fsys, folder) // most do not exist
		for _, entry := range entries {
			file := path.Join(folder, entry.Name())
			theirs, near := CutNearYAML(entry.Name())
			if near && !entry.IsDir() && loosely(theirs) == loosely(path.Base(stem)) && file != stem+".yaml" && file != stem+".yml" {
				found = append(found, file)
			}
		}
	}
	return found
}

var punctuation = strings.NewReplacer("-", "", "_", "", ".", "", " ", "")

// loosely drops the case, the punctuation and the plural of a name.
func loosely(stem string) string {
	return strings.TrimSuffix(punctuation.Replace(strings.ToLower(stem)), "s")
}

// refuseLookalike is for a YAML file that does not exist. If another seems
// meant to be it, going on with defaults would ignore what the user wrote.
func refuseLookalike(fsys fs.FS, name string) error {
	found := Lookalikes(fsys, name)
	if found == nil {
		return nil
	}
	return diag.WithFix(fmt.Errorf("%s is not read, since the file must be %s", found[0], name),
		"move it to %s, or give it a different name if it is something else", name)
}
