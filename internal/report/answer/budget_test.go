package answer_test

import (
	"strings"
	"testing"
)

func TestAVerdictHoldsTheWinnerAgainstItsBudgets(t *testing.T) {
	ranker(t, func(ask asker) {
		for name, tc := range map[string]struct {
			q      question
			ending string
		}{
			"no budget":           {question{}, "between boots."},
			"a dearer is faster":  {question{MaxCost: 2}, "between boots. The fastest ranked curve within the cap is MI355X SGLang FP8, at 90.0 tok/s/user."},
			"over the cap":        {question{MaxCost: 0.5}, "over the cap. No ranked curve is known to be within the cap at any speed."},
			"just enough power":   {question{Demand: 8000, Megawatts: 0.008}, "noise."},
			"too little for both": {question{Demand: 8000, Megawatts: 0.007}, "over the budget. No ranked deployment is known to fit."},
		} {
			verdict := ask(tc.q).Verdict
			if !strings.HasSuffix(verdict, tc.ending) {
				t.Errorf("%s: %s", name, verdict)
			}
		}
	}, record(4, 50, 1000), record(4, 90, 600, on("mi355x")))
}
