package checks

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/git"
	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/gate/review"
	"github.com/infersweep/infersweep/internal/plan/policy"
)

const (
	atSignOff = review.AtSignOff
	// maxSignOff is the most that a forge's comment holds.
	maxSignOff = 64 << 10
)

// A checklist is a sign-off, or its template.
type checklist struct {
	items []checkItem
	// detail is the text from the heading "Additional detail section" to the signature.
	detail string
}

// A checkItem is one line of a checklist.
type checkItem struct {
	text   string // Markdown, on one line
	ticked bool
}

var (
	checkBox    = regexp.MustCompile(`^\[([ xX]?)\]\s*`)
	detailStart = regexp.MustCompile(`(?im)^\W*additional detail section\b[:*_ ]*`)
	detailEnd   = regexp.MustCompile(`(?im)^\W*signed\W*:.*$|<!--(?s:.*?)-->`)
)

// parseChecklist reads Markdown as a forge shows it, so a box in a code block, a
// quote or a comment is none.
func parseChecklist(markdown string) (c checklist) {
	source := []byte(textfile.Text(review.Clip(markdown, maxSignOff)))
	_ = ast.Walk(goldmark.DefaultParser().Parse(text.NewReader(source)), func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if n.Kind() == ast.KindBlockquote {
			return ast.WalkSkipChildren, nil
		}
		if first := n.FirstChild(); entering && n.Kind() == ast.KindListItem && first != nil && (first.Kind() == ast.KindTextBlock || first.Kind() == ast.KindParagraph) {
			var words []string
			for _, line := range first.Lines().Sliced(0, first.Lines().Len()) {
				words = append(words, strings.Fields(string(line.Value(source)))...)
			}
			line := strings.Join(words, " ")
			if box := checkBox.FindStringSubmatch(line); box != nil {
				c.items = append(c.items, checkItem{line[len(box[0]):], strings.EqualFold(box[1], "x")})
			}
		}
		return ast.WalkContinue, nil
	})
	if at := detailStart.FindIndex(source); at != nil {
		c.detail = strings.TrimSpace(detailEnd.ReplaceAllString(string(source[at[1]:]), ""))
	}
	return c
}

// detail returns the detail section of the sign-off, if there is one.
func (c *checker) detail() string {
	if c.SignOff == nil {
		return ""
	}
	if c.signed == nil {
		c.signed = new(parseChecklist(c.SignOff.Text))
	}
	return c.signed.detail
}

// Template returns the checklist that a sign-off fills in, as a commit has it.
func Template(ctx context.Context, dir, ref string) (string, error) {
	repo, err := git.Open(ctx, dir)
	if err != nil {
		return "", err
	}
	defer repo.Close()
	commit, err := repo.Resolve(ref)
	if err != nil {
		return "", err
	}
	files, err := repo.Tree(commit)
	if err != nil {
		return "", err
	}
	if p, _ := policy.LoadReview(files); p.Checklist != "" { // the settings have no bearing on it
		return p.Checklist, nil
	}
	return "", diag.WithFix(errors.New(ref+" has no checklist"), "write it as a fenced block of check boxes in docs/PR_REVIEW_CHECKLIST.md")
}
