package cli

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/numeral"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/plot"
	"github.com/infersweep/infersweep/internal/run/sweep"
)

// printReport prints a run's points and curves, and on standard error what went wrong.
func printReport(cmd *cobra.Command, format string, r sweep.Report) error {
	out := cmd.OutOrStdout()
	if format == "json" {
		if err := printJSON(out, r); err != nil {
			return err
		}
	} else if len(r.Points) > 0 {
		fmt.Fprintf(out, "\n%s\n\n", pointsTable(r.Points))
		printCurves(out, r.Points)
	}
	if format != "json" {
		printRunEvals(out, r.Evals)
	}
	printLimits(cmd, r.Points)
	printProfiles(cmd, r.Dir)
	explainRun(cmd.ErrOrStderr(), r)
	return nil
}

func printCurves(w io.Writer, points []model.Point) {
	fmt.Fprintln(w, plot.Draw(curve.Group(points), isTerminal(w) && os.Getenv("NO_COLOR") == ""))
}

func pointsTable(records []model.Point) string {
	header := table.Row{"Config", "Workload", "GPUs", "Conc", "Tok/s/GPU", "Tok/s/user", "TTFT ms", "TPOT ms"}
	if slices.ContainsFunc(records, func(r model.Point) bool { return r.Rate > 0 }) {
		header[slices.Index(header, any("Conc"))] = "Load"
	}
	rows := make([]table.Row, len(records))
	for i, r := range records {
		p := curve.NewMember(r)
		rows[i] = table.Row{
			diag.Printable(seriesName(r)), p.Sequence(), p.DescribeTopology(), r.Load().Cell(), figure(r, model.TotalThroughput, 1), figure(r, model.MedianInteractivity, 1),
			figure(r, model.MedianTTFT, 1000), figure(r, model.MetricName("median", model.TPOT), 1000),
		}
	}
	numeric := []int{4, 5, 6, 7, 8}
	addIfAny := func(name string, cell func(model.Point) string) {
		if slices.ContainsFunc(records, func(r model.Point) bool { return cell(r) != "-" }) {
			header, numeric = append(header, name), append(numeric, len(header)+1)
			for i, r := range records {
				rows[i] = append(rows[i], cell(r))
			}
		}
	}
	addIfAny("$/M tok", func(r model.Point) string { return figure(r, model.TokenCost, 1) })
	addIfAny("Good", goodShare)
	addIfAny("Cached", cacheHits)
	addIfAny("J/token", func(r model.Point) string { return figure(r, model.JoulesPerTotalToken, 1) })
	t := newTable(append(header, "Verdict"), numeric...)
	for i, r := range records {
		t.AppendRow(append(rows[i], verdictWord(r.Check)+shortenedTag(r.Check)+simulatedTag(r.Simulated)))
	}
	return t.Render()
}

func shortenedTag(c model.Check) string {
	if c.Shortened() {
		return ", shortened"
	}
	return ""
}

// goodShare is the share of a point's requests that met its limits.
func goodShare(r model.Point) string {
	if share, ok := r.Metric(model.Attainment); ok {
		return fmt.Sprintf("%.1f%%", 100*share)
	}
	return "-"
}

// cacheHits is the cached share of an agentic point's prompts, which its
// throughput includes.
func cacheHits(r model.Point) string {
	for _, metric := range []string{"measured_cache_hit_rate", "server_overall_cache_hit_rate"} {
		if v, ok := r.Metric(metric); ok {
			return fmt.Sprintf("%.1f%%", 100*v)
		}
	}
	return "-"
}

// seriesName tells the points of a variant, or of any other label, from the config's own.
func seriesName(r model.Point) string {
	if r.Label == "" {
		return r.ConfigKey
	}
	return r.ConfigKey + " · " + r.Label
}

// figure writes a record's metric, times scale, to three significant digits or
// as a whole number.
func figure(r model.Point, metric string, scale float64) string {
	v, _ := r.Metric(metric)
	return numeral.Figure(v * scale)
}

// mostAlike is how many faults of one kind a run shows before it only counts them.
const mostAlike = 3

func explainRun(w io.Writer, r sweep.Report) {
	var doubts, notes, refusals []finding
	for _, p := range r.Points {
		for _, reason := range p.Reasons {
			doubts = append(doubts, finding{fmt.Sprintf("%s %s: %s", seriesName(p), p.Load(), p.Verdict), string(p.Verdict), reason})
		}
		for _, note := range p.Notes {
			notes = append(notes, finding{fmt.Sprintf("%s %s: note", seriesName(p), p.Load()), "note", note})
		}
	}
	explainFew(w, doubts)
	explainFew(w, notes)
	explainEvals(w, r.Evals)
	for _, jobs := range r.Failures() {
		explainJobs(w, r.ID, jobs)
	}
	for _, reason := range r.Refusals {
		refusals = append(refusals, finding{"refused", "refused", reason})
	}
	explainFew(w, refusals)
	fmt.Fprintf(w, "Run %d%s %s: %s\n", r.ID, simulatedTag(r.Simulated), r.State, runCounts(r))
}

// A finding is the reason why what has a verdict.
type finding struct {
	what, verdict string
	model.Reason
}

// explainFew explains the first few findings of each kind, and counts the rest.
func explainFew(w io.Writer, findings []finding) {
	var cut []string
	counts := map[string]int{}
	for _, f := range findings {
		kind := fmt.Sprintf("%s [%s]", f.verdict, f.Code)
		counts[kind]++
		if counts[kind] <= mostAlike {
			explain(w, f.what, f.Reason)
		} else if counts[kind] == mostAlike+1 {
			cut = append(cut, kind)
		}
	}
	for _, kind := range cut {
		fmt.Fprintf(w, "and %d more %s; runs show --format json has all\n", counts[kind]-mostAlike, diag.Printable(kind))
	}
}

// explainJobs explains the first of some jobs that failed alike, and names the others.
func explainJobs(w io.Writer, id int64, jobs []sweep.JobReport) {
	job := jobs[0]
	explain(w, "job "+job.Name+" failed", *job.Cause)
	if len(job.LogTail) > 0 {
		fmt.Fprintf(w, "  the last lines of its log (infersweep runs logs %d %s):\n", id, job.Name)
	}
	for _, line := range job.LogTail {
		fmt.Fprintf(w, "  | %s\n", diag.Printable(line))
	}
	var others []string
	for _, other := range jobs[1:min(len(jobs), 1+mostAlike)] {
		others = append(others, other.Name)
	}
	if len(jobs) > 1+mostAlike {
		others = append(others, "…")
	}
	if len(others) > 0 {
		fmt.Fprintf(w, "  %s failed alike: %s\n", diag.Count(len(jobs)-1, "other job"), strings.Join(others, ", "))
	}
}

func pointCounts(r sweep.Report) string {
	points := max(r.Planned, r.Valid+r.Suspect+r.Failed) // bench's search plans none
	text := fmt.Sprintf("%d valid of %s", r.Valid, diag.Count(points, "point"))
	if points == 0 && len(r.Skipped) > 0 {
		text = "no points for a curve"
	}
	for _, other := range []struct {
		n    int
		name string
	}{{r.Suspect, "suspect"}, {r.Failed, "failed"}, {r.Planned - r.Valid - r.Suspect - r.Failed, "not measured"}, {len(r.Skipped), "skipped"}} {
		if other.n > 0 {
			text += fmt.Sprintf(", %d %s", other.n, other.name)
		}
	}
	return text
}
