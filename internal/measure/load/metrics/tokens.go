package metrics

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

const (
	// shortShare is the share of the output asked for that may be missing.
	shortShare = 0.01
	// countShare is how far apart two counts of the prompts may be.
	countShare = 0.05
	// A server may add this many tokens to a prompt: a start token and the like,
	// or on the chat route a whole template with its system message.
	addedTokens, addedByChat = 4, 150
	// extraHits and missingHits are how far the cached share of the prompts may
	// be above and below the plan.
	extraHits, missingHits = 0.05, 0.10
	// cacheBlock allows for caches that hold only whole blocks of tokens.
	cacheBlock = 64
	// biasShare is the error of TPOT, from a first chunk of many tokens, that is noted.
	biasShare = 0.02
)

// Tokens says how the successful requests' tokens were counted, and what the
// counts show.
type Tokens struct {
	// A source is one of [Source]; several are joined by "+".
	InputSource  string `json:"input_source,omitempty"`
	OutputSource string `json:"output_source"`
	// The prompts' tokens as planned, by the tokenizer and by the server.
	PlannedInput int `json:"planned_input,omitempty"`
	ClientInput  int `json:"client_input,omitempty"`
	ServerInput  int `json:"server_input,omitempty"`
	// LengthMisses counts the prompts that do not encode to their planned length.
	LengthMisses *int `json:"length_misses,omitempty"`
	AskedOutput  int  `json:"asked_output"`
	ShortReplies int  `json:"short_replies"`
	// PerChunk is the mean tokens in a chunk.
	PerChunk float64 `json:"per_chunk"`
	// Cached is the prompt tokens that the server found in its cache, CachedShare
	// their share, and SharedShare the share that was planned to be common.
	Cached      *int     `json:"cached,omitempty"`
	CachedShare *float64 `json:"cached_share,omitempty"`
	SharedShare float64  `json:"shared_share,omitempty"`
}

func (r *Report) checkTokens(t *Trace, done []*Request) {
	r.countTokens(done)
	r.checkOutput(t, done)
	r.checkInput(t, done)
	r.checkCache(t, done)
}

func (r *Report) countTokens(done []*Request) {
	r.Tokens = &Tokens{
		InputSource:  sources(done, (*Request).input),
		OutputSource: sources(done, (*Request).output),
		PlannedInput: total(done, func(q *Request) int { return q.Planned }),
		ClientInput:  total(done, clientInput),
		ServerInput:  total(done, serverInput),
		AskedOutput:  total(done, func(q *Request) int { return q.Output }),
		ShortReplies: len(where(done, func(q *Request) bool { return q.tokensOut() < q.Output })),
		PerChunk:     float64(total(done, (*Request).tokensOut)) / float64(total(done, (*Request).chunks)),
	}
}

func clientInput(q *Request) int { return q.Counted }
func serverInput(q *Request) int { return int(max(q.ServerInput, 0)) }

func sources(requests []*Request, of func(*Request) (int, Source)) string {
	seen := map[string]bool{}
	for _, q := range requests {
		if _, source := of(q); source != "" {
			seen[string(source)] = true
		}
	}
	return strings.Join(slices.Sorted(maps.Keys(seen)), "+")
}

func (r *Report) checkOutput(t *Trace, done []*Request) {
	const usageFix = "name the model's tokenizer with --tokenizer, or have the server send usage"
	// As many chunks as tokens asked for can only have held one each.
	guessed := where(done, func(q *Request) bool { n, source := q.output(); return source == FromChunks && n != q.Output })
	if float64(len(guessed)) > shortShare*float64(len(done)) {
		r.suspect("tokens-uncounted", usageFix, "the server sent no usage, so the output of %d replies is their count of chunks", len(guessed))
		return
	}
	limit := shortShare
	if r.Tokens.OutputSource != string(FromServer) {
		r.note("no-usage", "", "the server sent no usage; output was counted by %s", r.Tokens.OutputSource)
		limit = countShare // generated text need not encode to the tokens that made it
	}
	asked, made := float64(r.Tokens.AskedOutput), float64(total(done, (*Request).tokensOut))
	missing := total(done, func(q *Request) int { return max(0, q.Output-q.tokensOut()) })
	if float64(missing) > limit*asked {
		short := fmt.Sprintf("%d of %d replies were short: %.0f tokens on average where %.0f were asked for",
			r.Tokens.ShortReplies, len(done), made/float64(len(done)), asked/float64(len(done)))
		switch {
		case t.IgnoreEOS:
			r.suspect("short-replies", "check that the server honours ignore_eos, and that its context holds prompt and reply", "%s", short)
		case !t.OwnPrompts:
			r.note("short-replies", "add --ignore-eos to generate the full length", "%s", short)
		}
	}
	extra := total(done, func(q *Request) int { return max(0, q.tokensOut()-q.Output-addedTokens) })
	if float64(extra) > countShare*asked {
		r.suspect("long-replies", `have the server honour the limit; an older chat route wants --extra-body '{"max_tokens": N}'`,
			"replies were too long: %.0f tokens on average where %.0f were asked for", made/float64(len(done)), asked/float64(len(done)))
	}
	if after := made/float64(len(done)) - 1; after > 0 && (r.Tokens.PerChunk-1)/after > biasShare {
		r.note("many-tokens-a-chunk", "", "a chunk holds %.1f tokens, so ITL is not a time for each token; if the first holds as many, TPOT is %.0f%% too low",
			r.Tokens.PerChunk, 100*(r.Tokens.PerChunk-1)/after)
	}
}

