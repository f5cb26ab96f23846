package spot

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/infersweep/infersweep/internal/experiment/cost"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// A Status is what a check found of a curve.
type Status string

// The statuses. A broken curve is one whose probe failed on two boots.
const (
	Quiet      Status = "quiet"
	Dropped    Status = "dropped"
	Rose       Status = "rose"
	Broken     Status = "broken"
	Undecided  Status = "undecided"
	NotChecked Status = "not-checked"
)

// Worse reports whether the status is a confirmed change for the worse.
func (s Status) Worse() bool { return s == Dropped || s == Broken }

// A Result is the check of one curve.
type Result struct {
	Title  string    `json:"title"`
	Key    curve.Key `json:"key"`
	Status Status    `json:"status"`
	Why    string    `json:"why,omitempty"`
	// Probes has a reading for each boot of Probe, and Change is their mean.
	Probe  Point     `json:"probe,omitzero"`
	Probes []Reading `json:"probes,omitempty"`
	Change *float64  `json:"change,omitempty"`
	// Measured is set if the run has the whole curve. CurveChange is its median change.
	Measured    bool     `json:"whole_curve_measured,omitempty"`
	CurveChange *float64 `json:"curve_change,omitempty"`
	// FoundIn is the earlier run that found the same change, or 0.
	FoundIn int64  `json:"found_in,string,omitempty"`
	Memory  Memory `json:"memory,omitzero"`
}

func (c Curve) newResult() Result {
	return Result{Title: c.Key.FullName(), Key: c.Key, Status: Undecided, Probe: c.Points[c.Probe], Memory: c.Memory}
}

// Explain returns the arguments of the command that finds the cause of a change
// which this run measured, or nil.
func (r Result) Explain(run int64) []string {
	if !r.Measured || r.Status == Quiet || r.Probe.OfficialMethod == 0 {
		return nil
	}
	args := []string{"explain", fmt.Sprint(r.Probe.OfficialRun), fmt.Sprint(run), "--config", r.Probe.Config}
	if r.Probe.Conc > 0 {
		args = append(args, "--conc", strconv.Itoa(r.Probe.Conc))
	}
	return args
}

// A Report is what a spot check found.
type Report struct {
	Run    int64    `json:"run,string"`
	Curves []Result `json:"curves"`
	// Refused counts the points of the grid that cannot run.
	Refused int `json:"refused_points,omitempty"`
	// Cost is what the run took, and GridCost an estimate for all points of its curves.
	Cost     cost.Cost `json:"cost"`
	GridCost cost.Cost `json:"grid_cost"`
	// HostedUSD is what its jobs spent on hosted APIs.
	HostedUSD float64 `json:"hosted_usd,omitempty"`
}

// Count counts the curves of one status.
func (r *Report) Count(s Status) int {
	return len(slices.DeleteFunc(slices.Clone(r.Curves), func(c Result) bool { return c.Status != s }))
}

// Passed reports whether something was checked, and nothing is worse, in doubt or unable to run.
func (r *Report) Passed() bool {
	good := r.Count(Quiet) + r.Count(Rose)
	return good > 0 && good+r.Count(NotChecked) == len(r.Curves) && r.Refused == 0
}

// ReadReport returns the report of the run at dir, or nil.
func ReadReport(dir string) (*Report, error) {
	return runfolder.ReadOptional[Report](runfolder.SpotReportPath(dir))
}
