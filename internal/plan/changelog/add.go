package changelog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/plan/catalog"
)

// An Addition is an [Edit] that ends in a new entry.
type Addition struct {
	Edit
	// Entry is nil if the new entries name every changed config already.
	Entry *Entry `json:"entry"`
	// Plan is that of all new entries, this one included.
	Plan *Plan `json:"-"`
}

// Add appends e to the changelog of the working tree, after the repairs of
// [Fix]. Without keys, e names the configs that have changed since the fork and
// that no new entry names; without a description, it says how they changed. The
// base is by default the main branch. An entry that could not be planned is
// refused with a [diag.List].
func Add(ctx context.Context, o Options, e Entry) (Addition, error) {
	o.HeadRef = ""
	c, err := openChange(ctx, o)
	if err != nil {
		return Addition{}, err
	}
	defer c.repo.Close()
	// A branch that is behind gets its entry, and nothing of the base's.
	if _, behind, err := c.diffWithHistory(ctx); err != nil {
		return Addition{}, err
	} else if behind && conflictFault(c.head.log, "") == nil {
		c.base = c.fork
	}
	edit, err := c.fix(ctx)
	if err != nil {
		return Addition{}, err
	}
	p, err := c.planText(ctx, edit.Text)
	if err != nil {
		return Addition{}, err
	}
	if e.ConfigKeys == nil && len(p.unlisted()) == 0 && len(p.drift.changed) > 0 {
		return Addition{Edit: edit, Plan: p.Plan}, nil
	}
	if err := p.complete(&e); err != nil {
		return Addition{}, err
	}
	l, err := c.links(ctx)
	if err != nil {
		return Addition{}, err
	}
	e.PRLink = l.wanted()
	edit.Text, edit.Changed = edit.Text+separator(normalize(edit.Text))+e.Text(), true
	if p, err = c.planText(ctx, edit.Text); err != nil {
		return Addition{}, err
	}
	edit.Faults = slices.Concat(c.mergeFaults(compare(c.base.log, newFile(edit.File, edit.Text)), l), p.faults).Sorted()
	return Addition{edit, &e, p.Plan}, edit.Faults.Err()
}

// planText plans the working tree as if its changelog held text.
func (c *change) planText(ctx context.Context, text string) (*planner, error) {
	p, err := c.plan(ctx, compare(c.base.log, newFile(c.head.log.name, text)))
	if err != nil {
		return nil, err
	}
	p.faults = slices.DeleteFunc(p.faults, func(f diag.Fault) bool { return f.Rule == RuleNoAdditions })
	return p, p.faults.Err()
}

// complete fills in the keys and the description that e lacks.
func (p *planner) complete(e *Entry) error {
	var changed []changedConfig
	if e.ConfigKeys == nil {
		changed = p.unlisted()
		for _, c := range changed {
			e.ConfigKeys = append(e.ConfigKeys, c.Key)
		}
		if e.ScenarioType == nil {
			e.ScenarioType = scenarioTypeFor(changed)
		}
	} else {
		changed = slices.DeleteFunc(slices.Clone(p.drift.changed), func(c changedConfig) bool {
			return !slices.ContainsFunc(e.ConfigKeys, func(key string) bool { return slices.Contains(match(p.Catalog, key), c.Config) })
		})
	}
	if e.ConfigKeys == nil {
		return diag.WithFix(errors.New("no config or recipe differs from "+p.BaseRef),
			"name the keys to measure, as in `infersweep changelog add KEY`, or another base with --base-ref")
	}
	if e.Description == nil {
		e.Description = describe(changed)
	}
	return nil
}

// scenarioTypeFor returns nil, the default, unless that would miss a scenario.
func scenarioTypeFor(changed []changedConfig) []string {
	reaches := func(name string) bool {
		return slices.ContainsFunc(changed, func(c changedConfig) bool { return slices.Contains(c.scenarios, catalog.Scenario(name)) })
	}
	if !reaches(string(catalog.Video)) {
		return nil
	}
	return slices.DeleteFunc(ScenarioTypes(), func(name string) bool { return !reaches(name) })
}

// describe says each change once, with its configs unless it holds for all.
func describe(changed []changedConfig) []string {
	var lines []string
	keys := map[string][]string{}
	for _, c := range changed {
		for _, what := range c.what {
			if keys[what] == nil {
				lines = append(lines, what)
			}
			keys[what] = append(keys[what], c.Key)
		}
	}
	for i, what := range lines {
		if len(keys[what]) < len(changed) {
			lines[i] = fmt.Sprintf("%s (%s)", what, strings.Join(keys[what], ", "))
		}
	}
	if lines == nil {
		return []string{"Measure again"}
	}
	return lines
}
