package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/hardware"
	"github.com/infersweep/infersweep/internal/report/export"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/result"
)

type exportOptions struct {
	scopeOptions
	format, out string
}

func newResultsExportCommand() *cobra.Command {
	var o exportOptions
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Write the latest curves as a file",
		Long: `Write the points of the latest curves, one a row, with every metric and the name
of the price table. A missing value is an empty cell. Text that a spreadsheet
would run as a formula has an apostrophe put before it.`,
		Example: `  infersweep results export --out results.csv
  infersweep results export --model dsr1 --sequence 8k/1k --prices ours.yaml`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var write func(io.Writer) error
			err := o.read(cmd, func(r *store.Reader, prices hardware.Table) (err error) {
				write, err = o.prepare(cmd, r, prices)
				return err
			})
			if err != nil {
				return err
			} else if o.out == "" {
				return write(cmd.OutOrStdout())
			}
			if err := result.WriteFile(o.out, write); err != nil {
				return err
			}
			cmd.PrintErrf("Wrote %s\n", o.out)
			return nil
		},
	}
	cmd.Flags().SortFlags = false
	formatVar(cmd, &o.format, "csv", "json")
	cmd.Flags().StringVarP(&o.out, "out", "o", "", "write to `FILE`, and not to standard output")
	o.declare(cmd, "all")
	return cmd
}

// prepare reads what the format needs, and returns the function that writes it.
func (o *exportOptions) prepare(cmd *cobra.Command, r *store.Reader, prices hardware.Table) (func(io.Writer) error, error) {
	curves, err := o.Curves(cmd.Context(), r)
	if err != nil {
		return nil, err
	} else if len(curves) == 0 {
		return nil, errNoCurves
	}
	rows := export.Points(curves, prices)
	if o.format == "json" {
		return func(w io.Writer) error { return printJSON(w, export.Objects(rows)) }, nil
	}
	return func(w io.Writer) error { return export.WriteCSV(w, rows) }, nil
}
