package review

import (
	"fmt"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/plan/policy"
)

// checkDeprecations asks that each lane be one that the project still measures.
func checkDeprecations(c *change, f *findings) {
	switch {
	case c.policy.Support.File == "":
		f.skip("the base does not say which models are active")
		return
	case len(c.affected) == 0:
		f.skip("no config is affected")
		return
	}
	f.judged("all is active on %s", c.day())
	for _, l := range c.lanes {
		if len(l.rows) > 0 && l.Config != nil {
			c.judgeSupport(f, l).of(l.Key)
		} else if l.Config != nil {
			l.doubt(f, "Are its model and workloads still measured?")
		}
	}
}

func (c *change) judgeSupport(f *findings, l *lane) *Finding {
	support, at, workload := c.policy.Support, l.Config.Place, l.Workload()
	what := fmt.Sprintf("%s of %s", q(workload), q(l.ModelPrefix))
	model, listed := support.Models[l.ModelPrefix]
	source := model.Place
	retired := func(message string) *Finding {
		n := f.fail(at, "deprecated", message, "take it out of the change, or first make it active in "+q(support.File))
		n.Detail = []string{source.String()}
		return n
	}
	if place, ok := support.Deprecated[workload]; ok {
		source = place
		return retired(q(workload) + " is deprecated for all models")
	}
	switch {
	case support.Models == nil:
		return f.pass(at, "active", what+" is not deprecated")
	case !listed:
		return f.ask(at, "unlisted-model", fmt.Sprintf("%s of the base does not list %s", q(support.File), q(l.ModelPrefix)), "Is this model to be measured?")
	case model.Retired:
		return retired(q(l.ModelPrefix) + " is retired")
	}
	for _, t := range model.Deprecated {
		if t.Workload != "" && t.Workload != workload || t.Precision != "" && t.Precision != l.Precision || t.NonSpeculative && l.speculative() {
			continue
		}
		if !t.Qualified {
			return retired(fmt.Sprintf("%s is deprecated: %s", what, q(t.Text)))
		}
		f.note(at, "qualified", fmt.Sprintf("part of %s is deprecated: %s", what, q(t.Text))).of(l.Key)
	}
	i := slices.IndexFunc(model.Active, func(t policy.Terms) bool { return t.Workload == workload })
	if i < 0 {
		return f.ask(at, "unlisted-workload", fmt.Sprintf("%s of the base has %s as neither active nor deprecated", q(support.File), what), "Is it to be measured?")
	}
	const warning = 14 * 24 * time.Hour
	switch t := model.Active[i]; {
	case t.Until != "" && c.day() > t.Until:
		return retired(fmt.Sprintf("the last day of %s was %s", what, t.Until))
	case t.Until != "" && c.Date.UTC().Add(warning).Format(time.DateOnly) >= t.Until:
		f.note(at, "last-day", fmt.Sprintf("the last day of %s is %s", what, t.Until)).of(l.Key)
	case t.Qualified:
		f.note(at, "qualified", fmt.Sprintf("%s is active on terms: %s", what, q(t.Text))).of(l.Key)
	}
	return f.pass(at, "active", what+" is active")
}
