package changelog

import (
	"context"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/upstream/matrixjson"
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
	return matrixjson.Plan(planRows(p.Throughput), planRows(p.Evals), p.Metadata())
}

func planRows(rows []matrix.Row) []matrixjson.PlanRow {
	out := make([]matrixjson.PlanRow, len(rows))
	for i, r := range rows {
		out[i] = matrixjson.PlanRow{Fields: r.JSON(), Workload: r.Workload()}
	}
	return out
}

// Metadata returns the change and its entries, as changelog_metadata.json holds them.
func (p *Plan) Metadata() ordered.Object {
	return ordered.Object{{Key: "base_ref", Value: p.BaseRef}, {Key: "head_ref", Value: p.HeadRef}, {Key: "entries", Value: append([]Entry{}, p.Entries...)}}
}
