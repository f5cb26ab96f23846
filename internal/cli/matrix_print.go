package cli

import (
	"fmt"
	"io"
	"maps"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
)

// print loads the catalog and prints what expand makes of it: rows, and notes
// on the filters that matched nothing.
func (m *matrixFlags) print(cmd *cobra.Command, expand func(*catalog.Catalog) ([]matrix.Row, []string, error)) error {
	if err := m.checkUpstreamsScenarios(cmd); err != nil {
		return err
	}
	// A short process that keeps most of what it allocates gains nothing from
	// frequent collections, which would be a third of its work.
	defer debug.SetGCPercent(debug.SetGCPercent(400))
	c, err := m.load()
	if err != nil {
		return err
	}
	rows, notes, err := expand(c)
	if err != nil {
		return err
	}
	if len(rows) == 0 && len(notes) == 0 {
		notes = []string{"no row passes all the filters together"}
	}
	if m.format == "table" {
		err = printMatrixTable(cmd.OutOrStdout(), rows)
	} else {
		err = printMatrixJSON(cmd.OutOrStdout(), rows)
	}
	for _, note := range notes {
		cmd.PrintErrf("warning: %s\n", diag.Printable(note))
	}
	printBriefWarnings(cmd, matrix.Warnings(c, rows))
	return err
}

func printMatrixJSON(w io.Writer, rows []matrix.Row) error {
	data, err := matrix.Marshal(rows)
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}

// printBriefWarnings gives a line each to the first few warnings of each rule.
func printBriefWarnings(cmd *cobra.Command, warnings diag.List) {
	const shownOfRule = 2
	count, hidden := map[string]int{}, 0
	for _, f := range warnings {
		count[f.Rule]++
		if count[f.Rule] > shownOfRule {
			hidden++
			continue
		}
		cmd.PrintErrln(diag.Printable(fmt.Sprintf("%s: warning: %s [%s]", f.Place, f.Message, f.Rule)))
	}
	if hidden > 0 {
		cmd.PrintErrf("and %s; 'infersweep validate' shows all, with fixes\n", diag.Count(hidden, "more warning"))
	}
}

// printMatrixTable prints a line for each search-space item, under its config.
func printMatrixTable(w io.Writer, rows []matrix.Row) error {
	if len(rows) == 0 {
		_, err := fmt.Fprintln(w, "0 rows")
		return err
	}
	t := newTable(table.Row{"  workload", "layout", "GPUs", "rows", "points", "concurrency"}, 3, 4, 5)
	groups := matrix.ByItem(rows)
	for _, group := range groups {
		first, counts := group[0], matrix.Count(group)
		t.AppendRow(table.Row{"  " + first.Workload(), first.Layout(), first.GPUs(), counts.Rows, counts.Points, concsOf(group)})
	}
	lines := strings.Split(t.Render(), "\n")
	body := lines[len(lines)-len(groups):]
	for i, group := range groups { // keys are too long for a column, so each heads its lines
		if key := group[0].Key; i == 0 || key != groups[i-1][0].Key {
			body[i] = diag.Printable(fmt.Sprintf(" %s on %s", key, runnersOf(group))) + "\n" + body[i]
		}
	}
	all := matrix.Count(rows)
	summary := fmt.Sprintf("%s, %s, %s", diag.Count(all.Configs, "config"), diag.Count(all.Rows, "row"), diag.Count(all.Points, "point"))
	if all.Evals > 0 {
		summary += fmt.Sprintf(", %s (*)", diag.Count(all.Evals, "eval"))
	}
	_, err := fmt.Fprintf(w, "%s\n\n%s.\nThe largest row needs %s; all at once need %d.\n", strings.Join(lines, "\n"), summary, diag.Count(all.MostGPUs, "GPU"), all.GPUs)
	return err
}

func runnersOf(rows []matrix.Row) string {
	others := map[string]bool{}
	for _, r := range rows {
		others[r.Runner] = true
	}
	if len(others) == 1 {
		return rows[0].Runner
	}
	return fmt.Sprintf("%s and %d more", rows[0].Runner, len(others)-1)
}

// concsOf lists the concurrencies of rows, with a star on those that have an eval.
func concsOf(rows []matrix.Row) string {
	evals := map[int]bool{}
	for _, r := range rows {
		for _, conc := range r.Conc {
			evals[conc] = evals[conc] || r.EvalsAt(conc)
		}
	}
	var words []string
	for _, conc := range slices.Sorted(maps.Keys(evals)) {
		word := strconv.Itoa(conc)
		if evals[conc] {
			word += "*"
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}
