package stream

import (
	"slices"
	"strings"
	"testing"
	"time"
)

// scanPieces scans a stream whose reads come 10 ms apart, the first at 10 ms.
func scanPieces(pieces ...[]string) Reply {
	reads := []string{streamHead}
	for _, read := range slices.Concat(pieces...) {
		reads = append(reads, piece(read))
	}
	r, _ := scan(false, append(reads, piece(done)+lastPiece)...)
	return r
}

func TestAChunkThatIsNoTokenDoesNotStartTheClock(t *testing.T) {
	wait, words := slices.Repeat([]string{":\n"}, 9), slices.Repeat([]string{token(" a")}, 8)
	for _, tc := range []struct {
		name, first string
		rest        []string
		tokens      int
		dropped     bool
	}{
		{"a space that the count has no room for", " ", words, 8, true},
		{"a new line before chunks of two tokens", `\n`, slices.Repeat([]string{token(" a b")}, 8), 16, true},
		{"a word that the count has no room for", "...", words, 8, true},
		{"an early space, with no count", " ", words, 0, true},
		{"a space that is a token", " ", words, 9, false},
		{"a slow second token", "a", words, 9, false},
	} {
		r := scanPieces([]string{token(tc.first)}, wait, tc.rest, []string{usage(tc.tokens)})
		span, chunks := 170*time.Millisecond, 9
		if tc.dropped {
			span, chunks = 70*time.Millisecond, 8
		}
		if r.Last.Sub(r.First) != span || r.Chunks != chunks || r.Stamped != chunks || len(r.Gaps) != chunks-1 {
			t.Errorf("%s: %d chunks over %v, want %d over %v", tc.name, r.Chunks, r.Last.Sub(r.First), chunks, span)
		}
	}
}

func TestChunksThatCameWithTheFirstShowAHold(t *testing.T) {
	reads := func(n, events int) []string { return slices.Repeat([]string{strings.Repeat(token(" a"), events)}, n) }
	for _, tc := range []struct {
		name  string
		reply Reply
		want  time.Duration
	}{
		{"held, then streamed", scanPieces(reads(1, 11), reads(20, 1)), 100 * time.Millisecond},
		{"a buffer of five events", scanPieces(reads(6, 5)), 8 * time.Millisecond},
		{"speculation", scanPieces(reads(1, 1), reads(6, 5)), 0},
		{"two events for one token", scanPieces(reads(1, 2), reads(20, 1)), 0},
	} {
		if got := tc.reply.Audit.Held.Round(time.Millisecond); got != tc.want {
			t.Errorf("%s: held for %v, want %v", tc.name, got, tc.want)
		}
	}
	fast := slices.Repeat([]Gap{Gap(100 * time.Microsecond)}, 10)
	if got := heldAtStart(slices.Concat(fast, []Gap{Gap(time.Second)}, fast)); got != 0 {
		t.Errorf("a fast engine that stalled once is held for %v", got)
	}
}
