package metrics

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// A server may add this many tokens to a prompt: a start token and the like, or
// on the chat route a whole template with its system message.
const addedTokens, addedByChat = 4, 150

// Tokens says how the successful requests' tokens were counted, and what the
// counts show.
type Tokens struct {
	// A source is one of [Source]; several are joined by "+".
	InputSource  string `json:"input_source,omitempty"`
	OutputSource string `json:"output_source,omitempty"`
	// The prompts' tokens as planned, by the tokenizer and by the server.
	PlannedInput int `json:"planned_input,omitempty"`
	ClientInput  int `json:"client_input,omitempty"`
	ServerInput  int `json:"server_input,omitempty"`
	// LengthMisses counts the prompts that do not encode to their planned length.
	LengthMisses *int `json:"length_misses,omitempty"`
	AskedOutput  int  `json:"asked_output,omitempty"`
	ShortReplies int  `json:"short_replies"`
	// PerChunk is the mean tokens in a chunk.
	PerChunk float64 `json:"per_chunk,omitempty"`
	// Cached is the prompt tokens that the server found in its cache, CachedShare
	// their share, and SharedShare the share that was planned to be common.
	Cached      *int     `json:"cached,omitempty"`
	CachedShare *float64 `json:"cached_share,omitempty"`
	SharedShare float64  `json:"shared_share,omitempty"`
}

func (r *Report) checkTokens(t *Trace, done []*Request) {
	r.countTokens(done)
	if t.pooled() {
		r.checkPooled(t, done)
		return
	}
	r.checkReplies(t, done)
	r.checkInput(t, done)
	r.checkImages(t, done)
	r.checkCache(t.arrivals(), where(done, isFirstTurn)) // a later turn should find its history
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

// serverAdds is the most tokens that the server may rightly add to a prompt.
func (t *Trace) serverAdds() int {
	if t.Chat {
		return addedByChat
	}
	return addedTokens
}

func (r *Report) checkInput(t *Trace, done []*Request) {
	if unknown := len(where(done, func(q *Request) bool { return q.tokensIn() == 0 })); unknown > 0 {
		r.suspect("tokens-uncounted", "have the server send usage, or name the model's tokenizer with --tokenizer and, for chats, add --use-chat-template",
			"nothing counted the tokens of %d prompts, so total throughput leaves them out", unknown)
	}
	if planned := where(done, func(q *Request) bool { return q.Planned > 0 && q.Counted > 0 }); len(planned) > 0 {
		misses := len(where(planned, func(q *Request) bool { return q.Counted != q.Planned }))
		r.Tokens.LengthMisses = &misses
		got, want := r.Tokens.ClientInput, r.Tokens.PlannedInput
		message := fmt.Sprintf("%d of %d prompts missed their planned length: %d tokens in all for %d", misses, len(planned), got, want)
		if math.Abs(float64(got-want)) > errorShare*float64(want)+float64(addedTokens*len(planned)) {
			r.suspect("prompt-length", "send common words with --tokenizer none, and without --use-chat-template", "%s", message)
		} else if misses > 0 {
			r.note("prompt-length", "", "%s", message)
		}
	}
	both := where(done, func(q *Request) bool { return q.Counted > 0 && q.ServerInput > 0 })
	client, server, n := float64(total(both, clientInput)), float64(total(both, serverInput)), float64(len(both))
	lost := total(both, func(q *Request) int { return max(0, q.Counted-serverInput(q)) })
	mismatch := fmt.Sprintf("the server counts %.0f tokens a prompt where the tokenizer %s counts %.0f", server/n, t.Tokenizer, client/n)
	switch {
	case float64(lost) > errorShare*client:
		r.suspect("tokenizer-mismatch", "name the server's own tokenizer with --tokenizer, and check that its context holds the whole prompt", "%s", mismatch)
	case t.addsTooMany(server, client, n):
		r.suspect("tokenizer-mismatch", t.ownTokenizerAdvice(), "%s", mismatch)
	}
	r.checkCutPrompts(t, done)
	words := where(done, func(q *Request) bool { return q.Counted == 0 && q.Planned > 0 && q.ServerInput > 0 })
	planned := float64(total(words, func(q *Request) int { return q.Planned }))
	if server, n := float64(total(words, serverInput)), float64(len(words)); t.addsTooMany(server, planned, n) {
		r.suspect("prompt-length", t.ownTokenizerAdvice(), "the server counts %.0f tokens in a prompt of %.0f words, each meant to be one", server/n, planned/n)
	}
}

// addsTooMany reports whether the server's count of n prompts is more than ours
// and its own additions explain. Only it can count an image.
func (t *Trace) addsTooMany(server, ours, n float64) bool {
	return !t.hasImages() && server > (1+errorShare)*ours+n*float64(t.serverAdds())
}

func (t *Trace) ownTokenizerAdvice() string {
	const fix = "name the server's own tokenizer with --tokenizer"
	if t.Chat {
		return fix + "; if its chat template is long, apply it here with --backend openai --use-chat-template"
	}
	return fix
}

// checkCutPrompts finds prompts that no tokenizer counted, and of which the
// server read fewer tokens than they have words.
func (r *Report) checkCutPrompts(t *Trace, done []*Request) {
	least := func(q *Request) int { return max(q.Planned, q.Words) }
	told := where(done, func(q *Request) bool { return q.Counted == 0 && q.ServerInput > 0 })
	lost := total(told, func(q *Request) int { return max(0, least(q)-serverInput(q)) })
	if sent := float64(total(told, least)); float64(lost) > errorShare*sent {
		longest, n := 0, float64(len(told))
		for _, q := range told {
			longest = max(longest, serverInput(q))
		}
		shorter := fmt.Sprintf("send less, with --random-input-len %d", max(longest/2, longest-t.serverAdds(), 1))
		if t.OwnPrompts {
			shorter = "send shorter prompts"
		}
		r.suspect("short-prompts", t.advice("raise the server's context, since it seems to cut prompts", shorter),
			"the server read %.0f tokens of a prompt that has at least %.0f", float64(total(told, serverInput))/n, sent/n)
	}
}
