package sweep

import (
	"encoding/json"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/run/worker"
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

// Differs names the part in which a job's point is not what a launch resolves
// to, or returns "". It reads no file, so it leaves out those that a fingerprint
// covers: weights, data and upstream's scripts.
func Differs(job worker.Job, point worker.PointSpec, r recipe.Resolved) string {
	same := func(a, b any) bool {
		x, _ := json.Marshal(a) // plain data
		y, _ := json.Marshal(b)
		return string(x) == string(y)
	}
	if was, is := job.Launch.Script, r.Launch.Script; was != nil && is != nil {
		job.Launch.Script, r.Launch.Script = &model.Script{Path: was.Path}, &model.Script{Path: is.Path}
	}
	switch {
	case !same(job.Launch, r.Launch):
		return "launch"
	case point.Identity.Label != r.Label:
		return "label"
	case point.Workload.SameAs(r.Workload(point.IsEval())):
		return ""
	case point.IsEval():
		return "eval"
	case r.Replay != nil:
		return "replay"
	}
	return "workload"
}
