package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/markdown"
	"github.com/infersweep/infersweep/internal/base/numeral"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/store"
)

// The functions of this file do not escape users' text, except for Markdown.

func (v Verdict) words() string {
	if v == MethodChanged {
		return "our method changed"
	}
	return strings.ReplaceAll(string(v), "_", " ")
}

// Summary gives the verdict in a sentence or two.
func (r Report) Summary() string {
	if len(r.Curves) == 0 {
		return fmt.Sprintf("Nothing to compare: %s has no points.", r.Candidate)
	}
	var counts []string
	for _, v := range bySeverity {
		if n := len(slices.DeleteFunc(slices.Clone(r.Curves), func(c Curve) bool { return c.Verdict != v })); n > 0 {
			counts = append(counts, fmt.Sprintf("%s in %s", v.words(), diag.Count(n, "curve")))
		}
	}
	text := fmt.Sprintf("Compared %s with %s: %s.", r.Candidate, r.Baseline, strings.Join(counts, ", "))
	if slices.ContainsFunc(r.Curves, func(c Curve) bool { return len(c.Differences) > 0 }) {
		text += " They are not like for like."
	}
	return text
}

// Summary gives the verdict and its evidence in a few words.
func (c Curve) Summary() string {
	if c.MedianChange == nil {
		return c.Verdict.words()
	}
	median := "median"
	if c.Traffic.OpenLoop {
		median = "median speed"
	}
	return fmt.Sprintf("%s, %s %s over %s", c.Verdict.words(), median, numeral.Change(*c.MedianChange), diag.Count(len(c.Pairs), "point"))
}

func (c Change) words() string {
	if c == (Change{}) {
		return "-"
	}
	return numeral.Change(c.Change)
}

func withInterval(v float64, in model.Interval, scale float64) string {
	if in == (model.Interval{}) {
		return fmt.Sprintf("%.1f", scale*v)
	}
	return fmt.Sprintf("%.1f ±%.1f", scale*v, scale*(in[1]-in[0])/2)
}

// Table returns a header and a row for each pair. All but the first column and
// the last hold numbers.
func (c Curve) Table() [][]string {
	headings, cells := c.figureColumns()
	rows := [][]string{slices.Concat([]string{"Topology"}, headings, []string{"Baseline"})}
	severalConfigs := slices.ContainsFunc(c.Pairs, func(p Pair) bool { return p.ConfigKey != c.Pairs[0].ConfigKey })
	for _, p := range c.Pairs {
		name := p.Parallelism
		if severalConfigs {
			name = strings.TrimSpace(p.ConfigKey + " " + name)
		}
		baseline := cmp.Or(store.DateText(p.BaselineDate, p.BaselineDateAssumed), "-")
		rows = append(rows, slices.Concat([]string{name, p.Load().Cell()}, cells(p), []string{baseline}))
	}
	return rows
}

// figureColumns returns the headings of the load and of five figures, and the cells of
// the figures. The first three are of what the pairs vote on.
func (c Curve) figureColumns() (headings []string, cells func(Pair) []string) {
	voted := func(t Change, scale float64) []string {
		if t == (Change{}) {
			return []string{"-", "-", "-"}
		}
		return []string{withInterval(t.Before, t.BeforeInterval, scale), withInterval(t.After, t.AfterInterval, scale), t.words()}
	}
	switch {
	case c.Traffic.OpenLoop:
		return []string{"Rate", "Latency before, ms", "After", "Change", "Goodput", "TTFT"},
			func(p Pair) []string { return append(voted(p.Latency, 1000), p.Goodput.words(), p.TTFT.words()) }
	case c.PaidByToken:
		return []string{"Conc", "req/s before", "After", "Change", "Latency", "TTFT"},
			func(p Pair) []string { return append(voted(p.Requests, 1), p.Latency.words(), p.TTFT.words()) }
	case !c.Generates():
		return []string{"Conc", "texts/s/GPU before", "After", "Change", "Goodput", "Latency"},
			func(p Pair) []string { return append(voted(p.Throughput, 1), p.Goodput.words(), p.Latency.words()) }
	}
	return []string{"Conc", "tok/s/GPU before", "After", "Change", "Interactivity", "TTFT"},
		func(p Pair) []string { return append(voted(p.Throughput, 1), p.Interactivity.words(), p.TTFT.words()) }
}

