package review

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/plan/policy"
)

// checkPublished asks that the engine's makers publish what a single-node config runs.
func checkPublished(c *change, f *findings) {
	if f.skip("no affected config is a single-node one of an engine that publishes recipes"); len(c.policy.Published) == 0 {
		f.skip("the policy names no published recipes")
	}
	diffs := map[string]string{} // by framework, once its links have been judged
	for _, a := range c.affected {
		publisher, ok := c.policy.Published[a.Framework]
		if !ok || a.MultiNode {
			continue
		}
		f.judged("the published recipes have every major setting")
		if _, judged := diffs[a.Framework]; !judged && c.SignOff != nil {
			diffs[a.Framework] = c.judgeLinks(f, publisher)
		}
		published := c.publishedFor(a)
		if published != nil {
			c.judgeAgainst(f, a, published)
		}
		if published == nil || c.SignOff == nil {
			c.askPublished(f, a, publisher, diffs[a.Framework])
		}
	}
}

// judgeLinks asks that the sign-off link a published recipe, and returns the linked diffs.
func (c *change) judgeLinks(f *findings, p policy.Publisher) (diffs string) {
	detail := c.detail()
	pulls := regexp.MustCompile(`(?i)\b`+regexp.QuoteMeta(p.Repository)+`(?:/pull/|#)(\d{1,9})`).FindAllStringSubmatch(detail, 16)
	if page := slices.IndexFunc(p.Pages, func(page string) bool { return strings.Contains(detail, "://"+page) }); page >= 0 {
		f.pass(nowhere, "recipe-link", "the sign-off links a page of "+q(p.Pages[page])).in(atSignOff)
	} else if len(pulls) == 0 {
		f.fail(nowhere, "no-recipe-link", fmt.Sprintf("the detail section links neither a pull request of %s nor a page of %s", q(p.Repository), list(p.Pages)),
			"link the published recipe there").in(atSignOff)
	}
	for _, m := range pulls {
		name := q(p.Repository + "#" + m[1])
		linked, err := Linked{}, errors.New("there is no forge to ask")
		if c.Forge != nil && c.Forge.Linked != nil {
			linked, err = c.Forge.Linked(p.Repository, number(m[1]))
		}
		switch diffs += linked.Diff; {
		case err != nil:
			f.ask(nowhere, "unread-link", name+" cannot be read", "Is it merged?").in(atSignOff).Detail = []string{err.Error()}
		case linked.Merged:
			f.pass(nowhere, "recipe-link", name+" is merged").in(atSignOff)
		default:
			f.fail(nowhere, "unmerged-recipe", name+" is not merged", "have it merged, then comment `/verify`").in(atSignOff)
		}
	}
	return diffs
}

// A major setting is one that a published recipe must have, by its one name and value.
type major struct{ name, value string }

func (c *change) majorOf(s setting) (major, bool) {
	name := strings.TrimPrefix(strings.TrimPrefix(strings.TrimPrefix(s.name, "roles.agg.args."), "roles.agg.env."), "environment.")
	value := canonical(s.value)
	if same, ok := c.policy.SameValues[value]; ok {
		value = same
	}
	name, ok := c.policy.MajorSettings[name]
	return major{name, value}, ok && s.engine && !s.mapping && !s.off() && value != "auto"
}

// majors returns the major settings of some lanes, and the first place of each.
func (c *change) majors(lanes []*lane) map[major]setting {
	all := map[major]setting{}
	for _, l := range lanes {
		for _, p := range l.all() {
			for _, s := range p.settings {
				if m, ok := c.majorOf(s); ok && all[m].name == "" {
					all[m] = s
				}
			}
		}
		for kind, used := range map[string]bool{"tensor": !l.DPAttention, "expert": l.EP > 1, "data": l.DPAttention, "pipeline": l.PP > 1, "context": l.DCPSize*l.PCPSize > 1} {
			if m := (major{"parallelism", kind}); used && all[m].name == "" && len(l.rows) > 0 {
				all[m] = setting{name: m.name, shown: m.name, value: kind, at: l.Place}
			}
		}
	}
	return all
}

func sortedMajors(all map[major]setting) []major {
	return slices.SortedFunc(maps.Keys(all), func(a, b major) int { return strings.Compare(a.name+a.value, b.name+b.value) })
}

// askPublished lists the major settings that the change brings.
func (c *change) askPublished(f *findings, a *affected, p policy.Publisher, diffs string) {
	now, before := c.majors(c.head.lanesOf(a.Config)), map[major]setting{}
	var brought, detail []string
	if a.old != nil {
		before = c.majors(c.fork.lanesOf(a.old))
	}
	if a.old == nil || a.old.Model != a.Model || hardware.OfLabel(a.old.Runner) != hardware.OfLabel(a.Runner) {
		brought = append(brought, a.Model+" on "+hardware.OfLabel(a.Runner))
	}
	for _, m := range sortedMajors(now) {
		if s := now[m]; before[m].name == "" {
			brought = append(brought, s.String())
			detail = append(detail, diag.Place{File: s.at.File, Line: s.at.Line}.String()+": "+s.String()+inDiff(s, diffs))
		}
	}
	message := "the change brings no major setting"
	if len(brought) > 0 {
		message = "the change brings " + list(brought)
	}
	n := f.ask(a.Place, "published-recipe", message, fmt.Sprintf("Does a merged recipe of %s have the major settings of this config?", q(p.Repository))).of(a.Key)
	n.Detail, n.basis = detail, fmt.Sprint(sortedMajors(now))
}

func inDiff(s setting, diffs string) string {
	text := canonical(diffs)
	switch {
	case diffs == "" || s.name == "parallelism":
		return ""
	case strings.Contains(text, canonical(s.shown)) && (s.value == "true" || strings.Contains(text, canonical(s.value))):
		return " (in the linked diff)"
	}
	return " (not in the linked diff)"
}