// serverAdds is the most tokens that the server may rightly add to a prompt.
func (t *Trace) serverAdds() int {
	if t.Chat {
		return addedByChat
	}
	return addedTokens
}

func (r *Report) checkInput(t *Trace, done []*Request) {
	if unknown := len(where(done, func(q *Request) bool { return q.tokensIn() == 0 })); unknown > 0 {
		r.suspect("tokens-uncounted", "have the server send usage, or name a tokenizer and, for chats, add --use-chat-template",
			"nothing counted the tokens of %d prompts, so total throughput leaves them out", unknown)
	}
	if planned := where(done, func(q *Request) bool { return q.Planned > 0 && q.Counted > 0 }); len(planned) > 0 {
		misses := len(where(planned, func(q *Request) bool { return q.Counted != q.Planned }))
		r.Tokens.LengthMisses = &misses
		got, want := r.Tokens.ClientInput, r.Tokens.PlannedInput
		message := fmt.Sprintf("%d of %d prompts missed their planned length: %d tokens in all for %d", misses, len(planned), got, want)
		if math.Abs(float64(got-want)) > countShare*float64(want)+float64(addedTokens*len(planned)) {
			r.suspect("prompt-length", "use --tokenizer none, or your own prompts with --dataset-path", "%s", message)
		} else if misses > 0 {
			r.note("prompt-length", "", "%s", message)
		}
	}
	both := where(done, func(q *Request) bool { return q.Counted > 0 && q.ServerInput > 0 })
	client, server, n := float64(total(both, clientInput)), float64(total(both, serverInput)), float64(len(both))
	if server < (1-countShare)*client || server > (1+countShare)*client+n*float64(t.serverAdds()) {
		r.suspect("tokenizer-mismatch", "name the tokenizer that the server uses, or count by the server with --tokenizer none",
			"the server counts %.0f tokens a prompt where the tokenizer %s counts %.0f", server/n, t.Tokenizer, client/n)
	}
	planned, counted := float64(r.Tokens.PlannedInput), float64(total(done, (*Request).tokensIn))
	if n := float64(len(done)); r.Tokens.InputSource == string(FromServer) && planned > 0 && math.Abs(counted-planned) > 0.2*planned+n*addedTokens {
		r.note("approximate-lengths", "name a tokenizer for exact lengths",
			"the server counts %.0f tokens in a prompt of %.0f words; the figures use its count", counted/n, planned/n)
	}
}

// checkCache compares the server's cache hits with what the prompts share.
func (r *Report) checkCache(t *Trace, done []*Request) {
	told := where(done, func(q *Request) bool { return q.Cached >= 0 && q.ServerInput > 0 })
	if planned := r.Tokens.PlannedInput; planned > 0 {
		r.Tokens.SharedShare = float64(total(done, func(q *Request) int { return q.Shared })) / float64(planned)
	}
	if len(told) == 0 {
		if t.WantsHits {
			r.note("cache-unchecked", "have the server report usage.prompt_tokens_details",
				"the server reports no cached tokens, so nothing shows that it reused the shared prefix")
		}
		return
	}
	cached, input := total(told, func(q *Request) int { return int(q.Cached) }), float64(total(told, serverInput))
	share := float64(cached) / input
	r.Tokens.Cached, r.Tokens.CachedShare = &cached, &share
	if t.OwnPrompts {
		return
	}
	// Whatever the server put around the prompts may be cached too.
	added := total(told, func(q *Request) int { return min(t.serverAdds(), max(0, serverInput(q)-q.Planned)) })
	planned := r.Tokens.SharedShare
	// With no warm-up the first wave finds nothing, and no cache holds part of a block.
	least := planned*min(1, float64(total(told, func(q *Request) int { return q.Planned }))/input) - float64(cacheBlock*len(told))/input
	if !t.Warmed {
		least *= 1 - float64(firstWave(t))/float64(len(t.Requests))
	}
	switch {
	case share > planned+float64(added)/input+extraHits:
		r.suspect("cache-hits", "change the prompts with --salt, or reset the server's prefix cache",
			"the server found %.0f%% of the prompt tokens in its cache, where the prompts share %.0f%%", 100*share, 100*planned)
	case t.WantsHits && (least > 0 && share < least-missingHits || cached == 0 && t.Warmed && planned > missingHits):
		r.suspect("cache-misses", "turn on the server's prefix cache, or give it more room or a longer prefix",
			"the server found %.0f%% of the prompt tokens in its cache, where the prompts share %.0f%%", 100*share, 100*planned)
	}
}
