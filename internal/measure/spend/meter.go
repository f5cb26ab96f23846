// Package spend holds a load on a hosted API to a cap in dollars.
//
// A load is first stated as an [Estimate], and refused if that is over the cap.
// Then each request passes the [Meter], which sets aside the most that it can cost
// before it is sent, and charges the server's own counts after. A request that the
// server may have worked on without giving counts is charged its most. The load stops
// when the next request might not fit, so only a server that counts more than [Most]
// can take it past the cap.
package spend

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"sync"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/stream"
	"github.com/infersweep/infersweep/internal/model"
)

const raiseFix = "send less, or raise the cap with --max-spend (in a recipe, max-spend)"

// A Meter counts what a load spends. It may be used from many goroutines. A nil
// meter is that of an endpoint with no prices, and allows all.
type Meter struct {
	billing model.Billing
	say     func(string)
	stop    context.CancelCauseFunc

	mu sync.Mutex
	// counted was charged by the server's counts, and uncounted without them.
	counted, uncounted float64
	// before is what earlier loads have spent of the same cap.
	before float64
	// open is the most of the requests in flight. excess is the largest factor by
	// which the server's counts have passed a request's most, and at least 1.
	open, excess float64
	limited      int
	err          error
}

// NewMeter returns nil for a billing with no prices. The meter calls say with what the
// user must know before a load, and stop when the load must end.
func NewMeter(billing model.Billing, say func(string), stop context.CancelCauseFunc) *Meter {
	if !billing.Prices.Any() {
		return nil
	}
	return &Meter{billing: billing, say: say, stop: stop, excess: 1}
}

// Prices are zero for a nil meter.
func (m *Meter) Prices() model.TokenPrices {
	if m == nil {
		return model.TokenPrices{}
	}
	return m.billing.Prices
}

// Carry counts what earlier loads have spent against the cap.
func (m *Meter) Carry(usd float64) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.before = usd
}

// Spent returns the most that this meter's requests have cost, with those in flight.
func (m *Meter) Spent() float64 {
	if m == nil {
		return 0
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.spent() + m.excess*m.open
}

// spent takes the requests with no counts to have passed their most as others did.
func (m *Meter) spent() float64 { return m.counted + m.excess*m.uncounted }

func (m *Meter) left() float64 { return m.billing.MaxSpendUSD - m.before - m.spent() }

func (m *Meter) capInWords() string {
	text := "the cap of " + Dollars(m.billing.MaxSpendUSD)
	if m.before > 0 {
		text += fmt.Sprintf(" (less up to %s that the run has spent)", Dollars(m.before))
	}
	return text
}

// overCap is the reason to stop at the cap.
func (m *Meter) overCap(how string) error {
	text := how + " " + m.capInWords()
	if m.excess > 1 {
		text += fmt.Sprintf("; the server charged %.1f times the most that a request should cost, so those in flight may have passed it", m.excess)
	}
	return diag.WithFix(errors.New(text), raiseFix)
}

func (m *Meter) cost(t Tokens) float64 { return m.billing.Prices.Cost(t.Input, 0, t.Output) }

// Approve states the most that a load can cost, or refuses it if that is over the
// cap. It calls estimate only if there are prices.
func (m *Meter) Approve(estimate func() (Estimate, error)) error {
	if m == nil {
		return nil
	}
	e, err := estimate()
	if err != nil {
		return err
	}
	m.mu.Lock()
	left, limit := m.left(), m.capInWords()
	m.mu.Unlock()
	once := m.cost(e.Tokens)
	planned := fmt.Sprintf("%s can cost up to %s", diag.Count(e.Requests, "planned request"), Dollars(once))
	const sendsOfATry = 2 // a kept connection may drop the first
	switch {
	case once > left:
		return diag.WithFix(fmt.Errorf("%s, and %s does not allow that", planned, limit), raiseFix)
	case e.OpenEnded != "" && e.Requests == 0:
		m.say(fmt.Sprintf("this load costs at most %s, since %s", limit, e.OpenEnded))
	case e.OpenEnded != "":
		m.say(fmt.Sprintf("this load costs at most %s, since %s; %s", limit, e.OpenEnded, planned))
	default:
		most := min(left, once*sendsOfATry*float64(max(1, e.Attempts)))
		m.say(fmt.Sprintf("this load costs at most %s with every resend; sent once, %s; the cap is %s", Dollars(most), planned, Dollars(m.billing.MaxSpendUSD)))
	}
	return nil
}

// Admit implements [stream.Meter].
func (m *Meter) Admit(body []byte, api stream.API) (settle func(*stream.Reply), ok bool) {
	most, err := Most(body, api)
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case err != nil:
		m.end(err)
	case m.excess*(m.open+m.cost(most)) > m.left():
		m.end(m.overCap("stopped before a request that could pass"))
	}
	if m.err != nil {
		return nil, false
	}
	m.open += m.cost(most)
	return func(r *stream.Reply) { m.settle(most, r) }, true
}

