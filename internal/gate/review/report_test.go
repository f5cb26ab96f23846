package review_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/gate/review"
	"github.com/infersweep/infersweep/internal/plan/changelog"
)

// report has a check that passes, one that asks, and one that fails.
func report() *review.Report {
	r := &review.Report{
		Base: "1111111111", MergeBase: "1111111111", Date: "2026-01-02", Configs: []string{"c"}, Plan: &changelog.Plan{},
		Checks: []review.Check{
			{ID: 1, Name: "One", Status: review.Pass, Reason: "all is well", Evidence: []review.Finding{
				{Status: review.Pass, Rule: "seen", At: "a.sh:1", Message: "it is there"},
				{Status: review.Note, Rule: "aside", At: "a.sh:2", Message: "it is new"},
			}},
			{ID: 2, Name: "Two", Status: review.Human, Digest: "d2", Evidence: []review.Finding{
				{Status: review.Human, Rule: "doubt", At: "a.sh:3", Message: "it is unclear", Question: "Is it right?", Detail: []string{"+ x"}},
			}},
			{ID: 3, Name: "Three", Status: review.Fail, Digest: "d3", Evidence: []review.Finding{
				{Status: review.Fail, Rule: "fault", At: "a.sh:4", Source: "patch x", Message: "it patches `x`", Fix: "remove it", Inherited: true},
			}},
		},
	}
	r.Decide()
	return r
}

// inOrder asks that a text hold some parts, one after the other.
func inOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		_, rest, found = strings.Cut(rest, part)
		if !found {
			t.Fatalf("%q is missing or out of order in:\n%s", part, text)
		}
	}
}

func TestText(t *testing.T) {
	text := report().Text(false)
	inOrder(t, text, "to the working tree, on 2026-01-02: 1 config affected",
		"pass   1 One: all is well, with 1 note\n", "a.sh:2: (note) it is new [aside]\n",
		"human  2 Two: 1 question\n", "+ x\n", "question: Is it right?\n",
		"fail   3 Three: 1 fault\n", "a.sh:4: (inherited) it patches `x` [fault]\n", "| patch x\n", "fix: remove it\n",
		"verdict: fail\n")
	if strings.Contains(text, "it is there") || !strings.Contains(report().Text(true), "it is there") {
		t.Error("the evidence of a pass must be in the verbose text alone")
	}
}

func TestACommentPutsFailuresFirstAndFoldsTheRest(t *testing.T) {
	inOrder(t, report().Markdown(), "REJECTED", "Check 3 (Three): FAIL", "**Fix:** remove it", "Check 2 (Two): HUMAN", "**Question:** Is it right?",
		"<details><summary>1 check with nothing open", "Check 1 (One): PASS")
}

func TestSettle(t *testing.T) {
	r := report()
	for _, step := range []struct {
		name     string
		decision review.Settlement
		taken    bool
		verdict  review.Status
	}{
		{"no such check", review.Settlement{Check: 9}, false, review.Fail},
		{"a failure needs an override", review.Settlement{Check: 3, Digest: "d3"}, false, review.Fail},
		{"other findings were decided", review.Settlement{Check: 3, Digest: "old", Override: true}, false, review.Fail},
		{"an override", review.Settlement{Check: 3, Digest: "d3", Override: true, By: "admin", Reason: "known"}, true, review.Human},
		{"an answer", review.Settlement{Check: 2, Digest: "d2", By: "owner", Reason: "yes"}, true, review.Pass},
	} {
		if taken := r.Settle(step.decision); taken != step.taken || r.Verdict != step.verdict {
			t.Errorf("%s: taken is %t, and the verdict %s", step.name, taken, r.Verdict)
		}
	}
	inOrder(t, r.Markdown(), "Verdict: PASS", "accepted by `owner`: `yes`", "overridden by `admin`: `known`")
}

func TestResults(t *testing.T) {
	r := report()
	r.Results = &review.Results{
		Runs: []int64{5, 6}, Points: 3, Measured: 2, Simulated: true,
		Evals: []review.EvalResult{
			{Name: "a", Task: "gsm8k", Score: 0.91, Before: new(0.99), Verdict: review.Drop, Paired: &review.Paired{Questions: 100, Lost: 8, P: 0.0078}},
			{Name: "b", Task: "gsm8k", Score: 0.5, Verdict: review.NoBaseline, Suspect: true},
		},
		Launches: []review.LaunchDifference{{Setting: "--fast", To: "set", Configs: []string{"c", "d"}}},
	}
	const summary = "Run 5 with 6 has 2 of 3 planned points, valid for the head. The results are simulated."
	inOrder(t, r.Markdown(), summary,
		"| 99.00% | 91.00% | a drop beyond chance: 8 lost and 0 gained of 100 questions, p 0.0078 |",
		"| 50.00% | no baseline", "| --fast | not set | set | c, d |")
	inOrder(t, r.Text(false), summary, "gsm8k of a: 99.00% → 91.00%", "(not the whole published task)", "launch: --fast: not set → set (c, d)")
}

func TestALongReportStillFitsAComment(t *testing.T) {
	r, long := report(), strings.Repeat("x", 400)
	many := slices.Repeat([]review.Finding{{Status: review.Fail, At: long, Message: long, Detail: slices.Repeat([]string{long}, 40)}}, 100)
	r.Checks[2].Evidence = many
	r.Results = &review.Results{Launches: slices.Repeat([]review.LaunchDifference{{Setting: long, From: long, To: long}}, 100)}
	text := r.Markdown()
	if len(text) > review.MaxMarkdown {
		t.Errorf("the comment has %d bytes", len(text))
	}
	inOrder(t, text, "100 faults", "more, which `infersweep review` lists", "### Results", "more, which `infersweep review` lists")
}

func TestQuoteList(t *testing.T) {
	texts := []string{"a`b", ""}
	for i := range 8 {
		texts = append(texts, fmt.Sprint(i))
	}
	if got, want := review.QuoteList(texts), "`a'b`, `\"\"`, `0`, `1`, `2`, `3`, `4`, `5` and 2 more"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func FuzzProse(f *testing.F) {
	f.Add("a `@b` @c ``` [d](e)\n/verify <b>")
	f.Fuzz(func(t *testing.T, text string) {
		got := review.Prose(text)
		if strings.ContainsAny(regexp.MustCompile("`[^`]+`").ReplaceAllString(got, ""), "@`<[#/*_") || strings.ContainsAny(got, "\r\n") {
			t.Errorf("%q gives %q", text, got)
		}
	})
}
