package trace

import (
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/stats"
)

// facts is what the index keeps of a trace: a few numbers for each request.
type facts struct {
	id                             string
	streams, dropped, blocks, hits int
	seconds                        float64
	blockSize                      int
	lengths                        []lengths
}

type lengths struct{ in, out, blocks int32 }

func factsOf(t *Tree) facts {
	f := facts{id: t.ID, streams: len(t.Streams), dropped: t.Dropped, blockSize: t.BlockSize}
	for _, q := range t.Requests {
		f.blocks, f.hits, f.seconds = f.blocks+q.Blocks, f.hits+q.Hits, max(f.seconds, q.Start)
		f.lengths = append(f.lengths, lengths{int32(q.In), int32(q.Out), int32(q.Blocks)})
	}
	return f
}

// scaled yields each request's prompt and reply, with blocks of this size.
func (f facts) scaled(blockSize int) iter.Seq2[int, int] {
	return func(yield func(in, out int) bool) {
		t := Tree{BlockSize: f.blockSize, Requests: make([]Request, 1)}
		for _, l := range f.lengths {
			t.Requests[0] = Request{In: int(l.in), Out: int(l.out), Blocks: int(l.blocks)}
			if !yield(t.Lengths(0, blockSize)) {
				return
			}
		}
	}
}

// Limit leaves out each session in which a prompt and its reply, with blocks of
// this size, take more than context tokens, and of a Mooncake file each such
// request. Call it before any other use.
func (c *Corpus) Limit(context, blockSize int) error {
	least := math.MaxInt
	tooLong := func(tokens int) bool {
		least = min(least, tokens)
		if tokens > context {
			c.TooLong++
		}
		return tokens > context
	}
	if t := c.entries[0].tree; t != nil {
		r := recording{id: t.ID, blockSize: t.BlockSize, blocks: t.blocks}
		for i, q := range t.Requests {
			if in, out := t.Lengths(i, blockSize); !tooLong(in + out) {
				r.main.requests = append(r.main.requests, q)
			}
		}
		c.entries = nil
		if r.main.requests != nil {
			c.entries = []*entry{wholeEntry(r.arrivals())}
		}
	} else {
		c.entries = slices.DeleteFunc(c.entries, func(e *entry) bool { return tooLong(e.facts.peak(blockSize)) })
	}
	if len(c.entries) == 0 {
		return diag.WithFix(fmt.Errorf("no %s fits a context of %d tokens: the smallest needs %d", Unit(c.Format), context, least),
			"raise max-context-length, or scale the traces down with block-size")
	}
	return nil
}

func (f facts) peak(blockSize int) (tokens int) {
	for in, out := range f.scaled(blockSize) {
		tokens = max(tokens, in+out)
	}
	return tokens
}

// A Description summarises a corpus as it would be sent.
type Description struct {
	Format   string `json:"format"`
	SHA256   string `json:"sha256"`
	Traces   int    `json:"traces"`
	Streams  int    `json:"streams"`
	Requests int    `json:"requests"`
	// BlockSizes are the recorded tokens of a block, of which most corpora have one.
	BlockSizes []int `json:"trace_block_sizes"`
	// TooLong counts what a limit on the context left out, in the format's [Unit].
	TooLong int `json:"too_long"`
	// Dropped counts the requests of sub-agents that no main turn comes before.
	Dropped int    `json:"dropped_requests"`
	Input   Spread `json:"input_tokens"`
	Output  Spread `json:"output_tokens"`
	// Span is each trace's time from its first request to its last, as recorded.
	Span Spread `json:"span_s"`
	// Context is the most tokens of one prompt and its reply, before the marker
	// and the chat template.
	Context   int     `json:"context_tokens"`
	Blocks    int     `json:"blocks"`
	HitBlocks int     `json:"hit_blocks"`
	HitRate   float64 `json:"theoretical_cache_hit_rate"`
}

// A Spread describes some lengths.
type Spread struct {
	Total  float64 `json:"total"`
	Mean   float64 `json:"mean"`
	Median float64 `json:"p50"`
	P90    float64 `json:"p90"`
	Max    float64 `json:"max"`
}

func spread(values []float64) (s Spread) {
	slices.Sort(values)
	for _, v := range values {
		s.Total += v
	}
	s.Mean, s.Max = s.Total/float64(len(values)), values[len(values)-1]
	s.Median, s.P90 = stats.Percentile(values, 50), stats.Percentile(values, 90)
	return s
}

// Describe summarises the corpus with blocks of this size, or 0 for the recorded one.
func (c *Corpus) Describe(blockSize int) Description {
	d := Description{Format: c.Format, SHA256: c.SHA256, Traces: len(c.entries), TooLong: c.TooLong}
	var inputs, outputs, spans []float64
	for _, e := range c.entries {
		f := e.facts
		d.Streams, d.Dropped, d.Blocks, d.HitBlocks = d.Streams+f.streams, d.Dropped+f.dropped, d.Blocks+f.blocks, d.HitBlocks+f.hits
		spans = append(spans, f.seconds)
		if !slices.Contains(d.BlockSizes, f.blockSize) {
			d.BlockSizes = append(d.BlockSizes, f.blockSize)
		}
		for in, out := range f.scaled(blockSize) {
			inputs, outputs, d.Context = append(inputs, float64(in)), append(outputs, float64(out)), max(d.Context, in+out)
		}
	}
	d.Requests, d.Input, d.Output, d.Span = len(inputs), spread(inputs), spread(outputs), spread(spans)
	d.HitRate = float64(d.HitBlocks) / float64(max(d.Blocks, 1))
	return d
}

// Rescales reports whether blocks of this size change any trace.
func (c *Corpus) Rescales(blockSize int) bool {
	return blockSize != 0 && slices.ContainsFunc(c.entries, func(e *entry) bool { return e.facts.blockSize != blockSize })
}
