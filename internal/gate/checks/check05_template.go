package checks

import (
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/gate/review"
)

// checkTemplate asks that the sign-off have every item of the base's checklist, ticked.
func checkTemplate(c *checker, f *findings) {
	switch {
	case c.SignOff == nil:
		f.skip("there is no sign-off yet")
		return
	case c.Policy.Checklist == "":
		f.skip("the base has no checklist")
		return
	}
	template := parseChecklist(c.Policy.Checklist)
	explained := !slices.Equal(wordsOf(c.detail()), wordsOf(template.detail)) && len(wordsOf(c.detail())) > 0
	f.passByDefault("the sign-off has all %s", diag.Count(len(template.items), "item"))
	for i, k := range matchItems(template.items, c.signed.items) {
		wanted := template.items[i]
		name := review.Quote(review.Clip(markdownLink.ReplaceAllString(wanted.text, "$1"), 100))
		switch {
		case k < 0:
			f.fail(nowhere, "missing-item", "the sign-off lacks the item "+name, "sign again with the current checklist, which has this line").placeIn(atSignOff).Detail = []string{"- [ ] " + wanted.text}
		case c.signed.items[k].ticked || i == len(template.items)-1 || c.nothingToJudge(wanted):
		case explained:
			f.ask(nowhere, "unticked-item", "the item "+name+" is not ticked", "Does the detail section say why?").placeIn(atSignOff).basis = c.detail()
		default:
			f.fail(nowhere, "unticked-item", "the item "+name+" is not ticked", "tick it, or say in the detail section why it cannot be").placeIn(atSignOff)
		}
	}
}

// nothingToJudge reports whether an item is about a check that does not apply.
func (c *checker) nothingToJudge(it checkItem) bool {
	text := strings.Join(wordsOf(it.text), " ")
	for _, about := range c.Policy.ChecklistItems {
		if strings.Contains(text, about.Words) {
			return slices.ContainsFunc(c.done, func(check review.Check) bool { return check.ID == about.Check && check.Status == review.NotApplicable })
		}
	}
	return false
}

var (
	markdownLink = regexp.MustCompile(`\[([^\]]*)\]\([^)]*\)`)
	// Signers put their link in place of the sentence that asks for it.
	replaceable = regexp.MustCompile(`(?i)https?://\S+|please link[^.]*\.?`)
	wordPattern = regexp.MustCompile(`[\pL\pN]+`)
)

func wordsOf(text string) []string {
	return wordPattern.FindAllString(strings.ToLower(replaceable.ReplaceAllString(markdownLink.ReplaceAllString(text, "$1"), " ")), -1)
}

// matchItems gives each wanted item the index of the signed one that has at least
// 80% of its words in order, or -1. The best matches are made first, since some
// items differ in few words, and no signed item serves twice.
func matchItems(wanted, signed []checkItem) []int {
	type match struct {
		wanted, signed int
		share          float64
	}
	var matches []match
	var sought [][]string
	for _, w := range wanted {
		sought = append(sought, wordsOf(w.text))
	}
	for k, s := range signed {
		has := wordsOf(s.text)
		for i, words := range sought {
			if share := float64(inOrder(words, has)) / float64(len(words)); share >= 0.8 {
				matches = append(matches, match{i, k, share})
			}
		}
	}
	slices.SortStableFunc(matches, func(a, b match) int { return int(1e6 * (b.share - a.share)) })
	chosen := slices.Repeat([]int{-1}, len(wanted))
	for _, m := range matches {
		if chosen[m.wanted] < 0 && !slices.Contains(chosen, m.signed) {
			chosen[m.wanted] = m.signed
		}
	}
	return chosen
}

// inOrder returns the length of the longest common subsequence.
func inOrder(a, b []string) int {
	row := make([]int, len(b)+1)
	for _, word := range a {
		diagonal := 0
		for k, other := range b {
			if word == other {
				diagonal, row[k+1] = row[k+1], diagonal+1
			} else {
				diagonal, row[k+1] = row[k+1], max(row[k], row[k+1])
			}
		}
	}
	return row[len(b)]
}
