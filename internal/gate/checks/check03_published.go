package checks

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/gate/change"
	"github.com/infersweep/infersweep/internal/gate/review"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/plan/policy"
)

// checkPublished asks that the engine's makers publish what a single-node config runs.
func checkPublished(c *checker, f *findings) {
	f.skip("no affected config is a single-node one of an engine that publishes recipes")
	if len(c.Policy.Published) == 0 {
		f.skip("the policy names no published recipes")
	}
	diffs := map[string]string{} // by framework, once its links have been judged
	for _, config := range c.Configs {
		publisher, ok := c.Policy.Published[config.Framework]
		if !ok || config.MultiNode {
			continue
		}
		f.passByDefault("the published recipes have every major setting")
		if _, judged := diffs[config.Framework]; !judged && c.SignOff != nil {
			diffs[config.Framework] = c.judgeLinks(f, publisher)
		}
		published := c.publishedFor(config)
		if published != nil {
			c.judgeAgainst(f, config, published)
		}
		if published == nil || c.SignOff == nil {
			c.askPublished(f, config, publisher, diffs[config.Framework])
		}
	}
}

// judgeLinks asks that the sign-off link a published recipe, and returns the linked diffs.
func (c *checker) judgeLinks(f *findings, p policy.Publisher) (diffs string) {
	detail := c.detail()
	pulls := regexp.MustCompile(`(?i)\b`+regexp.QuoteMeta(p.Repository)+`(?:/pull/|#)(\d{1,9})`).FindAllStringSubmatch(detail, 16)
	if page := slices.IndexFunc(p.Pages, func(page string) bool { return strings.Contains(detail, "://"+page) }); page >= 0 {
		f.pass(nowhere, "recipe-link", "the sign-off links a page of "+review.Quote(p.Pages[page])).placeIn(atSignOff)
	} else if len(pulls) == 0 {
		f.fail(nowhere, "no-recipe-link", fmt.Sprintf("the detail section links neither a pull request of %s nor a page of %s", review.Quote(p.Repository), review.QuoteList(p.Pages)),
			"link the published recipe there").placeIn(atSignOff)
	}
	for _, m := range pulls {
		name := review.Quote(p.Repository + "#" + m[1])
		linked, err := review.Linked{}, errors.New("there is no forge to ask")
		if c.Forge != nil && c.Forge.Linked != nil {
			linked, err = c.Forge.Linked(p.Repository, number(m[1]))
		}
		switch diffs += linked.Diff; {
		case err != nil:
			f.ask(nowhere, "unread-link", name+" cannot be read", "Is it merged?").placeIn(atSignOff).Detail = []string{err.Error()}
		case linked.Merged:
			f.pass(nowhere, "recipe-link", name+" is merged").placeIn(atSignOff)
		default:
			f.fail(nowhere, review.RuleUnmergedRecipe, name+" is not merged", "have it merged, then comment `/verify`").placeIn(atSignOff)
		}
	}
	return diffs
}

// A major setting is one that a published recipe must have, by its one name and value.
type major struct{ name, value string }

func (c *checker) majorOf(s change.Setting) (major, bool) {
	name := strings.TrimPrefix(strings.TrimPrefix(strings.TrimPrefix(s.Name, "roles.agg.args."), "roles.agg.env."), "environment.")
	value := change.Canonical(s.Value)
	if same, ok := c.Policy.SameValues[value]; ok {
		value = same
	}
	name, ok := c.Policy.MajorSettings[name]
	return major{name, value}, ok && s.ForEngine && !s.IsMapping && !s.Off() && value != "auto"
}

// majors returns the major settings of some items, and the first place of each.
func (c *checker) majors(items []*change.Item) map[major]change.Setting {
	all := map[major]change.Setting{}
	for _, item := range items {
		for _, p := range item.Launches() {
			for _, s := range p.Settings {
				if m, ok := c.majorOf(s); ok && all[m].Name == "" {
					all[m] = s
				}
			}
		}
		for kind, used := range map[string]bool{"tensor": !item.DPAttention, "expert": item.EP > 1, "data": item.DPAttention, "pipeline": item.PP > 1, "context": item.DCPSize*item.PCPSize > 1} {
			if m := (major{"parallelism", kind}); used && all[m].Name == "" && len(item.Rows) > 0 {
				all[m] = change.Setting{Name: m.name, Written: m.name, Value: kind, At: item.Place}
			}
		}
	}
	return all
}

func sortedMajors(all map[major]change.Setting) []major {
	return slices.SortedFunc(maps.Keys(all), func(a, b major) int { return strings.Compare(a.name+a.value, b.name+b.value) })
}

// askPublished lists the major settings that the change brings.
func (c *checker) askPublished(f *findings, config *change.Config, p policy.Publisher, diffs string) {
	now, before := c.majors(c.Head.Items(config.Config)), map[major]change.Setting{}
	var brought, detail []string
	if config.Old != nil {
		before = c.majors(c.MergeBase.Items(config.Old))
	}
	if config.Old == nil || config.Old.Model != config.Model || hardware.OfLabel(config.Old.Runner) != hardware.OfLabel(config.Runner) {
		brought = append(brought, config.Model+" on "+hardware.OfLabel(config.Runner))
	}
	for _, m := range sortedMajors(now) {
		if s := now[m]; before[m].Name == "" {
			brought = append(brought, s.String())
			detail = append(detail, diag.Place{File: s.At.File, Line: s.At.Line}.String()+": "+s.String()+inDiff(s, diffs))
		}
	}
	message := "the change brings no major setting"
	if len(brought) > 0 {
		message = "the change brings " + review.QuoteList(brought)
	}
	n := f.ask(config.Place, "published-recipe", message, fmt.Sprintf("Does a merged recipe of %s have the major settings of this config?", review.Quote(p.Repository))).forConfig(config.Key)
	n.Detail, n.basis = detail, fmt.Sprint(sortedMajors(now))
}

func inDiff(s change.Setting, diffs string) string {
	text := change.Canonical(diffs)
	switch {
	case diffs == "" || s.Name == "parallelism":
		return ""
	case strings.Contains(text, change.Canonical(s.Written)) && (s.Value == "true" || strings.Contains(text, change.Canonical(s.Value))):
		return " (in the linked diff)"
	}
	return " (not in the linked diff)"
}
