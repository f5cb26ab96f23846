package model

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// Traffic says how requests arrive, and the latency that they should meet. The zero
// value is a closed loop with no limits.
type Traffic struct {
	// OpenLoop is set if requests arrive at [Identity.Rate], whatever the engine does.
	OpenLoop bool `json:"open_loop,omitempty"`
	// Burstiness is 1 for Poisson arrivals, and 0 for those on the schedule of a log.
	Burstiness float64 `json:"burstiness,omitempty"`
	Limits     Limits  `json:"limits,omitzero"`
}

// Limits are the latencies that a good request meets. Zero means no limit.
type Limits struct {
	TTFTMS float64 `json:"ttft_ms,omitempty"`
	TPOTMS float64 `json:"tpot_ms,omitempty"`
	E2ELMS float64 `json:"e2el_ms,omitempty"`
	// Attainment is the share of a point's requests that must be good.
	Attainment float64 `json:"attainment,omitempty"`
}

// DefaultAttainment is the share of requests that must be good, unless another is given.
const DefaultAttainment = 0.9

// NewLimits takes milliseconds by the family of latency, as --goodput gives them. An
// attainment of 0 means the default.
func NewLimits(goodputMS map[string]float64, attainment float64) Limits {
	l := Limits{TTFTMS: goodputMS[TTFT], TPOTMS: goodputMS[TPOT], E2ELMS: goodputMS[E2EL]}
	if l.Any() {
		l.Attainment = cmp.Or(attainment, DefaultAttainment)
	}
	return l
}

// Any reports whether there is a limit.
func (l Limits) Any() bool { return l != Limits{} }

// A Limit is the most milliseconds of one family of latency.
type Limit struct {
	Family string
	MS     float64
}

// List returns the limits that are set.
func (l Limits) List() []Limit {
	all := []Limit{{TTFT, l.TTFTMS}, {TPOT, l.TPOTMS}, {E2EL, l.E2ELMS}}
	return slices.DeleteFunc(all, func(limit Limit) bool { return limit.MS == 0 })
}

// String gives the limits as in "90% within TTFT 500 ms, TPOT 30 ms".
func (l Limits) String() string {
	if !l.Any() {
		return "no limits"
	}
	var parts []string
	for _, limit := range l.List() {
		parts = append(parts, strings.ToUpper(limit.Family)+" "+decimal(limit.MS)+" ms")
	}
	return strconv.FormatFloat(100*l.Attainment, 'g', 10, 64) + "% within " + strings.Join(parts, ", ")
}

// suffix ends the sequence of an open loop, as in "@rate-ttft500-tpot30". The schedule of
// a log needs no word, since the digest of its data covers that.
func (t Traffic) suffix() string {
	if !t.OpenLoop {
		return ""
	}
	text := "@rate"
	if t.Burstiness != 1 && t.Burstiness != 0 {
		text += "-burstiness" + decimal(t.Burstiness)
	}
	for _, limit := range t.Limits.List() {
		text += "-" + limit.Family + decimal(limit.MS)
	}
	if t.Limits.Any() && t.Limits.Attainment != DefaultAttainment {
		text += "-attainment" + decimal(t.Limits.Attainment)
	}
	return text
}

func decimal(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }

// A Load is a point's place along its curve.
type Load struct {
	// Rate is the offered requests a second, and 0 in a closed loop.
	Rate float64
	// Conc is the concurrency. Beside a rate it is the cap, or 0 for none.
	Conc int
}

// Load returns the point's place along its curve. Key, pair and sort points by it,
// and never by Conc alone.
func (id Identity) Load() Load { return Load{id.Rate, id.Conc} }

// PlannedLoad is the load by which a point is paired with another measurement of it. It is
// zero for the record of a search, which may find another load each time.
func (p Point) PlannedLoad() Load {
	if p.Metrics[Searched] != 0 {
		return Load{}
	}
	return p.Load()
}

// AtRate returns the identity of an open loop. The cap on concurrency may be 0.
func (id Identity) AtRate(rate, burstiness float64, maxConcurrency int) Identity {
	id.Rate, id.Conc = rate, maxConcurrency
	id.Traffic.OpenLoop, id.Traffic.Burstiness = true, burstiness
	return id
}

// Compare orders loads from the lightest.
func (l Load) Compare(other Load) int {
	return cmp.Or(cmp.Compare(l.Rate, other.Rate), cmp.Compare(l.Conc, other.Conc))
}

// String names the load in a line of text: "conc 4", "2.5 req/s" or "2.5 req/s, cap 64".
func (l Load) String() string {
	if l.Rate == 0 {
		return "conc " + l.Cell()
	}
	return l.Cell()
}

// Cell is the load in a table, where a bare number is a concurrency.
func (l Load) Cell() string {
	switch {
	case l.Rate == 0:
		return strconv.Itoa(l.Conc)
	case l.Conc == 0:
		return decimal(l.Rate) + " req/s"
	}
	return decimal(l.Rate) + " req/s, cap " + strconv.Itoa(l.Conc)
}

// NotSustained is the code of the reason of a point whose queue still grew at its
// end. Such a point is suspect at best.
const NotSustained = "not-sustained"

// Sustained reports whether nothing says that the engine fell behind the load.
func (c Check) Sustained() bool {
	return !slices.ContainsFunc(c.Reasons, func(r Reason) bool { return r.Code == NotSustained })
}

// WithinLimits reports whether the engine sustained the load, and enough of the
// requests met the point's limits. A failed or rate-limited point is within none.
func (p Point) WithinLimits() bool {
	limits := p.Traffic.Limits
	return p.Verdict != Failed && p.Sustained() && !p.RateLimited() && (!limits.Any() || p.Metrics[Attainment] >= limits.Attainment)
}

// HighestRate finds, among the points of one deployment under one workload, the highest
// rate that was within the limits while every lower rate was too. A rate that was
// measured twice must have been within them both times.
//
// It returns indexes into points, or -1: of that point, and of the lowest rate that
// missed. With no miss, the deployment may serve more. A point that is suspect for
// another reason is never the best, and is no miss if it was within the limits.
func HighestRate(points []Point) (best, missed int) {
	best, missed = -1, -1
	for i, p := range points {
		if p.Rate > 0 && !p.WithinLimits() && (missed < 0 || p.Rate < points[missed].Rate) {
			missed = i
		}
	}
	for i, p := range points {
		if p.Rate == 0 || p.Verdict != Valid || missed >= 0 && p.Rate >= points[missed].Rate {
			continue
		}
		if best < 0 || p.Rate > points[best].Rate {
			best = i
		}
	}
	return best, missed
}
