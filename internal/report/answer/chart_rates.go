package answer

import (
	"slices"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/store"
)

// rateStatus is the status of a point that was measured at a rate.
func rateStatus(p store.Entry) string {
	switch {
	case !p.Sustained():
		return "not_sustained"
	case p.Verdict == model.Suspect:
		return "suspect"
	case !p.WithinLimits():
		return overLimits
	}
	return "within_limits"
}

// joinRates gives a curve a stretch for each deployment, straight from one sustained
// rate to the next. Its frontier is the points within the limits.
func joinRates(drawn *ChartCurve, stored store.Curve) {
	paths := make([][][2]float64, len(stored.Points)) // by the deployment's first point
	for i, p := range drawn.Points {
		if p.Lacks != "" || p.Verdict != model.Valid {
			continue
		}
		first := slices.IndexFunc(stored.Points, func(other store.Entry) bool { return sameDeployment(other, stored.Points[i]) })
		paths[first] = append(paths[first], [2]float64{p.X, p.Y})
		if stored.Points[i].WithinLimits() {
			drawn.Frontier = append(drawn.Frontier, i)
		}
	}
	slices.SortStableFunc(drawn.Frontier, func(a, b int) int { return curve.Better(drawn.Points[a].X, drawn.Points[b].X, true) })
	for _, path := range paths {
		if len(path) > 1 {
			drawn.Line = append(drawn.Line, Stretch{Curve: drawn.ID, Path: path})
		}
	}
}

// markHighestRates marks, among the first curves, the one of each accelerator that
// serves the highest rate for each GPU.
func (c *Chart) markHighestRates(latest []store.Curve) {
	ranking := usualRanking(c.Subject, c.X, c.Prices)
	best, highest := map[string]int{}, map[string]float64{}
	for i, stored := range latest {
		name := acceleratorName(stored.Key)
		if _, seen := best[name]; !seen {
			best[name] = i
		}
		if offer, _ := ranking.pointOffer(stored); offer != nil && offer.Value > highest[name] {
			best[name], highest[name] = i, offer.Value
		}
	}
	for _, i := range best {
		c.Curves[i].BestPerChip = true
	}
}
