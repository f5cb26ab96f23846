package load

import (
	"encoding/json"

	"github.com/infersweep/infersweep/internal/measure/load/prompts"
	"github.com/infersweep/infersweep/internal/measure/spend"
)

// Estimate returns the most that the plan can be charged for. Call it before [Plan.Run].
func (p *Plan) Estimate() (spend.Estimate, error) {
	var e spend.Estimate
	switch s := p.spec; {
	case s.Sizing != Sizing{}:
		e.OpenEnded = "a run is lengthened if its replies are long"
	case s.StopWithin > 0:
		e.OpenEnded = "a shortened point may be measured again"
	case s.endless():
		e.OpenEnded = "only the time ends it"
	}
	if err := p.estimateProbes(&e); err != nil {
		return e, err
	}
	measured := p.measured
	if p.spec.endless() && p.spec.Rate == 0 { // how many it sends is up to the server
		measured = measured[:min(len(measured), p.spec.Concurrency)]
	}
	var buf []byte
	for _, batch := range [][]stocked{p.warmups, measured} {
		for _, at := range batch { // a copy, so that the plan keeps its body
			q, err := p.stock.take(&at, &buf)
			if err != nil {
				return e, err
			}
			if err := p.estimateRequest(&e, q); err != nil {
				return e, err
			}
		}
	}
	return e, nil
}

func (p *Plan) estimateProbes(e *spend.Estimate) error {
	if p.spec.Prompts.Images == 0 {
		return nil
	}
	probe, err := p.spec.Probe(imageProbeText)
	if err != nil {
		return err
	}
	if err := e.AddBody(probe.Body, probe.API); err != nil {
		return err
	}
	return e.AddBody(probe.WithImages, probe.API)
}

// estimateRequest counts a request and its later turns, each of which sends all
// before it again.
func (p *Plan) estimateRequest(e *spend.Estimate, q request) error {
	const replyFraming = 32 // tokens around a reply that is fed back
	most, err := spend.Most(q.firstBody(), p.spec.API())
	e.Add(most)
	if err != nil || q.later == 0 {
		return err
	}
	var script prompts.Prompt
	if err := json.Unmarshal(q.body[len(q.firstBody()):], &script); err != nil {
		return err
	}
	for _, turn := range script.Later {
		added, err := json.Marshal(turn.Chat())
		if err != nil {
			return err
		}
		body, err := p.spec.body(0, prompts.Prompt{Fields: script.Fields, Lengths: prompts.Lengths{Output: turn.Output}}).MarshalJSON()
		if err != nil {
			return err
		}
		limit, err := spend.Most(body, p.spec.API())
		if err != nil {
			return err
		}
		most = spend.Tokens{Input: most.Input + most.Output + replyFraming + spend.MostInput(added), Output: limit.Output}
		e.Add(most)
	}
	return nil
}
