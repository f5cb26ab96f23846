// Package pointstats describes what happened within one point: how its latencies
// were spread, when each request ran and how much of its prompt was cached, what
// its engine said of itself, and what its GPUs drew.
//
// Failed requests and those of a warm-up are shown on the timeline, and count in
// no distribution and no rate. Times are seconds from the first request or sample.
package pointstats

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/infersweep/infersweep/internal/report/ingest"
)

// maxSpans bounds a timeline, which a page draws mark by mark.
const maxSpans = 2000

// Requests describes the requests of a point. Its lists are never nil.
type Requests struct {
	// Total were sent. The store keeps an even share of very many, and all that
	// follows is of those Kept.
	Total  int `json:"total"`
	Kept   int `json:"kept"`
	Failed int `json:"failed"`
	Warmup int `json:"warmup"`

	Distributions []Distribution `json:"distributions"`
	// Timeline has every request of the first LanesShown of the Lanes, in order
	// of start. If one lane has too many, it is Cut short.
	Timeline   []Span `json:"timeline"`
	Lanes      int    `json:"lanes"`
	LanesShown int    `json:"lanes_shown"`
	Cut        bool   `json:"cut"`
	// Cache is null if neither the engine nor the trace says what was cached.
	Cache *Cache `json:"cache"`

	// firstStart is the start of the first request, as its line has it.
	firstStart float64
}

// A Span is one request on a timeline.
type Span struct {
	// Lane is a slot of the client's concurrency, from 0. Its requests do not overlap,
	// and a conversation stays in one lane where it can.
	Lane  int     `json:"lane"`
	Start float64 `json:"start_s"`
	// FirstToken is absent if none came.
	FirstToken float64 `json:"first_token_s,omitzero"`
	End        float64 `json:"end_s"`
	// TTFT and Duration are the seconds from Start to FirstToken, and to End.
	TTFT     float64 `json:"ttft_s,omitzero"`
	Duration float64 `json:"duration_s"`
	// Outcome is ok, or the kind of failure.
	Outcome string `json:"outcome"`
	Error   string `json:"error,omitempty"`
	Warmup  bool   `json:"warmup,omitempty"`
	Input   int    `json:"input_tokens,omitzero"`
	Cached  *int   `json:"cached_tokens,omitempty"`
	Output  int    `json:"output_tokens,omitzero"`
	// Conversation and Turn are those of a trace.
	Conversation string `json:"conversation,omitempty"`
	Turn         *int   `json:"turn,omitempty"`
}

// A request is a line of requests.jsonl.
type request struct {
	Span
	ServerInput int     `json:"server_input_tokens"`
	TTFTMS      float64 `json:"ttft_ms"`
	TPOTMS      float64 `json:"tpot_ms"`
	E2ELMS      float64 `json:"e2el_ms"`
	// Of a trace's Blocks, a cache of no bound would have held HitBlocks.
	Blocks    int `json:"blocks"`
	HitBlocks int `json:"hit_blocks"`
}

const outcomeOK = "ok"

// DescribeRequests leaves out a line that is no request.
func DescribeRequests(kept ingest.Requests) Requests {
	var all, counted []request
	for _, line := range kept.Requests {
		var r request
		if json.Unmarshal(line, &r) == nil && r.Outcome != "" && r.Start <= r.End && sane(r.Start, r.End, r.TTFTMS, r.TPOTMS, r.E2ELMS) {
			all = append(all, r)
		}
	}
	slices.SortStableFunc(all, func(a, b request) int { return cmp.Compare(a.Start, b.Start) })
	d := Requests{Total: kept.Total, Kept: len(all)}
	if len(all) > 0 {
		d.firstStart = all[0].Start
	}
	for i := range all {
		r := &all[i]
		r.Start, r.End = r.Start-d.firstStart, r.End-d.firstStart
		r.TTFT, r.Duration = r.TTFTMS/1000, r.End-r.Start
		if r.TTFT > 0 {
			r.FirstToken = r.Start + r.TTFT
		}
		switch {
		case r.Outcome != outcomeOK:
			d.Failed++
		case r.Warmup:
			d.Warmup++
		default:
			counted = append(counted, *r)
		}
	}
	d.Distributions, d.Cache = distributions(counted), newCache(counted)
	d.addTimeline(all)
	return d
}

// sane refuses numbers whose sums could overflow, which JSON cannot write.
func sane(values ...float64) bool {
	return !slices.ContainsFunc(values, func(v float64) bool { return v < 0 || v > 1e15 })
}

func (d *Requests) addTimeline(all []request) {
	var freeAt []float64
	var counts []int
	laneOf := map[string]int{}
	for i := range all {
		r := &all[i]
		lane, seen := laneOf[r.Conversation]
		if !seen || r.Conversation == "" || freeAt[lane] > r.Start {
			lane = slices.IndexFunc(freeAt, func(end float64) bool { return end <= r.Start })
		}
		if lane < 0 {
			lane, freeAt, counts = len(freeAt), append(freeAt, 0), append(counts, 0)
		}
		r.Lane, laneOf[r.Conversation], freeAt[lane] = lane, lane, r.End
		counts[lane]++
	}
	d.Lanes, d.Timeline = len(counts), []Span{}
	for spans := 0; d.LanesShown < d.Lanes && (spans == 0 || spans+counts[d.LanesShown] <= maxSpans); d.LanesShown++ {
		spans += counts[d.LanesShown]
	}
	for _, r := range all {
		if r.Lane < d.LanesShown {
			d.Timeline = append(d.Timeline, r.Span)
		}
	}
	d.Cut, d.Timeline = len(d.Timeline) > maxSpans, d.Timeline[:min(len(d.Timeline), maxSpans)]
}
