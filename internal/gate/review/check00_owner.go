package review

import (
	"fmt"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// checkOwner asks that the signer own every changed path.
func checkOwner(c *change, f *findings) {
	switch {
	case c.Forge == nil:
		f.skip("there is no pull request")
		return
	case c.SignOff == nil:
		f.skip("there is no sign-off yet")
		return
	}
	signer := q(c.SignOff.Signer)
	if own := strings.EqualFold(c.SignOff.Signer, c.Forge.Author); own && c.policy.AuthorMaySign {
		f.note(nowhere, "author-signs", signer+" is the author too").in(atSignOff)
	} else if own {
		f.fail(nowhere, "author-signs", signer+" is the author, who may not sign", "ask another code owner to sign").in(atSignOff)
	}
	if c.Forge.Owners == nil {
		f.skip("the base names no code owners")
		return
	}
	f.judged("%s may sign for %s", signer, diag.Count(len(c.paths), "changed path"))
	for _, path := range c.paths {
		switch o, at := c.Forge.Owners(path), (diag.Place{File: path}); {
		case o.Covered:
		case o.Unknown != "":
			f.ask(at, "owner-unknown", fmt.Sprintf("it cannot be told whether %s is among its owners, %s", signer, list(o.Owners)),
				fmt.Sprintf("Is %s one of them?", signer)).Detail = []string{o.Unknown}
		default:
			f.fail(at, "not-owner", fmt.Sprintf("%s is not among its owners, %s", signer, list(o.Owners)),
				"ask one of them to sign").Detail = []string{diag.Place{File: o.File, Line: o.Line}.String()}
		}
	}
}
