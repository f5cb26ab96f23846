package checks

import (
	"fmt"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/gate/change"
	"github.com/infersweep/infersweep/internal/gate/review"
	"github.com/infersweep/infersweep/internal/plan/policy"
)

// checkDeprecations asks that each item be one that the project still measures.
func checkDeprecations(c *checker, f *findings) {
	switch {
	case c.Policy.Support.File == "":
		f.skip("the base does not say which models are active")
		return
	case len(c.Configs) == 0:
		f.skip("no config is affected")
		return
	}
	f.passByDefault("all is active on %s", c.day())
	for _, item := range c.Items {
		if len(item.Rows) > 0 && item.Config != nil {
			c.judgeSupport(f, item).forConfig(item.Key)
		} else if item.Config != nil {
			f.askIfUnread(item, "Are its model and workloads still measured?")
		}
	}
}

func (c *checker) judgeSupport(f *findings, item *change.Item) *finding {
	support, at, workload := c.Policy.Support, item.Config.Place, item.Workload()
	what := fmt.Sprintf("%s of %s", review.Quote(workload), review.Quote(item.ModelPrefix))
	model, listed := support.Models[item.ModelPrefix]
	source := model.Place
	retired := func(message string) *finding {
		n := f.fail(at, "deprecated", message, "take it out of the change, or first make it active in "+review.Quote(support.File))
		n.Detail = []string{source.String()}
		return n
	}
	if place, ok := support.Deprecated[workload]; ok {
		source = place
		return retired(review.Quote(workload) + " is deprecated for all models")
	}
	switch {
	case support.Models == nil:
		return f.pass(at, "active", what+" is not deprecated")
	case !listed:
		return f.ask(at, "unlisted-model", fmt.Sprintf("%s of the base does not list %s", review.Quote(support.File), review.Quote(item.ModelPrefix)), "Is this model to be measured?")
	case model.Retired:
		return retired(review.Quote(item.ModelPrefix) + " is retired")
	}
	for _, t := range model.Deprecated {
		if t.Workload != "" && t.Workload != workload || t.Precision != "" && t.Precision != item.Precision || t.NonSpeculative && item.Speculative() {
			continue
		}
		if !t.Qualified {
			return retired(fmt.Sprintf("%s is deprecated: %s", what, review.Quote(t.Text)))
		}
		f.note(at, "qualified", fmt.Sprintf("part of %s is deprecated: %s", what, review.Quote(t.Text))).forConfig(item.Key)
	}
	i := slices.IndexFunc(model.Active, func(t policy.Terms) bool { return t.Workload == workload })
	if i < 0 {
		return f.ask(at, "unlisted-workload", fmt.Sprintf("%s of the base has %s as neither active nor deprecated", review.Quote(support.File), what), "Is it to be measured?")
	}
	const warning = 14 * 24 * time.Hour
	switch t := model.Active[i]; {
	case t.Until != "" && c.day() > t.Until:
		return retired(fmt.Sprintf("the last day of %s was %s", what, t.Until))
	case t.Until != "" && c.date.UTC().Add(warning).Format(time.DateOnly) >= t.Until:
		f.note(at, "last-day", fmt.Sprintf("the last day of %s is %s", what, t.Until)).forConfig(item.Key)
	case t.Qualified:
		f.note(at, "qualified", fmt.Sprintf("%s is active on terms: %s", what, review.Quote(t.Text))).forConfig(item.Key)
	}
	return f.pass(at, "active", what+" is active")
}
