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
	"github.com/infersweep/infersweep/internal/measure/load/metrics"
	"github.com/infersweep/infersweep/internal/measure/load/series"
	"github.com/infersweep/infersweep/internal/measure/stream"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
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
func benchFigure(v float64, present bool) string {
	if present {
		return benchNumber(v)
	}
	return "-"
}

func requestRate(r resultjson.Rates) float64     { return r.Requests }
func outputTokenRate(r resultjson.Rates) float64 { return r.OutputTokens }
func totalTokenRate(r resultjson.Rates) float64  { return r.TotalTokens }

func itemRate(r resultjson.Rates) float64 { return r.Items }

// benchItem names what a request for embeddings or a rerank holds.
func benchItem(p series.Result) string {
	if p.Spec.API() == stream.Rerank {
		return "document"
	}
	return "text"
}

func benchRate(rates *resultjson.Rates, pick func(resultjson.Rates) float64) string {
	if rates == nil || rates.Items > 0 && pick(*rates) == 0 {
		return "-"
	}
	return benchNumber(pick(*rates))
}

func benchCost(p series.Result, key string) string {
	cost, priced := p.Costs[key]
	return benchFigure(cost, priced)
}

func benchInterval(p series.Result, key string) string {
	if in, ok := p.Intervals[key]; ok {
		return benchNumber(in[0]) + " to " + benchNumber(in[1])
	}
	return "-"
}

func benchInteractivity(p series.Result) string {
	if tpot, _ := p.Figures.Latencies.MS("median", metrics.TPOT); tpot > 0 {
		return benchNumber(1000 / tpot)
	}
	return "-"
}

func benchVerdict(p series.Result) string { return verdictWord(p.Check) + simulatedTag(p.Simulated) }

// verdictWord says of a point whose queue grew that it is not sustained, which is no doubt of its figures.
func verdictWord(c model.Check) string {
	if c.RateLimited() {
		return string(c.Verdict) + ", rate-limited"
	}
	if c.Verdict != model.Failed && !c.Sustained() {
		return "not sustained"
	}
	return string(c.Verdict)
}

func benchRequests(p series.Result) string {
	return fmt.Sprintf("%d/%d", p.Figures.Completed, p.Planned)
}

func benchTable(header table.Row, numeric int) table.Writer {
	var columns []int
	for n := range numeric {
		columns = append(columns, n+2)
	}
	return newTable(header, columns...)
}

