package matrixjson

import (
	"slices"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/upstream/pyjson"
)

// A PlanRow is a row of a plan.
type PlanRow struct {
	Fields ordered.Object
	// Workload is the key that a throughput row is listed under, such as "8k1k" or "agentic".
	Workload string
}

func (r PlanRow) has(key string) bool {
	_, ok := r.Fields.Get(key)
	return ok
}

// Plan writes the rows that a change asks for, and its changelog metadata, on one line.
func Plan(throughput, evals []PlanRow, metadata ordered.Object) ([]byte, error) {
	single, multi := ordered.Object{}, ordered.Object{}
	for _, r := range throughput {
		buckets := &single
		if r.has("prefill") {
			buckets = &multi
		}
		row := r.withDefaults()
		row.Set("recipe-fingerprint", Fingerprint(r.Fields))
		rows, _ := buckets.Get(r.Workload)
		bucket, _ := rows.([]any)
		buckets.Set(r.Workload, append(bucket, row))
	}
	evalsOf := func(multiNode, agentic bool) (rows []any) {
		for _, r := range evals {
			if r.has("prefill") == multiNode && (r.Workload == "agentic") == agentic {
				rows = append(rows, r.withDefaults())
			}
		}
		return rows
	}
	return pyjson.Style{Compact: true, Unicode: true}.Marshal(ordered.Object{
		{Key: "single_node", Value: single},
		{Key: "multi_node", Value: multi},
		{Key: "evals", Value: evalsOf(false, false)},
		{Key: "agentic_evals", Value: evalsOf(false, true)},
		{Key: "multinode_evals", Value: evalsOf(true, false)},
		{Key: "multinode_agentic_evals", Value: evalsOf(true, true)},
		{Key: "changelog_metadata", Value: metadata},
	})
}

// withDefaults returns the row as upstream's schema prints it again: with its
// defaults, and with no null.
func (r PlanRow) withDefaults() ordered.Object {
	row := slices.Clone(r.Fields)
	for i, m := range row {
		written, ok := m.Value.(ordered.Object)
		if !ok {
			continue
		}
		inner := slices.DeleteFunc(slices.Clone(written), func(m ordered.Member) bool { return m.Value == nil })
		if _, ok := written.Get("additional-settings"); !ok && (m.Key == "prefill" || m.Key == "decode") {
			inner.Set("additional-settings", []any{})
		}
		row[i].Value = inner
	}
	fixedLength := r.has("isl")
	if fixedLength && !r.has("eval-only") {
		row.Set("eval-only", false)
	}
	if fixedLength && r.has("prefill") && !r.has("eval-all-concs") {
		row.Set("eval-all-concs", false)
	}
	return row
}
