package review

import (
	"fmt"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/compare"
	"github.com/infersweep/infersweep/internal/report/curve"
)

const endToEnd = "median_e2el"

// checkFrontier asks that each measured curve have enough points on its frontier to be read.
func checkFrontier(c *change, f *findings) {
	least := c.policy.MinFrontierPoints
	if f.skip("no run has points of the head"); c.evidence == nil {
		return
	}
	for _, measured := range compare.PointSide("", c.evidence.points()).Curves {
		f.judged("the frontiers were counted, against %s", diag.Count(least, "point"))
		n := len(curve.Frontier(slices.Concat(measured.Members(), c.evidence.kept[measured.Key]), endToEnd, model.TotalThroughput))
		message := fmt.Sprintf("%s has %s on its frontier of throughput against latency", q(curveName(measured.Key)), diag.Count(n, "point"))
		if n >= least {
			f.pass(nowhere, "frontier", message).in(c.evidence.name())
		} else {
			c.advise(f, 14, nowhere, "thin-frontier", fmt.Sprintf("%s, fewer than %d", message, least), "add concurrencies or topologies").in(c.evidence.name())
		}
	}
}

func curveName(key curve.Key) string { return key.Model + " " + key.Sequence() + " " + key.Name() }
