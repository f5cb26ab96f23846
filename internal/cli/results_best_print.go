package cli

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/numeral"
	"github.com/infersweep/infersweep/internal/report/answer"
	"github.com/infersweep/infersweep/internal/report/metric"
	"github.com/infersweep/infersweep/internal/report/store"
)

var amount = numeral.Amount

// noiseText writes a small noise as a share, and a large one as a factor.
func noiseText(noise float64) string {
	if noise < 0.3 {
		return fmt.Sprintf("±%.0f%%", 100*noise)
	}
	return fmt.Sprintf("×/÷%.1f", math.Exp(noise))
}

func whole(n int64) string {
	if n == 0 {
		return "-"
	}
	return message.NewPrinter(language.English).Sprint(n)
}

// A rankingColumn is a heading, and its text for an entry.
type rankingColumn struct {
	heading string
	cell    func(answer.Entry) string
}

func rankingColumns(r answer.Ranking) []rankingColumn {
	var columns []rankingColumn
	add := func(when bool, heading string, cell func(answer.Entry) string) {
		if when {
			columns = append(columns, rankingColumn{heading, cell})
		}
	}
	q := r.Question
	if !r.Workload.ByInteractivity() {
		columns = pointColumns(r)
	}
	add(r.Y.Kind == metric.PerMegawatt || r.Y.Kind == metric.MeasuredEnergy, strings.Replace(r.Y.Unit, "J/tok", "Measured J/tok", 1), func(e answer.Entry) string { return amount(e.Value) })
	add(true, "$/M tok", func(e answer.Entry) string { return amount(e.Cost) })
	add(true, "tok/s/GPU", func(e answer.Entry) string { return amount(e.Throughput) })
	add(r.Workload.ByInteractivity() || r.Y.Kind == metric.Energy, "J/tok", func(e answer.Entry) string { return amount(e.Energy) })
	add(r.Workload.Generates(), "tok/s/user", func(e answer.Entry) string { return amount(e.Interactivity) })
	add(!r.Workload.Traffic.OpenLoop, "Noise", func(e answer.Entry) string { return noiseText(e.Noise) })
	add(q.Demand > 0 || q.Users > 0, "GPUs", func(e answer.Entry) string { return whole(orZero(e.Capacity).GPUs) })
	add(q.Demand > 0 || q.Users > 0, "$/month", func(e answer.Entry) string { return amount(orZero(e.Capacity).USDPerMonth) })
	add(q.Megawatts > 0, "Fleet GPUs", fleetGPUs)
	add(q.Megawatts > 0, "Fleet users", func(e answer.Entry) string { return whole(orZero(e.Fleet).Users) })
	add(q.Megawatts > 0, "Fleet $/month", func(e answer.Entry) string { return amount(orZero(e.Fleet).USDPerMonth) })
	add(q.MaxCost > 0, fmt.Sprintf("Fastest at $%g", q.MaxCost), func(e answer.Entry) string { return amount(e.FastestWithinCost) })
	return columns
}

// fleetGPUs tells a budget that powers no replica from a power that is unknown.
func fleetGPUs(e answer.Entry) string {
	if e.Fleet != nil && e.Fleet.GPUs == 0 {
		return "0"
	}
	return whole(orZero(e.Fleet).GPUs)
}

