package dump

import (
	"fmt"
	"maps"
	"slices"

	"github.com/infersweep/infersweep/internal/model/hardware"
)

// Jobs says how many jobs under one runner label succeeded.
type Jobs struct {
	Label            string
	Succeeded, Total int
	Simulated        bool
}

// Reliability reads a row of [KindReliability].
func (f Row) Reliability() (jobs Jobs, date string, err error) {
	jobs, err = f.jobs(f.text("hardware"))
	return jobs, f.text("date"), err
}

// RunStats reads a row of [KindRunStats], in order of label. Each fault stands for one label.
func (f Row) RunStats() (all []Jobs, faults []error) {
	for _, label := range slices.Sorted(maps.Keys(f)) {
		if jobs, err := f.object(label).jobs(label); err != nil {
			faults = append(faults, err)
		} else {
			all = append(all, jobs)
		}
	}
	return all, faults
}

func (f Row) jobs(label string) (j Jobs, err error) {
	j = Jobs{Label: label, Succeeded: f.whole(&err, "n_success"), Total: f.whole(&err, "total"), Simulated: f.flag("simulated")}
	if err == nil && (hardware.OfLabel(label) == "" || j.Succeeded > j.Total) {
		err = fmt.Errorf("%d of %d jobs on %q is no count of successes", j.Succeeded, j.Total, label)
	}
	return j, err
}
