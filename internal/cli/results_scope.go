package cli

import (
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/report/answer"
	"github.com/infersweep/infersweep/internal/report/store"
)

var errNoCurves = diag.WithFix(errors.New("the store has no curves that match"),
	"loosen the filters, measure some with `infersweep run`, or add some with `infersweep ingest`")

func pricesVar(cmd *cobra.Command, name *string) {
	cmd.Flags().StringVar(name, "prices", "", "the `TABLE` of prices and power: a YAML file, or the date of a built-in one (default: "+
		hardware.ProjectFile+", or else "+hardware.Default().AsOf+")")
}

// scopeOptions choose curves, and the prices at which they are shown.
type scopeOptions struct {
	answer.Scope
	run          string
	db, table    string
	price, power []string
}

func (o *scopeOptions) declare(cmd *cobra.Command, unnamed string) {
	f := cmd.Flags()
	f.StringVar(&o.Model, "model", "", "the model's key or display `NAME` (default: "+unnamed+")")
	f.StringVar(&o.Sequence, "sequence", "", "the `WORKLOAD`, such as 8k/1k, 8k/1k@rate, sharegpt or agentic-traces (default: "+unnamed+")")
	f.StringSliceVar(&o.Hardware, "hardware", nil, "only these accelerators, as a `LIST` such as h200,b200")
	f.StringSliceVar(&o.Frameworks, "framework", nil, "only the frameworks in this `LIST`")
	f.StringSliceVar(&o.Precisions, "precision", nil, "only the precisions in this `LIST`")
	f.StringVar(&o.Label, "variant", "", "only the curves whose label holds this `NAME`, such as tp=2")
	f.StringVar(&o.When.Date, "date", "", "take the curves as they stood on this `DAY`, as YYYY-MM-DD")
	f.StringVar(&o.run, "run", "", "take the curves of the run with this `ID` alone, whatever its standing")
	pricesVar(cmd, &o.table)
	f.StringSliceVar(&o.price, "price", nil, "your own dollars a GPU-hour, as a `LIST` such as h200=2.5,b200=4")
	f.StringSliceVar(&o.power, "power", nil, "your own provisioned kilowatts a GPU, as a `LIST` such as h200=1.2")
	dbVar(cmd, &o.db)
	cmd.MarkFlagsMutuallyExclusive("date", "run")
}

// read checks the options, and calls do with the store and the prices.
func (o *scopeOptions) read(cmd *cobra.Command, do func(*store.Reader, hardware.Table) error) error {
	if _, err := time.Parse(time.DateOnly, o.When.Date); err != nil && o.When.Date != "" {
		return wrongCall("--date is %q, which is not a day as YYYY-MM-DD", o.When.Date)
	}
	o.When.OnlyRun = o.run != ""
	if o.When.OnlyRun {
		var err error
		if o.When.RunID, _, err = findRunIn(cmd, o.db, o.run); err != nil {
			return err
		}
	}
	own, err := hardware.ParseOwn(strings.Join(o.price, ","), strings.Join(o.power, ","))
	if err != nil {
		return wrongCall("%v", err)
	}
	prices, err := hardware.Load(o.table)
	if err != nil {
		return err
	}
	prices = prices.With(own)
	floors, err := projectFloors()
	if err != nil {
		return err
	}
	return readStore(cmd, o.db, func(r *store.Reader) error {
		r.Floors = floors
		if err := answer.CheckPrices(cmd.Context(), r, prices); err != nil {
			return err
		}
		if err := o.CheckNames(cmd.Context(), r); err != nil {
			return err
		}
		return do(r, prices)
	})
}