func (m *Meter) settle(most Tokens, r *stream.Reply) {
	usd, counted := m.charge(most, r)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.open -= m.cost(most)
	if counted {
		m.counted += usd
	} else {
		m.uncounted += min(usd, m.cost(most)) // the excess holds the rest
	}
	if usd > m.cost(most)*m.excess {
		m.excess = usd / m.cost(most)
	}
	if r.RateLimited() {
		m.limited++
	}
	if m.left() <= 0 {
		m.end(m.overCap("stopped, since the server's own counts of tokens have reached"))
	}
}

// charge returns what a request has cost, and whether that is sure.
func (m *Meter) charge(most Tokens, r *stream.Reply) (usd float64, counted bool) {
	const clientErrors = 4
	if r.Outcome == stream.ConnectError || r.Status/100 == clientErrors {
		return 0, true
	}
	u := r.Usage
	input, output := float64(u.Prompt.N), float64(u.Completion.N)
	whole := r.Outcome == stream.OK || r.Outcome == stream.Empty
	hasInput, hasOutput := input > 0, most.Output == 0 || whole && output > 0
	if !hasInput {
		input = most.Input
	}
	if !hasOutput {
		output = max(output, most.Output, float64(r.Chunks-1))
	}
	return m.billing.Prices.Cost(input, float64(max(0, u.Cached.N)), max(0, output)), hasInput && hasOutput
}

// end keeps the first reason to stop.
func (m *Meter) end(err error) {
	if m.err == nil {
		m.err = err
		m.stop(err)
	}
}

// Err returns why the meter has stopped the load, or nil.
func (m *Meter) Err() error {
	if m == nil {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.err
}

// Explain puts the meter's reason in place of an interrupt's, if it has stopped the load.
func (m *Meter) Explain(check *model.Check) {
	err := m.Err()
	for i, reason := range check.Reasons {
		if err != nil && reason.Code == "interrupted" {
			check.Reasons[i] = model.Reason{Code: model.SpendCap, Message: err.Error(), Fix: diag.Fix(err)}
		}
	}
}

// Summary says what has been spent, or nothing if no request has cost or been limited.
func (m *Meter) Summary() string {
	if m == nil {
		return ""
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.spent() == 0 && m.limited == 0 {
		return ""
	}
	text := fmt.Sprintf("spent %s by the server's counts", Dollars(m.counted))
	if m.uncounted > 0 {
		text += fmt.Sprintf(", and up to %s on requests that it did not count", Dollars(m.excess*m.uncounted))
	}
	if m.limited > 0 {
		text += fmt.Sprintf("; its rate limit turned %s away", diag.Count(m.limited, "request"))
	}
	return text
}

// Dollars writes an amount in cents or, below a dollar, with three digits. It rounds up.
func Dollars(usd float64) string {
	const slack = 1e-6 // of the last digit, so that a rounding error adds none
	digits := 2
	if usd > 0 && usd < 1 {
		digits = 2 - int(math.Floor(math.Log10(usd)))
	}
	scale := math.Pow10(digits)
	return "$" + strconv.FormatFloat(max(0, math.Ceil(usd*scale-slack))/scale, 'f', digits, 64)
}
