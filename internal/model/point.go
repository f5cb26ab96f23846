package model

import (
	"github.com/infersweep/infersweep/internal/base/ordered"
)

// Identity says what a point measured. The sweep sets it, never the job.
type Identity struct {
	// Runner is the runner label, which names the hardware.
	Runner string
	Image  string
	// ModelPath is the checkpoint, and ModelPrefix the catalog's short name for it.
	ModelPath, ModelPrefix string
	Framework, Precision   string
	SpecDecoding           string
	Disagg                 bool
	Topology
	Workload
	// Conc is the concurrency, and Rate the offered requests a second. See [Load].
	Conc int
	Rate float64
	// Router is the catalog's description of it.
	Router     ordered.Object
	KVTransfer string
	// KVOffloading is where a replay's engine keeps KV cache besides its GPUs, such
	// as "dram". It is "none" or empty for nowhere.
	KVOffloading string

	ConfigKey string
	// Label names a series of its own: points with different labels never share
	// a curve.
	Label string
	// RecipeFingerprint is upstream's hash of the row.
	RecipeFingerprint string
	Fingerprint       Fingerprint
	// Prices are set for a hosted API. See [Identity.Hosted].
	Prices TokenPrices
	// Trial is set in an experiment.
	Trial *Trial
}

// Offloads reports whether the engine kept KV cache outside its GPUs.
func (id Identity) Offloads() bool { return id.KVOffloading != "" && id.KVOffloading != "none" }

const needsCodec = "a point has no JSON form of its own; use a codec, such as resultjson"

// MarshalJSON panics, so that no file, route or hash gets Go's field names by mistake.
func (Identity) MarshalJSON() ([]byte, error) { panic(needsCodec) }

// UnmarshalJSON panics, so that no file is read as an empty point by mistake.
func (*Identity) UnmarshalJSON([]byte) error { panic(needsCodec) }

// Boot is what all the points and evals of one boot of an engine have in common.
type Boot struct {
	// Launch is nil for an endpoint, and for upstream's points. See [Launch.Summary].
	Launch *Launch
	Node   string
	// Phases holds the seconds that each phase took, by its name.
	Phases                                    map[string]float64
	ImageDigest, ModelRevision, EngineVersion string
}

// Place is where a result lies in its run folder. It is zero for one from elsewhere.
type Place struct {
	Job    string
	Folder string // within the job's
}

// A Point is the measured result of one row at one load.
type Point struct {
	Identity
	// Metrics holds every figure. A failed point has counts at most, and no speeds.
	Metrics Metrics
	Check
	Boot
	Place
	// MethodVersion is the version of the load generator's method. It is 0 in
	// upstream's points, and in our files of version 1.
	MethodVersion int
	// Packed is set when other jobs shared the machine.
	Packed bool
	// EngineMetrics holds what the engine itself reported for this point.
	EngineMetrics map[string]float64
	// Diagnosis is nil for a point that we did not watch.
	Diagnosis *Diagnosis
	// PowerReasons says why a point has no power figures. It has no bearing on
	// the verdict.
	PowerReasons []Reason
	// Details is the workload's own report, which its record keeps beside the figures.
	Details ordered.Object
}

// Metric returns the figure with this name.
func (p Point) Metric(name string) (float64, bool) {
	v, ok := p.Metrics[name]
	return v, ok
}
