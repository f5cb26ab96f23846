// Package hardware holds dated facts about accelerators, as embedded data.
package hardware

import (
	_ "embed"
	"encoding/json"
	"strings"
	"sync"
	"unicode"
)

//go:embed prices.json
var pricesJSON []byte

type priceTable struct {
	AsOf   string             `json:"as_of"`
	Prices map[string]float64 `json:"prices"`
}

var table = sync.OnceValue(func() (t priceTable) {
	if err := json.Unmarshal(pricesJSON, &t); err != nil {
		panic("hardware: embedded prices.json: " + err.Error())
	}
	return t
})

// A Price is an estimate of what one accelerator costs to rent for three years.
type Price struct {
	USDPerHour float64
	AsOf       string // the date of the estimate
}

// PriceOf returns the price of the accelerator that name mentions, as "H100",
// "h100-sxm" and "cluster:b200-dgxc" each do.
func PriceOf(name string) (Price, bool) {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	for _, word := range words {
		if usd, ok := table().Prices[word]; ok {
			return Price{usd, table().AsOf}, true
		}
	}
	return Price{}, false
}

// CostPerMillion returns the dollars that a million tokens cost on a GPU that
// handles tokensPerSecond.
func CostPerMillion(usdPerHour, tokensPerSecond float64) float64 {
	return 1e6 * usdPerHour / (3600 * tokensPerSecond)
}
