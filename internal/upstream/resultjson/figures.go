package resultjson

import "github.com/infersweep/infersweep/internal/base/ordered"

// The raw file's names for its rates. They are also the keys of their intervals.
const (
	RequestThroughput = "request_throughput"
	OutputThroughput  = "output_throughput"
	TotalThroughput   = "total_token_throughput"
	// ItemThroughput is ours, and counts texts embedded or documents ranked.
	ItemThroughput = "item_throughput"
)

const goodputKey = "request_goodput:" // the colon is upstream's

// Figures are what upstream's client computes from the requests of one point.
type Figures struct {
	// The tokens are those of the Completed requests.
	Completed, InputTokens, OutputTokens int
	// Rates is nil if no time was measured.
	Rates *Rates
	// Goodput is the requests a second that met the limits, or nil with no limits.
	Goodput *float64
	// The lists have an item for each request that was sent.
	InputLens, OutputLens []int
	Details               *Details
	Latencies             Latencies
}

// Rates are counts for each second.
type Rates struct {
	Requests, OutputTokens, TotalTokens float64
	// Items are texts embedded or documents ranked, and 0 where text is generated.
	Items float64
}

// Details are the lists of upstream's --save-detailed, with times in seconds.
type Details struct {
	TTFTs         []float64
	ITLs          [][]float64
	Texts, Errors []string
}

// A Latency is one statistic, such as "p99", of one family, such as "ttft".
type Latency struct {
	Statistic, Family string
	MS                float64
}

// LatencyKey returns the raw file's name for a latency, such as "median_ttft_ms".
func LatencyKey(statistic, family string) string { return statistic + "_" + family + "_ms" }

// Latencies are in the order of the file. A family with no samples has none.
type Latencies []Latency

// MS returns one of the latencies, in milliseconds.
func (all Latencies) MS(statistic, family string) (float64, bool) {
	for _, l := range all {
		if l.Statistic == statistic && l.Family == family {
			return l.MS, true
		}
	}
	return 0, false
}

// Object returns the latencies under the raw file's keys.
func (all Latencies) Object() (o ordered.Object) {
	for _, l := range all {
		o.Set(LatencyKey(l.Statistic, l.Family), l.MS)
	}
	return o
}

// MarshalJSON writes [Latencies.Object].
func (all Latencies) MarshalJSON() ([]byte, error) { return all.Object().MarshalJSON() }

// Object returns the figures under upstream's keys, in upstream's order.
func (f Figures) Object() (o ordered.Object) {
	o.Set("completed", f.Completed)
	o.Set("total_input_tokens", f.InputTokens)
	o.Set("total_output_tokens", f.OutputTokens)
	if f.Rates != nil {
		var goodput any
		if f.Goodput != nil {
			goodput = *f.Goodput
		}
		o.Set(RequestThroughput, f.Rates.Requests)
		o.Set(goodputKey, goodput)
		o.Set(OutputThroughput, f.Rates.OutputTokens)
		o.Set(TotalThroughput, f.Rates.TotalTokens)
		if f.Rates.Items > 0 {
			o.Set(ItemThroughput, f.Rates.Items)
		}
	}
	o.Set("input_lens", f.InputLens)
	o.Set("output_lens", f.OutputLens)
	if d := f.Details; d != nil {
		o.Set("ttfts", d.TTFTs)
		o.Set("itls", d.ITLs)
		o.Set("generated_texts", d.Texts)
		o.Set("errors", d.Errors)
	}
	if f.Rates != nil && f.Rates.Items > 0 {
		o = o.Without("total_output_tokens", OutputThroughput, "output_lens")
	}
	return append(o, f.Latencies.Object()...)
}

// Steady holds the figures of a point without its first wave and its drain.
type Steady struct {
	FromSeconds, ToSeconds float64
	Completed              int
	Rates                  Rates
	Latencies              Latencies
}

// MarshalJSON writes the figures under the keys that those of the whole point have.
func (s Steady) MarshalJSON() ([]byte, error) {
	var o ordered.Object
	o.Set("from_s", s.FromSeconds)
	o.Set("to_s", s.ToSeconds)
	o.Set("completed", s.Completed)
	o.Set(RequestThroughput, s.Rates.Requests)
	o.Set(OutputThroughput, s.Rates.OutputTokens)
	o.Set(TotalThroughput, s.Rates.TotalTokens)
	return append(o, s.Latencies.Object()...).MarshalJSON()
}
