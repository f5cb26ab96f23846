package textfile

import (
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// CutYAML returns name without its .yaml or .yml, and whether it had either.
func CutYAML(name string) (stem string, ok bool) {
	if ext := path.Ext(name); ext == ".yaml" || ext == ".yml" {
		return strings.TrimSuffix(name, ext), true
	}
	return name, false
}

// FindYAML returns the name under which fsys holds a YAML file: with .yaml or
// with .yml, whichever of them name has. If there is no such file it returns
// name, so that reading it fails in the usual way. To have both is an error,
// and so is a missing file that has one of its [Lookalikes].
func FindYAML(fsys fs.FS, name string) (string, error) {
	stem, ok := CutYAML(name)
	if !ok {
		return name, nil
	}
	long, short := stem+".yaml", stem+".yml"
	_, longErr := fs.Stat(fsys, long)
	_, shortErr := fs.Stat(fsys, short)
	switch {
	case longErr == nil && shortErr == nil:
		return "", diag.WithFix(fmt.Errorf("both %s and %s exist, and only one can be read", long, short), "merge them, and delete the other")
	case longErr == nil:
		return long, nil
	case shortErr == nil:
		return short, nil
	}
	return name, refuseLookalike(fsys, name)
}
