// Package review says whether a change may merge.
//
// A change is the difference from the merge base to the head. Its policy comes
// from the base, so that it cannot loosen its own rules, and nothing in it is
// executed. The same commits, runs and facts give the same report.
//
// A check's status is that of its gravest finding. What code cannot decide is a
// question for a person, and never a pass.
package review

import (
	"context"
	"time"
)

// checks are all the checks, by the numbers that upstream's verdicts use.
var checks = []struct {
	id   int
	name string
	run  func(*change, *findings)
}{
	{0, "Code owner", checkOwner},
	{4, "Reuse command", checkReuse},
	{20, "Changelog", checkChangelog},
}

// Review runs every check on a change. The error is for one that cannot be read
// at all, and then there is no verdict.
func Review(ctx context.Context, o Options) (*Report, error) {
	c, err := open(ctx, o)
	if err != nil {
		return nil, err
	}
	defer c.repo.Close()
	r := &Report{
		Base: c.base.commit, MergeBase: c.fork.commit, Head: c.head.commit, Date: c.Date.Format(time.DateOnly),
		Configs: []string{}, Files: append([]string{}, c.paths...), Plan: c.plan,
	}
	for _, check := range checks {
		var f findings
		check.run(c, &f)
		r.Checks = append(r.Checks, f.check(check.id, check.name))
	}
	r.decide()
	return r, ctx.Err()
}
