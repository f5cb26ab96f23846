package load

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/numeral"
	"github.com/infersweep/infersweep/internal/model"
)

// MaxRates is the most rates that a list may hold.
const MaxRates = 100

// The rates that can be asked for, in requests a second.
const leastRate, mostRate = 1e-6, 1e9

// CheckRates refuses a list of rates that would not give one point for each.
func CheckRates(rates []float64) error {
	switch {
	case len(rates) > MaxRates:
		return fmt.Errorf("--request-rate has %d values, and takes at most %d", len(rates), MaxRates)
	case slices.ContainsFunc(rates, func(rate float64) bool { return !(rate > 0) }):
		return errors.New("--request-rate and --burstiness must be positive numbers")
	case slices.ContainsFunc(rates, func(rate float64) bool { return rate < leastRate || rate > mostRate }):
		return fmt.Errorf("--request-rate must be from %g to %g, or inf alone for a closed loop", leastRate, mostRate)
	case len(slices.Compact(slices.Sorted(slices.Values(rates)))) < len(rates):
		return errors.New("--request-rate names a value twice")
	}
	return nil
}

// A Sizing chooses the count of an open loop's requests, where the user has not.
type Sizing struct {
	// Duration is how long they take to arrive, unless that gives fewer than Fewest.
	Duration time.Duration `json:"duration_ns"`
	Fewest   int           `json:"fewest"`
}

// AtRate returns the spec at another rate, with the count that its Sizing gives.
func (s Spec) AtRate(rate float64) Spec {
	s.Rate = rate
	if s.Sizing != (Sizing{}) {
		s.Count = int(min(MaxCount, max(float64(s.Sizing.Fewest), s.arrivalsIn(s.Sizing.Duration))))
	}
	return s
}

// LongestSized is the most that [Spec.SizedBy] makes of a Sizing.
const LongestSized = 30 * time.Minute

// SizedBy returns the spec with a Sizing, if it has one, that is ample for replies
// as long as those of m. [Spec.AtRate] applies it.
func (s Spec) SizedBy(m *Measurement) Spec {
	if s.Sizing != (Sizing{}) {
		withMargin := m.AmpleDuration * 5 / 4
		s.Sizing.Duration = max(s.Sizing.Duration, min(withMargin, LongestSized))
	}
	return s
}

// TimeOf returns how long so many requests of an open loop take to arrive, and 0 for a closed loop.
func (s Spec) TimeOf(requests float64) time.Duration {
	if s.Rate == 0 {
		return 0
	}
	const longest = 365 * 24 * time.Hour
	return time.Duration(min(requests/s.Rate*float64(time.Second), float64(longest)))
}

// ParseGoodput reads limits in milliseconds, such as ttft:500.
func ParseGoodput(words []string) (map[string]float64, error) {
	limits := map[string]float64{}
	for _, item := range numeral.Split(words...) {
		family, limit, _ := strings.Cut(item, ":")
		ms, err := numeral.Plain.Float(limit)
		if err != nil || ms == 0 {
			return nil, fmt.Errorf("--goodput %q is not METRIC:MILLISECONDS, as in ttft:500", item)
		}
		limits[family] = ms
	}
	return limits, nil
}

func (s Spec) validateLimits() error {
	switch unlimited := len(s.Report.GoodputMS) == 0; {
	case s.Search && unlimited:
		return diag.WithFix(errors.New("--search needs limits to meet"), "add them, as in --goodput ttft:500 tpot:30")
	case !(s.Attainment >= 0 && s.Attainment <= 1):
		return fmt.Errorf("--attainment is %v, and must be a share above 0 and at most 1", s.Attainment)
	case s.Attainment > 0 && unlimited:
		return errors.New("--attainment needs --goodput")
	}
	return nil
}

// RequiredShare is the share of the requests that must meet the goodput limits.
func (s Spec) RequiredShare() float64 { return cmp.Or(s.Attainment, model.DefaultAttainment) }

// Identify gives an identity the spec's limits and, in an open loop, its rate and cap.
func (s Spec) Identify(id model.Identity) model.Identity {
	id.Traffic.Limits = model.NewLimits(s.Report.GoodputMS, s.Attainment)
	if s.Rate == 0 {
		return id
	}
	if s.HasLog() {
		return id.AtRate(s.Rate, 0, s.Concurrency)
	}
	return id.AtRate(s.Rate, cmp.Or(s.Burstiness, 1), s.Concurrency)
}

// gaps returns what draws the seconds from one arrival to the next. With ExactRate
// the planned gaps are scaled to their expected sum, which keeps their bursts.
func (p *Plan) gaps() func() float64 {
	s := p.spec
	if log := p.set.Log(); log != nil {
		return s.logGaps(log)
	}
	s.Rate = p.arrivalRate()
	draw := func() float64 { return p.set.Gap(s.Rate, s.Burstiness) }
	if !s.ExactRate {
		return draw
	}
	planned, sum := make([]float64, len(p.measured)), 0.0
	for i := range planned {
		planned[i] = draw()
		sum += planned[i]
	}
	expected := float64(len(planned)) / s.Rate
	return func() float64 {
		if len(planned) == 0 {
			return draw()
		}
		share := planned[0] / cmp.Or(sum, 1)
		planned = planned[1:]
		return share * expected
	}
}
