package sweep

import (
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/plan/matrix"
)

// A Wanted point is one that a row asks for, or one of its evals.
type Wanted struct {
	Row matrix.Row
	// Identity has no label and no fingerprint, which need the launch.
	model.Identity
	// LaunchConc is the concurrency that its launch is sized for.
	LaunchConc int
}

// WantedBy returns the points of a row.
func WantedBy(row matrix.Row) (points []Wanted) {
	for _, conc := range concsOf(row) {
		points = append(points, Wanted{row, identity(row, conc), launchConc(row, conc)})
	}
	return points
}