func orZero[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

func printRanking(w io.Writer, r answer.Ranking) {
	sayf(w, "%s", r.Heading())
	sayf(w, "Ranked by: %s", r.RankedBy.Label)
	sayf(w, "Prices:    %s", r.Prices)
	sayf(w, "%s", r.Asked)
	if len(r.Ranked) > 0 {
		fmt.Fprintf(w, "\n%s\n\n", rankingTable(r))
		printWinner(w, r)
		printPointNotes(w, r)
	}
	printAPIs(w, r)
	if len(r.LeftOut) > 0 {
		fmt.Fprint(w, "\nNot ranked:\n")
	}
	for _, e := range r.LeftOut {
		sayf(w, "  %s: %s", e.Name, e.Reason.Message)
	}
	if len(r.Notes) > 0 {
		fmt.Fprintln(w)
	}
	for _, note := range r.Notes {
		sayf(w, "%s", note)
	}
}

// printPointNotes gives the notes of each point that a rank rests on.
func printPointNotes(w io.Writer, r answer.Ranking) {
	heading := "\nNotes on the points:\n"
	for _, e := range r.Ranked {
		for _, p := range []answer.Measurement{orZero(e.Slower), e.Point} {
			for _, note := range p.Notes {
				fmt.Fprint(w, heading)
				heading = ""
				sayf(w, "  %s, %s, %s: %s", e.Name, p.Parallelism, p.Load(), note.Message)
			}
		}
	}
}

func rankingTable(r answer.Ranking) string {
	columns, header, numeric := rankingColumns(r), table.Row{"#", "Curve"}, []int{1}
	for _, c := range columns {
		header = append(header, c.heading)
		numeric = append(numeric, len(header))
	}
	t := newTable(append(header, "Basis", "Date"), numeric...)
	for _, e := range r.Ranked {
		row := table.Row{e.Rank, diag.Printable(e.Name)}
		for _, c := range columns {
			row = append(row, c.cell(e))
		}
		t.AppendRow(append(row, e.Basis, store.DateText(e.Point.Date, e.Point.DateAssumed)))
	}
	return t.Render()
}

// printWinner describes the first entry, and each that cannot be told from it.
func printWinner(w io.Writer, r answer.Ranking) {
	sayf(w, "%s", r.Verdict)
	if r.Settle != "" {
		sayf(w, "%s", r.Settle)
	}
	contenders := slices.DeleteFunc(slices.Clone(r.Ranked), func(e answer.Entry) bool { return !e.Contender })
	for _, e := range contenders[:min(len(contenders), answer.DetailedEntries)] {
		printEntry(w, r, e)
	}
	if more := len(contenders) - answer.DetailedEntries; more > 0 {
		fmt.Fprintln(w)
		sayf(w, "Also not ruled out: %s. See them with --format json.", diag.Count(more, "more curve"))
	}
}

func printEntry(w io.Writer, r answer.Ranking, e answer.Entry) {
	fmt.Fprintln(w)
	sayf(w, "%d. %s", e.Rank, e.Name)
	if e.Slower != nil {
		printPoint(w, r, "Between", *e.Slower)
		printPoint(w, r, "and", e.Point)
	} else {
		printPoint(w, r, "Point", e.Point)
	}
	if e.AtWideGap() {
		sayf(w, "   Gap      no point from %s to %s tok/s/user; at %g it may give %s to %s %s",
			amount(e.Gap.From), amount(e.Gap.To), r.Question.Interactivity, amount(e.Interval[0]), amount(e.Interval[1]), r.Y.Unit)
	}
	sayf(w, "   Run      %d of %s, %s", e.Point.RunID, store.DateText(e.Point.Date, e.Point.DateAssumed), e.Point.Standing)
	if image := orZero(e.Point.Image); image != "" {
		sayf(w, "   Image    %s", image)
	}
	for _, c := range e.Point.Commands {
		sayf(w, "   Launch   %s", strings.TrimPrefix(c.Role+": ", ": ")+c.Line)
	}
	if len(e.Point.Commands) == 0 {
		sayf(w, "   Launch   not recorded")
	}
	for _, s := range e.Evals {
		sayf(w, "   Eval     %s", s)
	}
	if len(e.Evals) == 0 {
		sayf(w, "   Eval     none")
	}
	if c := e.PointCapacity; c != nil && e.Capacity != nil {
		sayf(w, "   Demand   about %s GPUs between the two; %s × %d GPUs of the faster one; no headroom", whole(e.Capacity.GPUs), whole(c.Replicas), e.Point.GPUs)
	} else if c := e.Capacity; c != nil {
		sayf(w, "   Demand   %s × %d GPUs; no headroom", whole(c.Replicas), e.Point.GPUs)
	}
	if f := e.Fleet; f != nil {
		sayf(w, "   Fleet    %d × %d GPUs, of %s kW each replica", f.Replicas, e.Point.GPUs, amount(f.ReplicaKW))
	}
}

// explainRanking says on standard error what else could be asked, and fails if
// nothing is ranked.
func explainRanking(cmd *cobra.Command, scope answer.Scope, r answer.Ranking) error {
	if scope.Model == "" && len(r.Models) > 1 {
		sayf(cmd.ErrOrStderr(), "Choose a model with --model: %s", strings.Join(r.Models, ", "))
	}
	if scope.Sequence == "" && len(r.Sequences) > 1 {
		sayf(cmd.ErrOrStderr(), "Choose a workload with --sequence: %s", strings.Join(r.Sequences, ", "))
	}
	var fix string
	for _, advice := range [][2]string{
		{"no_price", "give a price with --price NAME=DOLLARS or in prices.yaml, or rank --by throughput"},
		{"no_power", "give the power with --power NAME=KW or in prices.yaml"},
	} {
		if fix == "" && slices.ContainsFunc(r.LeftOut, func(e answer.Entry) bool { return e.Reason.Code == advice[0] }) {
			fix = advice[1]
		}
	}
	if len(r.Ranked)+len(r.APIs) == 0 {
		return diag.WithFix(errors.New("no curve can be ranked"), "%s", fix)
	} else if fix != "" {
		cmd.PrintErrf("To rank more, %s.\n", fix)
	}
	return nil
}
