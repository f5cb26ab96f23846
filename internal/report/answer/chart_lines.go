package answer

import (
	"slices"

	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/metric"
)

// A Stretch is a piece of a line, with the values that a ranking takes.
type Stretch struct {
	// Curve is the ID of the curve that it is of.
	Curve string `json:"curve"`
	// Flat is set where nothing is interpolated, and y is that of the next faster point.
	Flat bool `json:"flat,omitempty"`
	// Path holds pairs of x and y, in order of rising x.
	Path [][2]float64 `json:"path"`
}

// An Envelope is the best that one accelerator gives at each x, over all its curves.
type Envelope struct {
	// Name is the accelerator's. Simulated curves have an envelope of their own.
	Name    string    `json:"name"`
	Line    []Stretch `json:"line"`
	Holders []Holder  `json:"holders"`
}

// A Holder is the config that is an accelerator's best over a range of x.
type Holder struct {
	// Curve and Name are the ID and the name of its curve.
	Curve     string     `json:"curve"`
	Name      string     `json:"name"`
	ConfigKey string     `json:"config_key,omitempty"`
	Range     [2]float64 `json:"range"`
}

func newStretch(curveID string, s metric.Stretch) Stretch { return Stretch{curveID, s.Flat, s.Path()} }

// acceleratorName tells a simulated accelerator from a real one.
func acceleratorName(k curve.Key) string {
	return curve.Key{Hardware: k.Hardware, Simulated: k.Simulated, SpecMethod: "none"}.Name()
}

// addEnvelopes takes the frontiers that compete, which are those of the first curves.
func (c *Chart) addEnvelopes(fronts []metric.Frontier) {
	var names []string
	rivals := map[string][]metric.Frontier{}
	for i, front := range fronts {
		name := acceleratorName(c.Curves[i].Key)
		if rivals[name] == nil {
			names = append(names, name)
			rivals[name] = make([]metric.Frontier, len(fronts))
		}
		rivals[name][i] = front
	}
	slices.Sort(names)
	for _, name := range names {
		if line := metric.Envelope(rivals[name], c.X, c.Y); line != nil {
			c.addEnvelope(name, line)
		}
	}
}

func (c *Chart) addEnvelope(name string, line []metric.Stretch) {
	e := Envelope{Name: name}
	for _, s := range line {
		holder := &c.Curves[s.Frontier]
		holder.BestPerChip = true
		point := &holder.Points[s.Point]
		point.OnEnvelope = point.OnEnvelope || point.X == s.From.X || point.X == s.To.X
		e.Line = append(e.Line, newStretch(holder.ID, s))
		if last := len(e.Holders) - 1; last >= 0 && e.Holders[last].Curve == holder.ID && e.Holders[last].ConfigKey == point.ConfigKey {
			e.Holders[last].Range[1] = s.To.X
			continue
		}
		e.Holders = append(e.Holders, Holder{holder.ID, holder.Name, point.ConfigKey, [2]float64{s.From.X, s.To.X}})
	}
	c.Envelopes = append(c.Envelopes, e)
}

// nearestShown is how many curves stand beside a config that is new.
const nearestShown = 3

// markCompared marks what each overlay is compared with: the same curve among the
// latest or, if it is new, those most like it.
func (c *Chart) markCompared() {
	for _, overlay := range c.Curves {
		if !overlay.Overlay {
			continue
		}
		var others []*ChartCurve
		for i, other := range c.Curves {
			if !other.Overlay && len(other.Frontier) > 0 {
				others = append(others, &c.Curves[i])
			}
		}
		slices.SortStableFunc(others, func(a, b *ChartCurve) int { return distance(overlay.Key, a.Key) - distance(overlay.Key, b.Key) })
		shown := min(len(others), nearestShown)
		if shown > 0 && others[0].Key == overlay.Key {
			shown = 1
		}
		for _, other := range others[:shown] {
			other.Compared = true
		}
	}
}

// distance is zero for equal keys. Each difference outweighs all those after it.
func distance(a, b curve.Key) (d int) {
	for _, differs := range []bool{
		a.Hardware != b.Hardware, a.Simulated != b.Simulated, a.Vendor() != b.Vendor(), a.Precision != b.Precision,
		a.Framework != b.Framework, a.Disagg != b.Disagg, a.SpecMethod != b.SpecMethod, a != b,
	} {
		d *= 2
		if differs {
			d++
		}
	}
	return d
}