// Remarks are what stands beside the verdict, a sentence each.
func (c Curve) Remarks() (remarks []string) {
	for _, d := range c.Differences {
		empty := "none"
		if d.What == "image" {
			empty = "not recorded"
		}
		remark := fmt.Sprintf("Differs in %s: %s → %s", d.What, cmp.Or(d.Before, empty), cmp.Or(d.After, empty))
		switch d.What {
		case fingerprintOnly:
			remark = "Differs in its fingerprint: something else about the recipe or the workload changed"
		case methodVersion:
			remark = fmt.Sprintf("Our method of measuring changed from version %s to %s, so the change may be ours and not the engine's; measure the baseline again", d.Before, d.After)
		}
		if d.Points < len(c.Pairs) {
			remark += fmt.Sprintf(" (%d of %d points)", d.Points, len(c.Pairs))
		}
		remarks = append(remarks, remark)
	}
	var outliers []Row
	for _, p := range c.Pairs {
		if p.Missed != "" {
			remarks = append(remarks, fmt.Sprintf("No longer within the limits: %s (%s)", listRows([]Row{p.Row}), p.Missed))
		}
		if p.Recovered {
			remarks = append(remarks, "Now within the limits: "+listRows([]Row{p.Row}))
		}
		if p.Outlier {
			outliers = append(outliers, p.Row)
		}
	}
	for _, list := range []struct {
		lead string
		rows []Row
	}{{"Fell 15% or more, so measure again", outliers}, {"Lost", c.Lost}, {"Not measured again, and kept", c.Kept}, {"New", c.Added}, {"Suspect, and not judged", c.Suspect}} {
		if len(list.rows) > 0 {
			remarks = append(remarks, list.lead+": "+listRows(list.rows))
		}
	}
	return append(remarks, c.PointNotes()...)
}

// PointNotes gives each note once, with the points that have it.
func (c Curve) PointNotes() (remarks []string) {
	var notes []string
	rows := map[string][]Row{}
	add := func(lead string, row Row, reasons []model.Reason) {
		for _, r := range reasons {
			note := lead + r.Message
			if rows[note] == nil {
				notes = append(notes, note)
			}
			rows[note] = append(rows[note], row)
		}
	}
	for _, p := range c.Pairs {
		add("Note: ", p.Row, p.Notes)
		add("Note on the baseline: ", p.Row, p.BaselineNotes)
	}
	for _, row := range slices.Concat(c.Added, c.Suspect) {
		add("Note: ", row, row.Notes)
	}
	for _, note := range notes {
		remarks = append(remarks, fmt.Sprintf("%s (%s)", note, listRows(rows[note])))
	}
	return remarks
}

// listRows writes "TP4 conc 4, 8; TP8 conc 4".
func listRows(rows []Row) string {
	var text strings.Builder
	for i, r := range rows {
		if i > 0 && r.Parallelism == rows[i-1].Parallelism && r.ConfigKey == rows[i-1].ConfigKey {
			fmt.Fprintf(&text, ", %s", r.Load().Cell())
		} else {
			fmt.Fprintf(&text, "; %s %s", strings.TrimSpace(r.ConfigKey+" "+r.Parallelism), r.Load())
		}
	}
	return strings.TrimPrefix(text.String(), "; ")
}

// Markdown renders the report for a comment. Users' text makes no markup, link
// or mention in it.
func (r Report) Markdown() string {
	var out strings.Builder
	fmt.Fprintf(&out, "**%s**\n", markdown.Escape(r.Summary()))
	for _, note := range r.Notes {
		fmt.Fprintf(&out, "\n%s\n", markdown.Escape(note))
	}
	for _, c := range r.Curves {
		fmt.Fprintf(&out, "\n### %s: %s\n", markdown.Escape(c.Name), c.Summary())
		if rows := c.Table(); len(rows) > 1 {
			fmt.Fprintf(&out, "\n%s|:--|--:|--:|--:|--:|--:|--:|:--|\n", markdown.Row(rows[0]))
			for _, row := range rows[1:] {
				out.WriteString(markdown.Row(row))
			}
		}
		if len(c.Remarks()) > 0 {
			out.WriteByte('\n')
		}
		for _, remark := range c.Remarks() {
			fmt.Fprintf(&out, "- %s\n", markdown.Escape(remark))
		}
	}
	return out.String()
}
