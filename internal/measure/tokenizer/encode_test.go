package tokenizer

import (
	"flag"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

// dashes merges whatever a split of "a--b-c" leaves together.
func dashes(behavior string, invert bool) small {
	return small{merges: "- -,a -,- b,b -,- c,a b", preTokenizer: beforeBytes(splitBy("-", behavior, invert))}
}

func metaspace(scheme string, split string) small {
	s := sentencePiece
	s.normalizer, s.merges = "", "a ▁,"+s.merges
	s.preTokenizer = `{"type": "Metaspace", "replacement": "▁", "prepend_scheme": "` + scheme + `", "split": ` + split + `}`
	return s
}

// encodings give the tokens of a text as they decode one by one, with | between.
var encodings = []struct {
	name       string
	file       small
	text, want string
}{
	{"the lowest rank merges first", small{merges: "b c,a b"}, "abc", "a|bc"},
	{"of equal pairs the leftmost merges", small{merges: "a a"}, "aaa", "aa|a"},
	{"a long word merges alike", small{merges: "b c,a b,a a"}, strings.Repeat("abc", 30) + "aaa", strings.Repeat("a|bc|", 30) + "aa|a"},
	{"a merge listed twice has its later rank", small{merges: "b c,a b,b c"}, "abc", "ab|c"},
	{"no merge crosses words", small{merges: "a Ġ,Ġ b"}, "a b", "a| b"},
	{"the last space goes with the word", small{merges: "Ġ Ġ,Ġ b"}, "a   b", "a|  | b"},
	{"a token needs merges that make it", small{extra: "abc"}, "abc", "a|b|c"},
	{"ignore_merges takes a whole word", small{extra: "abc Ġab", model: `"ignore_merges": true,`}, "abc ab abc", "abc| ab| |a|b|c"},
	{"a prefix space", small{preTokenizer: strings.Replace(wordBytes, "false", "true", 1), added: []string{added("<x>")}}, "a<x> b", " |a|<x>| |b"},
	{"single digits", small{merges: "1 2", preTokenizer: beforeBytes(`{"type": "Digits", "individual_digits": true}`)}, "12", "1|2"},
	{"runs of digits", small{merges: "a 1,1 2", preTokenizer: beforeBytes(`{"type": "Digits", "individual_digits": false}`)}, "a12", "a|12"},
	{"splits in a chain", small{merges: "3 4,4 a,1 2,12 3,a b", preTokenizer: beforeBytes(splitBy(`\p{N}{1,3}`, "Isolated", false), splitBy("b", "Isolated", false))}, "1234ab", "123|4|a|b"},
	{"Isolated", dashes("Isolated", false), "a--b-c", "a|-|-|b|-|c"},
	{"Removed", dashes("Removed", false), "a--b-c", "a|b|c"},
	{"Removed and inverted", dashes("Removed", true), "a--b-c", "-|-|-"},
	{"MergedWithPrevious", dashes("MergedWithPrevious", false), "a--b-c", "a-|-|b-|c"},
	{"MergedWithPrevious and inverted", dashes("MergedWithPrevious", true), "a--b-c", "a|-|-b|-c"},
	{"MergedWithNext", dashes("MergedWithNext", false), "a--b-c", "a|-|-b|-c"},
	{"MergedWithNext and inverted", dashes("MergedWithNext", true), "a--b-c", "a-|-|b-|c"},
	{"Contiguous", dashes("Contiguous", false), "a--b-c", "a|--|b|-|c"},
	{"Contiguous and inverted", dashes("Contiguous", true), "a--b-c", "a|--|b|-|c"},
	{"added tokens, leftmost then longest", small{added: []string{added("ab"), added("abc"), added("bcaa")}}, "abcaab", "abc|a|ab"},
	{"added tokens swallow spaces", small{added: []string{added("<s>", "lstrip"), added("<x>", "rstrip")}}, "a \n<s> <x>  b<x> <s>", "a|<s>| |<x>|b|<x>|<s>"},
	{"NFC", small{merges: "Ã ©", normalizer: `{"type": "NFC"}`}, "e\u0301", "é"},
	{"a normalized token is found after NFC", small{normalizer: `{"type": "NFC"}`, added: []string{added("한", "normalized")}}, "\u1112\u1161\u11ab", "한"},
	{"a raw token is found before NFC", small{normalizer: `{"type": "NFC"}`, added: []string{added("<e")}}, "<e\u0301", "<e|\ufffd|\ufffd"},
	{"a mark is prepended after each added token", sentencePiece, "abc<s>a", " abc|<s>| a"},
	{"an unknown character falls back to bytes", sentencePiece, "aé", " a|\ufffd|\ufffd"},
	{"a normalized token is normalized itself", func() small { s := sentencePiece; s.added = []string{added("<s>", "normalized")}; return s }(), "a <s>", " a| <s>"},
	{"a fallback byte may merge with a mark", small{chars: "<0x62> ▁ a", merges: "<0x62> ▁", model: `"byte_fallback": true,`}, "b▁a▁", "<0x62>▁|a|▁"},
	{"Metaspace at the very start", metaspace("first", "false"), "b<s>a a", " |b|<s>|a |a"},
	{"Metaspace always, with splitting", metaspace("always", "true"), "b<s>a a", " |b|<s>| a| a"},
	{"Metaspace never", metaspace("never", "true"), "b", "b"},
	{"unknown characters, one by one", small{chars: "? a", model: `"unk_token": "?",`}, "axya", "a|?|?|a"},
	{"unknown characters, fused", small{chars: "? a", model: `"unk_token": "?", "fuse_unk": true,`}, "axyax", "a|?|a|?"},
	{"fallback bytes overtake an unknown", small{chars: "? a <0x62>", model: `"unk_token": "?", "byte_fallback": true,`}, "xba", "<0x62>|?|a"},
	{"without an unknown token they are dropped", small{chars: "a b", merges: "a b"}, "axb", "ab"},
}

func tokens(tok *Tokenizer, text string) string {
	var each []string
	for _, id := range tok.Encode(nil, text) {
		each = append(each, string(repairSubparts(slices.Clone(tok.decoder.pieces.get(id)), 0)))
	}
	return strings.Join(each, "|")
}

func TestEncode(t *testing.T) {
	for _, tc := range encodings {
		t.Run(tc.name, func(t *testing.T) {
			tok := tc.file.load(t)
			for _, when := range []string{"at first", "from the cache"} {
				if got := tokens(tok, tc.text); got != tc.want {
					t.Errorf("%s: got %q, want %q", when, got, tc.want)
				}
			}
		})
	}
}

func TestAddedTokensAreNumberedAfterTheVocabulary(t *testing.T) {
	file := small{merges: "a b", added: []string{added("<x>"), added("ab"), added("<y>")}}
	config := `{"added_tokens_decoder": {"258": {"content": "<y>"}, "259": {"content": "<z>"}}}`
	tok := load(t, folder(t, jsonFile, file.String(), configFile, config))
	if got, want := tok.Encode([]int32{7}, "<x>ab<y><z>"), []int32{7, 257, 256, 258, 259}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := tok.VocabSize(); got != 257 {
		t.Errorf("VocabSize = %d, want 257", got)
	}
}

func TestDecode(t *testing.T) {
	bytes, pieces := small{added: []string{added("<｜é｜>")}}.load(t), sentencePiece.load(t)
	const space, a = 257, 258
	for _, tc := range []struct {
		name string
		tok  *Tokenizer
		ids  []int32
		want string
	}{
		{"a character may span tokens", bytes, []int32{0xE4, 0xBD, 0xA0}, "你"},
		{"a cut character is one mark", bytes, []int32{0xF0, 0x9F, 0x99, 'a', 0xE4, 0xBD}, "\ufffda\ufffd"},
		{"stray bytes are a mark each", bytes, []int32{0x80, 0x80, 0xFF}, "\ufffd\ufffd\ufffd"},
		{"a surrogate is three marks", bytes, []int32{0xED, 0xA0, 0x80}, "\ufffd\ufffd\ufffd"},
		{"special tokens are kept", bytes, []int32{256}, "<｜é｜>"},
		{"unknown ids add nothing", bytes, []int32{-1, 'a', 1 << 30}, "a"},
		{"fallback bytes join", pieces, []int32{0xC3, 1 << 30, 0xA9, a}, "éa"},
		{"one bad byte spoils its run", pieces, []int32{'x', 0xC3, a, 'y'}, "\ufffd\ufffday"},
		{"one leading space is stripped", pieces, []int32{space, space, a}, " a"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if got := string(tc.tok.Decode([]byte(" \xff"), tc.ids)); got != " \xff"+tc.want {
				t.Errorf("got %q, want %q after what was there", got, tc.want)
			}
		})
	}
}

