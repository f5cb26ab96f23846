package power

import (
	"strings"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
)

// Unsent is the part of a shortened point that was left out.
type Unsent struct {
	Requests, InputTokens, OutputTokens int
	Seconds                             float64
	// It would have drawn the power of this window, in seconds since the epoch.
	SteadyStart, SteadyEnd float64
}

// Weigh follows [Add] for a shortened point, whose ramp and drain are too large a
// share of its window. It gives r the power, and the energy for each token and
// request, of the full length. The totals of energy stay as measured.
func Weigh(r *model.Point, start, end float64, devices []Device, u Unsent) {
	if r.Metrics[model.PowerValid] != 1 || u.SteadyEnd <= u.SteadyStart {
		return
	}
	var energies []energy
	for _, d := range devices {
		e := integrate(d, window{start: start, end: end})
		steady := integrate(d, window{start: u.SteadyStart, end: u.SteadyEnd})
		e.joules += steady.joules * u.Seconds / (u.SteadyEnd - u.SteadyStart)
		energies = append(energies, e)
	}
	plus := func(name string, unsent int) int64 { return int64(r.Metrics[name]) + int64(unsent) }
	full := window{
		start: start, end: end + u.Seconds, completed: plus(model.Completed, u.Requests),
		input: plus(model.TotalInputTokens, u.InputTokens), output: plus(model.TotalOutputTokens, u.OutputTokens),
	}
	for _, m := range figures(full, energies) {
		if !strings.HasSuffix(m.Key, "_energy_j") {
			v, _ := ordered.Number(m.Value)
			r.Metrics.Set(m.Key, roundFigure(m.Key, v))
		}
	}
}
