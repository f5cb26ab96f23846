package metrics

import (
	"cmp"
	"fmt"
	"math"

	"github.com/infersweep/infersweep/internal/measure/endpoint"
)

const (
	// shortShare is the share of the output asked for that may be missing, where
	// the server was told to generate all of it.
	shortShare = 0.01
	// biasShare is the error of TPOT, from a first chunk of many tokens, that is noted.
	biasShare = 0.02
)

// checkReplies compares the count of the output with the stream and with the plan.
func (r *Report) checkReplies(t *Trace, done []*Request) {
	r.checkShapes(done)
	// As many chunks as tokens asked for can only have held one each.
	guessed := where(done, func(q *Request) bool { n, source := q.output(); return source == FromChunks && n != q.Output })
	if float64(len(guessed)) > shortShare*float64(len(done)) {
		r.suspect("tokens-uncounted", t.advice("have the server send usage", "name the model's tokenizer with --tokenizer"),
			"the server sent no usage, so the output of %d replies is their count of chunks", len(guessed))
		return
	}
	if r.Tokens.OutputSource != string(FromServer) {
		r.note("no-usage", "", "the server sent no usage; output was counted by %s", r.Tokens.OutputSource)
	}
	r.checkUsage(done)
	r.checkShortReplies(t, done)
	r.checkLongReplies(t, done)
	r.checkFirstChunks(t, done)
}

// advice returns what can be done at the server, and then what only bench can do.
func (t *Trace) advice(atServer, inBench string) string {
	if t.ownFigures {
		return atServer
	}
	return atServer + ", or " + inBench
}

// checkShapes judges output that was timed without being understood. With a
// chunk for each token that the server counts, nothing was missed.
func (r *Report) checkShapes(done []*Request) {
	unknown := where(done, func(q *Request) bool { return q.Unknown })
	if len(unknown) == 0 {
		return
	}
	unconfirmed := where(unknown, func(q *Request) bool { return int(q.ServerOutput) != q.chunks() })
	if float64(len(unconfirmed)) > errorShare*float64(len(done)) {
		r.suspect("unknown-output", "have the server send its output as content, reasoning or tool calls",
			"%d of %d replies had output of an unknown shape, and nothing shows which of its events held tokens", len(unconfirmed), len(done))
		return
	}
	r.note("unknown-output", "", "%d of %d replies had output of an unknown shape, which was timed as it came", len(unknown), len(done))
}

// checkUsage compares the server's count of tokens with what it streamed.
func (r *Report) checkUsage(done []*Request) {
	const usageFix = "have the server, and any proxy before it, send every token and count each once"
	n, made := float64(len(done)), float64(total(done, (*Request).tokensOut))
	hidden := total(done, func(q *Request) float64 { return float64(q.Audit.Hidden) })
	if hidden > 0 {
		r.judge(hidden/made, "hidden-reasoning", "have the server stream its reasoning, or turn reasoning off",
			"the server kept back %.0f tokens of reasoning in a reply of %.0f, so TTFT and ITL leave them out; TPOT is over the rest", hidden/n, made/n)
	}
	if unseen := total(done, func(q *Request) float64 { return float64(q.Audit.Unseen) }); unseen > errorShare*made {
		r.suspect("usage-mismatch", usageFix,
			"the server counts %.0f tokens in a reply whose %.0f chunks can hold at most %.0f", made/n, made/n/r.Tokens.PerChunk, (made-hidden-unseen)/n)
	}
	if uncounted := total(done, func(q *Request) float64 { return float64(q.Audit.Uncounted) }); uncounted > errorShare*made {
		r.suspect("usage-mismatch", usageFix,
			"the server counts %.0f tokens in a reply that has at least %.0f, by its chunks, its words or the server's own total", made/n, (made+uncounted)/n)
	}
}

func (r *Report) checkShortReplies(t *Trace, done []*Request) {
	missing := total(done, func(q *Request) int { return max(0, q.Output-q.tokensOut()) })
	n, asked := float64(len(done)), float64(r.Tokens.AskedOutput)
	share := float64(missing) / asked
	if missing == 0 || share <= shortShare || t.OwnPrompts && !t.IgnoreEOS {
		return
	}
	short := fmt.Sprintf("%d of %d replies were short: %.0f tokens on average where %.0f were asked for",
		r.Tokens.ShortReplies, len(done), float64(total(done, (*Request).tokensOut))/n, asked/n)
	shortest := math.MaxInt
	for _, q := range done {
		shortest = min(shortest, q.tokensOut())
	}
	askLess := fmt.Sprintf("ask for no more than it writes, with --random-output-len %d", shortest)
	fix := t.advice("check that the server honours ignore_eos and that its context holds prompt and reply", askLess)
	if !t.IgnoreEOS && !t.ownFigures {
		fix = "add --ignore-eos to generate the full length"
		if t.CannotIgnoreEOS {
			fix = "the server takes no ignore_eos, so " + askLess
		}
	}
	// Generated text need not encode to the tokens that made it.
	if t.IgnoreEOS && r.Tokens.OutputSource == string(FromServer) {
		r.suspect("short-replies", fix, "%s", short)
	} else {
		r.judge(share, "short-replies", fix, "%s", short)
	}
}

func (r *Report) checkLongReplies(t *Trace, done []*Request) {
	n, asked := float64(len(done)), float64(r.Tokens.AskedOutput)
	extra := total(done, func(q *Request) int { return max(0, q.tokensOut()-q.Output-addedTokens) })
	if float64(extra) <= errorShare*asked {
		return
	}
	fix := "have the server honour " + cmp.Or(t.LimitField, endpoint.MaxTokens)
	if t.Chat && t.LimitField != endpoint.MaxTokens {
		fix = fmt.Sprintf(`send the limit as %s, with --extra-body '{%q: null}'`, endpoint.MaxTokens, endpoint.MaxCompletionTokens)
	}
	r.suspect("long-replies", fix, "replies were too long: %.0f tokens on average where %.0f were asked for",
		float64(total(done, (*Request).tokensOut))/n, asked/n)
}

// checkFirstChunks tells of first chunks with several tokens. Engines send the
// first token alone, also when they speculate; a proxy that gathers tokens does not.
func (r *Report) checkFirstChunks(t *Trace, done []*Request) {
	biased := where(done, func(q *Request) bool { return q.firstChunkBias() > biasShare })
	if 2*len(biased) <= len(done) {
		return
	}
	inFirst := mean(each(biased, func(q *Request) float64 { return float64(q.Audit.InFirst) }))
	bias := median(each(done, (*Request).firstChunkBias))
	const code, fix = "many-tokens-a-chunk", "have the server, and any proxy before it, send the first token alone"
	if t.ownFigures || bias <= errorShare {
		r.judge(bias, code, fix, "the first chunk holds about %.0f tokens, so TPOT is %.0f%% too low", inFirst, 100*bias)
		return
	}
	r.note(code, fix, "the first chunk holds about %.0f tokens, so TPOT is over the tokens after it", inFirst)
}
