package replay

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/load/prompts"
	"github.com/infersweep/infersweep/internal/measure/tokenizer"
)

// fillerWords is the length of the filler. Two blocks are the same text only if
// they start at the same one of these words.
const fillerWords = 1 << 18

// A filler is a long text of words that are one token each. A block is a run of
// it, so that building a prompt is copying. Nothing in it needs escaping in JSON.
type filler struct {
	text   []byte
	starts []int32 // of each word, and of the end
}

func newFiller(words []string, seed int64) *filler {
	f := &filler{starts: make([]int32, 0, fillerWords+mostBlockSize+1)}
	for i := range uint64(fillerWords + mostBlockSize) {
		f.starts = append(f.starts, int32(len(f.text)))
		f.text = append(f.text, words[mix(mix(uint64(seed))+i)%uint64(len(words))]...)
	}
	f.starts = append(f.starts, int32(len(f.text)))
	return f
}

// mix is the finalizer of SplitMix64.
func mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func keyOf(format string, args ...any) uint64 {
	sum := sha256.Sum256(fmt.Appendf(nil, format, args...))
	return binary.BigEndian.Uint64(sum[:])
}

// add appends the first n tokens of the text that key stands for.
func (f *filler) add(dst []byte, key uint64, n int) []byte {
	for ; n > 0; n -= mostBlockSize {
		key = mix(key)
		first := int(key % fillerWords)
		dst = append(dst, f.text[f.starts[first]:f.starts[first+min(n, mostBlockSize)]]...)
	}
	return dst
}

var errTokenizer = errors.New("the tokenizer cannot be used")

// vocabulary returns the words to fill with, each with the space before it.
func (s Spec) vocabulary(ctx context.Context) ([]string, error) {
	letters := strings.Split("abcdefghijklmnopqrstuvwxyz", "")
	switch {
	case s.Tokenizer == prompts.NoTokenizer && s.Letters:
		return spaced(letters), nil
	case s.Tokenizer == prompts.NoTokenizer:
		return spaced(prompts.Words()), nil
	}
	tok, err := tokenizer.Load(ctx, s.Tokenizer)
	if err != nil {
		return nil, diag.WithFix(fmt.Errorf("%w: %w", errTokenizer, err), "%s", strings.TrimPrefix(diag.Fix(err)+"; or set the tokenizer to none", "; or "))
	}
	// The last choice is for a tokenizer that has no merges.
	for _, candidates := range [][]string{spaced(wordsOf(tok)), letters} {
		if words := singleTokens(tok, candidates); len(words) >= len(letters)/2 {
			return words, nil
		}
	}
	return nil, diag.WithFix(fmt.Errorf("%w: %s has too few words of one token", errTokenizer, s.Tokenizer), "set the tokenizer to none")
}

func spaced(words []string) []string {
	out := make([]string, len(words))
	for i, w := range words {
		out[i] = " " + w
	}
	return out
}

// Short words keep a prompt's bytes near those of real text.
var plainWord = regexp.MustCompile(`^[a-z]{1,6}$`)

func wordsOf(tok *tokenizer.Tokenizer) (words []string) {
	const enough = 8192
	seen := map[string]bool{}
	for id := 0; id < tok.VocabSize() && len(words) < enough; id++ {
		if w := strings.TrimSpace(string(tok.Decode(nil, []int32{int32(id)}))); plainWord.MatchString(w) && !seen[w] {
			words, seen[w] = append(words, w), true
		}
	}
	return words
}

// singleTokens keeps the words that add one token to a text.
func singleTokens(tok *tokenizer.Tokenizer, words []string) (kept []string) {
	var ids []int32
	for _, w := range words {
		ids = tok.Encode(ids[:0], w)
		once := len(ids)
		if ids = tok.Encode(ids[:0], w+w); len(ids) == once+1 {
			kept = append(kept, w)
		}
	}
	return kept
}

// bytesFor estimates the size of a request with a prompt of this many tokens.
func (f *filler) bytesFor(tokens int) int {
	const fields = 1024
	return fields + tokens*len(f.text)/len(f.starts)
}
