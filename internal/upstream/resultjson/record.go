// Package resultjson is the codec of a point's files, which keep upstream's formats.
//
// The raw file is the load generator's account of one point, in the format of
// upstream's benchmark_serving.py. The record adds what was measured, and has the
// figures in seconds and in tokens a second for each GPU, as upstream's
// process_result.py does. Upstream's keys keep their names, types and values, and
// ours stand beside them.
package resultjson

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
)

// AgenticScenario is the scenario_type of a trace replay.
const AgenticScenario = "agentic-coding"

// Record is a [model.Point] as result.json and agg_bmk.json have it: one flat object.
type Record struct{ model.Point }

// recordKeys are all of a record's keys but its figures and its details.
type recordKeys struct {
	identityKeys
	model.Check
	bootKeys
	MethodVersion int                `json:"method_version,omitempty"`
	Packed        bool               `json:"packed,omitempty"`
	EngineMetrics map[string]float64 `json:"engine_metrics,omitempty"`
	PowerReasons  []model.Reason     `json:"power_reasons,omitempty"`
	Diagnosis     *model.Diagnosis   `json:"diagnosis,omitempty"`
}

var singleNodeKeys = []string{"tp", "pp", "dcp_size", "pcp_size", "ep", "dp_attention"}

// replayKeys are the keys of a replay's record that hold its details.
var replayKeys = []string{
	"scenario_type", "kv_offloading", "kv_offload_backend", "request_accounting", "dataset",
	"request_metrics", "server_metrics", "warnings", "client", "replay",
}

// Object returns the record's keys and values, in order.
func (r Record) Object() (ordered.Object, error) {
	var fields ordered.Object
	keys := recordKeys{identityKeysOf(r.Identity), r.Check, bootKeysOf(r.Boot), r.MethodVersion, r.Packed, r.EngineMetrics, r.PowerReasons, r.Diagnosis}
	if err := ordered.Convert(keys, &fields); err != nil {
		return nil, err
	}
	if r.Multinode {
		fields = fields.Without(singleNodeKeys...)
	}
	var figures ordered.Object
	for _, name := range r.Metrics.Names() {
		var value any = r.Metrics[name]
		if metric, _ := model.LookupMetric(name); metric.Count && r.Metrics[name] == math.Trunc(r.Metrics[name]) {
			value = int64(r.Metrics[name])
		}
		figures = append(figures, ordered.Member{Key: name, Value: value})
	}
	verdict := slices.IndexFunc(fields, func(m ordered.Member) bool { return m.Key == "verdict" })
	fields = slices.Insert(fields, verdict, figures...)
	if r.Kind == model.Replay {
		fields.Set("scenario_type", AgenticScenario)
		fields.Set("kv_offloading", cmp.Or(r.KVOffloading, "none"))
	}
	for _, m := range r.Details {
		fields.Set(m.Key, m.Value)
	}
	return fields, nil
}

// MarshalJSON writes [Record.Object].
func (r Record) MarshalJSON() ([]byte, error) {
	fields, err := r.Object()
	if err != nil {
		return nil, err
	}
	return fields.MarshalJSON()
}

// UnmarshalJSON takes every number that is not part of the identity as a figure.
func (r *Record) UnmarshalJSON(data []byte) error {
	var all, identity ordered.Object
	var k recordKeys
	if err := cmp.Or(all.UnmarshalJSON(data), json.Unmarshal(data, &k)); err != nil {
		return err
	}
	r.Point = model.Point{
		Identity: k.identity(), Check: k.Check, Boot: k.boot(k.Framework),
		MethodVersion: k.MethodVersion, Packed: k.Packed, EngineMetrics: k.EngineMetrics, PowerReasons: k.PowerReasons, Diagnosis: k.Diagnosis,
	}
	if strings.HasPrefix(textOf(all, "scenario_type"), "agentic") {
		r.Kind, r.KVOffloading, r.Details = model.Replay, textOf(all, "kv_offloading"), all.Only(replayKeys...)
		if r.Multinode { // upstream sums up both roles in these
			r.Details = append(r.Details, all.Only("tp", "ep", "dp_attention")...)
		}
	}
	if err := ordered.Convert(k.identityKeys, &identity); err != nil {
		return err
	}
	for _, m := range all.Without("method_version") {
		_, isIdentity := identity.Get(m.Key)
		if n, isNumber := ordered.Number(m.Value); isNumber && !isIdentity {
			r.Metrics.Set(m.Key, n)
		}
	}
	return nil
}

func textOf(o ordered.Object, key string) string {
	value, _ := o.Get(key)
	text, _ := value.(string)
	return text
}

// Records are points that are written as an array of [Record].
type Records []model.Point

// MarshalJSON writes the array.
func (all Records) MarshalJSON() ([]byte, error) {
	return ordered.Marshal(convert(all, func(p model.Point) Record { return Record{p} }))
}

// UnmarshalJSON reads the array.
func (all *Records) UnmarshalJSON(data []byte) error {
	var records []Record
	err := json.Unmarshal(data, &records)
	*all = convert(records, func(r Record) model.Point { return r.Point })
	return err
}

func convert[From, To any](from []From, each func(From) To) []To {
	to := make([]To, len(from))
	for i, item := range from {
		to[i] = each(item)
	}
	return to
}
