// Package checks reviews a change: it says whether the change may merge.
//
// Each check is a function in a file of its own, and adds findings. Checks read
// launches, so each rule holds for every kind of launch file. The same commits, runs
// and facts give the same report.
package checks

import (
	"cmp"
	"context"
	"io/fs"
	"slices"
	"strconv"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/gate/change"
	"github.com/infersweep/infersweep/internal/gate/evidence"
	"github.com/infersweep/infersweep/internal/gate/review"
	"github.com/infersweep/infersweep/internal/plan/changelog"
)

// A scope says what a check reads.
type scope int

const (
	ofChange scope = iota // the difference, the pull request or the run
	ofPolicy              // those, and the policy
	ofTree                // only the head and the policy, so an audit can run it too
)

// The checks are numbered as in upstream's verdicts. Check 5 reads the others, and
// so comes last.
var allChecks = []struct {
	id    int
	name  string
	scope scope
	run   func(*checker, *findings)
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
	{review.CheckFidelity, "Fidelity", ofChange, checkFidelity},
	{5, "Template", ofPolicy, checkTemplate},
}

// A checker holds what the checks read.
type checker struct {
	*change.Change
	review.Options
	date     time.Time          // against which last days are held
	evidence *evidence.Evidence // nil with no run
	recipes  fs.FS              // the published ones; nil with no checkout of them
	signed   *checklist         // see detail
	done     []review.Check     // the checks so far
}

// Review runs every check on a change. The error is for one that cannot be read
// at all, and then there is no verdict.
func Review(ctx context.Context, o review.Options) (*review.Report, error) {
	return run(ctx, o, change.Open)
}

// Audit runs the checks that need no change on every config of the head, under
// the policy of the base or else the head's own.
func Audit(ctx context.Context, o review.Options) (*review.Report, error) {
	return run(ctx, o, change.OpenAudit)
}

func run(ctx context.Context, o review.Options, open func(context.Context, changelog.Options) (*change.Change, error)) (*review.Report, error) {
	opened, err := open(ctx, changelog.Options{
		Dir: o.Dir, BaseRef: o.BaseRef, HeadRef: o.HeadRef,
		PR: o.PR, Repository: o.Repository, AllEvals: o.AllEvals, EvalsOnly: o.EvalsOnly,
	})
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	c := &checker{Change: opened, Options: o, date: o.Date}
	if err := c.load(ctx); err != nil {
		return nil, err
	}
	c.runChecks()
	if err := cmp.Or(c.Err(), ctx.Err()); err != nil {
		return nil, err
	}
	return c.report(), nil
}

// load reads what the checks need besides the change.
func (c *checker) load(ctx context.Context) (err error) {
	if c.date.IsZero() {
		if c.date, err = c.Change.Date(); err != nil {
			return err
		}
	}
	if err := c.openRecipes(); err != nil {
		return err
	}
	if len(c.Runs) > 0 {
		c.evidence, err = evidence.Load(ctx, c.Change, c.Runs, c.Store, c.date)
	}
	return err
}

func (c *checker) runChecks() {
	for _, check := range allChecks {
		if c.Audit && check.scope != ofTree {
			continue
		}
		f := findings{outcome: review.NotApplicable}
		check.run(c, &f)
		if check.scope != ofChange {
			c.askIfPolicyFaulty(&f)
		}
		if check.scope == ofTree {
			c.markInherited(&f, check.run)
		}
		c.done = append(c.done, f.check(check.id, check.name))
	}
}

func (c *checker) report() *review.Report {
	r := &review.Report{
		Checks: slices.SortedFunc(slices.Values(c.done), func(a, b review.Check) int { return a.ID - b.ID }),
		Head:   c.Head.Commit, Date: c.day(), Configs: []string{}, Files: append([]string{}, c.Paths...), Plan: c.Plan,
	}
	for _, config := range c.Configs {
		r.Configs = append(r.Configs, config.Key)
		for _, field := range config.ChangedFields() {
			r.Changes = append(r.Changes, review.Change{Config: config.Key, Field: field.Field, From: field.From, To: field.To})
		}
	}
	if !c.Audit {
		r.Base, r.MergeBase = c.Base.Commit, c.MergeBase.Commit
	}
	if c.evidence != nil {
		r.Results = &c.evidence.Results
	}
	r.Decide()
	return r
}

// day returns the date of the review, as YYYY-MM-DD.
func (c *checker) day() string { return c.date.UTC().Format(time.DateOnly) }

// askIfPolicyFaulty keeps a check from passing on a policy that was read in part.
func (c *checker) askIfPolicyFaulty(f *findings) {
	if i := slices.IndexFunc(c.PolicyFaults, func(f diag.Fault) bool { return f.Severity == diag.Error }); i >= 0 {
		fault := c.PolicyFaults[i]
		f.ask(fault.Place, "unread-policy", "the policy of the base has a fault: "+fault.Message, "Does the change meet what the policy means?")
	}
}

// markInherited runs a check again at the merge base, and marks the open
// findings that were there already.
func (c *checker) markInherited(f *findings, check func(*checker, *findings)) {
	if c.Audit || !slices.ContainsFunc(f.list, func(n *finding) bool { return n.Status.Open() }) {
		return
	}
	var before findings
	check(c.before(), &before)
	was := map[string]bool{}
	for _, n := range before.list {
		was[n.kind()+n.basis] = true
	}
	for _, n := range f.list {
		n.Inherited = n.Status.Open() && was[n.kind()+n.basis]
	}
}

// before returns a checker of the affected configs as the merge base has them.
func (c *checker) before() *checker {
	return &checker{Change: c.Before(), Options: c.Options, date: c.date}
}

// advise records a finding of an advisory check, which fails a change only if
// the policy says so.
func (c *checker) advise(f *findings, check int, at diag.Place, rule, message, fix string) *finding {
	n := f.fail(at, rule, message, fix)
	if !slices.Contains(c.Policy.Blocking, check) {
		n.Status = review.Note
	}
	return n
}

// number returns the whole number in a text, or 0.
func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}
