package metrics

import (
	"cmp"
	"fmt"
)

const (
	// extraHits and missingHits are how far the cached share of the prompts may
	// be above and below the plan.
	extraHits, missingHits = 0.05, 0.10
	// A cache holds only whole blocks of tokens. Where the engine does not give
	// their size, usualBlock is allowed for, and a prefix under largeBlock may be
	// too short to be cached at all.
	usualBlock, largeBlock = 64, 256
)

const cacheReportFix = "start vLLM with --enable-prompt-tokens-details, or SGLang with --enable-cache-report"

const saltFix = "change the prompts with --salt TEXT, for any new text, or reset the server's prefix cache"

// A Cache is what an engine says of its prefix cache. It is zero if it says nothing.
type Cache struct {
	Off         bool
	BlockTokens int
}

// checkCache compares the server's cache hits with what the prompts share.
func (r *Report) checkCache(t *Trace, done []*Request) {
	shared := total(done, func(q *Request) int { return q.Shared })
	if planned := r.Tokens.PlannedInput; planned > 0 {
		r.Tokens.SharedShare = float64(shared) / float64(planned)
	}
	prefix := shared / len(done)
	told := where(done, toldCached)
	if len(told) == 0 {
		r.checkSilentCache(t, prefix)
		return
	}
	r.Tokens.Cached, r.Tokens.CachedShare = cacheHits(told)
	cached, share, input := *r.Tokens.Cached, *r.Tokens.CachedShare, float64(total(told, serverInput))
	if t.OwnPrompts {
		r.checkOwnPrompts(t, told)
		return
	}
	// Whatever the server put around the prompts may be cached too.
	added := total(told, func(q *Request) int { return min(t.serverAdds(), max(0, serverInput(q)-q.Planned)) })
	planned := r.Tokens.SharedShare
	// With no warm-up the first wave finds nothing.
	partBlocks := cmp.Or(t.Cache.BlockTokens, usualBlock) * len(told)
	least := planned*min(1, float64(total(told, func(q *Request) int { return q.Planned }))/input) - float64(partBlocks)/input
	if !t.Warmed {
		least *= 1 - float64(firstWave(t))/float64(len(t.Requests))
	}
	found := fmt.Sprintf("the server found %.0f%% of the prompt tokens in its cache, where the prompts share %.0f%%", 100*share, 100*planned)
	switch {
	case share > planned+float64(added)/input+extraHits:
		r.suspect("cache-hits", saltFix, "%s", found)
	case t.WantsHits && (least > 0 && share < least-missingHits || cached == 0 && t.Warmed && planned > missingHits):
		r.suspect("cache-misses", t.Cache.advice(prefix, cached > 0), "%s", found)
	}
}

// checkOwnPrompts judges the hits of a user's prompts. They may share anything,
// but whichever came first can have found only what an earlier call left.
func (r *Report) checkOwnPrompts(t *Trace, told []*Request) {
	warm := where(told, func(q *Request) bool { return int(q.Cached) > t.serverAdds() && 2*q.Cached >= q.ServerInput })
	if len(warm) == len(t.Requests) {
		r.suspect("cache-hits", saltFix, "the server found most of every prompt in its cache, even of the first, so it had seen them before")
	}
}

// checkSilentCache judges a shared prefix on a server whose usage has no cached tokens.
func (r *Report) checkSilentCache(t *Trace, prefix int) {
	switch {
	case t.OwnPrompts && !t.Salted:
		r.note("cache-unchecked", saltFix, "the prompts were sent as written, and the server does not say whether it had them in its cache")
	case !t.WantsHits:
	case t.Cache.Off || prefix < t.Cache.BlockTokens:
		r.suspect("cache-misses", t.Cache.advice(prefix, false), "the server's settings keep it from reusing the shared prefix of %d tokens", prefix)
	default:
		r.note("cache-unchecked", cacheReportFix,
			"the server reports no cached tokens, so nothing shows that it reused the shared prefix")
	}
}

// advice says how to make the engine reuse a prefix of this many tokens.
func (c Cache) advice(prefix int, someHits bool) string {
	const lengthen = "raise --shared-prefix or --random-input-len until the prefix has at least"
	switch {
	case c.Off:
		return "turn on the server's prefix cache"
	case prefix < c.BlockTokens:
		return fmt.Sprintf("the engine caches whole blocks of %d tokens, and the prefix has %d: %s %d", c.BlockTokens, prefix, lengthen, c.BlockTokens)
	case c.BlockTokens == 0 && prefix < largeBlock:
		return fmt.Sprintf("an engine caches only whole blocks, and a prefix of %d tokens may fill none: %s %d", prefix, lengthen, largeBlock)
	case someHits || c.BlockTokens > 0:
		return "give the server's prefix cache more room, and route requests by prefix if it has several workers"
	}
	return fmt.Sprintf("check that the server's prefix cache is on, and that its block is no longer than the prefix's %d tokens", prefix)
}
