package sweep

import (
	"context"

	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

// A Variant changes every row of a plan. The zero value changes nothing.
type Variant struct {
	// Label puts its points on curves of their own.
	Label string
	// Settings are what it changes, each as --vary takes it.
	Settings []string
	// Row may be nil.
	Row      func(matrix.Row) matrix.Row
	Override recipe.Override
}

func (v Variant) rows(rows []matrix.Row) []matrix.Row {
	if v.Row == nil {
		return rows
	}
	changed := make([]matrix.Row, len(rows))
	for i, row := range rows {
		changed[i] = v.Row(row)
	}
	return changed
}

// label keeps the recipe's own label, if it has one, in front.
func (v Variant) label(own string) string {
	if own == "" || v.Label == "" {
		return own + v.Label
	}
	return own + " " + v.Label
}

// NewPlans plans each variant by itself. The plans hash each file, and fetch each
// image and model, once between them.
func NewPlans(ctx context.Context, in Inputs, variants []Variant) []*Plan {
	files, done := fileDigests{}, map[string]fetched{}
	var plans []*Plan
	for _, v := range variants {
		plan := newPlan(ctx, in, v, files)
		plan.fetched, plans = done, append(plans, plan)
	}
	return plans
}
