package model

import (
	"errors"
	"fmt"
	"slices"
)

// HostedRunner stands where a hosted API's point would name its hardware.
const HostedRunner = "api"

// DefaultMaxSpendUSD caps what a load may spend, unless the user sets another cap.
const DefaultMaxSpendUSD = 1.0

const million = 1e6

// TokenPrices are what a hosted API charges, in dollars for a million tokens. Cached is
// for the input tokens that it finds in its cache. The zero value is no API's.
type TokenPrices struct {
	Input  float64 `json:"input"`
	Cached float64 `json:"cached"`
	Output float64 `json:"output"`
}

// Any reports whether there is a price.
func (p TokenPrices) Any() bool { return p != TokenPrices{} }

// Check refuses prices under which a cap would hold nothing back.
func (p TokenPrices) Check() error {
	const least, most = 0.001, 1e6
	for _, price := range []float64{p.Input, p.Cached, p.Output} {
		if !(price >= 0 && price <= most) {
			return fmt.Errorf("a price of %g is not from 0 to %.0f dollars", price, most)
		}
	}
	for _, price := range []float64{p.Input, p.Output} {
		if price > 0 && price < least {
			return fmt.Errorf("%g looks like the price of one token, and prices are in dollars for a million", price)
		}
	}
	switch {
	case p.Input == 0 && p.Output == 0:
		return errors.New("the price of input or of output must be above 0")
	case p.Cached > p.Input:
		return errors.New("the price of cached tokens is above that of input")
	}
	return nil
}

// Cost returns the dollars for so many tokens. The cached ones are a part of the input.
func (p TokenPrices) Cost(input, cached, output float64) float64 {
	cached = min(cached, input)
	return ((input-cached)*p.Input + cached*p.Cached + output*p.Output) / million
}

func (p TokenPrices) String() string {
	return fmt.Sprintf("$%s in, $%s cached and $%s out, a million tokens", decimal(p.Input), decimal(p.Cached), decimal(p.Output))
}

// Billing is what a hosted API charges, and the most that one load may spend on it.
type Billing struct {
	Prices      TokenPrices `json:"prices"`
	MaxSpendUSD float64     `json:"max_spend_usd"`
}

// Check refuses wrong prices, and a cap that is none.
func (b Billing) Check() error {
	const most = 1e6
	if !(b.MaxSpendUSD > 0 && b.MaxSpendUSD <= most) {
		return fmt.Errorf("max-spend must be above 0 and at most %.0f dollars", most)
	}
	return b.Prices.Check()
}

// Hosted reports whether the point is of an API that is paid by the token. Such a
// point has no GPUs, and no figure for each GPU.
func (id Identity) Hosted() bool { return id.Prices.Any() }

// HostedAt returns the identity of a hosted API with these prices. With none it returns id.
func (id Identity) HostedAt(prices TokenPrices) Identity {
	if prices.Any() {
		id.Prices, id.Runner, id.Topology = prices, HostedRunner, Topology{}
	}
	return id
}

// The names of the costs of a priced point. Each carries the whole price, so they do not add up.
const (
	TokenCost       = "usd_per_million_tokens"
	InputTokenCost  = "usd_per_million_input_tokens"
	OutputTokenCost = "usd_per_million_output_tokens"
	RequestCost     = "usd_per_1k_requests"
)

// The names of a hosted API's throughputs, in tokens a second of the whole endpoint.
const (
	EndpointTotal  = "total_tput_tps"
	EndpointInput  = "input_tput_tps"
	EndpointOutput = "output_tput_tps"
)

// A Bill is what a hosted API served in some seconds, and what it charged for that.
type Bill struct{ USD, Seconds, Requests, InputTokens, OutputTokens float64 }

// SetBill sets the throughputs and the costs of a hosted API.
func (m *Metrics) SetBill(b Bill) {
	set := func(throughput, cost string, count, unit float64) {
		if count > 0 && b.Seconds > 0 {
			m.Set(throughput, count/b.Seconds)
			m.Set(cost, b.USD/count*unit)
		}
	}
	set(EndpointTotal, TokenCost, b.InputTokens+b.OutputTokens, million)
	set(EndpointInput, InputTokenCost, b.InputTokens, million)
	set(EndpointOutput, OutputTokenCost, b.OutputTokens, million)
	set(RequestThroughput, RequestCost, b.Requests, 1000)
}

// SpendCap is the code of the reason of a point that the cap on spending cut short.
const SpendCap = "spend-cap"

// RateLimited is the code of the reason of a point at which the server turned a request
// away for its rate limit. Such a point is suspect at best, and is within no limits.
const RateLimited = "rate-limited"

// RateLimited reports whether the figures show a rate limit, and not the endpoint's speed.
func (c Check) RateLimited() bool {
	return slices.ContainsFunc(c.Reasons, func(r Reason) bool { return r.Code == RateLimited })
}
