package changelog

import (
	"fmt"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
)

const useOrdinaryEntry = "remove append-only, so that the whole curve is measured"

// appendBase returns the side whose curves an append-only entry extends.
func (p *planner) appendBase() *side {
	if p.change.head.later() {
		return p.change.fork
	}
	return p.change.base
}

// checkAppendScope reports whether the change touches only the scenarios that
// its append-only entries select, in configs that the base has.
func (p *planner) checkAppendScope() bool {
	base, err := p.appendBase().catalog()
	if err != nil {
		p.faults = append(p.faults, catalogFaults(err, "at the base, ")...)
		return false
	}
	selected := map[string][]catalog.Scenario{}
	for _, r := range p.requests {
		for _, config := range r.configs {
			selected[config.Key] = append(selected[config.Key], r.scenarios()...)
		}
	}
	fix := "undo that, or " + useOrdinaryEntry
	if p.appendBase() != p.change.fork {
		fix = fmt.Sprintf("the branch is behind %s, which may be the cause: merge it; else %s", p.BaseRef, fix)
	}
	for _, config := range p.Catalog.Configs {
		old := base.Config(config.Key)
		if old == nil && selected[config.Key] != nil {
			p.faults.Add(config.Place, "append-only-new-config", config.Key+" is new, so it has no curve to append to", useOrdinaryEntry)
		} else if what := outOfScope(old, config, selected[config.Key]); what != "" {
			p.faults.Add(config.Place, "append-only-scope", what, fix)
		}
	}
	for _, old := range base.Configs {
		if p.Catalog.Config(old.Key) == nil {
			p.faults.Add(diag.Place{File: old.Place.File}, "append-only-scope", "an append-only change removes "+old.Key, fix)
		}
	}
	return p.faults.Err() == nil
}

// outOfScope says how a config changes outside its selected scenarios, or "".
func outOfScope(old, config *catalog.Config, selected []catalog.Scenario) string {
	switch {
	case old == nil:
		return "an append-only change adds " + config.Key
	case config.Equal(old):
		return ""
	case selected == nil:
		return config.Key + " changes, but no append-only entry names it"
	case !slices.Equal(old.Scenarios(), config.Scenarios()):
		return "an append-only change adds or removes a scenario of " + config.Key
	}
	for _, s := range config.Scenarios() {
		if !slices.Contains(selected, s) && (!config.EqualScenario(old, s) || !config.EqualOutsideScenarios(old)) {
			return fmt.Sprintf("the change reaches %s of %s, which no entry selects", s, config.Key)
		}
	}
	return ""
}

// appended cuts a group's rows down to the points that the base lacks.
func (p *planner) appended(r request, g group, rows []matrix.Row) (added []matrix.Row) {
	base, _ := p.appendBase().catalog() // checkAppendScope has loaded it
	oldRows, at := p.rows(base, g, matrix.NoEvals), r.block.placeOf("append-only", 0)
	if len(oldRows) == 0 {
		p.faults.Add(at, "append-only-new-curve", "the base has no curve of these configs and scenarios to append to", useOrdinaryEntry)
		return nil
	}
	if !p.checkOldPoints(oldRows, matrix.ConcurrenciesOf(rows)) {
		return nil
	}
	seen := matrix.ConcurrenciesOf(oldRows)
	for _, row := range rows {
		row.Conc = seen.Missing(row)
		seen.Add(row)
		if len(row.Conc) > 0 {
			added = append(added, row)
		}
	}
	if len(added) == 0 {
		p.faults.Add(at, "append-only-nothing-new", "the change adds no point to these configs", "add a concurrency or a search-space item; to measure again, remove append-only")
	}
	p.checkSeries(oldRows, added)
	return added
}

func (p *planner) checkOldPoints(oldRows []matrix.Row, now matrix.Concurrencies) bool {
	reported := map[string]bool{}
	for _, old := range oldRows {
		lost := now.Missing(old)
		if len(lost) > 0 && !reported[old.Key] {
			reported[old.Key] = true
			p.faults.Add(p.Catalog.Config(old.Key).Place, "append-only-changed",
				fmt.Sprintf("an old point is changed or removed: %s at concurrency %d, from line %d of the base", old.Workload(), lost[0], old.Place.Line),
				"restore it, or "+useOrdinaryEntry)
		}
	}
	return len(reported) == 0
}

// checkSeries reports new rows that would start a line of their own on
// upstream's dashboard, or put a second image on one.
func (p *planner) checkSeries(oldRows, added []matrix.Row) {
	images := map[string][]string{}
	for _, old := range oldRows {
		if s := series(old); !slices.Contains(images[s], old.Image) {
			images[s] = append(images[s], old.Image)
		}
	}
	for _, row := range added {
		switch old := images[series(row)]; {
		case old == nil:
			p.faults.Add(row.Place, "append-only-new-curve", "this item belongs to no curve of the base: its workload, speculation, offloading or hardware is new", useOrdinaryEntry)
		case !slices.Equal(old, []string{row.Image}):
			p.faults.Add(row.Place, "append-only-new-curve", "this item's curve would have more than one image", useOrdinaryEntry)
		}
	}
}

func series(r matrix.Row) string {
	parts := []any{r.Model, r.ModelPrefix, r.Precision, r.Framework, r.Runner, r.Disagg, r.Workload(), r.KVOffloadBackend != nil}
	if !r.Agentic() {
		parts = append(parts, r.SpecDecoding)
	}
	if r.MultiNode() && r.Prefill.Hardware != "" {
		parts = append(parts, r.Prefill.Hardware, r.Decode.Hardware)
	}
	return fmt.Sprintf("%#v", parts)
}