func printBenchPoint(w io.Writer, p series.Result) {
	fact := func(name, format string, args ...any) {
		fmt.Fprintf(w, " %-11s %s\n", name, fmt.Sprintf(format, args...))
	}
	fact("Model", "%s", diag.Printable(p.Spec.Model))
	if p.Spec.Prompts.Named() {
		fact("Workload", "%s", p.Spec.NamedCurve().Sequence())
	}
	fact("Load", "%s, %s loop, on %s", p.Name, p.Loop, diag.Printable(p.Spec.Endpoint))
	if seconds := p.Duration.Seconds(); seconds > 0 {
		fact("Requests", "%s succeeded in %s s", benchRequests(p), benchNumber(seconds))
	}
	for _, cause := range slices.Sorted(maps.Keys(p.Failures)) {
		fact("Failed", "%d %s", p.Failures[cause].Count, cause)
	}
	if p.Resent > 0 {
		fact("Sent again", "%s, on a new connection", diag.Count(p.Resent, "request"))
	}
	if p.Tokens != nil && p.Spec.API().Pools() {
		fact("Tokens", "%.0f in (by %s) a request, in %s", float64(p.Figures.InputTokens)/float64(p.Figures.Completed),
			cmp.Or(p.Tokens.InputSource, "nothing"), diag.Count(max(1, p.Spec.Prompts.BatchSize), benchItem(p)))
		fmt.Fprintf(w, "\n%s\n\n%s\n\n", benchThroughput(p), benchLatencies(p))
	} else if t := p.Tokens; t != nil {
		completed, in, out := float64(p.Figures.Completed), float64(p.Figures.InputTokens), float64(p.Figures.OutputTokens)
		fact("Tokens", "%.0f in (by %s) and %.0f out (by %s) a request, %.1f a chunk", in/completed, cmp.Or(t.InputSource, "nothing"), out/completed, t.OutputSource, t.PerChunk)
		if t.CachedShare != nil && *t.CachedShare+t.SharedShare >= 0.005 {
			cache := fmt.Sprintf("%.0f%% of prompt tokens were cached", 100**t.CachedShare)
			if p.Turns == nil && !p.Spec.Prompts.OwnText() { // nobody plans what those share
				cache += fmt.Sprintf(", %.0f%% planned as shared", 100*t.SharedShare)
			}
			fact("Cache", "%s", cache)
		}
		fmt.Fprintf(w, "\n%s\n\n%s\n\n", benchThroughput(p), benchLatencies(p))
		if p.Turns != nil {
			fmt.Fprintf(w, "%s\n\n", benchTurns(p.Turns))
		}
		fact("Each user", "%s tok/s at the median TPOT", benchInteractivity(p))
	}
	if p.AchievedRate != nil {
		fact("Rate", "%s requests/s sent, %g asked for", benchNumber(*p.AchievedRate), p.Spec.Rate)
	}
	if p.Attainment != nil {
		goodput := "-"
		if p.Figures.Goodput != nil {
			goodput = benchNumber(*p.Figures.Goodput)
		}
		fact("Goodput", "%s requests/s; %.1f%% of those sent met the limits", goodput, 100**p.Attainment)
	}
	if price, ok := p.Costs[series.PriceKey]; ok {
		fact("Cost", "$%s a million tokens, $%s a million output tokens, at $%.2f a GPU-hour",
			benchCost(p, model.TokenCost), benchCost(p, model.OutputTokenCost), price)
	}
	if _, ok := p.Costs[model.RequestCost]; ok {
		fact("Cost", "$%s a million tokens, $%s a thousand requests", benchCost(p, model.TokenCost), benchCost(p, model.RequestCost))
	}
	if summary := engineSummary(p.Diagnosis); summary != "" {
		fact("Engine", "%s", summary)
	}
	if c := p.Client; c != nil {
		fact("Client", "%.0f%% of %s, p99 send lag %.2f ms, longest pause %.0f ms", 100*c.CPUShare, diag.Count(c.Cores, "core"), c.P99SendLagMS, c.LongestPauseMS)
	}
	fact("Verdict", "%s", benchVerdict(p))
}

func benchThroughput(p series.Result) string {
	t := benchTable(table.Row{"Throughput", "whole run", "95% interval", "steady"}, 3)
	var steady *resultjson.Rates
	if p.Steady != nil {
		steady = &p.Steady.Rates
	}
	add := func(title, intervalKey string, pick func(resultjson.Rates) float64) {
		t.AppendRow(table.Row{title, benchRate(p.Figures.Rates, pick), benchInterval(p, intervalKey), benchRate(steady, pick)})
	}
	add("requests/s", resultjson.RequestThroughput, requestRate)
	if p.Spec.API().Pools() {
		add(benchItem(p)+"s/s", resultjson.ItemThroughput, itemRate)
	} else {
		add("output tok/s", resultjson.OutputThroughput, outputTokenRate)
	}
	add("total tok/s", resultjson.TotalThroughput, totalTokenRate)
	return t.Render()
}

func benchLatencies(p series.Result) string {
	statistics := slices.DeleteFunc(p.Spec.Report.Statistics(), func(name string) bool { return name == "std" })
	header := table.Row{"Latency, ms", "samples"}
	for _, name := range statistics {
		header = append(header, name)
	}
	t := benchTable(append(header, "median's 95%"), len(header))
	add := func(title, family string, figures resultjson.Latencies, samples int, interval string) {
		if _, ok := figures.MS("mean", family); !ok {
			return
		}
		row := table.Row{title, samples}
		for _, name := range statistics {
			row = append(row, benchFigure(figures.MS(name, family)))
		}
		t.AppendRow(append(row, interval))
	}
	for _, family := range metrics.Families() {
		add(strings.ToUpper(family), family, p.Figures.Latencies, p.Samples[family], benchInterval(p, resultjson.LatencyKey("median", family)))
		add("  from due", family, p.FromDue, p.Samples[family], "")
		if family == metrics.TTFT && p.Steady != nil {
			add("  steady", family, p.Steady.Latencies, p.Steady.Completed, "")
		}
	}
	return t.Render()
}

