package changelog

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/plan/catalog"
)

// A planner turns the new entries of a change into rows.
type planner struct {
	*Plan
	change   *change
	requests []request
	drift    *drift
	faults   diag.List
}

// A request is a new entry, and the configs that its keys select.
type request struct {
	Entry
	block   *block
	configs []*catalog.Config
}

// A part is one scenario of one config.
type part struct {
	key      string
	scenario catalog.Scenario
}

// plan plans the sound entries that d adds. The faults of their form are the
// caller's to report.
func (c *change) plan(ctx context.Context, d *diff) (*planner, error) {
	p := &planner{Plan: &Plan{BaseRef: c.BaseRef, HeadRef: c.HeadRef, Entries: []Entry{}}, change: c}
	fork, err := c.forkSide(ctx)
	if err != nil {
		return nil, err
	}
	added := d.added
	if c.head.later() {
		more, err := c.entryFiles(ctx, fork)
		if err != nil {
			return nil, err
		}
		for _, b := range more {
			p.faults = append(p.faults, b.faults(true)...)
		}
		added = slices.Concat(added, more)
	}
	if len(added) == 0 && !d.onlyMaintains() && d.lost() == 0 {
		cause := "the change adds no entry"
		if d.head.raw == "" {
			cause = "the file is missing or empty"
		}
		p.faults.Add(diag.Place{File: d.head.name}, RuleNoAdditions, cause+", so nothing would be measured", c.howToAdd())
	}
	for _, b := range added {
		if b.sound() {
			p.Entries = append(p.Entries, b.read().Entry)
		}
	}
	if p.Catalog, err = c.head.catalog(); err != nil {
		p.faults = append(p.faults, catalogFaults(err, "")...)
		return p, nil
	}
	p.drift = findDrift(fork, c.head, p.Catalog)
	whole := true
	for _, b := range added {
		whole = whole && b.sound()
		if b.sound() {
			p.requests = append(p.requests, p.resolve(b))
		}
	}
	if whole {
		p.warnOfUnlisted()
	}
	p.checkModes()
	if p.faults.Err() == nil {
		p.expand()
	}
	return p, nil
}

func (c *change) howToAdd() string {
	if c.HeadRef != "" {
		return "run `infersweep changelog add`, and commit the entry"
	}
	return "run `infersweep changelog add`"
}

func (p *planner) resolve(b *block) request {
	r := request{Entry: b.read().Entry, block: b}
	p.checkRetired(b, "retired-keys", r.RetiredKeys)
	if r.Retired {
		p.checkRetired(b, "config-keys", r.ConfigKeys)
		return r
	}
	seen := map[*catalog.Config]bool{}
	for i, key := range r.ConfigKeys {
		configs := match(p.Catalog, key)
		if len(configs) == 0 {
			p.unknownKey(b.placeOf("config-keys", i), key)
		}
		for _, config := range configs {
			if !seen[config] {
				seen[config], r.configs = true, append(r.configs, config)
			}
		}
	}
	for i, name := range r.ScenarioType {
		has := func(c *catalog.Config) bool { return slices.Contains(scenariosOf(c), catalog.Scenario(name)) }
		if len(r.configs) > 0 && !slices.ContainsFunc(r.configs, has) {
			p.faults.Warn(b.placeOf("scenario-type", i), "absent-scenario",
				fmt.Sprintf("no config of this entry has %s, so that plans nothing", name), "remove it, or name another scenario")
		}
	}
	return r
}

// match returns the configs that an entry's key selects, in catalog order.
func match(c *catalog.Catalog, key string) []*catalog.Config {
	if strings.Contains(key, "*") {
		return c.Match(literalButStars(key))
	}
	if config := c.Config(key); config != nil {
		return []*catalog.Config{config}
	}
	return nil
}

// Names reports whether one of the entry's keys selects the config with this key.
func (e Entry) Names(key string) bool {
	return slices.ContainsFunc(e.ConfigKeys, func(pattern string) bool { return catalog.Matches(literalButStars(pattern), key) })
}

// literalButStars writes a pattern in which only * is special as a shell's.
func literalButStars(pattern string) string {
	return strings.NewReplacer("?", "[?]", "[", "[[]").Replace(pattern)
}

func scenariosOf(c *catalog.Config) (scenarios []catalog.Scenario) {
	for _, b := range c.Blocks {
		scenarios = append(scenarios, b.Scenario)
	}
	return slices.Compact(scenarios)
}

func (p *planner) unknownKey(at diag.Place, key string) {
	message, fix := fmt.Sprintf("no config has the key %q", key), diag.Suggest(key, p.Catalog.Keys())
	words := strings.FieldsFunc(strings.ReplaceAll(key, " - ", " "), func(r rune) bool { return r == ' ' || r == ',' })
	switch {
	case len(match(p.drift.before, key)) > 0:
		message, fix = fmt.Sprintf("%q is removed by this change, so it cannot be measured", key), "list it under retired-keys, or leave it out"
	case len(words) > 1 && len(match(p.Catalog, words[0])) > 0:
		message, fix = fmt.Sprintf("this one item holds %d keys", len(words)), `give each key a line of its own, with "- " at the same indent`
	case strings.Contains(key, "*"):
		message, fix = fmt.Sprintf("no config key matches %q", key), "a pattern covers the whole key, and only * is special"
	}
	p.faults.Add(at, RuleUnknownKey, message, fix)
}

func (p *planner) checkRetired(b *block, field string, keys []string) {
	for i, key := range keys {
		switch {
		case len(match(p.Catalog, key)) > 0:
			p.faults.Add(b.placeOf(field, i), "not-retired", fmt.Sprintf("%q is still in the catalog", key), "remove the config, or do not call it retired")
		case len(match(p.drift.before, key)) == 0:
			p.faults.Add(b.placeOf(field, i), RuleUnknownKey, fmt.Sprintf("%q is not in the base's catalog, so it cannot be retired", key), "name a config that this change removes")
		}
	}
}

// checkModes reports entries that cannot share a sweep with each other, or
// with the eval flags.
func (p *planner) checkModes() {
	flagged := p.change.AllEvals || p.change.EvalsOnly
	mixed := slices.ContainsFunc(p.requests, func(r request) bool { return !r.AppendOnly })
	for _, r := range p.requests {
		switch {
		case r.AppendOnly && mixed:
			p.faults.Add(r.block.placeOf("append-only", 0), "append-only-mixed", "an append-only entry cannot come with ordinary ones", "make them two changes")
		case r.AppendOnly && flagged:
			p.faults.Add(r.block.placeOf("append-only", 0), "append-only-mixed", "an append-only entry plans no evals", "drop --all-evals and --evals-only")
		case r.NoEvals && flagged:
			p.faults.Add(r.block.placeOf("no-evals", 0), ruleBadEntry, "this entry plans no evals", "drop --all-evals and --evals-only")
		}
	}
}
