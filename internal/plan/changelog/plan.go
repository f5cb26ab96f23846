package changelog

import (
	"context"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/upstream/pyjson"
)

// A Plan is what a change asks to have measured.
type Plan struct {
	BaseRef, HeadRef string  // as given
	Entries          []Entry // the new ones, in file order
	// Throughput rows have no eval mark, and Evals rows are all eval-only.
	Throughput, Evals []matrix.Row
	// Catalog is the head's, which the rows come from.
	Catalog  *catalog.Catalog
	Warnings diag.List
}

// Rows returns all rows of the plan, throughput first.
func (p *Plan) Rows() []matrix.Row { return slices.Concat(p.Throughput, p.Evals) }

// MakePlan returns the plan of upstream's utils/process_changelog.py. Faults of
// the change come as a [diag.List].
func MakePlan(ctx context.Context, o Options) (*Plan, error) {
	c, err := openChange(ctx, o)
	if err != nil {
		return nil, err
	}
	defer c.repo.Close()
	if faults := conflictFault(c.head.log, c.runFix()); faults != nil {
		return nil, faults
	}
	d, behind, err := c.diffWithHistory(ctx)
	if err != nil {
		return nil, err
	}
	if behind && !c.head.later() { // only a later dialect plans from the fork
		only := d.lost() == 0
		if d = compare(c.base.log, c.head.log); d.lost() > 0 {
			return nil, diag.List{c.behindFault(ruleDeletedLine, only)}
		}
	}
	faults := d.lostFaults(ruleDeletedLine, ruleDeletedLine, c.runFix())
	for _, p := range d.corrected {
		if len(d.added) > 0 || (links{}).fault(p.head.read().PRLink) != "" {
			faults = append(faults, editFault(d.head, p, ruleDeletedLine))
		}
	}
	for _, b := range d.touched() {
		faults = append(faults, b.faults(c.head.later())...)
	}
	p, err := c.plan(ctx, d)
	if err != nil {
		return nil, err
	}
	if p.Warnings = slices.Concat(faults, p.faults); p.Warnings.Err() != nil {
		return nil, p.Warnings
	}
	return p.Plan, nil
}

// MarshalJSON writes the plan as upstream does, on one line.
func (p *Plan) MarshalJSON() ([]byte, error) {
	single, multi := ordered.Object{}, ordered.Object{}
	for _, r := range p.Throughput {
		buckets := &single
		if r.MultiNode() {
			buckets = &multi
		}
		rows, _ := buckets.Get(r.Workload())
		bucket, _ := rows.([]any)
		buckets.Set(r.Workload(), append(bucket, append(rowJSON(r), ordered.Member{Key: "recipe-fingerprint", Value: r.Fingerprint()})))
	}
	evals := func(multiNode, agentic bool) (rows []any) {
		for _, r := range p.Evals {
			if r.MultiNode() == multiNode && r.Agentic() == agentic {
				rows = append(rows, rowJSON(r))
			}
		}
		return rows
	}
	return pyjson.Style{Compact: true, Unicode: true}.Marshal(ordered.Object{
		{Key: "single_node", Value: single},
		{Key: "multi_node", Value: multi},
		{Key: "evals", Value: evals(false, false)},
		{Key: "agentic_evals", Value: evals(false, true)},
		{Key: "multinode_evals", Value: evals(true, false)},
		{Key: "multinode_agentic_evals", Value: evals(true, true)},
		{Key: "changelog_metadata", Value: p.Metadata()},
	})
}

// Metadata returns the change and its entries, as changelog_metadata.json holds them.
func (p *Plan) Metadata() ordered.Object {
	return ordered.Object{{Key: "base_ref", Value: p.BaseRef}, {Key: "head_ref", Value: p.HeadRef}, {Key: "entries", Value: append([]Entry{}, p.Entries...)}}
}

// rowJSON returns a row as upstream's schema prints it again: with its
// defaults, and with no null.
func rowJSON(r matrix.Row) ordered.Object {
	row := r.JSON()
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
	if r.Scenario == catalog.Fixed {
		row.Set("eval-only", r.EvalOnly)
		if r.MultiNode() {
			row.Set("eval-all-concs", r.EvalAllConcs)
		}
	}
	return row
}
