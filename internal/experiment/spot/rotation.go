package spot

import (
	"cmp"
	"maps"
	"slices"

	"github.com/infersweep/infersweep/internal/model"
)

// Memory is what one spot check of a curve passes on to the next.
type Memory struct {
	// Turn counts the checks so far.
	Turn int `json:"turn"`
	// Launches holds a hash of each topology's launches, as last probed or first seen.
	// It is empty for one that had changed when first seen, and awaits its probe.
	Launches map[string]model.Fingerprint `json:"launches,omitempty"`
	// Finding is a change that still stands against the official curve of run Official.
	Finding  *Finding `json:"finding,omitempty"`
	Official int64    `json:"official_run,string"`
}

// A Finding is a confirmed change. Later checks do not measure or report it again.
type Finding struct {
	Run    int64  `json:"run,string"`
	Status Status `json:"status"`
	// Topology is that of the probe which found it.
	Topology string `json:"topology"`
	// Changes holds that of each point by its name, if the whole curve was measured.
	Changes map[string]float64 `json:"changes,omitempty"`
}

// chooseProbe takes the topologies in turn. One whose launch has changed goes first,
// at its highest load: limits on batches, memory and prefill show only there.
func (c *Curve) chooseProbe() {
	var topologies []string
	points := map[string][]int{}
	for i, p := range c.Points {
		if p.Official == 0 {
			continue
		}
		if points[p.Topology] == nil {
			topologies = append(topologies, p.Topology)
		}
		points[p.Topology] = append(points[p.Topology], i)
	}
	turn, round := c.Memory.Turn%len(topologies), c.Memory.Turn/len(topologies)
	inTurn := slices.Concat(topologies[turn:], topologies[:turn])
	changed := slices.IndexFunc(inTurn, c.hasChanged)
	if changed < 0 {
		c.Probe = c.loadInRound(points[inTurn[0]], round)
		return
	}
	c.Probe = slices.MaxFunc(points[inTurn[changed]], func(a, b int) int {
		return cmp.Or(cmp.Compare(c.Points[a].Rate, c.Points[b].Rate), cmp.Compare(c.Points[a].Conc, c.Points[b].Conc))
	})
}

// hasChanged reports whether a topology's launch differs from that of its last
// check, or else from that of the official run.
func (c Curve) hasChanged(topology string) bool {
	if before, seen := c.Memory.Launches[topology]; seen {
		return before != c.Launches[topology]
	}
	return slices.ContainsFunc(c.Points, func(p Point) bool { return p.Topology == topology && p.Changed })
}

// loadInRound gives each of a topology's points the same GPU time in the long run, so
// a dear one is probed less often.
func (c *Curve) loadInRound(points []int, round int) (chosen int) {
	spent := map[int]float64{}
	cost := func(i int) float64 { return max(1, c.Points[i].BootSeconds+c.Points[i].Seconds) }
	for range round + 1 {
		chosen = slices.MinFunc(points, func(a, b int) int { return cmp.Compare(spent[a]+cost(a), spent[b]+cost(b)) })
		spent[chosen] += cost(chosen)
	}
	return chosen
}

// advance notes that the curve's probe was measured. The other topologies that have
// changed still count as changed.
func (m *Memory) advance(c Curve) {
	m.Turn = c.Memory.Turn + 1
	m.Launches = maps.Clone(c.Launches)
	for topology := range c.Launches {
		if topology != c.Points[c.Probe].Topology && c.hasChanged(topology) {
			m.Launches[topology] = c.Memory.Launches[topology]
		}
	}
}
