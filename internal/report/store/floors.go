package store

import (
	"maps"
	"slices"

	"github.com/infersweep/infersweep/internal/model/floors"
	"github.com/infersweep/infersweep/internal/report/curve"
)

// judge holds an eval against its floor. That is done at each reading, since
// upstream's rows carry no verdict, and floors change.
func (e *Eval) judge(table floors.Table) {
	prefix := e.Model
	for _, name := range slices.Sorted(maps.Keys(table.Models)) {
		if keys, _ := curve.ModelKeys(floors.FoldName(name)); keys[0] == e.Model {
			prefix = name
		}
	}
	floor, rule := floors.For(prefix, table.Models, table.Default, floors.DefaultMinScore).Of(e.Task)
	if e.Compares() && rule == floors.MinScoreRule {
		return // the usual floor is for right answers
	}
	passedOwnGate := e.GatePassed != nil && *e.GatePassed
	if passedOwnGate && rule == floors.MinScoreRule && e.Score() < floor {
		return // its project stated a floor for the task, which is not at hand
	}
	e.Floor = floor
	if e.GatePassed == nil || passedOwnGate {
		e.GatePassed = new(e.Score() >= floor)
	}
}
