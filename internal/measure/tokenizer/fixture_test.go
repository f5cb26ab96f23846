package tokenizer

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/base/ordered"
)

// A small is a tokenizer.json for a test. Its parts are JSON.
type small struct {
	// chars are the tokens to start from, with spaces between. Without them the
	// file is byte-level, and each byte's id is its value.
	chars string
	// merges are "a b" with commas between, and extra are tokens that no merge
	// makes. Their ids follow in that order.
	merges, extra                     string
	normalizer, preTokenizer, decoder string
	added                             []string
	model                             string // more members, each with its comma
}

const (
	plainBytes = `{"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true, "use_regex": false}`
	wordBytes  = `{"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true, "use_regex": true}`
)

func (s small) String() string {
	tokens := strings.Fields(s.chars)
	if s.chars == "" {
		for _, r := range byteChars {
			tokens = append(tokens, string(r))
		}
		s.preTokenizer, s.decoder = cmp.Or(s.preTokenizer, wordBytes), cmp.Or(s.decoder, wordBytes)
	}
	merges := strings.FieldsFunc(s.merges, func(r rune) bool { return r == ',' })
	for _, m := range merges {
		tokens = append(tokens, strings.Replace(m, " ", "", 1))
	}
	var vocab ordered.Object
	for _, token := range slices.Concat(tokens, strings.Fields(s.extra)) {
		if _, known := vocab.Get(token); !known {
			vocab.Set(token, len(vocab))
		}
	}
	vocabJSON, _ := json.Marshal(vocab)
	mergesJSON, _ := json.Marshal(merges)
	return fmt.Sprintf(`{"added_tokens": [%s], "normalizer": %s, "pre_tokenizer": %s, "decoder": %s,
"model": {"type": "BPE", %s "vocab": %s, "merges": %s}}`, strings.Join(s.added, ","), cmp.Or(s.normalizer, "null"),
		cmp.Or(s.preTokenizer, "null"), cmp.Or(s.decoder, `{"type": "Fuse"}`), s.model, vocabJSON, mergesJSON)
}

// added is an added token with the named flags set. Its id is wrong on purpose.
func added(content string, flags ...string) string {
	token := map[string]any{"id": 9999, "content": content}
	for _, flag := range []string{"single_word", "lstrip", "rstrip", "normalized", "special"} {
		token[flag] = slices.Contains(flags, flag)
	}
	data, _ := json.Marshal(token)
	return string(data)
}

// beforeBytes is a pre-tokenizer of steps, then ByteLevel with no pattern.
func beforeBytes(steps ...string) string {
	return `{"type": "Sequence", "pretokenizers": [` + strings.Join(append(steps, plainBytes), ",") + `]}`
}

func splitBy(expr, behavior string, invert bool) string {
	return fmt.Sprintf(`{"type": "Split", "pattern": {"Regex": %q}, "behavior": %q, "invert": %t}`, expr, behavior, invert)
}

func fallbackBytes() string {
	var tokens strings.Builder
	for b := range 256 {
		fmt.Fprintf(&tokens, "<0x%02X> ", b)
	}
	return tokens.String()
}

// sentencePiece has the parts of Llama 2. A byte's id is its value.
var sentencePiece = small{
	chars: fallbackBytes() + "<unk> ▁ a b c", merges: "▁ a,b c,▁a bc,▁ ▁", added: []string{added("<s>")},
	model: `"unk_token": "<unk>", "fuse_unk": true, "byte_fallback": true,`,
	normalizer: `{"type": "Sequence", "normalizers": [{"type": "Prepend", "prepend": "▁"},
		{"type": "Replace", "pattern": {"String": " "}, "content": "▁"}]}`,
	decoder: `{"type": "Sequence", "decoders": [{"type": "Replace", "pattern": {"String": "▁"}, "content": " "},
		{"type": "ByteFallback"}, {"type": "Fuse"}, {"type": "Strip", "content": " ", "start": 1, "stop": 0}]}`,
}

func ranksFile(tokens []string) string {
	var file strings.Builder
	for rank, token := range tokens {
		fmt.Fprintf(&file, "%s %d\n", base64.StdEncoding.EncodeToString([]byte(token)), rank)
	}
	return file.String()
}

// smallRanks is a tiktoken.model of all bytes, by their values, and then more.
func smallRanks(more ...string) string {
	var tokens []string
	for b := range 256 {
		tokens = append(tokens, string([]byte{byte(b)}))
	}
	return ranksFile(append(tokens, more...))
}

// folder writes files, given as name and text in turn.
func folder(tb testing.TB, files ...string) string {
	tb.Helper()
	dir := tb.TempDir()
	for pair := range slices.Chunk(files, 2) {
		path := filepath.Join(dir, pair[0])
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(pair[1]), 0o600)); err != nil {
			tb.Fatal(err)
		}
	}
	return dir
}

func load(tb testing.TB, name string) *Tokenizer {
	tb.Helper()
	tok, err := Load(tb.Context(), name)
	if err != nil {
		tb.Fatal(err)
	}
	return tok
}

func (s small) load(tb testing.TB) *Tokenizer {
	tb.Helper()
	return load(tb, folder(tb, jsonFile, s.String()))
}

func renderUser(tb testing.TB, tok *Tokenizer, text string) (string, error) {
	template, err := tok.ChatTemplate(tb.Context())
	if err != nil {
		return "", err
	}
	return template.Render([]ordered.Object{{{Key: "role", Value: "user"}, {Key: "content", Value: text}}})
}

func consecutive(first, n, size int) []int32 {
	ids := make([]int32, n)
	for i := range ids {
		ids[i] = int32((first + i) % size)
	}
	return ids
}

func randomLists(count, n, size int) [][]int32 {
	random := rand.New(rand.NewPCG(1, 2))
	lists := make([][]int32, count)
	for i := range lists {
		for range n {
			lists[i] = append(lists[i], random.Int32N(int32(size)))
		}
	}
	return lists
}

// awkwardTexts mixes what tokenizers treat specially.
func awkwardTexts(count int) []string {
	bits := strings.Split("a|b|c|ab|abc|aaa|-|--| |  |   |\t|\n|\n\n|\r\n|\r|\v|\x00|\x1c|\x7f|\u0085|\u00a0|\u180e|\u200b|\u2028|\u3000|\ufeff|\ufffd|▁|Ġ|"+
		"'s|'S|'ſ|'LL|'re|’s|'|I|HTTPServer|camelCase|ǅ|İ|ß|ʰ|1|23|4567|٣|½|Ⅷ|3.14|.|/|//|!?|$|_|(x|\\|\"|é|e\u0301|\u0301|\u0316|\u212b|한|\u1112\u1161\u11ab|"+
		"你好|世界，这是一句话。|〇|々|ひらがな|カタカナ|𠀀|\U0002EBF0|привет|مرحبا|नमस्ते|ไทย|🙂|👩‍👩‍👧|\u1c89|\U0001FAE9|\U0010FFFF|<s>|</s>|<0x41>|<x>|<think>|<bos>|<mask>|<unk>", "|")
	bits = append(bits, "<|endoftext|>", "<|im_end|>", "<|im_", "<|eot_id|>", "<｜User｜>", "<|reserved_token_128001|>", strings.Repeat("ab", 40), strings.Repeat(" ", 70))
	texts := []string{""}
	for i, list := range randomLists(count, 12, len(bits)) {
		text := ""
		for _, bit := range list[:1+i%len(list)] {
			text += bits[bit]
		}
		texts = append(texts, text)
	}
	return texts
}
