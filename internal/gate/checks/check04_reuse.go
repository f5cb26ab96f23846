package checks

import "github.com/infersweep/infersweep/internal/gate/review"

// checkReuse asks that the merge publish a sweep that has run, and not start another.
func checkReuse(c *checker, f *findings) {
	const where = "pull request"
	switch {
	case c.Forge == nil:
		f.skip("there is no pull request")
	case len(c.Plan.Rows()) == 0:
		f.skip("the plan is empty")
	case c.Forge.Reuse == nil && c.SignOff == nil:
		f.skip("there is no sign-off yet")
	case c.Forge.Reuse == nil:
		f.fail(nowhere, "no-reuse-command", "no one with write permission has asked to reuse a sweep", "comment `/reuse-sweep-run`").placeIn(where)
	case c.Forge.Reuse.RunID == 0:
		f.fail(nowhere, "no-reusable-run", "the reuse command selects no run: "+c.Forge.Reuse.Refusal,
			"let a full sweep finish, then comment `/reuse-sweep-run`").placeIn(where)
	default:
		f.passByDefault("the command of %s selects run %d", review.Quote(c.Forge.Reuse.By), c.Forge.Reuse.RunID)
	}
}
