package answer

import (
	"fmt"
	"slices"

	"github.com/infersweep/infersweep/internal/report/store"
)

// curveNotes tells of the runs that are held back from some curves, and of curves
// that we measured by different methods. It is never nil.
func curveNotes(curves []store.Curve) []string {
	notes := []string{}
	var methods []int
	for _, c := range curves {
		if n := len(c.HeldBack); n > 0 {
			notes = append(notes, fmt.Sprintf("%s does not show run %d, which was launched or measured in another way and lacks some of its valid points. "+
				"See that run with --run %[2]d. To replace the curve, measure the whole config, or: infersweep runs publish %[2]d --replace", c.Name(), c.HeldBack[n-1].ID))
		}
		for _, p := range c.Points {
			if p.MethodVersion != 0 && !slices.Contains(methods, p.MethodVersion) {
				methods = append(methods, p.MethodVersion)
			}
		}
	}
	if len(methods) > 1 {
		notes = append(notes, "Our method of measuring changed between these results, so a gap may be ours and not the engines'. Measure the older ones again.")
	}
	return notes
}
