package cli

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/report/answer"
	"github.com/infersweep/infersweep/internal/report/export"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/runfolder"
)

var exportFormats = []string{"csv", "html", "json"}

type exportOptions struct {
	scopeOptions
	question    answer.Question
	format, out string
}

func newResultsExportCommand() *cobra.Command {
	var o exportOptions
	var usual answer.Question
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Write the latest curves as CSV, or an answer as one HTML file",
		Long: `CSV and JSON have the points of the latest curves, one a row, with every metric
and the name of the price table. A missing value is an empty cell. Text that a
spreadsheet would run as a formula has an apostrophe put before it.

HTML is one file that works offline. It opens with the answer of "results best"
to the same flags, and then has the curves of that model and workload.

With no --format, the extension of --out chooses it.`,
		Example: `  infersweep results export --out results.csv
  infersweep results export --model dsr1 --sequence 8k/1k --prices ours.yaml
  infersweep results export --model dsr1 --interactivity 50 --users 2000 --out answer.html`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if named := strings.ToLower(strings.TrimPrefix(filepath.Ext(o.out), ".")); !cmd.Flags().Changed("format") && slices.Contains(exportFormats, named) {
				o.format = named
			}
			if o.format != "html" && o.question != usual {
				return wrongCall("the flags of a ranking, such as --interactivity and --by, need --format html")
			}
			var write func(io.Writer) error
			err := o.read(cmd, func(r *store.Reader, prices hardware.Table) (err error) {
				write, err = o.prepare(cmd, r, prices)
				return err
			})
			if err != nil {
				return err
			}
			return o.save(cmd, write)
		},
	}
	cmd.Flags().SortFlags = false
	formatVar(cmd, &o.format, exportFormats...)
	cmd.Flags().StringVarP(&o.out, "out", "o", "", "write to `FILE`, and not to standard output")
	o.declare(cmd, "all, or for HTML the one measured last")
	questionVars(cmd, &o.question)
	usual = o.question
	return cmd
}

// save writes to standard output, into a pipe or a device, or in place of a file.
func (o *exportOptions) save(cmd *cobra.Command, write func(io.Writer) error) error {
	if o.out == "" || o.out == "-" || o.out == "/dev/stdout" {
		return write(cmd.OutOrStdout())
	}
	if info, err := os.Stat(o.out); err == nil && !info.Mode().IsRegular() {
		file, err := os.OpenFile(o.out, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(write(file), file.Close())
	}
	// The store may be new since the call was checked.
	if err := refuseOverwrite(cmd, nil); err != nil {
		return err
	}
	if err := runfolder.WriteFile(o.out, write); err != nil {
		return err
	}
	cmd.PrintErrf("Wrote %s\n", o.out)
	return nil
}

// prepare reads what the format needs, and returns the function that writes it.
func (o *exportOptions) prepare(cmd *cobra.Command, r *store.Reader, prices hardware.Table) (func(io.Writer) error, error) {
	if o.format == "html" {
		report, err := export.NewReport(cmd.Context(), r, o.Scope, o.question, prices)
		if err == nil && len(report.Chart.Curves) == 0 {
			err = errNoCurves
		}
		return func(w io.Writer) error { return export.WriteHTML(w, report) }, err
	}
	curves, err := o.Curves(cmd.Context(), r)
	if err != nil {
		return nil, err
	} else if len(curves) == 0 {
		return nil, errNoCurves
	}
	rows := export.Points(o.Scope, curves, prices)
	if o.format == "json" {
		return func(w io.Writer) error { return printJSON(w, export.Objects(rows)) }, nil
	}
	return func(w io.Writer) error { return export.WriteCSV(w, rows) }, nil
}
