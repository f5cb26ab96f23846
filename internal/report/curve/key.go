package curve

import (
	"cmp"

	"github.com/infersweep/infersweep/internal/model"
)

// A Key is the identity of a curve. Topology is no part of it.
type Key struct {
	Model      string `json:"model"`
	Hardware   string `json:"hardware"`
	Framework  string `json:"framework"`
	Precision  string `json:"precision"`
	SpecMethod string `json:"spec_method"`
	Disagg     bool   `json:"disagg"`
	model.Workload
	OffloadMode string `json:"offload_mode"`
	Label       string `json:"label,omitempty"`
	Simulated   bool   `json:"simulated"`
	// PaidByToken is set for a hosted API, which has no GPUs.
	PaidByToken bool `json:"hosted,omitempty"`
}

const noSpeculation = "none"

// Series is upstream's id of a legend entry, such as b200_trt_mtp. Curves that
// differ in precision or label share one.
func (k Key) Series() string {
	if k.SpecMethod == noSpeculation {
		return k.Hardware + "_" + k.Framework
	}
	return k.Hardware + "_" + k.Framework + "_" + k.SpecMethod
}

// Compare orders curves by model, workload and name.
func (k Key) Compare(other Key) int {
	return cmp.Or(
		cmp.Compare(k.Model, other.Model),
		k.Workload.Compare(other.Workload),
		cmp.Compare(k.Name(), other.Name()),
		cmp.Compare(k.Series(), other.Series()),
		cmp.Compare(k.Label, other.Label),
	)
}

// Curve returns the key of the curve that a point with this key lies on. An agentic
// curve mixes points with and without speculation.
func (k Key) Curve() Key {
	if k.Kind == model.Replay {
		k.SpecMethod = noSpeculation
	}
	return k
}

// Unnamed returns the key without the name of its data. The same content is the same
// workload, whatever its file was called.
func (k Key) Unnamed() Key {
	k.Data.Name = ""
	return k
}

// SetOffloads sets OffloadMode.
func (k *Key) SetOffloads(on bool) {
	k.OffloadMode = "off"
	if on {
		k.OffloadMode = "on"
	}
}
