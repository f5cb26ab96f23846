// Package hardware holds dated tables of what accelerators cost and draw.
//
// Two are embedded, and a user's file of the same form replaces them. A table
// never borrows from another: what it lacks has no price.
package hardware

import (
	"maps"
	"strings"
	"unicode"
)

// The tiers: ways to pay for an accelerator.
const (
	Rental      = "rental"      // rented for three years
	Neocloud    = "neocloud"    // owned by a large GPU cloud
	Hyperscaler = "hyperscaler" // owned by a hyperscaler
)

// Tiers lists the tiers, the usual one first.
var Tiers = []string{Rental, Neocloud, Hyperscaler}

// Rates are the figures of one accelerator.
type Rates struct {
	// USDPerHour is keyed by tier.
	USDPerHour map[string]float64 `json:"usd_per_hour,omitempty"`
	// KW is the power provisioned for it, with its share of host and network.
	// Zero means unknown.
	KW float64 `json:"kw,omitempty"`
}

// A Table gives the rates of accelerators at one date.
type Table struct {
	Name   string `json:"name"`
	AsOf   string `json:"as_of"`
	Source string `json:"source,omitempty"`
	// Own says which figures [Table.With] has replaced.
	Own          Own              `json:"own,omitzero"`
	Accelerators map[string]Rates `json:"accelerators"`
}

// String names the table for a caption.
func (t Table) String() string {
	text := t.Name + " of " + t.AsOf
	if own := t.Own.String(); own != "" {
		text += ", with own " + own
	}
	return text
}

// Find returns the rates of the accelerator with this name, or else of one that
// the name mentions, as "h100-sxm" and "cluster:b200-dgxc" each do.
func (t Table) Find(name string) Rates {
	name = strings.ToLower(name)
	words := strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	for _, word := range append([]string{name}, words...) {
		if rates, ok := t.Accelerators[word]; ok {
			return rates
		}
	}
	return Rates{}
}

// With returns a copy of t in which own figures stand in for the table's. An
// own price holds in every tier.
func (t Table) With(own Own) Table {
	base := t
	t.Own, t.Accelerators = own, maps.Clone(t.Accelerators)
	for name, usd := range own.USDPerHour {
		t.Accelerators[name] = Rates{everyTier(usd), base.Find(name).KW}
	}
	for name, kw := range own.KW {
		t.Accelerators[name] = Rates{t.Find(name).USDPerHour, kw}
	}
	return t
}

func everyTier(usd float64) map[string]float64 {
	return map[string]float64{Rental: usd, Neocloud: usd, Hyperscaler: usd}
}

// CostPerMillion returns the dollars that a million tokens cost on a GPU that
// handles tokensPerSecond.
func CostPerMillion(usdPerHour, tokensPerSecond float64) float64 {
	return 1e6 * usdPerHour / (3600 * tokensPerSecond)
}
