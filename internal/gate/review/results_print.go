package review

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/markdown"
)

// MaxResultsMarkdown is the most bytes that [Results.Markdown] returns.
const MaxResultsMarkdown = 24_000

// Markdown returns the results as a part of a comment, which [Report.Markdown]
// includes. What does not fit gives way, the speed tables first.
func (r *Results) Markdown() string {
	text := r.markdown(64, true)
	for most := 64; len(text) > MaxResultsMarkdown && most > 0; most /= 2 {
		text = r.markdown(most, false)
	}
	return text
}

func (r *Results) markdown(most int, tables bool) string {
	var b strings.Builder
	cell := func(text string) string { return Clip(text, 200) }
	more := func(n int) {
		if n > most {
			fmt.Fprintf(&b, "\nAnd %d more, which `infersweep review` lists.\n", n-most)
		}
	}
	fmt.Fprintf(&b, "### Results\n\n%s\n", r.summary())
	if s := r.Speed; s != nil && tables {
		b.WriteString("\n" + strings.ReplaceAll(s.Markdown(), "\n### ", "\n#### "))
	} else if s != nil {
		fmt.Fprintf(&b, "\n**%s**\n\n", markdown.Escape(s.Summary()))
		for _, c := range s.Curves[:min(most, len(s.Curves))] {
			fmt.Fprintf(&b, "- %s: %s\n", Code(c.Name), c.Summary())
		}
		more(len(s.Curves))
	}
	if len(r.Evals) > 0 {
		b.WriteString("\n| Eval | Task | Before | After | Change |\n|:--|:--|--:|--:|:--|\n")
	}
	for _, e := range r.Evals[:min(most, len(r.Evals))] {
		b.WriteString(markdown.Row([]string{cell(e.Name), cell(e.Task), percent(e.Before), percent(&e.Score), e.words(markdown.Escape)}))
	}
	more(len(r.Evals))
	if len(r.Launches) > 0 {
		b.WriteString("\n| The launch differs in | Before | After | Configs |\n|:--|:--|:--|:--|\n")
	}
	for _, d := range r.Launches[:min(most, len(r.Launches))] {
		b.WriteString(markdown.Row([]string{cell(d.Setting), cell(orUnset(d.From)), cell(orUnset(d.To)), cell(strings.Join(d.Configs, ", "))}))
	}
	more(len(r.Launches))
	return escapeMarkers.Replace(b.String())
}

func (r *Results) summary() string {
	name := r.Name()
	text := fmt.Sprintf("%s has %d of %s, valid for the head.", strings.ToUpper(name[:1])+name[1:], r.Measured, diag.Count(r.Points, "planned point"))
	if r.Simulated {
		text += " The results are simulated."
	}
	if r.Speed == nil && r.Measured > 0 {
		text += " There are no earlier results to compare them with."
	}
	return text
}

func orUnset(value string) string { return cmp.Or(value, "not set") }

func percent(score *float64) string {
	if score == nil {
		return "-"
	}
	return fmt.Sprintf("%.2f%%", 100**score)
}

// words passes the finding, which may quote a server, through escape.
func (e EvalResult) words(escape func(string) string) string {
	text := map[EvalVerdict]string{
		Drop: "a drop beyond chance", Gain: "a gain beyond chance", Noise: "none beyond chance", NoBaseline: "no baseline",
		Unjudged: "cannot be judged without a standard error",
	}[e.Verdict]
	if p := e.Paired; p != nil {
		text += fmt.Sprintf(": %d lost and %d gained of %s, p %.2g", p.Lost, p.Gained, diag.Count(p.Questions, "question"), p.P)
	} else if e.Before != nil {
		text += ", unpaired"
	}
	if e.Finding != "" {
		text = strings.TrimPrefix(text+"; "+escape(Clip(e.Finding, 300)), "; ")
	}
	if e.Suspect {
		text += " (not the whole published task)"
	}
	return text
}

// lines returns the results for a terminal.
func (r *Results) lines() []string {
	lines := []string{r.summary()}
	if r.Speed != nil {
		lines = append(lines, r.Speed.Summary())
		for _, c := range r.Speed.Curves {
			lines = append(lines, "  "+c.Name+": "+c.Summary())
			for _, remark := range c.Remarks() {
				lines = append(lines, "    "+remark)
			}
		}
	}
	for _, e := range r.Evals {
		lines = append(lines, fmt.Sprintf("  %s of %s: %s → %s, %s", e.Task, e.Name, percent(e.Before), percent(&e.Score), e.words(diag.Printable)))
	}
	for _, d := range r.Launches {
		lines = append(lines, fmt.Sprintf("  launch: %s: %s → %s (%s)", d.Setting, orUnset(d.From), orUnset(d.To), strings.Join(d.Configs, ", ")))
	}
	return lines
}
