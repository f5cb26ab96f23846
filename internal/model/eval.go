package model

import (
	"slices"
	"strings"
)

// An Eval is one eval of a row at one concurrency.
//
// Its verdict is about the measurement: failed if the eval did not finish, and
// suspect if [TaskResult.Doubts] finds any. Whether the scores are good enough is
// the gate's to say.
type Eval struct {
	Identity
	Check
	Tasks []TaskResult
	Gate  Gate
	// Boot has the phases before the eval.
	Boot
	Place
	// Seconds is how long the eval took, without the engine's boot.
	Seconds float64
}

// Passed reports whether one of the eval's tasks passed the gate, whatever the others did.
func (e Eval) Passed(task TaskResult) bool {
	checked := false
	for _, c := range e.Gate.Checks {
		if c.Task == task.Task && !c.Passed {
			return false
		}
		checked = checked || c.Task == task.Task
	}
	return e.Gate.Passed || len(e.Tasks) > 1 && checked && len(task.Failures())+len(task.Doubts()) == 0
}

// GateReasonsFor returns why the eval failed its gate, less the reasons that name another of its tasks.
func (e Eval) GateReasonsFor(task string) []Reason {
	return slices.DeleteFunc(slices.Clone(e.Gate.Reasons), func(r Reason) bool {
		named := r.Message[:max(0, strings.IndexAny(r.Message, ":,"))]
		return !strings.EqualFold(named, task) && slices.ContainsFunc(e.Tasks, func(t TaskResult) bool { return t.Task == named })
	})
}

// A GateCheck is one score held against its floor.
type GateCheck struct {
	Task string `json:"task"`
	Score
	// Conc is set for one file of a batch.
	Conc  int     `json:"conc,omitempty"`
	Floor float64 `json:"floor"`
	// Rule is the entry of the thresholds that gave the floor.
	Rule   string `json:"rule"`
	Passed bool   `json:"passed"`
}

// A Gate is the verdict on an eval's scores. It has passed only if at least
// one score was checked and there is no reason against it.
type Gate struct {
	Passed  bool        `json:"passed"`
	Checks  []GateCheck `json:"checks"`
	Reasons []Reason    `json:"reasons,omitempty"`
	// Notes do not fail the gate. They tell of a few cut replies, and of floors that matched nothing.
	Notes []Reason `json:"notes,omitempty"`
}
