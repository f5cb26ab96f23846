// Package hardware holds dated tables of what accelerators cost and draw.
//
// Two are embedded, and a user's file of the same form replaces them. A table
// never borrows from another: what it lacks has no price.
package hardware

import (
	"cmp"
	"maps"
	"strings"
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

// Find returns the rates of the accelerator that a runner label names. The usual
// card of a chip, such as h100-sxm, has the chip's rates unless it has its own.
// Any other card, such as h100-pcie, has only its own.
func (t Table) Find(label string) Rates {
	return t.Accelerators[t.EntryFor(label)]
}

// EntryFor returns the name under which [Table.Find] looks up a label.
func (t Table) EntryFor(label string) string {
	name := OfLabel(label)
	if _, listed := t.Accelerators[name]; listed {
		return name
	}
	return cmp.Or(usualCard(name), name)
}

// entryName returns the name under which a user's figure for an accelerator is
// kept. It may be written as a runner label, or as it is displayed.
func entryName(name string) string {
	name = OfLabel(name)
	if strings.Contains(name, " ") {
		return cmp.Or(usualCard(name), strings.Join(strings.Fields(name), "-"))
	}
	return name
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
