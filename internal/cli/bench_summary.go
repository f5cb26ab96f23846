package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/measure/load/metrics"
	"github.com/infersweep/infersweep/internal/measure/load/series"
	"github.com/infersweep/infersweep/internal/model"
)

// benchNumber gives about four digits, and never an exponent.
func benchNumber(v float64) string {
	switch {
	case v >= 1000:
		return fmt.Sprintf("%.0f", v)
	case v >= 100:
		return fmt.Sprintf("%.1f", v)
	case v >= 1 || v == 0:
		return fmt.Sprintf("%.2f", v)
	}
	return fmt.Sprintf("%.3f", v)
}

// benchFigure prints a figure, or a dash for one that is absent.
func benchFigure(figures ordered.Object, key string) string {
	if v, ok := figures.Number(key); ok {
		return benchNumber(v)
	}
	return "-"
}

func benchInterval(p series.Point, key string) string {
	if in, ok := p.Intervals[key]; ok {
		return benchNumber(in[0]) + " to " + benchNumber(in[1])
	}
	return "-"
}

func benchInteractivity(p series.Point) string {
	if tpot, _ := p.Raw.Number("median_tpot_ms"); tpot > 0 {
		return benchNumber(1000 / tpot)
	}
	return "-"
}

func benchVerdict(p series.Point) string { return string(p.Verdict) + simulatedTag(p.Simulated) }

func benchRequests(p series.Point) string {
	completed, _ := p.Raw.Number("completed")
	planned, _ := p.Raw.Number("num_prompts")
	return fmt.Sprintf("%.0f/%.0f", completed, planned)
}

func benchTable(header table.Row, numeric int) table.Writer {
	var columns []int
	for n := range numeric {
		columns = append(columns, n+2)
	}
	return newTable(header, columns...)
}

func printBenchPoint(w io.Writer, p series.Point) {
	fact := func(name, format string, args ...any) {
		fmt.Fprintf(w, " %-11s %s\n", name, fmt.Sprintf(format, args...))
	}
	fact("Model", "%s", diag.Printable(p.Spec.Model))
	fact("Load", "%s, %s loop, on %s", p.Name, p.Loop, diag.Printable(p.Spec.Endpoint))
	if seconds, ok := p.Raw.Number("duration"); ok {
		fact("Requests", "%s succeeded in %s s", benchRequests(p), benchNumber(seconds))
	}
	for _, cause := range slices.Sorted(maps.Keys(p.Failures)) {
		fact("Failed", "%d %s", p.Failures[cause].Count, cause)
	}
	if p.Resent > 0 {
		fact("Sent again", "%s, on a new connection", diag.Count(p.Resent, "request"))
	}
	if t := p.Tokens; t != nil {
		completed, _ := p.Raw.Number("completed")
		in, _ := p.Raw.Number("total_input_tokens")
		out, _ := p.Raw.Number("total_output_tokens")
		fact("Tokens", "%.0f in (by %s) and %.0f out (by %s) a request, %.1f a chunk", in/completed, cmp.Or(t.InputSource, "nothing"), out/completed, t.OutputSource, t.PerChunk)
		if t.CachedShare != nil && *t.CachedShare+t.SharedShare >= 0.005 {
			fact("Cache", "%.0f%% of prompt tokens were cached, %.0f%% planned as shared", 100**t.CachedShare, 100*t.SharedShare)
		}
		fmt.Fprintf(w, "\n%s\n\n%s\n\n", benchThroughput(p), benchLatencies(p))
		fact("Each user", "%s tok/s at the median TPOT", benchInteractivity(p))
	}
	if p.AchievedRate != nil {
		fact("Rate", "%s requests/s sent, %g asked for", benchNumber(*p.AchievedRate), p.Spec.Rate)
	}
	if p.Attainment != nil {
		fact("Goodput", "%s requests/s; %.1f%% of those sent met the limits", benchFigure(p.Raw, "request_goodput:"), 100**p.Attainment)
	}
	if price, ok := p.Raw.Number(series.PriceKey); ok {
		fact("Cost", "$%s a million tokens, $%s a million output tokens, at $%.2f a GPU-hour",
			benchFigure(p.Raw, series.CostKey), benchFigure(p.Raw, series.OutputCostKey), price)
	}
	if c := p.Client; c != nil {
		fact("Client", "%.0f%% of %s, p99 send lag %.2f ms, longest pause %.0f ms", 100*c.CPUShare, diag.Count(c.Cores, "core"), c.P99SendLagMS, c.LongestPauseMS)
	}
	fact("Verdict", "%s", benchVerdict(p))
}

