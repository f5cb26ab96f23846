package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/base/shell"
	"github.com/infersweep/infersweep/internal/model"
)

// printJSON writes v as indented JSON.
func printJSON(w io.Writer, v any) error {
	var data bytes.Buffer
	enc := json.NewEncoder(&data)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	if err := enc.Encode(v); err != nil {
		return err
	}
	_, err := w.Write(secret.HideKnownInJSON(data.Bytes()))
	return err
}

// newTable returns a table in the style that all commands share. The columns
// named in numeric, counted from 1, are aligned to the right.
func newTable(header table.Row, numeric ...int) table.Writer {
	t := table.NewWriter()
	t.SetStyle(table.StyleLight)
	t.Style().Options = table.Options{SeparateHeader: true, SeparateFooter: true}
	t.Style().Format.Header = text.FormatDefault
	t.Style().Format.Footer = text.FormatDefault
	t.SuppressTrailingSpaces()
	t.AppendHeader(header)
	var columns []table.ColumnConfig
	for _, n := range numeric {
		columns = append(columns, table.ColumnConfig{Number: n, Align: text.AlignRight, AlignHeader: text.AlignRight, AlignFooter: text.AlignRight})
	}
	t.SetColumnConfigs(columns)
	return t
}

// isTerminal reports whether w can be redrawn in place.
func isTerminal(w io.Writer) bool {
	f, ok := underlying(w).(*os.File)
	return ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb"
}

// sayf writes a line that may hold users' text.
func sayf(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, diag.Printable(fmt.Sprintf(format, args...)))
}

func printableRow(cells []string) (row table.Row) {
	for _, cell := range cells {
		row = append(row, diag.Printable(cell))
	}
	return row
}

func simulatedTag(simulated bool) string {
	if simulated {
		return " (simulated)"
	}
	return ""
}

// invocation is how a suggested command starts, so that it reaches the same project.
func invocation(cmd *cobra.Command) string {
	if dir, _ := cmd.Flags().GetString("directory"); dir != "" {
		return shell.Line(nil, []string{"infersweep", "-C", dir})
	}
	return "infersweep"
}

// explain says why what is so, and what to do about it.
func explain(w io.Writer, what string, reason model.Reason) {
	fmt.Fprintln(w, diag.Printable(what+": "+secret.Hide(reason.Message)))
	if reason.Fix != "" {
		fmt.Fprintf(w, "  fix: %s\n", diag.Printable(reason.Fix))
	}
}

// explainAll explains each reason, with its code.
func explainAll(w io.Writer, what string, reasons []model.Reason) {
	for _, reason := range reasons {
		reason.Message += " [" + reason.Code + "]"
		explain(w, what, reason)
	}
}
