package metrics

import (
	"cmp"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model"
)

// A span is a part of the trace's time.
type span struct{ from, to time.Duration }

func (s span) length() time.Duration { return s.to - s.from }

// checkSilences finds an engine that froze: requests waited, and no reply got a
// chunk, for far longer than a step and their prefill take.
//
// One or two such silences are an accident that another run would not repeat, so
// the point is suspect. More are how this engine behaves, and so is any silence of
// a hosted API. Those points stay valid, so that a comparison shows the loss.
func (r *Report) checkSilences(t *Trace, done []*Request) {
	const mostAccidents = 2
	var lost time.Duration
	frozen := unexplained(silences(done), t, done)
	for _, s := range frozen {
		lost += s.length()
	}
	share := lost.Seconds() / t.Duration.Seconds()
	if len(frozen) == 0 || share <= errorShare {
		return
	}
	mark := r.suspect
	if len(frozen) > mostAccidents || t.Priced {
		mark = r.note
	}
	mark(model.EngineSilent, "look in the engine's log and at its machine, and measure again; if it compiles kernels on first use, raise --num-warmups",
		"the engine sent nothing to any request for %.1f s, which is %.0f%% of the run, in %s from %.1f s on",
		lost.Seconds(), 100*share, diag.Count(len(frozen), "pause"), frozen[0].from.Seconds())
}

// silences returns, in order, the spans of at least shortestStall in which no chunk came.
func silences(done []*Request) (silent []span) {
	var streaming []span
	for _, q := range done {
		from, at := q.First, q.First
		for _, gap := range q.Gaps {
			if gap.Duration() >= shortestStall {
				streaming = append(streaming, span{from, at})
				from = at + gap.Duration()
			}
			at += gap.Duration()
		}
		streaming = append(streaming, span{min(from, q.Last), q.Last})
	}
	slices.SortFunc(streaming, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	var heard time.Duration
	for _, s := range streaming {
		if s.from-heard >= shortestStall {
			silent = append(silent, span{heard, s.from})
		}
		heard = max(heard, s.to)
	}
	return silent
}

// unexplained returns the silences, each from when a request began to wait in it,
// that last stallFactor times as long as the work that the engine had.
func unexplained(silent []span, t *Trace, done []*Request) (frozen []span) {
	// The others are silent by design while they generate.
	streamed := where(done, func(q *Request) bool { return q.Audit.Hidden == 0 && (q.chunks() > 1 || q.tokensOut() <= 1) })
	if len(silent) == 0 || len(streamed) == 0 {
		return nil
	}
	stepMS := usualGapMS(done)
	usualTokenMS := promptTokenMS(streamed, slices.MaxFunc(silent, func(a, b span) int { return cmp.Compare(a.length(), b.length()) }))
	allTokens := total(done, (*Request).uncached)
	for _, s := range silent {
		waiting := where(streamed, func(q *Request) bool { return q.Start < s.to && q.Last >= s.to })
		if len(waiting) == 0 {
			continue
		}
		s.from = max(s.from, slices.MinFunc(waiting, func(a, b *Request) int { return cmp.Compare(a.Start, b.Start) }).Start)
		tokens := s.promptTokens(waiting)
		// TTFT overstates the cost of prefill where requests queue. The other prompts
		// cannot have taken longer than the rest of the run.
		tokenMS := min(usualTokenMS, ms(t.Duration-s.length())/max(1, allTokens-tokens))
		workMS := stepMS + tokenMS*tokens
		if ms(s.length()) >= max(ms(shortestStall), stallFactor*workMS) {
			frozen = append(frozen, s)
		}
	}
	return frozen
}

// promptTokenMS is the usual TTFT for each token of a prompt. It leaves out the requests
// whose TTFT holds the longest silence, since in a short run they may be the most.
func promptTokenMS(requests []*Request, longest span) float64 {
	spared := where(requests, func(q *Request) bool { return q.First < longest.to || q.Start >= longest.to })
	if len(spared) > 0 {
		requests = spared
	}
	return median(each(requests, func(q *Request) float64 { return ms(q.First-q.Start) / q.uncached() }))
}

// promptTokens counts what the engine may have prefilled in a silence: the prompts whose
// first tokens ended it, and one more that was under way. The rest only queued.
func (s span) promptTokens(waiting []*Request) float64 {
	const together = 100 * time.Millisecond
	var finished, underWay float64
	for _, q := range waiting {
		switch {
		case q.First < s.to: // it was decoding
		case q.Start > s.from+s.length()/stallFactor: // it came too late to be the cause
		case q.First <= s.to+together:
			finished += q.uncached()
		default:
			underWay = max(underWay, q.uncached())
		}
	}
	return finished + underWay
}

// uncached counts the tokens of the prompt that the engine had to compute, and is at least 1.
func (r *Request) uncached() float64 { return float64(max(1, r.tokensIn()-max(0, int(r.Cached)))) }
