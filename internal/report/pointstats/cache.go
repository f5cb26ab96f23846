package pointstats

import "cmp"

const cacheSteps = 60

// Cache says how much of the prompts did not have to be computed.
type Cache struct {
	HitRates
	// Steps are even spans of time. One in which no request started is left out.
	Steps []CacheStep `json:"steps"`
}

// HitRates are shares of 1, and null if unknown.
type HitRates struct {
	// Measured is cached over prompt tokens, by the engine's own count.
	Measured *float64 `json:"measured"`
	// Ideal is what a cache of no bound would have hit.
	Ideal *float64 `json:"ideal"`
}

// A CacheStep is the rates of the requests that started in a span of time.
type CacheStep struct {
	From     float64 `json:"from_s"`
	To       float64 `json:"to_s"`
	Middle   float64 `json:"middle_s"`
	Requests int     `json:"requests"`
	HitRates
}

type hits struct {
	requests                          int
	cached, prompt, hitBlocks, blocks float64
	reported                          bool
}

func (h *hits) add(r request) {
	h.requests++
	h.prompt += float64(cmp.Or(r.ServerInput, r.Input))
	h.hitBlocks, h.blocks = h.hitBlocks+float64(r.HitBlocks), h.blocks+float64(r.Blocks)
	if r.Cached != nil {
		h.cached, h.reported = h.cached+float64(*r.Cached), true
	}
}

// rates takes a missing count for a miss if others were reported, since some
// engines leave it out of a reply that hit nothing.
func (h hits) rates(reported bool) (r HitRates) {
	if reported && h.prompt > 0 {
		r.Measured = new(h.cached / h.prompt)
	}
	if h.blocks > 0 {
		r.Ideal = new(h.hitBlocks / h.blocks)
	}
	return r
}

// newCache takes requests in order of start.
func newCache(requests []request) *Cache {
	if len(requests) == 0 {
		return nil
	}
	first := requests[0].Start
	width := max((requests[len(requests)-1].Start-first)/cacheSteps, 1e-3)
	var all hits
	var steps [cacheSteps]hits
	for _, r := range requests {
		all.add(r)
		steps[min(int((r.Start-first)/width), cacheSteps-1)].add(r)
	}
	c := Cache{HitRates: all.rates(all.reported)}
	if c.HitRates == (HitRates{}) {
		return nil
	}
	for i, h := range steps {
		if from := first + float64(i)*width; h.requests > 0 {
			c.Steps = append(c.Steps, CacheStep{from, from + width, from + width/2, h.requests, h.rates(all.reported)})
		}
	}
	return &c
}
