package recipe

import (
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/model"
)

// parseBilling reads the prices of a hosted API, and the cap on what a job spends there.
func parseBilling(f *yamlnode.Fields, hasEndpoint bool) (b model.Billing) {
	prices, limit := f.Get("prices"), f.Get("max-spend")
	switch {
	case prices == nil && limit == nil:
		return b
	case prices == nil:
		limit.Fail("bad-prices", "max-spend needs prices", "add them, as in prices: {input: 0.5, output: 2}")
		return b
	case !hasEndpoint:
		prices.Fail("bad-prices", "prices for tokens are those of a hosted API", "name it with endpoint, or remove them")
		return b
	}
	each := prices.Fields()
	b.Prices.Input, b.Prices.Output = each.Need("input").Float(), each.Need("output").Float()
	b.Prices.Cached, b.MaxSpendUSD = b.Prices.Input, model.DefaultMaxSpendUSD
	if cached := each.Get("cached"); cached != nil {
		b.Prices.Cached = cached.Float()
	}
	each.Done()
	if limit != nil {
		b.MaxSpendUSD = limit.Float()
	}
	if err := b.Check(); err != nil {
		prices.Fail("bad-prices", err.Error(), "write prices: {input: 0.5, cached: 0.1, output: 2} and max-spend: 5")
	}
	return b
}
