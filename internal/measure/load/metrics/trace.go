// Package metrics turns what was seen of a point's requests into figures and a
// verdict. It is pure: it has no clock and sends nothing.
//
// Upstream's figures keep its definitions, over the whole run and the
// successful requests only. Ours stand beside them. A figure with no samples is
// absent, never zero.
//
// A point is failed when more than 5% of its requests fail. It is suspect when
// a fault is large enough to move its figures, so each check estimates the
// effect and not only the cause. What is worth knowing but moves no figure by
// more than 5% is a note. docs/metrics.md lists every rule with its threshold.
package metrics

import (
	"time"

	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/measure/load/prompts"
	"github.com/infersweep/infersweep/internal/measure/stream"
	"github.com/infersweep/infersweep/internal/model"
)

// errorShare is the largest error of a figure that a valid point may have.
const errorShare = 0.05

// A Source says where a count of tokens came from.
type Source string

// The sources of a count. The last two are estimates.
const (
	FromServer    Source = "server"
	FromTokenizer Source = "tokenizer"
	FromPlan      Source = "plan"
	FromChunks    Source = "chunks"
)

// A Request is one request that was sent. Its times count from the start of the trace.
type Request struct {
	prompts.Lengths
	// Due is when the schedule wanted it sent, and Ready is when it also had a
	// slot. The time from Ready to Start is the client's own delay.
	Due, Ready, Start, First, Last, End time.Duration
	// Connect is the part of that delay that went on opening a connection.
	Connect time.Duration
	// Lost is the time of a first try that a kept connection dropped, if Resent.
	Lost time.Duration
	Gaps []stream.Gap
	// Failure is nil for a success.
	Failure *Failure
	// Text is the reply, if it was kept.
	Text string
	// Model is the name that the reply gives its model, or "".
	Model string
	// The server's counts, each -1 if it gave none; and the tokenizer's count of
	// the reply, or 0.
	ServerInput, ServerOutput, Cached, CountedOutput int32
	// Merged counts the chunks that took the time of a later one.
	Merged int32
	// Stamped says that all its chunks have the kernel's receive time.
	Stamped bool
	// Chat says that the server wrapped the prompt in its template, and Unknown
	// that the reply had output of an unknown shape.
	Chat, Unknown, Resent bool
	Audit                 stream.Audit
	// Turn counts from 0 within a Conversation. Unanswered says that the reply
	// before it had no text to feed back.
	Conversation, Turn int32
	Unanswered         bool

	droppedGaps int32
}

// A Failure says why a request gave no figures.
type Failure struct {
	Outcome      stream.Outcome
	Status       int
	Message, Fix string
	RateLimited  bool
	Retry        stream.RetryAdvice
}

// A Pause is a span in which the client did not run.
type Pause struct{ From, To time.Duration }

// A Trace is all that was seen of one point.
type Trace struct {
	// Priced says that the server charges by the token.
	Priced bool
	// Requests are in order of sending. Planned is how many there should have been.
	Requests []*Request
	Planned  int
	Duration time.Duration
	// Concurrency is the cap on open requests, or 0. Rate is the requests a
	// second of an open loop, or 0 for a closed one.
	Concurrency int
	Rate        float64
	// Burstiness is the shape of its gaps. RateOnlySlows says that the point is filed
	// under its concurrency, and so claims nothing of the rate.
	Burstiness    float64
	RateOnlySlows bool

	// Conversations says that requests may be later turns, and Scheduled that a
	// log gave their times.
	Conversations, Scheduled bool

	Chat, IgnoreEOS, Warmed bool
	// CannotIgnoreEOS says that ignore_eos was wanted, and taken out of the body.
	CannotIgnoreEOS bool
	// LimitField is the field that limits a reply; "" means the route's usual one.
	LimitField string
	// Tokenizer is named in a reason that blames it.
	Tokenizer string
	// OwnPrompts says that the prompts are a user's, which may share anything.
	// WantsHits says that the workload is meant to find its prefix in the cache.
	// Salted says that the prompts have a salt, which no earlier call should have had.
	OwnPrompts, WantsHits, Salted bool
	Cache                         Cache
	// ImagesLeftOut says that the server counts a prompt with images like one without.
	ImagesLeftOut bool
	// Naming is nil where the model is known without the server's word.
	Naming *endpoint.Naming

	Pauses []Pause // in order of time
	CPU    time.Duration
	Cores  int

	Simulated, Interrupted bool
	// Stopped is why the point ended before its first measured request.
	Stopped *model.Reason
	// Stop is set if a [StopRule] ended the sending. Planned then counts what was sent.
	Stop *Stop

	// ownFigures says that the workload has figures and flags of its own.
	ownFigures bool
	// turnsEach, unless 0, is how many requests each of Requests stands for.
	turnsEach float64
}

