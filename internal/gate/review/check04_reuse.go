package review

// checkReuse asks that the merge publish a sweep that has run, and not start another.
func checkReuse(c *change, f *findings) {
	const where = "pull request"
	switch {
	case c.Forge == nil:
		f.skip("there is no pull request")
	case len(c.plan.Rows()) == 0:
		f.skip("the plan is empty")
	case c.Forge.Reuse == nil && c.SignOff == nil:
		f.skip("there is no sign-off yet")
	case c.Forge.Reuse == nil:
		f.fail(nowhere, "no-reuse-command", "no one with write permission has asked to reuse a sweep", "comment `/reuse-sweep-run`").in(where)
	case c.Forge.Reuse.RunID == 0:
		f.fail(nowhere, "no-reusable-run", "the reuse command selects no run: "+c.Forge.Reuse.Refusal,
			"let a full sweep finish, then comment `/reuse-sweep-run`").in(where)
	default:
		f.judged("the command of %s selects run %d", q(c.Forge.Reuse.By), c.Forge.Reuse.RunID)
	}
}
