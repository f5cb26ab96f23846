package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/measure/spend"
	"github.com/infersweep/infersweep/internal/measure/telemetry"
	"github.com/infersweep/infersweep/internal/model"
)

// billingOptions are the prices of a hosted API, and the cap on what a call spends there.
type billingOptions struct{ model.Billing }

func (o *billingOptions) declare(cmd *cobra.Command) {
	f := cmd.Flags()
	f.Float64Var(&o.Prices.Input, "input-price", 0, "a hosted API's `DOLLARS` for a million input tokens")
	f.Float64Var(&o.Prices.Cached, "cached-price", 0, "its `DOLLARS` for a million cached input tokens (default --input-price)")
	f.Float64Var(&o.Prices.Output, "output-price", 0, "its `DOLLARS` for a million output tokens")
	f.Float64Var(&o.MaxSpendUSD, "max-spend", model.DefaultMaxSpendUSD, "the most `DOLLARS` that this call may spend at those prices")
}

// complete checks the flags. generates says that replies have tokens, which then need a price.
func (o *billingOptions) complete(cmd *cobra.Command, generates bool) error {
	given := cmd.Flags().Changed
	if !slices.ContainsFunc([]string{"input-price", "cached-price", "output-price", "max-spend"}, given) {
		return nil
	}
	if !given("input-price") || generates && !given("output-price") {
		return diag.WithFix(errors.New("the cost of a load cannot be known without its prices"), "give --input-price and --output-price, in dollars for a million tokens")
	}
	if !given("cached-price") {
		o.Prices.Cached = o.Prices.Input
	}
	return o.Check()
}

// watched returns the routes of metrics to poll. A hosted API has none but those asked for.
func (o *billingOptions) watched(routes []telemetry.Route, asked []string) []telemetry.Route {
	if o.Prices.Any() && len(asked) == 0 {
		return nil
	}
	return routes
}

// metered gives the server a meter if there are prices, and calls send. Its context
// ends at the cap, which is then the error.
func (o *billingOptions) metered(cmd *cobra.Command, server *endpoint.Server, say func(string), send func(context.Context) error) error {
	ctx, stop := context.WithCancelCause(cmd.Context())
	defer stop(nil)
	server.Meter = spend.NewMeter(o.Billing, say, stop)
	err := send(ctx)
	if summary := server.Meter.Summary(); summary != "" {
		say(summary)
	}
	if stopped := server.Meter.Err(); stopped != nil && !errors.Is(err, stopped) {
		return stopped
	}
	return err
}
