package answer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/report/peer"
	"github.com/infersweep/infersweep/internal/report/store"
)

// curveNotes tells of the runs that are held back from some curves, and of curves
// that were measured by different methods or clients. It is never nil.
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
	if clients := clientsOf(curves); len(clients) > 1 {
		notes = append(notes, "These curves were measured by different clients ("+strings.Join(clients, "; ")+"). "+
			"Each adds delays and sends prompts of its own, so a gap may be theirs and not the engines'. Measure the closest with one client.")
	}
	return notes
}

func clientsOf(curves []store.Curve) (names []string) {
	for _, c := range curves {
		names = append(names, cmp.Or(peer.ClientIn(c.Label), "infersweep or InferenceX"))
	}
	slices.Sort(names)
	return slices.Compact(names)
}