func benchThroughput(p series.Point) string {
	t := benchTable(table.Row{"Throughput", "whole run", "95% interval", "steady"}, 3)
	for _, row := range [][2]string{{"requests/s", "request_throughput"}, {"output tok/s", "output_throughput"}, {"total tok/s", "total_token_throughput"}} {
		t.AppendRow(table.Row{row[0], benchFigure(p.Raw, row[1]), benchInterval(p, row[1]), benchFigure(p.Steady, row[1])})
	}
	return t.Render()
}

func benchLatencies(p series.Point) string {
	statistics := slices.DeleteFunc(p.Spec.Report.Statistics(), func(name string) bool { return name == "std" })
	header := table.Row{"Latency, ms", "samples"}
	for _, name := range statistics {
		header = append(header, name)
	}
	t := benchTable(append(header, "median's 95%"), len(header))
	add := func(title, family string, figures ordered.Object, samples any, interval string) {
		if _, ok := figures.Get(metrics.Key("mean", family)); !ok {
			return
		}
		row := table.Row{title, samples}
		for _, name := range statistics {
			row = append(row, benchFigure(figures, metrics.Key(name, family)))
		}
		t.AppendRow(append(row, interval))
	}
	steady, _ := p.Steady.Get("completed")
	for _, sample := range p.Samples {
		family := sample.Key
		add(strings.ToUpper(family), family, p.Raw, sample.Value, benchInterval(p, metrics.Key("median", family)))
		add("  from due", family, p.FromDue, sample.Value, "")
		if family == metrics.TTFT {
			add("  steady", family, p.Steady, steady, "")
		}
	}
	return t.Render()
}

func printBenchCurve(w io.Writer, outcome *series.Outcome) {
	figure := func(key string) func(series.Point) string {
		return func(p series.Point) string { return benchFigure(p.Raw, key) }
	}
	columns := []struct {
		title string
		cell  func(series.Point) string
	}{
		{"total\ntok/s", figure("total_token_throughput")},
		{"output\ntok/s", figure("output_throughput")},
		{"tok/s\na user", benchInteractivity},
		{"TTFT ms\nmedian", figure("median_ttft_ms")},
		{"TTFT ms\np99", figure("p99_ttft_ms")},
		{"TPOT ms\nmedian", figure("median_tpot_ms")},
		{"$ a M\ntokens", figure(series.CostKey)},
		{"\ngood", func(p series.Point) string {
			if p.Attainment == nil {
				return "-"
			}
			return fmt.Sprintf("%.1f%%", 100**p.Attainment)
		}},
	}
	points := slices.SortedStableFunc(slices.Values(outcome.Points), func(a, b series.Point) int {
		return cmp.Or(cmp.Compare(a.Spec.Rate, b.Spec.Rate), a.Spec.Concurrency-b.Spec.Concurrency)
	})
	header, rows := table.Row{"\npoint", "\nrequests"}, make([]table.Row, len(points))
	for i, p := range points {
		rows[i] = table.Row{p.Name, benchRequests(p)}
	}
	for _, column := range columns {
		if !slices.ContainsFunc(points, func(p series.Point) bool { return p.Verdict != model.Failed && column.cell(p) != "-" }) {
			continue
		}
		header = append(header, column.title)
		for i, p := range points {
			if rows[i] = append(rows[i], "-"); p.Verdict != model.Failed {
				rows[i][len(header)-1] = column.cell(p)
			}
		}
	}
	t := benchTable(append(header, "\nverdict"), len(header)-1)
	for i, p := range points {
		t.AppendRow(append(rows[i], benchVerdict(p)))
	}
	fmt.Fprintf(w, " %s\n%s\n", diag.Printable(points[0].Spec.Model), t.Render())
	if outcome.Search != nil {
		fmt.Fprintf(w, "\n %s\n", benchSearchResult(outcome.Search))
	}
}

func benchSearchResult(s *series.Search) string {
	varied, goal := strings.ReplaceAll(s.Varied, "_", " "), fmt.Sprintf("%.4g%% of requests met the limits", 100*s.Attainment)
	found := fmt.Sprintf("The highest %s at which %s is %g", varied, goal, s.Highest)
	if s.Suspect {
		found = "Suspect: t" + found[1:]
	}
	switch {
	case s.Highest == 0:
		return fmt.Sprintf("There was no %s at which %s.", varied, goal)
	case !s.Finished:
		return found + " so far; the search was cut short."
	case s.Missed == 0:
		return found + ", the highest tried."
	}
	return fmt.Sprintf("%s; %g missed.", found, s.Missed)
}

// printBenchReasons explains a verdict that is not valid, and gives the notes.
func printBenchReasons(w io.Writer, p series.Point) {
	explainAll(w, p.Name+": "+string(p.Verdict), p.Reasons)
	explainAll(w, p.Name+": note", p.Notes)
}
