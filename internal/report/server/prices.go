package server

import (
	"context"
	"net/http"

	"github.com/infersweep/infersweep/internal/model/hardware"
)

type pricesKey struct{}

// WithPrices makes a [Handler] use a table in place of the newest embedded one.
func WithPrices(h http.Handler, prices hardware.Table) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), pricesKey{}, prices)))
	})
}

// PriceParams choose the prices of an answer. A request never names a file.
type PriceParams struct {
	Prices string `query:"prices" doc:"The date of a built-in price table."`
	Price  string `query:"price" doc:"Your own USD for a GPU-hour, such as h200=2.5,b200=4."`
	Power  string `query:"power" doc:"Your own kW for each GPU, such as h200=1.4,b200=1.7."`
}

func (p PriceParams) table(ctx context.Context) (prices hardware.Table, err error) {
	prices, ok := ctx.Value(pricesKey{}).(hardware.Table)
	if !ok {
		prices = hardware.Default()
	}
	if p.Prices != "" {
		if prices, err = hardware.Dated(p.Prices); err != nil {
			return prices, badRequest(err.Error())
		}
	}
	own, err := hardware.ParseOwn(p.Price, p.Power)
	if err != nil {
		return prices, badRequest(err.Error())
	}
	return prices.With(own), nil
}
