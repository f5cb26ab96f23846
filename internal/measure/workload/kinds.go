package workload

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/measure/load"
)

// The keys of the kinds in job.json.
const (
	fixedKey  = "load"
	replayKey = "replay"
	evalKey   = "eval"
)

// kinds makes an empty workload of each kind. Every point in job.json has its
// [Traits.Probe] under the key of the fixed kind, so that one is tried last.
var kinds = []func(probe load.Spec) Workload{
	func(probe load.Spec) Workload { return &Eval{Model: probe.Model, ServedModel: probe.ServedModel} },
	func(load.Spec) Workload { return new(Replay) },
	func(load.Spec) Workload { return new(Fixed) },
}

// Encode returns the members that a workload adds to its point in job.json.
func Encode(w Workload) ordered.Object {
	traits := w.Traits()
	var members ordered.Object
	members.Set(fixedKey, traits.Probe)
	members.Set(traits.Key, w)
	return members
}

// Decode reads the workload of a point in job.json.
func Decode(point []byte) (Workload, error) {
	var members map[string]json.RawMessage
	if err := json.Unmarshal(point, &members); err != nil {
		return nil, err
	}
	if members[fixedKey] == nil {
		return nil, errors.New("a point has no workload")
	}
	var probe load.Spec
	if err := json.Unmarshal(members[fixedKey], &probe); err != nil {
		return nil, fmt.Errorf("read a point's %s: %w", fixedKey, err)
	}
	var w Workload
	for _, empty := range kinds {
		w = empty(probe)
		if members[w.Traits().Key] != nil {
			break
		}
	}
	return w, json.Unmarshal(members[w.Traits().Key], w)
}

// sameJSON reports whether two workloads would be written alike.
func sameJSON(a, b Workload) bool {
	x, _ := json.Marshal(a) // plain data
	y, _ := json.Marshal(b)
	return bytes.Equal(x, y)
}
