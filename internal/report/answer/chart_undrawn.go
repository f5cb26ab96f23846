package answer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/report/metric"
)

// lacking names what a point with these figures lacks for the y axis.
func (c *Chart) lacking(figures metric.Figures) string {
	switch {
	case figures[c.Y.Source()] == 0:
		return noFigureFor(c.Y.Label)
	case c.Y.Kind == metric.Cost:
		return "no " + c.Y.Tier + " price"
	}
	return "no provisioned power"
}

func noFigureFor(label string) string { return "no figure for “" + label + "”" }

// undrawn returns a sentence for each cause that keeps points off the chart, which names their accelerators.
func (c *Chart) undrawn() []string {
	type group struct{ lacks, owner string }
	var causes, owners []string
	counts, totals := map[group]int{}, map[string]int{}
	for _, drawn := range c.Curves {
		owner := acceleratorName(drawn.Key)
		if drawn.Overlay {
			owner = drawn.Name
		}
		if totals[owner] == 0 {
			owners = append(owners, owner)
		}
		totals[owner] += len(drawn.Points)
		for _, p := range drawn.Points {
			counts[group{p.Lacks, owner}]++
			if p.Lacks != "" && !slices.Contains(causes, p.Lacks) {
				causes = append(causes, p.Lacks)
			}
		}
	}
	sentences := []string{}
	for _, cause := range causes {
		var whole, parts []string
		for _, owner := range owners {
			n := counts[group{cause, owner}]
			if n == totals[owner] {
				whole = append(whole, fmt.Sprintf("all of %s (%s)", owner, diag.Count(n, "point")))
			} else if n > 0 {
				parts = append(parts, fmt.Sprintf("%d of the %d points of %s", n, totals[owner], owner))
			}
		}
		sentences = append(sentences, fmt.Sprintf("Not drawn, with %s: %s.", cause, strings.Join(append(whole, parts...), "; ")))
	}
	return sentences
}
