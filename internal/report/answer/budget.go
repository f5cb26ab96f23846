package answer

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/infersweep/infersweep/internal/base/numeral"
)

// againstBudgets returns the sentences that hold a ranking against the cap on cost
// and the budget of power. Neither changes the order, so the first may be over them.
func (r Ranking) againstBudgets() []string {
	if len(r.Ranked) == 0 {
		return nil
	}
	return slices.Concat(r.againstCostCap(), r.againstPowerBudget())
}

func (r Ranking) againstCostCap() (sentences []string) {
	limit, first := r.Question.MaxCost, r.Ranked[0]
	if limit == 0 {
		return nil
	}
	if first.Cost > limit {
		sentences = append(sentences, fmt.Sprintf("%s costs $%s a million tokens, which is over the cap.", first.Name, numeral.Amount(first.Cost)))
	}
	fastest := slices.MaxFunc(r.Ranked, func(a, b Entry) int { return cmp.Compare(a.FastestWithinCost, b.FastestWithinCost) })
	if fastest.FastestWithinCost == 0 {
		return append(sentences, "No ranked curve is known to be within the cap at any speed.")
	}
	return append(sentences, fmt.Sprintf("The fastest ranked curve within the cap is %s, at %.1f tok/s/user.", fastest.Name, fastest.FastestWithinCost))
}

func (r Ranking) againstPowerBudget() []string {
	fits := func(e Entry) bool { return e.Capacity.KW <= 1000*r.Question.Megawatts*(1+roundingSlack) }
	known := func(e Entry) bool { return e.Capacity != nil && e.Capacity.KW > 0 }
	first := r.Ranked[0]
	if r.Question.Megawatts == 0 || !known(first) || fits(first) {
		return nil
	}
	over := fmt.Sprintf("For the demand, %s draws %s kW, which is over the budget.", first.Name, numeral.Amount(first.Capacity.KW))
	i := slices.IndexFunc(r.Ranked, func(e Entry) bool { return known(e) && fits(e) })
	if i < 0 {
		return []string{over, "No ranked deployment is known to fit."}
	}
	return []string{over, fmt.Sprintf("The first that fits is %s, at rank %d.", r.Ranked[i].Name, i+1)}
}
