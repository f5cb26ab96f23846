package checks

import (
	"fmt"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/gate/review"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/compare"
	"github.com/infersweep/infersweep/internal/report/curve"
)

var endToEnd = model.MetricName("median", model.E2EL)

// checkFrontier asks that each measured curve have enough points on its frontier to be read.
func checkFrontier(c *checker, f *findings) {
	least := c.Policy.MinFrontierPoints
	f.skip("no run has points of the head")
	if c.evidence == nil {
		return
	}
	for _, measured := range compare.PointSide("", c.evidence.Points()).Curves {
		f.passByDefault("the frontiers were counted, against %s", diag.Count(least, "point"))
		n := len(curve.Frontier(slices.Concat(measured.Members(), c.evidence.Kept[measured.Key]), endToEnd, model.TotalThroughput))
		message := fmt.Sprintf("%s has %s on its frontier of throughput against latency", review.Quote(measured.Key.FullName()), diag.Count(n, "point"))
		if n >= least {
			f.pass(nowhere, "frontier", message).placeIn(c.evidence.Results.Name())
		} else {
			c.advise(f, 14, nowhere, "thin-frontier", fmt.Sprintf("%s, fewer than %d", message, least), "add concurrencies or topologies").placeIn(c.evidence.Results.Name())
		}
	}
}
