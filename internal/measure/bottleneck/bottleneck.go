// Package bottleneck says what limits a point, from the samples of its engine and GPUs.
//
// The samples are summed up in figures. The rules of presets/limits/causes.yaml are
// tried on those in order, and the first that holds names the cause. The engine's
// preset says which setting to try. If no rule holds, nothing is named.
//
// No cause is taken from the engine unless every worker was read throughout: the
// one that is missing could be the one that explains the rest.
package bottleneck

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/infersweep/infersweep/internal/measure/telemetry"
	"github.com/infersweep/infersweep/internal/model"
)

// Evidence is all that was seen of one point.
type Evidence struct {
	// Point has the client's figures.
	Point  model.Point
	Window telemetry.Window
	Engine telemetry.Readings
	GPU    telemetry.Throttling

	// Launch is nil for an engine that was running already.
	Launch *model.Launch
	// Rerun is the call of run that measures this point again, or nil if there is none.
	Rerun []string
}

// simulatedPreset is that of the simulated engine, whose metrics have vLLM's names.
const simulatedPreset = "sim"

// Diagnose returns nil for a point that has no figures.
func Diagnose(e Evidence) *model.Diagnosis {
	if e.Point.Verdict == model.Failed || e.Window.End <= e.Window.Start {
		return nil
	}
	engine := adviceFor(e.preset())
	groups := e.groups(engine)
	d := &model.Diagnosis{StartUnix: e.Window.Start, Figures: groups[0].figures.shown()}
	if e.froze() {
		return d
	}
	for _, r := range rules() {
		for _, g := range groups {
			if r.perRole == g.isRole && r.holds(g.figures) {
				d.Limit = e.limit(r, g, engine)
				return d
			}
		}
	}
	return d
}

// froze reports whether the engine fell silent. The long steps and the queues that
// follow from that would pass for causes.
func (e Evidence) froze() bool {
	return slices.ContainsFunc(slices.Concat(e.Point.Reasons, e.Point.Notes), func(r model.Reason) bool { return r.Code == model.EngineSilent })
}

func (e Evidence) preset() string {
	switch {
	case e.Launch != nil && adviceFor(e.Launch.Engine).known:
		return e.Launch.Engine
	case e.Point.Simulated && e.Engine.Preset != "":
		return simulatedPreset
	}
	return e.Engine.Preset
}

// A group is all workers, or those of one role.
type group struct {
	isRole bool
	// role is empty for workers that both prefill and decode.
	role    string
	figures figures
}

// groups returns the whole deployment, and then each role.
func (e Evidence) groups(engine advice) []group {
	client := e.clientFigures()
	whole := group{figures: maps.Clone(client)}
	whole.figures.addThrottling(e.GPU)
	if !e.Engine.Whole {
		return []group{whole}
	}
	workers := byWorker(e.Engine.Samples, e.Window)
	whole.figures.addWorkers(workers)
	for _, name := range []string{model.AcceptanceLengthSeries, model.CacheHitSeries, "kv_capacity_tokens"} {
		if value, known := e.Engine.Figures[name]; known {
			whole.figures[name] = value
		}
	}
	groups := []group{whole}
	for _, role := range []string{"", model.RolePrefill, model.RoleDecode} {
		own := slices.DeleteFunc(slices.Clone(workers), func(w worker) bool { return w.role != role })
		if len(own) == 0 {
			continue
		}
		g := group{isRole: true, role: role, figures: maps.Clone(client)}
		g.figures.addWorkers(own)
		g.figures.set("batch_limit", e.batchLimit(engine, role))
		whole.figures.addRole(role, g.figures)
		groups = append(groups, g)
	}
	return groups
}

// batchLimit returns the most requests that the launch lets one rank run, or NaN.
func (e Evidence) batchLimit(engine advice, role string) float64 {
	text, _ := e.setting(engine.batchLimit, role)
	limit := numberOf(text)
	if engine.ranksShareLimit {
		return math.Floor(limit / float64(cmp.Or(e.Engine.Ranks, 1)))
	}
	return limit
}
