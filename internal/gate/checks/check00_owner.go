package checks

import (
	"fmt"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/gate/review"
)

// checkOwner asks that the signer own every changed path.
func checkOwner(c *checker, f *findings) {
	switch {
	case c.Forge == nil:
		f.skip("there is no pull request")
		return
	case c.SignOff == nil:
		f.skip("there is no sign-off yet")
		return
	}
	signer := review.Quote(c.SignOff.Signer)
	if own := strings.EqualFold(c.SignOff.Signer, c.Forge.Author); own && c.Policy.AuthorMaySign {
		f.note(nowhere, "author-signs", signer+" is the author too").placeIn(atSignOff)
	} else if own {
		f.fail(nowhere, "author-signs", signer+" is the author, who may not sign", "ask another code owner to sign").placeIn(atSignOff)
	}
	if c.Forge.Owners == nil {
		f.skip("the base names no code owners")
		return
	}
	f.passByDefault("%s may sign for %s", signer, diag.Count(len(c.Paths), "changed path"))
	for _, path := range c.Paths {
		switch o, at := c.Forge.Owners(path), (diag.Place{File: path}); {
		case o.Covered:
		case o.Unknown != "":
			f.ask(at, "owner-unknown", fmt.Sprintf("it cannot be told whether %s is among its owners, %s", signer, review.QuoteList(o.Owners)),
				fmt.Sprintf("Is %s one of them?", signer)).Detail = []string{o.Unknown}
		default:
			f.fail(at, "not-owner", fmt.Sprintf("%s is not among its owners, %s", signer, review.QuoteList(o.Owners)),
				"ask one of them to sign").Detail = []string{diag.Place{File: o.File, Line: o.Line}.String()}
		}
	}
}