type benchColumn struct {
	title string
	cell  func(series.Result) string
}

func printBenchCurve(w io.Writer, outcome *series.Outcome) {
	rate := func(pick func(resultjson.Rates) float64) func(series.Result) string {
		return func(p series.Result) string { return benchRate(p.Figures.Rates, pick) }
	}
	latency := func(statistic, family string) func(series.Result) string {
		return func(p series.Result) string {
			if ms, ok := p.FromDue.MS(statistic, family); ok { // as in the record
				return benchNumber(ms)
			}
			return benchFigure(p.Figures.Latencies.MS(statistic, family))
		}
	}
	columns := []benchColumn{
		{"total\ntok/s", rate(totalTokenRate)},
		{"output\ntok/s", rate(outputTokenRate)},
		{"tok/s\na user", benchInteractivity},
		{"TTFT ms\nmedian", latency("median", metrics.TTFT)},
		{"TTFT ms\np99", latency("p99", metrics.TTFT)},
		{"TPOT ms\nmedian", latency("median", metrics.TPOT)},
		{"$ a M\ntokens", func(p series.Result) string { return benchCost(p, model.TokenCost) }},
		{"\ngood", func(p series.Result) string {
			if p.Attainment == nil {
				return "-"
			}
			return fmt.Sprintf("%.1f%%", 100**p.Attainment)
		}},
	}
	if first := outcome.Points[0]; first.Spec.API().Pools() {
		columns = slices.Insert(columns, 1,
			benchColumn{benchItem(first) + "s\na second", rate(itemRate)},
			benchColumn{"E2EL ms\nmedian", latency("median", metrics.E2EL)},
			benchColumn{"E2EL ms\np99", latency("p99", metrics.E2EL)})
	}
	points := slices.SortedStableFunc(slices.Values(outcome.Points), func(a, b series.Result) int {
		x, y := a.Spec.Prompts, b.Spec.Prompts
		return cmp.Or(x.InputLen-y.InputLen, x.OutputLen-y.OutputLen, cmp.Compare(a.Spec.Rate, b.Spec.Rate), a.Spec.Concurrency-b.Spec.Concurrency)
	})
	header, rows := table.Row{"\npoint", "\nrequests"}, make([]table.Row, len(points))
	for i, p := range points {
		rows[i] = table.Row{p.Name, benchRequests(p)}
	}
	for _, column := range columns {
		if !slices.ContainsFunc(points, func(p series.Result) bool { return p.Verdict != model.Failed && column.cell(p) != "-" }) {
			continue
		}
		header = append(header, column.title)
		for i, p := range points {
			cell := "-"
			if p.Verdict != model.Failed {
				cell = column.cell(p)
			}
			rows[i] = append(rows[i], cell)
		}
	}
	t := benchTable(append(header, "\nverdict"), len(header)-1)
	for i, p := range points {
		t.AppendRow(append(rows[i], benchVerdict(p)))
	}
	fmt.Fprintf(w, " %s\n%s\n", diag.Printable(points[0].Spec.Model), t.Render())
	for _, p := range points {
		if p.Turns != nil && p.Verdict != model.Failed {
			fmt.Fprintf(w, "\n %s\n%s\n", p.Name, benchTurns(p.Turns))
		}
	}
	if outcome.Search != nil {
		fmt.Fprintf(w, "\n %s\n", outcome.Search)
	}
}

// printBenchReasons explains a verdict that is not valid, and gives the notes.
func printBenchReasons(w io.Writer, p series.Result) {
	explainAll(w, p.Name+": "+string(p.Verdict), p.Reasons)
	explainAll(w, p.Name+": note", p.Notes)
}
