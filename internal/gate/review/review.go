// Package review says whether a change may merge.
//
// A change is the difference from the merge base to the head. Its policy comes
// from the base, so that it cannot loosen its own rules, and nothing in it is
// executed. The same commits, runs and facts give the same report.
//
// A lane is one search-space item of an affected config, and a launch is what
// its script or recipe does at one point. Checks read launches, so each rule
// holds for every kind of launch file.
//
// A check's status is that of its gravest finding. What code cannot decide is a
// question for a person, and never a pass.
package review

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/git"
	"github.com/infersweep/infersweep/internal/plan/changelog"
	"github.com/infersweep/infersweep/internal/plan/policy"
)

// A scope says what a check reads.
type scope int

const (
	ofChange scope = iota // the difference, the pull request or the run
	ofPolicy              // those, and the policy
	ofTree                // only the head and the policy, so an audit can run it too
)

// checks are numbered as in upstream's verdicts. Check 5 reads the others, and
// so comes last.
var checks = []struct {
	id    int
	name  string
	scope scope
	run   func(*change, *findings)
}{
	{0, "Code owner", ofChange, checkOwner},
	{1, "Sweep", ofChange, checkSweep},
	{2, "Evals", ofChange, checkEvals},
	{3, "Published recipe", ofPolicy, checkPublished},
	{4, "Reuse command", ofChange, checkReuse},
	{6, "Image and engine order", ofTree, checkImage},
	{7, "Deprecations", ofTree, checkDeprecations},
	{8, "Architecture", ofTree, checkArchitecture},
	{9, "Chat template", ofTree, checkChatTemplate},
	{10, "Engine patches", ofTree, checkPatches},
	{11, "Golden acceptance length", ofTree, checkAcceptance},
	{12, "Append-only", ofChange, checkAppendOnly},
	{14, "Frontier", ofChange, checkFrontier},
	{15, "Description", ofChange, checkDescription},
	{18, "Consistency", ofTree, checkConsistency},
	{20, "Changelog", ofChange, checkChangelog},
	{21, "Coverage", ofChange, checkCoverage},
	{22, "Launchable", ofTree, checkLaunchable},
	{5, "Template", ofPolicy, checkTemplate},
}

// Review runs every check on a change. The error is for one that cannot be read
// at all, and then there is no verdict.
func Review(ctx context.Context, o Options) (*Report, error) {
	repo, err := git.Open(ctx, o.Dir)
	if err != nil {
		return nil, err
	}
	defer repo.Close()
	c := &change{Options: o, repo: repo}
	if err := c.open(ctx); err != nil {
		return nil, err
	}
	return c.report(ctx)
}

// Audit runs the checks that need no change on every config of the head, under
// the policy of the base or else the head's own.
func Audit(ctx context.Context, o Options) (r *Report, err error) {
	c := &change{Options: o, audit: true, fork: newSide("", embed.FS{}), plan: &changelog.Plan{}}
	if o.BaseRef != "" || o.HeadRef != "" {
		if c.repo, err = git.Open(ctx, o.Dir); err != nil {
			return nil, err
		}
		defer c.repo.Close()
	}
	if err := c.openHead(); err != nil {
		return nil, err
	}
	if c.base = c.head; o.BaseRef != "" {
		if c.base, err = c.sideAt(o.BaseRef); err != nil {
			return nil, err
		}
	}
	if len(c.head.catalog().Configs) == 0 {
		return nil, diag.WithFix(errors.New("there is no config to audit"), "name the project's folder with -C, or run `infersweep validate`")
	}
	return c.report(ctx)
}

func (c *change) report(ctx context.Context) (*Report, error) {
	c.policy, c.policyFaults = policy.LoadReview(c.base.files)
	c.head.carry = carryPattern(c.policy.EnginePaths, c.policy.OverrideFlags, c.policy.HarnessPackages)
	c.fork.carry = c.head.carry
	if err := cmp.Or(c.chooseDate(), c.openRecipes()); err != nil {
		return nil, err
	}
	c.findAffected()
	if err := c.readRuns(ctx); err != nil {
		return nil, err
	}
	for _, check := range checks {
		if c.audit && check.scope != ofTree {
			continue
		}
		f := findings{outcome: NotApplicable}
		if check.run(c, &f); check.scope != ofChange {
			c.doubtPolicy(&f)
		}
		if check.scope == ofTree {
			c.markInherited(&f, check.run)
		}
		c.done = append(c.done, f.check(check.id, check.name))
	}
	r := &Report{
		Checks: slices.SortedFunc(slices.Values(c.done), func(a, b Check) int { return a.ID - b.ID }),
		Head:   c.head.commit, Date: c.day(), Configs: []string{}, Files: append([]string{}, c.paths...), Plan: c.plan,
	}
	for _, a := range c.affected {
		r.Configs, r.Changes = append(r.Configs, a.Key), append(r.Changes, a.changes()...)
	}
	if !c.audit {
		r.Base, r.MergeBase = c.base.commit, c.fork.commit
	}
	if c.evidence != nil {
		r.Results = &c.evidence.Results
	}
	r.decide()
	// A file that git could not give reads as missing, which must not be taken for a finding.
	if c.repo != nil {
		if err := c.repo.Err(); err != nil {
			return nil, err
		}
	}
	return r, ctx.Err()
}

// doubtPolicy keeps a check from passing on a policy that was read in part.
func (c *change) doubtPolicy(f *findings) {
	if i := slices.IndexFunc(c.policyFaults, func(f diag.Fault) bool { return f.Severity == diag.Error }); i >= 0 {
		fault := c.policyFaults[i]
		f.ask(fault.Place, "unread-policy", "the policy of the base has a fault: "+fault.Message, "Does the change meet what the policy means?")
	}
}

// markInherited runs a check again at the merge base, and marks the open
// findings that were there already.
func (c *change) markInherited(f *findings, run func(*change, *findings)) {
	if c.audit || !slices.ContainsFunc(f.list, func(n *Finding) bool { return n.Status.Open() }) {
		return
	}
	var before findings
	run(c.atFork(), &before)
	was := map[string]bool{}
	for _, n := range before.list {
		was[n.kind()+n.basis] = true
	}
	for _, n := range f.list {
		n.Inherited = n.Status.Open() && was[n.kind()+n.basis]
	}
}

// atFork returns an audit of the affected configs as the merge base has them.
func (c *change) atFork() *change {
	old := &change{Options: c.Options, base: c.base, fork: c.fork, head: c.fork, audit: true, policy: c.policy, plan: &changelog.Plan{}}
	for _, a := range c.affected {
		if a.old != nil {
			old.affected = append(old.affected, &affected{Config: a.old, edited: true})
			old.lanes = append(old.lanes, c.fork.lanesOf(a.old)...)
		}
	}
	for _, l := range c.lanes {
		if l.Config == nil && c.fork.has(l.File) {
			old.lanes = append(old.lanes, c.fork.strayLane(l.File))
		}
	}
	return old
}

// advise records a finding of an advisory check, which fails a change only if
// the policy says so.
func (c *change) advise(f *findings, check int, at diag.Place, rule, message, fix string) *Finding {
	n := f.fail(at, rule, message, fix)
	if !slices.Contains(c.policy.Blocking, check) {
		n.Status = Note
	}
	return n
}
