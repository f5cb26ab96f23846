package worker

import "github.com/infersweep/infersweep/internal/measure/workload"

// Recordings returns the files with which the point's eval compares its answers, if it does.
func (p PointSpec) Recordings() []string {
	if e, ok := p.Workload.(*workload.Eval); ok {
		return e.Recordings
	}
	return nil
}
