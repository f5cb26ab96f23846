package load

import "github.com/infersweep/infersweep/internal/measure/load/metrics"

// DefaultStopWithin is the usual value of [Spec.StopWithin].
const DefaultStopWithin = 0.02

// stopRule returns the rule that may end the point early, or nil. An open loop's
// queue may grow for as long as it runs, and a named workload's requests are
// not alike, so both keep their full length.
func (p *Plan) stopRule() *metrics.StopRule {
	s := p.spec
	if s.StopWithin <= 0 || s.Concurrency == 0 || s.Rate > 0 || s.Duration > 0 || s.Prompts.Named() {
		return nil
	}
	if s.API().Pools() || s.Prompts.Images > 0 { // the rule knows only the work of text
		return nil
	}
	rule := &metrics.StopRule{Tolerance: s.StopWithin, Concurrency: s.Concurrency}
	for _, q := range p.measured {
		rule.Planned = append(rule.Planned, q.Lengths)
	}
	return rule
}
