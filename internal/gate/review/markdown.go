package review

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// MaxMarkdown is the most bytes that [Report.Markdown] returns. A forge takes
// 65,536 characters, and the rest is the caller's.
const MaxMarkdown = 48_000

// Markdown returns the verdict and the checks as a comment, failures and
// questions first, then any results, and the rest folded. Text from the change stands in code
// spans, so it mentions no one, links nothing and starts no command.
func (r *Report) Markdown() string {
	return r.markdownUnder(map[Status]string{
		Pass:  "## ✅✅✅ **Verdict: PASS** ✅✅✅",
		Human: "## ⚠️ **Verdict: HUMAN** ⚠️",
		Fail:  "## ❌❌❌ **REJECTED** ❌❌❌",
	}[r.Verdict])
}

// ChecksMarkdown is [Report.Markdown] without the verdict, for a caller that knows more than the checks do.
func (r *Report) ChecksMarkdown() string { return r.markdownUnder("### Checks") }

func (r *Report) markdownUnder(heading string) string {
	for most := 32; ; most /= 2 {
		if text := heading + "\n\n" + r.markdown(most); len(text) <= MaxMarkdown || most == 0 {
			return text
		}
	}
}

// markdown shows at most so many findings of each check.
func (r *Report) markdown(most int) string {
	var b strings.Builder
	b.WriteString(Prose(r.subject()) + "\n\n")
	checks := slices.Clone(r.Checks)
	shown := func(c Check) bool { return c.Status.Open() || c.Settled != nil }
	slices.SortStableFunc(checks, func(a, b Check) int { return b.Status.Compare(a.Status) })
	var rest strings.Builder
	folded := 0
	for _, c := range checks {
		if shown(c) {
			c.markdown(&b, most)
		} else {
			c.markdown(&rest, most/4)
			folded++
		}
	}
	if r.Results != nil {
		b.WriteString(r.Results.Markdown() + "\n")
	}
	if folded > 0 {
		fmt.Fprintf(&b, "<details><summary>%s with nothing open</summary>\n\n%s</details>\n", diag.Count(folded, "check"), rest.String())
	}
	return b.String()
}

// subject says what was reviewed.
func (r *Report) subject() string {
	head := "the working tree"
	if r.Head != "" {
		head = Quote(r.Head.Short())
	}
	if r.Base == "" {
		return fmt.Sprintf("All %s of %s, on %s.", diag.Count(len(r.Configs), "config"), head, r.Date)
	}
	return fmt.Sprintf("From %s to %s, on %s: %s affected; %s and %s planned.", Quote(r.MergeBase.Short()), head, r.Date,
		diag.Count(len(r.Configs), "config"), diag.Count(len(r.Plan.Throughput), "row"), diag.Count(len(r.Plan.Evals), "eval"))
}

func (c Check) markdown(b *strings.Builder, most int) {
	mark := map[Status]string{Pass: "✅", Fail: "❌", Human: "⚠️", NotApplicable: "➖"}[c.Status]
	fmt.Fprintf(b, "%s Check %d (%s): %s — %s\n", mark, c.ID, c.Name, strings.ToUpper(string(c.Status)), Prose(c.headline()))
	for _, n := range c.Evidence[:min(most, len(c.Evidence))] {
		fmt.Fprintf(b, "- %s%s: %s\n", n.label(), Code(n.At), Prose(n.Message))
		if n.Fix != "" {
			fmt.Fprintf(b, "  - **Fix:** %s\n", Prose(n.Fix))
		}
		if n.Question != "" {
			fmt.Fprintf(b, "  - **Question:** %s\n", Prose(n.Question))
		}
		for i, line := range n.Detail {
			if i == most {
				fmt.Fprintf(b, "  - and %d more\n", len(n.Detail)-most)
				break
			}
			fmt.Fprintf(b, "  - %s\n", Code(line))
		}
	}
	if more := len(c.Evidence) - most; more > 0 {
		fmt.Fprintf(b, "- and %d more, which `infersweep review` lists\n", more)
	}
	b.WriteString("\n")
}

// headline is the reason of a check whose findings follow.
func (c Check) headline() string {
	counts := map[Status]int{}
	for _, n := range c.Evidence {
		counts[n.Status]++
	}
	faults, questions := counts[Fail], counts[Human]
	switch s := c.Settled; {
	case s != nil && s.Override:
		return fmt.Sprintf("overridden by %s: %s", Quote(s.By), Quote(s.Reason))
	case s != nil:
		return fmt.Sprintf("accepted by %s: %s", Quote(s.By), Quote(s.Reason))
	case faults > 0 && questions > 0:
		return diag.Count(faults, "fault") + " and " + diag.Count(questions, "question")
	case faults > 0:
		return diag.Count(faults, "fault")
	case questions > 0:
		return diag.Count(questions, "question")
	case counts[Note] > 0:
		return c.Reason + ", with " + diag.Count(counts[Note], "note")
	}
	return c.Reason
}

func (n Finding) label() string {
	switch {
	case n.Status == Note:
		return "(note) "
	case n.Inherited:
		return "(inherited) "
	}
	return ""
}

// escapeMarkers alters the two texts that programs look for in a comment: a hidden marker,
// and the phrase that starts a sign-off.
var escapeMarkers = strings.NewReplacer("<!--", "<!\u2010\u2010", "reviewer and CODEOWNER", "reviewer and\u00a0CODEOWNER")

// Code returns any text as one Markdown code span, on one line.
func Code(text string) string {
	text = strings.ReplaceAll(diag.Printable(Clip(strings.ToValidUTF8(text, "\ufffd"), 400)), "`", "'")
	return "`" + escapeMarkers.Replace(cmp.Or(strings.TrimSpace(text), `""`)) + "`"
}

// plainWord is what neither Markdown nor a forge makes anything of.
var plainWord = regexp.MustCompile(`^[("]*(|[A-Za-z]+(['-][a-z]+)*|[-+±]?[0-9]{1,6}([.,-][0-9]{1,6})*%?)[)"]*[,.:;?]?$`)

// Prose returns a finding's text as Markdown for the middle of a line. What it
// encloses in backticks becomes code, and so does every word that is not plain.
func Prose(text string) string {
	var b strings.Builder
	code := func(text string) {
		if strings.HasSuffix(b.String(), "`") { // two spans that touch would read as one opener
			b.WriteString(" ")
		}
		b.WriteString(Code(text))
	}
	for i, part := range strings.Split(Clip(text, 1000), "`") {
		if i%2 == 1 {
			code(part)
			continue
		}
		for k, word := range strings.Split(part, " ") {
			if k > 0 {
				b.WriteString(" ")
			}
			if plainWord.MatchString(word) {
				b.WriteString(word)
				continue
			}
			name := cmp.Or(strings.TrimRight(word, ",.:;?"), word)
			code(name)
			b.WriteString(word[len(name):min(len(word), len(name)+1)])
		}
	}
	return escapeMarkers.Replace(b.String())
}
