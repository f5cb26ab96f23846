package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/replay/trace"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/upstream/agentic"
)

func traceText(d trace.Description) string {
	t := newTable(table.Row{"", "mean", "p50", "p90", "max", "total"}, 2, 3, 4, 5, 6)
	add := func(name string, s trace.Spread) {
		row := table.Row{name}
		for _, v := range []float64{s.Mean, s.Median, s.P90, s.Max, s.Total} {
			row = append(row, fmt.Sprintf("%.0f", v))
		}
		t.AppendRow(row)
	}
	add("prompt tokens", d.Input)
	add("reply tokens", d.Output)
	add("seconds a trace", d.Span)
	text := fmt.Sprintf("%s, %s, %s (%s format, sha256 %.12s)\n\n%s\n\n", diag.Count(d.Traces, "trace"), diag.Count(d.Streams, "stream"),
		diag.Count(d.Requests, "request"), d.Format, d.SHA256, t.Render())
	text += fmt.Sprintf("recorded block size   %s tokens\n", strings.Trim(fmt.Sprint(d.BlockSizes), "[]"))
	text += fmt.Sprintf("theoretical hit rate  %.1f%% (%d of %d blocks)\n", 100*d.HitRate, d.HitBlocks, d.Blocks)
	text += fmt.Sprintf("context needed        %d tokens, and the chat template's\n", d.Context)
	if d.TooLong > 0 {
		text += fmt.Sprintf("left out              %s, too long for the context\n", diag.Count(d.TooLong, trace.Unit(d.Format)))
	}
	if d.Dropped > 0 {
		text += fmt.Sprintf("left out              %s of sub-agents that no turn comes before\n", diag.Count(d.Dropped, "request"))
	}
	return text
}

func replayFigure(format string, f agentic.Figure, factor float64) string {
	if !f.Known {
		return "-"
	}
	return fmt.Sprintf(format, f.Value*factor)
}

func printReplayPoint(w io.Writer, p *agentic.Report, format string, diagnosis *model.Diagnosis) {
	verdict := string(p.Verdict)
	if p.Simulated {
		verdict += ", simulated"
	}
	if r := p.Replay; !r.Comparable {
		verdict += ", not comparable (" + strings.Join(r.Departures, ", ") + ")"
	}
	line := func(name, format string, args ...any) {
		fmt.Fprintf(w, "%-12s%s\n", name, fmt.Sprintf(format, args...))
	}
	line("verdict", "%s", verdict)
	a, r, q := p.Accounting, p.Replay, &p.Requests
	line("requests", "%d measured, %d overflowed, %d timed out, %d failed otherwise; %d in the warm-up", a.Kept, r.Overflows, r.Timeouts, r.Errors, a.Warmup)
	if r.TooLong > 0 {
		line("left out", "%s, too long for the context", diag.Count(r.TooLong, trace.Unit(format)))
	}
	if p.Verdict == model.Failed {
		return
	}
	rate := func(r agentic.Rate) string { return replayFigure("%.1f", r.PerSecond, 1) }
	share := func(f agentic.Figure) string { return replayFigure("%.1f%%", f, 100) }
	line("tokens/s", "%s in (%s not cached), %s out, over %.1f s", rate(q.Throughput.Input), rate(q.Throughput.Uncached), rate(q.Throughput.Output), q.Throughput.Seconds.Value)
	line("cache hits", "%s by the replies, %s by the server's metrics, %s in theory", share(q.Cache.Measured), share(p.Server.Cache.Overall), share(q.Cache.Theoretical))
	for _, role := range p.Server.Roles {
		line("", "%s on the %s workers", share(role.HitRate), role.Role)
	}
	if capacity := p.Server.KVCache.GPUTokens; capacity.Known {
		line("KV cache", "room for %.0f tokens", capacity.Value)
	}
	if summary := engineSummary(diagnosis); summary != "" {
		line("engine", "%s", summary)
	}
	if r.InputRatio.Known {
		line("prompts", "%.3f times the trace's tokens, by the server's count", r.InputRatio.Value)
	}
	t := newTable(table.Row{"", "mean", "p50", "p75", "p90", "p95"}, 2, 3, 4, 5, 6)
	add := func(name, format string, s agentic.Stats, factor float64) {
		row := table.Row{name}
		for _, f := range []agentic.Figure{s.Mean, s.P50, s.P75, s.P90, s.P95} {
			row = append(row, replayFigure(format, f, factor))
		}
		t.AppendRow(row)
	}
	add("TTFT ms", "%.1f", q.Latency.TTFT, 1000)
	add("TPOT ms", "%.2f", q.Latency.TPOT, 1000)
	add("E2EL ms", "%.1f", q.Latency.E2EL, 1000)
	add("tok/s/user", "%.1f", q.Latency.Interactivity, 1)
	add("prompt tokens", "%.0f", q.Tokens.Input, 1)
	add("reply tokens", "%.0f", q.Tokens.Output, 1)
	fmt.Fprintf(w, "\n%s\n", t.Render())
}

func printReplayCost(w io.Writer, record model.Point) {
	if cost, ok := record.Metric(model.TokenCost); ok {
		fmt.Fprintf(w, "\n%-12s$%s a million tokens, $%s a thousand requests\n", "cost", amount(cost), amount(record.Metrics[model.RequestCost]))
	}
}

func printReplayReasons(w io.Writer, p *agentic.Report) {
	explainAll(w, string(p.Verdict), p.Reasons)
	explainAll(w, "note", p.Notes)
}