func (r *Request) ok() bool { return r.Failure == nil }

func (r *Request) cancelled() bool { return !r.ok() && r.Failure.Outcome == stream.Cancelled }

func (r *Request) chunks() int { return len(r.Gaps) + int(r.droppedGaps) + 1 }

// input is the prompt's length: the client's count as in upstream, or else the
// server's, which alone knows a chat's or a batch's. It is 0, from no source, for a user's prompt that nobody counted.
func (r *Request) input() (int, Source) {
	switch {
	case r.Counted > 0 && (!r.Chat && r.Items == 0 || r.ServerInput <= 0):
		return r.Counted, FromTokenizer
	case r.ServerInput > 0:
		return int(r.ServerInput), FromServer
	case r.Planned > 0:
		return r.Planned, FromPlan
	}
	return 0, ""
}

// output is the reply's length. It is never taken to be the length asked for.
func (r *Request) output() (int, Source) {
	switch {
	case !r.ok() || r.Items > 0:
		return 0, ""
	case r.ServerOutput > 0:
		return int(r.ServerOutput), FromServer
	case r.CountedOutput > 0:
		return int(r.CountedOutput), FromTokenizer
	}
	return r.chunks(), FromChunks
}

func (r *Request) tokensIn() int  { n, _ := r.input(); return n }
func (r *Request) tokensOut() int { n, _ := r.output(); return n }

// tpotMS is the time for each token after the first, if there is one. Tokens that
// were made before the first chunk came are left out: hidden reasoning, and a
// first chunk's other tokens where they would matter.
func (r *Request) tpotMS() (float64, bool) {
	after := r.tokensSent() - 1
	if r.firstChunkBias() > errorShare {
		after = r.tokensSent() - int(r.Audit.InFirst)
	}
	if after < 1 {
		return 0, false
	}
	return ms(r.Last-r.First) / float64(after), true
}

func (r *Request) tokensSent() int { return r.tokensOut() - int(r.Audit.Hidden) }

// firstChunkBias is the share by which TPOT is too low if the first chunk is
// taken for one token.
func (r *Request) firstChunkBias() float64 {
	if r.Audit.InFirst < 2 {
		return 0
	}
	return float64(r.Audit.InFirst-1) / float64(r.tokensSent()-1)
}

// sendLag is the client's own delay before the request's write.
func (r *Request) sendLag() time.Duration { return max(0, r.Start-r.Ready-r.Lost) }

// longestGap returns the longest wait between two chunks, and when it began.
func (r *Request) longestGap() (gap, from time.Duration) {
	at := r.First
	for _, g := range r.Gaps {
		if g.Duration() > gap {
			gap, from = g.Duration(), at
		}
		at += g.Duration()
	}
	return gap, from
}

func ms(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// total sums a quantity over requests.
func total[T int | float64 | time.Duration](requests []*Request, of func(*Request) T) (sum T) {
	for _, r := range requests {
		sum += of(r)
	}
	return sum
}

func where(requests []*Request, keep func(*Request) bool) (kept []*Request) {
	for _, r := range requests {
		if keep(r) {
			kept = append(kept, r)
		}
	}
	return kept
}

func each(requests []*Request, of func(*Request) float64) []float64 {
	values := make([]float64, len(requests))
	for i, r := range requests {
		values[i] = of(r)
	}
	return values
}
