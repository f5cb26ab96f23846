package curve

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"strings"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/upstream/dump"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

// A Member is a point and the key that places it on a curve. The key has canonical
// names, where the point has those that its record gave.
type Member struct {
	Key
	model.Point
	// Boots counts the boots in the figures of a pooled point, and is otherwise 0.
	Boots int
}

// NewMember gives a point its key. A point with no verdict is upstream's and counts
// as valid; one with no throughput has failed, whatever it says. The result
// compares with the same point as a store gives it back.
func NewMember(p model.Point) Member {
	result := dump.ResultOf(p)
	p = result.Point
	p.Identity = p.HostedAt(p.Prices)
	framework := names().Frameworks.key(p.Framework)
	m := Member{Point: p, Key: Key{
		Model:       modelKey(p.ModelPrefix, p.ModelPath),
		Hardware:    hardware.OfLabel(p.Runner),
		Framework:   framework,
		Precision:   names().Precisions.key(p.Precision),
		SpecMethod:  cmp.Or(clean(p.SpecDecoding), noSpeculation),
		Disagg:      p.Disagg || p.Decode.Count > 0 || alwaysDisaggregated(framework),
		Workload:    p.Workload,
		Label:       p.Label,
		Simulated:   p.Simulated,
		PaidByToken: p.Hosted(),
	}}
	if p.Trial != nil {
		m.Boots = p.Trial.Boots
	}
	m.Kind = cmp.Or(p.Kind, model.FixedLength)
	if !m.HasLengths() {
		m.ISL, m.OSL = 0, 0
	}
	if !m.Traffic.OpenLoop { // limits do not change what a closed loop measures
		m.Traffic = model.Traffic{}
	}
	m.SetOffloads(result.Offloads)
	if p.Launch != nil { // a stored launch names no engine but the framework
		m.Launch = new(*p.Launch)
		m.Launch.Engine = framework
	}
	// The topology takes the one form that the API's keys can hold.
	m.GPUs = cmp.Or(p.GPUs, p.Prefill.GPUs+p.Decode.GPUs, p.WorkerGPUs())
	m.Topology = resultjson.NewAPITopology(m.Topology, m.Disagg).Topology(m.Disagg)
	m.Image = strings.ReplaceAll(p.Image, "#", "/")
	if p.MethodVersion == 0 && p.Fingerprint != "" {
		m.MethodVersion = 1
	}
	m.Metrics = make(model.Metrics, len(p.Metrics))
	for name, v := range p.Metrics {
		if !math.IsInf(v, 0) && !math.IsNaN(v) {
			m.Metrics[name] = v
		}
	}
	if p.Hosted() { // whatever a file from elsewhere says
		maps.DeleteFunc(m.Metrics, func(name string, _ float64) bool { return strings.HasSuffix(name, "_gpu") })
	}
	m.Verdict = cmp.Or(p.Verdict, model.Valid)
	if _, ok := m.Value(m.ThroughputName()); !ok && p.Verdict != model.Failed {
		m.Verdict = model.Failed
		m.Reasons = append([]model.Reason{{Code: "no-throughput", Message: "the record reports no throughput"}}, p.Reasons...)
	}
	return m
}

// ThroughputName names the figure that says how much work the point did. Servers of
// embeddings and rerank count tokens in their own ways, or not at all.
func (m Member) ThroughputName() string {
	switch {
	case m.Hosted():
		return model.RequestThroughput
	case m.Generates():
		return model.TotalThroughput
	}
	return model.ItemThroughput
}

// MethodChanged reports whether we measured two points by different methods, so
// that their figures may differ though the engine did not.
func MethodChanged(a, b Member) bool {
	return a.MethodVersion != 0 && b.MethodVersion != 0 && a.MethodVersion != b.MethodVersion
}

// DescribeTopology is [model.Topology.Describe], but for upstream's disaggregated
// rows of 2025, which give all their GPUs as the TP of one server.
func (m Member) DescribeTopology() string {
	text := m.Topology.Describe()
	if rest, ok := strings.CutPrefix(text, fmt.Sprintf("TP%d", m.GPUs)); ok && m.Disagg && !m.Multinode {
		return fmt.Sprintf("%d GPUs for both roles%s", m.GPUs, rest)
	}
	return text
}

// Compare orders the points of one curve by config, topology and load.
func (m Member) Compare(other Member) int {
	return cmp.Or(
		cmp.Compare(m.ConfigKey, other.ConfigKey),
		cmp.Compare(m.GPUs, other.GPUs),
		cmp.Compare(m.DescribeTopology(), other.DescribeTopology()),
		m.Load().Compare(other.Load()),
	)
}