func TestHeapMergesAsScanDoes(t *testing.T) {
	tok := load(t, folder(t, tiktokenFile, smallRanks("aab", "ba", "aa", "bab", "ab", "aaaa", "baba", "abc", "cc")))
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		ids := rapid.SliceOfN(rapid.Int32Range('a', 'c'), 2, longestScan).Draw(t, "ids")
		var m merger
		for i := range ids[1:] {
			m.ranks = append(m.ranks, tok.model.merges.rank(ids[i], ids[i+1]))
		}
		got := slices.Clone(ids)
		got = got[:m.byHeap(&tok.model.merges, got)]
		if want := ids[:m.merge(&tok.model.merges, ids)]; !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestEncodingOnManyCoresOutlastsTheCache(t *testing.T) {
	tok := small{merges: "a b,Ġ a,ab c"}.load(t)
	var text []byte
	for _, letters := range randomLists(cacheIDs/4, 7, 6) {
		text = append(text, ' ')
		for _, letter := range letters {
			text = append(text, 'a'+byte(letter))
		}
	}
	var group sync.WaitGroup
	for range 3 {
		group.Go(func() {
			if got := tok.Decode(nil, tok.Encode(nil, string(text))); !slices.Equal(got, text) {
				t.Error("the text did not come back")
			}
		})
	}
	group.Wait()
}

func FuzzRoundTrip(f *testing.F) {
	for _, text := range awkwardTexts(100) {
		f.Add(text)
	}
	f.Add("a\xe4\xbd \xff")
	all := []*Tokenizer{
		small{merges: "a b,Ġ Ġ,ab c,Ġ a,ab ab", added: []string{added("<x>")}}.load(f),
		load(f, folder(f, tiktokenFile, smallRanks("ab", "  ", "abc", "\xe4\xbd", "你"))),
		sentencePiece.load(f),
	}
	f.Fuzz(func(t *testing.T, text string) {
		for i, tok := range all {
			got := string(tok.Decode(nil, tok.Encode(nil, text)))
			lossy := !utf8.ValidString(text) || tok.normalizers != nil && (strings.Contains(text, "▁") || strings.Contains(text, "<s>"))
			if !utf8.ValidString(got) || got != text && !lossy {
				t.Errorf("tokenizer %d gave back %q for %q", i, got, text)
			}
		}
	})
}
