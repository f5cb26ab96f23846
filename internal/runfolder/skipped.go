package runfolder

import "github.com/infersweep/infersweep/internal/model"

// A Mode says how a run chose its points. It is empty for a run of the whole grid.
type Mode string

// The modes. An adaptive run looks for whole frontiers or, with a goal, for the
// best point within limits.
const (
	AdaptiveFrontier Mode = "adaptive-frontier"
	AdaptiveGoal     Mode = "adaptive-goal"
	SpotCheck        Mode = "spot-check"
)

// A SkippedPoint is one of the catalog that a run chose not to measure. It has no
// record and no figures, and the run does not count it as missing.
type SkippedPoint struct {
	Config   string `json:"config"`
	Label    string `json:"label,omitempty"`
	Workload string `json:"workload"`
	Topology string `json:"topology"`
	Conc     int    `json:"conc"`
	// Setup is upstream's hash of the row, which leaves out the concurrency.
	Setup  string       `json:"recipe_fingerprint"`
	Reason model.Reason `json:"reason"`
}

// Skip describes the point with this identity as skipped.
func Skip(id model.Identity, reason model.Reason) SkippedPoint {
	return SkippedPoint{id.ConfigKey, id.Label, id.Title(), id.Topology.Describe(), id.Conc, id.RecipeFingerprint, reason}
}
