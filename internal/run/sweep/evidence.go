package sweep

import (
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

// A Wanted point is one that a row asks for, or one of its evals.
type Wanted struct {
	Row matrix.Row
	// Identity has no label and no fingerprint, which need the launch.
	model.Identity
	// LaunchConc is the concurrency that its launch is sized for.
	LaunchConc int
	// OwnLoad is set if its recipe sets its load, which only our client can then send.
	OwnLoad bool
}

// Under returns the points that w stands for, given how it resolves: one for each
// rate of its recipe, or its search.
func (w Wanted) Under(resolved recipe.Resolved) []Wanted {
	if !resolved.OwnLoads() {
		return []Wanted{w}
	}
	var points []Wanted
	for _, one := range resolved.Points() {
		points = append(points, Wanted{w.Row, one.Identify(w.Identity), w.LaunchConc, true})
	}
	return points
}

// WantedBy returns the points of a row.
func WantedBy(row matrix.Row) (points []Wanted) {
	for _, conc := range concsOf(row) {
		points = append(points, Wanted{Row: row, Identity: identity(row, conc), LaunchConc: launchConc(row, conc)})
	}
	return points
}
