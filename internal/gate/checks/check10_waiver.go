package checks

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/gate/review"
)

const waiverDir = "docs/waiver/"

// waiverParts are what a waiver must say, and how each is known.
var waiverParts = []struct {
	name string
	sign *regexp.Regexp
}{
	{"what is patched", regexp.MustCompile(`(?im)^\W*(\d\W*)?what\b.*patch|^(#+|\*\*|- \*\*) *(the )?patch(es|ed)?\b`)},
	{"why the stock image cannot run", regexp.MustCompile(`(?im)^\W*(\d\W*)?(why|reason|justification|rationale)\b`)},
	{"an upstream link", regexp.MustCompile(`https?://\S+/(pull|pulls|issues|merge_requests)/\d+`)},
	{"a removal plan", regexp.MustCompile(`(?im)^\W*(\d\W*)?(\w+ )?(removal|retirement|sunset)\b`)},
}

// waive gives each patch its fix or, where a whole waiver is there, its question.
func (c *checker) waive(f *findings) {
	var inherited map[string]bool
	for _, n := range f.list {
		if n.Rule != rulePatch || n.Status != review.Fail {
			continue
		}
		waiver, s := c.newWaiver(), c.Head
		if waiver == "" {
			if inherited == nil {
				inherited = c.inheritedPatches()
			}
			if c.Audit || inherited[n.File+n.basis] {
				waiver, s = c.oldWaiver(n.File), c.Base
			}
		}
		text, _ := s.Text(waiver)
		switch lacks := lackingParts(text); {
		case waiver == "":
			n.Fix = fmt.Sprintf("use an image that has the change, or add %s with %s", review.Quote(c.waiverName()), strings.Join(lacks, ", "))
		case len(lacks) > 0:
			n.Fix = fmt.Sprintf("complete %s, which lacks %s", review.Quote(waiver), strings.Join(lacks, ", "))
		case c.SignOff != nil && !strings.Contains(c.detail(), "waiver/"+path.Base(waiver)):
			n.Fix = fmt.Sprintf("link %s in the sign-off's detail section", review.Quote(waiver))
		default:
			n.Status, n.Question = review.Human, fmt.Sprintf("Does %s cover this patch?", review.Quote(waiver))
			n.basis += text
		}
	}
}

func lackingParts(waiver string) (lacks []string) {
	for _, part := range waiverParts {
		if !part.sign.MatchString(waiver) {
			lacks = append(lacks, part.name)
		}
	}
	return lacks
}

func (c *checker) waiverName() string {
	if c.PR == 0 {
		return c.Head.Root + waiverDir + "PR_NUMBER.md"
	}
	return fmt.Sprintf("%s%s%d.md", c.Head.Root, waiverDir, c.PR)
}

// newWaiver returns the waiver that the change files, or "".
func (c *checker) newWaiver() string {
	for _, file := range slices.Sorted(maps.Keys(c.Touched)) {
		isWaiver := strings.HasPrefix(file, c.Head.Root+waiverDir) && path.Ext(file) == ".md"
		if isWaiver && c.Head.Has(file) && !c.MergeBase.Has(file) && (c.PR == 0 || file == c.waiverName()) {
			return file
		}
	}
	return ""
}

// oldWaiver returns a waiver of the base that names a file, or "".
func (c *checker) oldWaiver(file string) string {
	waivers, _ := fs.Glob(c.Base.Files, c.Base.Root+waiverDir+"*.md") // only a bad pattern fails
	for _, waiver := range waivers {
		if text, _ := c.Base.Text(waiver); strings.Contains(text, path.Base(file)) {
			return waiver
		}
	}
	return ""
}

// inheritedPatches returns the patches that the merge base has, by file and content.
func (c *checker) inheritedPatches() map[string]bool {
	was := map[string]bool{}
	if c.Audit {
		return was
	}
	var before findings
	c.before().findPatches(&before)
	for _, n := range before.list {
		was[n.File+n.basis] = true
	}
	return was
}
