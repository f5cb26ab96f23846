package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/markdown"
	"github.com/infersweep/infersweep/internal/base/numeral"
	"github.com/infersweep/infersweep/internal/experiment/infer"
)

// The words here hold users' text as they gave it.

func (c *Case) summarize(r *Report, f findings) string {
	var sentences []string
	say := func(format string, args ...any) { sentences = append(sentences, fmt.Sprintf(format, args...)) }
	everything := infer.Setup{Applied: 1<<len(c.changes) - 1}
	switch good, bad := f.failures[infer.Setup{}], f.failures[everything]; {
	case r.Verdict == infer.Explained:
		sentences = r.blame()
	case r.Verdict == infer.Noise && f.Whole.Beyond(0, infer.Alpha):
		say("Booted in turn, the two setups differ by %s, which is too little to count with a --min-effect of %g%%.", r.Measured, 100*c.Least)
	case r.Verdict == infer.Noise:
		say("The difference is noise: booted in turn, the two setups differ by %s.", r.Measured)
	case f.Real:
		say("The difference is real, %s, but no change could be shown to make it.", r.Measured)
	case f.Verdict == infer.Noise:
		say("Booted in turn, the two setups differ by only %s. %s", r.Measured, c.suspicion())
	case r.Measured == nil && good != "":
		say("The good run's setup no longer works: %s.", good)
	case r.Measured == nil && bad != "":
		say("The bad run's setup no longer works: %s.", bad)
	case r.Measured == nil:
		say("The two setups have not both been measured.")
	default:
		say("It is not known whether the difference is real: booted in turn, the two setups differ by %s.", r.Measured)
	}
	if f.OutOfBudget {
		say("The budget ran out after %s; a larger --budget would go further.", diag.Count(r.Boots, "boot"))
	} else if f.cutShort {
		say("It was cut short after %s.", diag.Count(r.Boots, "boot"))
	}
	return strings.Join(sentences, " ")
}

func (d Difference) String() string {
	return fmt.Sprintf("%s (%s → %s)", d.Title, cmp.Or(d.Good, "unset"), cmp.Or(d.Bad, "unset"))
}

func (r *Report) blame() (sentences []string) {
	var together, redundant []string
	for _, c := range r.Causes {
		switch {
		case c.Together:
			together = append(together, c.String())
		case c.Redundant:
			redundant = append(redundant, c.String())
		default:
			sentences = append(sentences, fmt.Sprintf("%s changes %s by %s.", c.Difference, r.Metric.Name, c.size()))
		}
	}
	if together != nil {
		first := r.Causes[slices.IndexFunc(r.Causes, func(c Change) bool { return c.Together })]
		sentences = append(sentences, fmt.Sprintf("%s matter only together, when they change %s by %s; reverting one is enough.", strings.Join(together, " and "), r.Metric.Name, first.Effect))
	}
	if redundant != nil {
		sentences = append(sentences, fmt.Sprintf("Each of %s makes the difference by itself, so all must be reverted.", strings.Join(redundant, " and ")))
	}
	for _, c := range r.Causes {
		if c.Bisection != nil {
			sentences = append(sentences, c.Bisection.String())
		}
	}
	return sentences
}

func (b *Bisection) String() string {
	tried := diag.Count(len(b.Booted), "image") + " booted"
	switch {
	case b.Confirmed && len(b.Between) == 0:
		return fmt.Sprintf("The first bad image is %s: %s from %s, with %s.", b.FirstBad, b.Step, b.LastGood, tried)
	case b.Confirmed:
		return fmt.Sprintf("The step, %s, lies after %s and by %s; the %s between them could not be measured.", b.Step, b.LastGood, b.FirstBad, diag.Count(len(b.Between), "image"))
	case b.Step != nil:
		return fmt.Sprintf("Bisection led from %s to %s, but the step between them, %s, is not confirmed.", b.LastGood, b.FirstBad, b.Step)
	}
	return fmt.Sprintf("Bisection stopped between %s and %s, with %s.", b.LastGood, b.FirstBad, tried)
}

// Heading says what is being explained.
func (r *Report) Heading() string {
	text := fmt.Sprintf("Run %d → run %d, at %s", r.Good, r.Bad, r.Point)
	if r.Simulated {
		text += " (simulated)"
	}
	if s := r.Seen; s != nil {
		text += fmt.Sprintf(": %s → %s %s, %s", numeral.Figure(s.Good), numeral.Figure(s.Bad), r.Metric.Unit, numeral.Change(s.Change))
	}
	return text
}

// Conclusion is the verdict and its summary.
func (r *Report) Conclusion() string {
	return strings.ToUpper(string(r.Verdict[:1])) + string(r.Verdict[1:]) + ". " + r.Summary
}

// Remarks returns the notes, and what the boots took.
func (r *Report) Remarks() []string {
	if r.Boots == 0 {
		return r.Notes
	}
	return append(slices.Clone(r.Notes), fmt.Sprintf("Run %d holds the %s, which took %s of GPU time.", r.Run, diag.Count(r.Boots, "boot"), numeral.Seconds(r.GPUSeconds)))
}

func (d Difference) row() []string {
	return []string{d.Title, cmp.Or(d.Good, "unset"), cmp.Or(d.Bad, "unset")}
}

// Tables returns those that have rows, each with its header first.
func (r *Report) Tables() (tables [][][]string) {
	changes := [][]string{{"Change", "Good", "Bad", "Effect", "Alone", "Boots", "Finding"}}
	for _, c := range r.Changes {
		boots := "-"
		if e := cmp.Or(c.Effect, c.Alone); e != nil {
			boots = fmt.Sprint(e.Boots)
		}
		changes = append(changes, append(c.row(), c.Effect.String(), c.Alone.String(), boots, c.Finding))
	}
	if r.Measured != nil && len(r.Changes) > 1 {
		changes = append(changes, []string{"all of them", "", "", r.Measured.String(), "", fmt.Sprint(r.Measured.Boots), ""})
	}
	for i, row := range changes {
		if r.Boots == 0 {
			changes[i] = row[:3]
		} else if !slices.ContainsFunc(r.Changes, func(c Change) bool { return c.Alone != nil }) {
			changes[i] = slices.Delete(row, 4, 5)
		}
	}
	tables = append(tables, changes)
	for i, list := range [][]Difference{r.Facts, r.Elsewhere} {
		table := [][]string{{[]string{"Also differs", "At other points"}[i], "Good", "Bad"}}
		for _, d := range list {
			table = append(table, d.row())
		}
		tables = append(tables, table)
	}
	return slices.DeleteFunc(tables, func(table [][]string) bool { return len(table) == 1 })
}

// Markdown renders the report for a comment. Users' text makes no markup, link or mention in it.
func (r *Report) Markdown() string {
	var out strings.Builder
	fmt.Fprintf(&out, "**%s**\n\n%s\n", markdown.Escape(r.Conclusion()), markdown.Escape(r.Heading()))
	for _, table := range r.Tables() {
		fmt.Fprintf(&out, "\n%s%s|\n", markdown.Row(table[0]), strings.Repeat("|:--", len(table[0])))
		for _, row := range table[1:] {
			out.WriteString(markdown.Row(row))
		}
	}
	for _, note := range r.Remarks() {
		fmt.Fprintf(&out, "\n%s\n", markdown.Escape(note))
	}
	return out.String()
}
