package curve

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/infersweep/infersweep/internal/base/hardware"
	"github.com/infersweep/infersweep/internal/base/pyjson"
	"github.com/infersweep/infersweep/internal/result"
)

// A Point is a record with its names made canonical.
type Point struct {
	Key
	Topology
	Conc              int                `json:"conc"`
	Image             *string            `json:"image"`
	RecipeFingerprint *string            `json:"recipe_fingerprint"`
	Metrics           map[string]float64 `json:"metrics"`

	// The keys from here on are ours.

	ConfigKey     string                     `json:"config_key,omitempty"`
	ModelPath     string                     `json:"model_path,omitempty"`
	Fingerprint   string                     `json:"fingerprint,omitempty"`
	ImageDigest   string                     `json:"image_digest,omitempty"`
	ModelRevision string                     `json:"model_revision,omitempty"`
	EngineVersion string                     `json:"engine_version,omitempty"`
	Packed        bool                       `json:"packed,omitempty"`
	Node          string                     `json:"node,omitempty"`
	Verdict       result.Verdict             `json:"verdict"`
	Reasons       []result.Reason            `json:"reasons,omitempty"`
	Notes         []result.Reason            `json:"notes,omitempty"`
	Intervals     map[string]result.Interval `json:"intervals,omitempty"`
	Launch        *result.Launch             `json:"launch,omitempty"`
	// MethodVersion is that of our measuring, and 0 for a point that we did not measure.
	MethodVersion int `json:"method_version,omitempty"`
}

// NewPoint makes a record's names canonical. A record with no verdict is
// upstream's and counts as valid; one with no throughput has failed, whatever
// it says. A replay's nested figures need source.PointOf.
func NewPoint(r result.Record) Point {
	framework := names().Frameworks.key(r.Framework)
	_, decode := r.Workers()
	disagg := r.Disagg || decode.Count > 0 || alwaysDisaggregated(framework)
	p := Point{
		Key: Key{
			Model:       modelKey(r.ModelPrefix, r.Model),
			Hardware:    hardware.OfLabel(r.Hardware),
			Framework:   framework,
			Precision:   names().Precisions.key(r.Precision),
			SpecMethod:  cmp.Or(clean(r.SpecDecoding), noSpeculation),
			Disagg:      disagg,
			Workload:    Workload{SingleTurn, Length(r.ISL), Length(r.OSL)},
			OffloadMode: "off",
			Label:       r.Label,
			Simulated:   r.Simulated,
		},
		Topology:          newTopology(r.Identity, disagg),
		Conc:              r.Conc,
		Image:             optional(strings.ReplaceAll(r.Image, "#", "/")),
		RecipeFingerprint: optional(r.RecipeFingerprint),
		Metrics:           make(map[string]float64, len(r.Metrics)),
		ConfigKey:         r.ConfigKey,
		ModelPath:         r.Model,
		Fingerprint:       r.Fingerprint,
		ImageDigest:       r.ImageDigest,
		ModelRevision:     r.ModelRevision,
		EngineVersion:     r.EngineVersion,
		Packed:            r.Packed,
		Node:              r.Node,
		Notes:             r.Notes,
		MethodVersion:     methodVersion(r),
		Intervals:         r.Intervals,
		Launch:            r.Launch,
	}
	if r.Agentic != nil {
		if p.Workload = (Workload{BenchmarkType: AgenticTraces}); r.Offloads() {
			p.OffloadMode = "on"
		}
	}
	for _, m := range r.Metrics {
		if v, ok := pyjson.Number(m.Value); ok && !math.IsInf(v, 0) && !math.IsNaN(v) {
			p.Metrics[m.Key] = v
		}
	}
	if _, ok := p.Value(Throughput); !ok && r.Verdict != result.Failed {
		r.Reasons = append([]result.Reason{{Code: "no-throughput", Message: "the record reports no throughput"}}, r.Reasons...)
		r.Verdict = result.Failed
	}
	p.Verdict, p.Reasons = cmp.Or(r.Verdict, result.Valid), r.Reasons
	return p
}

// methodVersion is 1 for a record of ours that states none.
func methodVersion(r result.Record) int {
	if r.MethodVersion == 0 && r.Fingerprint != "" {
		return 1
	}
	return r.MethodVersion
}

// MethodChanged reports whether we measured two points by different methods, so
// that their figures may differ though the engine did not.
func MethodChanged(a, b Point) bool {
	return a.MethodVersion != 0 && b.MethodVersion != 0 && a.MethodVersion != b.MethodVersion
}

func optional(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

// Curve returns the key of the curve that p lies on. An agentic curve mixes
// points with and without speculation.
func (p Point) Curve() Key {
	key := p.Key
	if key.BenchmarkType == AgenticTraces {
		key.SpecMethod = noSpeculation
	}
	return key
}

// Parallelism is that of the topology, but for upstream's disaggregated rows of
// 2025, which give all their GPUs as the TP of one server.
func (p Point) Parallelism() string {
	text := p.Topology.Parallelism()
	if rest, ok := strings.CutPrefix(text, fmt.Sprintf("TP%d", p.GPUs)); ok && p.Disagg && !p.Multinode {
		return fmt.Sprintf("%d GPUs for both roles%s", p.GPUs, rest)
	}
	return text
}

// Compare orders the points of one curve by config, topology and concurrency.
func (p Point) Compare(other Point) int {
	return cmp.Or(
		cmp.Compare(p.ConfigKey, other.ConfigKey),
		cmp.Compare(p.GPUs, other.GPUs),
		cmp.Compare(p.Parallelism(), other.Parallelism()),
		cmp.Compare(p.Conc, other.Conc),
	)
}
