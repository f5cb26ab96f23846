// Package policy reads the rules that a project sets for its results.
package policy

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
)

// DefaultMinScore is upstream's floor for a task that has no threshold.
const DefaultMinScore = 0.85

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
	for _, path := range thresholdPaths {
		data, err := fs.ReadFile(project, path)
		if err == nil {
			return ParseThresholds(path, data)
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return Thresholds{}, fmt.Errorf("read the thresholds: %w", err)
		}
	}
	return Thresholds{MinScore: DefaultMinScore}, nil
}

// ParseThresholds reads YAML or JSON of the form {default: {task: floor},
// models: {prefix: {task: floor}}}. A mapping with neither key is the default.
func ParseThresholds(file string, data []byte) (Thresholds, error) {
	t := Thresholds{File: file, MinScore: DefaultMinScore, models: map[string]map[string]float64{}}
	var faults diag.List
	root := yamlnode.Parse(file, data, &faults)
	if root.Lookup("default") == nil && root.Lookup("models") == nil {
		t.defaults = floors(root)
		return t, faults.Err()
	}
	fields := root.Fields()
	t.defaults = floors(fields.Get("default"))
	for _, model := range fields.Get("models").Pairs() {
		t.models[model.Key.Scalar()] = floors(model.Value)
	}
	fields.Done()
	return t, faults.Err()
}

func floors(n *yamlnode.Node) map[string]float64 {
	byTask := map[string]float64{}
	for _, task := range n.Pairs() {
		floor := task.Value.Float()
		if floor < 0 || floor > 1 {
			task.Value.Fail("bad-value", fmt.Sprintf("the floor of %s cannot be %v", task.Value.Name(), floor), "use a share from 0 to 1, such as 0.94")
		}
		byTask[task.Key.Scalar()] = floor
	}
	return byTask
}

// Floors are the thresholds that apply to one model.
type Floors struct {
	Prefix   string             `json:"model_prefix"`
	Model    map[string]float64 `json:"model,omitempty"`
	Default  map[string]float64 `json:"default,omitempty"`
	MinScore float64            `json:"min_score"`
}

// For returns the floors of a model prefix, which must match whole.
func (t Thresholds) For(prefix string) Floors {
	return Floors{prefix, t.models[prefix], t.defaults, t.MinScore}
}

// Of returns the least score of a task, and the rule that gave it:
// "models.PREFIX", "default" or "min-score".
func (f Floors) Of(task string) (floor float64, rule string) {
	if floor, ok := f.Model[task]; ok {
		return floor, "models." + f.Prefix
	}
	if floor, ok := f.Default[task]; ok {
		return floor, "default"
	}
	return f.MinScore, "min-score"
}
