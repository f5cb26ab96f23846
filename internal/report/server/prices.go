package server

import (
	"context"
	"net/http"
	"net/url"

	"github.com/infersweep/infersweep/internal/model/hardware"
)

type pricesKey struct{}

// WithPrices makes a [Handler] use a table in place of the newest embedded one.
func WithPrices(h http.Handler, prices hardware.Table) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), pricesKey{}, prices)))
	})
}

// parsePrices reads prices, the date of an embedded table, and price and power,
// lists such as h200=2.5,b200=4. A request never names a file.
func parsePrices(ctx context.Context, params url.Values) (prices hardware.Table, err error) {
	prices, ok := ctx.Value(pricesKey{}).(hardware.Table)
	if !ok {
		prices = hardware.Default()
	}
	if date := params.Get("prices"); date != "" {
		if prices, err = hardware.Dated(date); err != nil {
			return prices, badRequest(err.Error())
		}
	}
	own, err := hardware.ParseOwn(params.Get("price"), params.Get("power"))
	if err != nil {
		return prices, badRequest(err.Error())
	}
	return prices.With(own), nil
}
