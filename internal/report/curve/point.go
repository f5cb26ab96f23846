package curve

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/infersweep/infersweep/internal/base/pyjson"
	"github.com/infersweep/infersweep/internal/base/topology"
	"github.com/infersweep/infersweep/internal/result"
)

// A Topology is how a point's engine was spread over GPUs, in the fields of
// upstream's API. An engine that is not disaggregated has its one role in both
// the prefill and the decode fields, so only GPUs is a total.
type Topology struct {
	Multinode          bool `json:"is_multinode"`
	PrefillTP          int  `json:"prefill_tp"`
	PrefillEP          int  `json:"prefill_ep"`
	PrefillDPAttention bool `json:"prefill_dp_attention"`
	PrefillWorkers     int  `json:"prefill_num_workers"`
	DecodeTP           int  `json:"decode_tp"`
	DecodeEP           int  `json:"decode_ep"`
	DecodeDPAttention  bool `json:"decode_dp_attention"`
	DecodeWorkers      int  `json:"decode_num_workers"`
	PrefillGPUs        int  `json:"num_prefill_gpu"`
	DecodeGPUs         int  `json:"num_decode_gpu"`

	// The keys from here on are ours.

	GPUs    int `json:"num_gpus"`
	PP      int `json:"pp"`
	DCPSize int `json:"dcp_size"`
	PCPSize int `json:"pcp_size"`
}

// Parallelism describes the topology in a few words: "TP8 EP8 DPA".
func (t Topology) Parallelism() string {
	text := fmt.Sprintf("TP%d", t.DecodeTP)
	for _, size := range []struct {
		name string
		n    int
	}{{"PP", t.PP}, {"EP", t.DecodeEP}, {"DCP", t.DCPSize}, {"PCP", t.PCPSize}} {
		if size.n > 1 {
			text += fmt.Sprintf(" %s%d", size.name, size.n)
		}
	}
	if t.DecodeDPAttention {
		text += " DPA"
	}
	return text
}

// A Point is a record with its names made canonical.
type Point struct {
	Key
	Topology
	Conc              int                `json:"conc"`
	Image             *string            `json:"image"`
	RecipeFingerprint *string            `json:"recipe_fingerprint"`
	Metrics           map[string]float64 `json:"metrics"`

	// The keys from here on are ours.

	ConfigKey   string                     `json:"config_key,omitempty"`
	ModelPath   string                     `json:"model_path,omitempty"`
	Fingerprint string                     `json:"fingerprint,omitempty"`
	Node        string                     `json:"node,omitempty"`
	Verdict     result.Verdict             `json:"verdict"`
	Reasons     []result.Reason            `json:"reasons,omitempty"`
	Intervals   map[string]result.Interval `json:"intervals,omitempty"`
	Launch      *result.Launch             `json:"launch,omitempty"`
}

// NewPoint makes a record's names canonical. A record with no verdict is
// upstream's and counts as valid; one with no throughput has failed, whatever
// it says.
func NewPoint(r result.Record) Point {
	framework := names().Frameworks.key(r.Framework)
	gpus := cmp.Or(r.GPUs, topology.GPUs(r.TP, r.PP, r.PCPSize))
	p := Point{
		Key: Key{
			Model:       modelKey(r.ModelPrefix, r.Model),
			Hardware:    hardwareKey(r.Hardware),
			Framework:   framework,
			Precision:   names().Precisions.key(r.Precision),
			SpecMethod:  cmp.Or(clean(r.SpecDecoding), noSpeculation),
			Disagg:      r.Disagg || alwaysDisaggregated(framework),
			Workload:    Workload{SingleTurn, Length(r.ISL), Length(r.OSL)},
			OffloadMode: "off",
			Label:       r.Label,
			Simulated:   r.Simulated,
		},
		Topology: Topology{
			Multinode: r.Multinode,
			PrefillTP: r.TP, PrefillEP: max(r.EP, 1), PrefillDPAttention: r.DPAttention, PrefillGPUs: gpus,
			DecodeTP: r.TP, DecodeEP: max(r.EP, 1), DecodeDPAttention: r.DPAttention, DecodeGPUs: gpus,
			GPUs: gpus, PP: max(r.PP, 1), DCPSize: max(r.DCPSize, 1), PCPSize: max(r.PCPSize, 1),
		},
		Conc:              r.Conc,
		Image:             optional(strings.ReplaceAll(r.Image, "#", "/")),
		RecipeFingerprint: optional(r.RecipeFingerprint),
		Metrics:           make(map[string]float64, len(r.Metrics)),
		ConfigKey:         r.ConfigKey,
		ModelPath:         r.Model,
		Fingerprint:       r.Fingerprint,
		Node:              r.Node,
		Intervals:         r.Intervals,
		Launch:            r.Launch,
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

// Compare orders the points of one curve by config, topology and concurrency.
func (p Point) Compare(other Point) int {
	return cmp.Or(
		cmp.Compare(p.ConfigKey, other.ConfigKey),
		cmp.Compare(p.GPUs, other.GPUs),
		cmp.Compare(p.Parallelism(), other.Parallelism()),
		cmp.Compare(p.Conc, other.Conc),
	)
}
