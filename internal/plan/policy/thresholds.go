// Package policy reads the rules that a project sets for its results.
package policy

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/model/floors"
)

// thresholdPaths are the places of the thresholds file: ours, then upstream's
// from the newest layout to the oldest.
var thresholdPaths = []string{
	"thresholds.yaml",
	"inferencex-e2e/infx/evals/thresholds.yaml",
	"infx/evals/thresholds.yaml",
	"utils/evals/thresholds.yaml",
	"utils/evals/thresholds.json",
}

// Thresholds holds the least score that each task of an eval must reach.
type Thresholds struct {
	// File is where they were read, or "" if the project has none.
	File string
	// MinScore is the floor of a task that the file does not name.
	MinScore float64

	defaults map[string]float64
	models   map[string]map[string]float64
}

// LoadThresholds reads a project's thresholds file. A project may have none,
// but one that cannot be read is an error, since the floors would drop.
func LoadThresholds(project fs.FS) (Thresholds, error) {
	for _, usual := range thresholdPaths {
		file, err := textfile.FindYAML(project, usual)
		if err != nil {
			return Thresholds{}, err
		}
		data, err := fs.ReadFile(project, file)
		if err == nil {
			return ParseThresholds(file, data)
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return Thresholds{}, fmt.Errorf("read the thresholds: %w", err)
		}
	}
	return Thresholds{MinScore: floors.DefaultMinScore}, nil
}

// ParseThresholds reads YAML or JSON of the form {default: {task: floor},
// models: {prefix: {task: floor}}}. A mapping with neither key is the default.
func ParseThresholds(file string, data []byte) (Thresholds, error) {
	t := Thresholds{File: file, MinScore: floors.DefaultMinScore, models: map[string]map[string]float64{}}
	var faults diag.List
	root := yamlnode.Parse(file, data, &faults)
	if root.Lookup("default") == nil && root.Lookup("models") == nil {
		t.defaults = readFloors(root)
		return t, faults.Err()
	}
	fields := root.Fields()
	t.defaults = readFloors(fields.Get("default"))
	for _, model := range distinctPairs(fields.Get("models")) {
		t.models[model.Key.Scalar()] = readFloors(model.Value)
	}
	fields.Done()
	return t, faults.Err()
}

func readFloors(n *yamlnode.Node) map[string]float64 {
	byTask := map[string]float64{}
	for _, task := range distinctPairs(n) {
		floor := task.Value.Float()
		if floor < 0 || floor > 1 {
			task.Value.Fail("bad-value", fmt.Sprintf("the floor of %s cannot be %v", task.Value.Name(), floor), "use a share from 0 to 1, such as 0.94")
		}
		byTask[task.Key.Scalar()] = floor
	}
	return byTask
}

// distinctPairs refuses names that differ only in letter case, since one would hide the other.
func distinctPairs(n *yamlnode.Node) []yamlnode.Pair {
	pairs, seen := n.Pairs(), map[string]string{}
	for _, pair := range pairs {
		name := pair.Key.Scalar()
		if other, twice := seen[floors.FoldName(name)]; twice && other != name {
			pair.Key.Fail("duplicate-key", fmt.Sprintf("%q and %q are the same name", other, name), "keep one of them")
		}
		seen[floors.FoldName(name)] = name
	}
	return pairs
}

// For returns the floors of a model prefix.
func (t Thresholds) For(prefix string) floors.Floors {
	return floors.For(prefix, t.models, t.defaults, t.MinScore)
}

// Table returns the floors of all models.
func (t Thresholds) Table() floors.Table { return floors.Table{Default: t.defaults, Models: t.models} }

// HasModel reports whether a model prefix has floors of its own.
func (t Thresholds) HasModel(prefix string) bool {
	_, ok := floors.FindName(t.models, prefix)
	return ok
}

// UnknownModels lists the entries under models that match none of prefixes.
func (t Thresholds) UnknownModels(prefixes []string) []string {
	return floors.Unmatched(t.models, prefixes)
}
