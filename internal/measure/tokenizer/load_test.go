package tokenizer

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/base/diag"
)

func wantError(t *testing.T, err error, want, fix string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(diag.Fix(err), fix) {
		t.Errorf("got %v (fix: %s), want %q (fix: %s)", err, diag.Fix(err), want, fix)
	}
}

func TestUnknownPartsAreRefusedByName(t *testing.T) {
	replace := func(old, with string) string { return strings.Replace(small{}.String(), old, with, 1) }
	for want, file := range map[string]string{
		`normalizer "NFKC"`:             small{normalizer: `{"type": "Sequence", "normalizers": [{"type": "NFKC"}]}`}.String(),
		"Replace with a regular":        small{normalizer: `{"type": "Replace", "pattern": {"Regex": " +"}, "content": " "}`}.String(),
		`pre-tokenizer "Whitespace"`:    small{preTokenizer: `{"type": "Whitespace"}`}.String(),
		`"ByteLevel" after ByteLevel`:   small{preTokenizer: beforeBytes(wordBytes)}.String(),
		`behavior "Scattered"`:          small{preTokenizer: splitBy("a", "Scattered", false)}.String(),
		`pattern "\\w+": \w`:            small{preTokenizer: splitBy(`\w+`, "Isolated", false)}.String(),
		`decoder "CTC"`:                 small{decoder: `{"type": "CTC"}`}.String(),
		"decoder Replace after Fuse":    small{decoder: `{"type": "Sequence", "decoders": [{"type": "Fuse"}, {"type": "Replace"}]}`}.String(),
		"form of the decoder Strip":     small{decoder: `{"type": "Strip", "content": " ", "start": 1}`}.String(),
		"without a decoder":             small{decoder: "null"}.String(),
		"dropout":                       small{model: `"dropout": 0.1,`}.String(),
		"end_of_word_suffix":            small{model: `"end_of_word_suffix": "</w>",`}.String(),
		"continuing_subword_prefix":     small{model: `"continuing_subword_prefix": "##",`}.String(),
		`"<x>": single_word`:            small{added: []string{added("<x>", "single_word")}}.String(),
		`model type "Unigram"`:          replace(`"BPE"`, `"Unigram"`),
		"WordPiece or Unigram":          `{"model": {"vocab": {"a": 0}}}`,
		"so it is not a tokenizer.json": `{"tokenizer_class": "X"}`,
	} {
		_, err := Load(t.Context(), folder(t, jsonFile, file))
		wantError(t, err, want, "--tokenizer none")
	}
}

func TestDamagedFilesAreExplained(t *testing.T) {
	good := small{chars: "a b", merges: "a b"}.String()
	edit := func(old, with string) []string { return []string{jsonFile, strings.Replace(good, old, with, 1)} }
	for want, files := range map[string][]string{
		"tokenizer.json:2: not JSON":         {jsonFile, good[:len(good)-9]},
		"tokenizer.json:1: not JSON":         {jsonFile, ""},
		`:1: unexpected number at`:           edit("[]", "3"),
		`token "b" is not a whole number`:    edit(`"b":1`, `"b":-1`),
		`token "a" is not a whole number`:    edit(`"a":0`, `"a":99999999999`),
		`"a" and "b" both have id 0`:         edit(`"b":1`, `"b":0`),
		`merge 1, of "a" and "c"`:            edit(`"a b"`, `["a", "c"]`),
		"merge 1 is neither":                 edit(`"a b"`, `["a"]`),
		`unk_token "?"`:                      edit(`"vocab"`, `"unk_token": "?", "vocab"`),
		"tokenizer_config.json:1: not JSON":  {jsonFile, good, configFile, "{,}"},
		"line 257 is not a token":            {tiktokenFile, smallRanks() + "YW"},
		"line 257 has rank 300 where 256 is": {tiktokenFile, smallRanks() + "YWI= 300\n"},
		"the byte 0x00 has no token":         {tiktokenFile, ""},
		"it has 256 tokens, but no special":  {tiktokenFile, smallRanks(), configFile, `{"added_tokens_decoder": {"9000": {"content": "x"}}}`},
	} {
		_, err := Load(t.Context(), folder(t, files...))
		wantError(t, err, want, "get the file again")
	}
}

func TestWrongPlacesAreExplained(t *testing.T) {
	t.Setenv("HF_HUB_OFFLINE", "1")
	t.Setenv("HF_HUB_CACHE", t.TempDir())
	huge := folder(t, jsonFile, "")
	if err := os.Truncate(filepath.Join(huge, jsonFile), largestFile+1); err != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct{ name, want, fix string }{
		{folder(t, "vocab.txt", "a"), "has neither tokenizer.json nor tiktoken.model", "--tokenizer"},
		{"./absent", "not a file, a folder or a Hub id", "--tokenizer"},
		{"absent/tokenizer.json", "not a file, a folder or a Hub id", "--tokenizer"},
		{"org/model", "HF_HUB_OFFLINE is set", "the model's folder"},
		{huge, "larger than the limit of 128 MiB", "--tokenizer"},
		{folder(t, jsonFile, "version https://git-lfs.github.com/spec/v1\n"), "Git LFS pointer", "git lfs pull"},
		{folder(t, tiktokenFile, smallRanks(), configFile, `{"tokenizer_class": "Other"}`), `class "Other"`, "--tokenizer"},
	} {
		_, err := Load(t.Context(), tc.name)
		wantError(t, err, tc.want, tc.fix)
	}
}

func TestFilesAsPeopleSaveThemReadAlike(t *testing.T) {
	resave := func(s string) string { return "\uFEFF" + strings.ReplaceAll(s, "\n", " \r\n\r\n") }
	pairs := strings.NewReplacer(`"a b"`, "[\n\"\\u0061\" ,\n\"b\"\n]", `"ab":256`, "\"ab\" :\t256\n").Replace(small{merges: "a b"}.String())
	for name, text := range map[string]string{"other.json": pairs, tiktokenFile: smallRanks("ab")} {
		tok := load(t, filepath.Join(folder(t, name, resave(text), configFile, resave("{}\n")), name))
		if got := tok.Encode(nil, `ab"\`); !slices.Equal(got, []int32{256, '"', '\\'}) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestTiktoken(t *testing.T) {
	tok := load(t, folder(t, tiktokenFile, smallRanks("bc", "ab", "abc", "xyz", "a\xe4", "你", "aB", "aa"),
		configFile, `{"tokenizer_class": "TikTokenTokenizer", "added_tokens_decoder": {"264": {"content": "[BOS]"}}}`))
	if got := tok.VocabSize(); got != 264+256 {
		t.Errorf("VocabSize = %d, want the special ids counted", got)
	}
	for _, tc := range []struct{ name, text, want string }{
		{"any two tokens that spell a third merge", "abcd", "abc|d"},
		{"a whole word needs no merges", "xyz xyz", "xyz| |x|y|z"},
		{"Han is a word apart, and a capital starts one", "a你aB", "a|你|a|B"},
		{"special tokens, named or not", "[BOS]<|reserved_token_519|>", "[BOS]|<|reserved_token_519|>"},
		{"a run is cut at 25,000", "b" + strings.Repeat("d", 24998) + "aa", "b|" + strings.Repeat("d|", 24998) + "a|a"},
		{"a text is cut at 400,000", strings.Repeat("d ", 199999) + "daa", strings.Repeat("d| |", 199999) + "d|a|a"},
	} {
		if got := tokens(tok, tc.text); got != tc.want {
			t.Errorf("%s: got ...%q", tc.name, got[max(0, len(got)-40):])
		}
	}
}

func TestNFCIsThatOfPythonsTokenizers(t *testing.T) {
	marks := strings.Repeat("\u0316", 40)
	for text, want := range map[string]string{
		"e\u0301 \u212b \u1112\u1161\u11ab": "é Å 한",
		"e" + marks + "\u0301":              "é" + marks,
		"a\u0898\u0316":                     "a\u0898\u0316",
		"\U00011935\U00011930":              "\U00011935\U00011930",
		"\U00010041\u0301":                  "\U00010041\u0301",
	} {
		if got := nfc(text); got != want {
			t.Errorf("nfc(%+q) = %+q, want %+q", text, got, want)
		}
	}
}

func TestWhereTheChatTemplateComesFrom(t *testing.T) {
	const source = "{{ bos_token }}{{ messages[0].content }}{{ eos_token }}"
	for _, tc := range []struct {
		name  string
		files []string
		want  string
	}{
		{"the config", []string{configFile, `{"chat_template": "` + source + `", "bos_token": {"content": "<s>"}, "eos_token": null}`}, "<s>a"},
		{"its own file wins", []string{configFile, `{"chat_template": "old", "eos_token": "$"}`, templateFile, "\uFEFF" + source + "\r\n"}, "a$"},
		{"the default of several", []string{configFile, `{"chat_template": [{"name": "rag", "template": "x"}, {"name": "default", "template": "y"}]}`}, "y"},
		{"an older model's special tokens", []string{templateFile, source, specialsFile, `{"bos_token": "^"}`}, "^a"},
	} {
		tok := load(t, folder(t, append(tc.files, jsonFile, small{}.String())...))
		if got, err := renderUser(t, tok, "a"); got != tc.want {
			t.Errorf("%s: got %q, %v; want %q", tc.name, got, err, tc.want)
		}
	}
	_, err := small{}.load(t).ChatTemplate(t.Context())
	wantError(t, err, "has no chat template", "drop --use-chat-template")
}

func TestAHubModelLoadsAgainOffline(t *testing.T) {
	files := map[string]string{tiktokenFile: smallRanks("ab"), templateFile: "[{{ messages[0].content }}]"}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := path.Base(r.URL.Path)
		w.Header().Set("X-Repo-Commit", strings.Repeat("c", 40))
		w.Header().Set("ETag", strings.ReplaceAll(name, ".", "-"))
		if files[name] == "" {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = w.Write([]byte(files[name]))
	}))
	defer server.Close()
	t.Setenv("HF_ENDPOINT", server.URL)
	t.Setenv("HF_HUB_CACHE", t.TempDir())
	t.Setenv("HF_TOKEN", "unused")
	t.Setenv("HF_HUB_OFFLINE", "0")
	load(t, "org/model")

	t.Setenv("HF_HUB_OFFLINE", "1")
	_, err := load(t, "org/model").ChatTemplate(t.Context())
	wantError(t, err, templateFile, "unset HF_HUB_OFFLINE") // not "it has none"

	for _, offline := range []string{"0", "1"} {
		t.Setenv("HF_HUB_OFFLINE", offline)
		tok := load(t, "org/model")
		if text, err := renderUser(t, tok, "ab"); tokens(tok, text) != "[|ab|]" {
			t.Errorf("HF_HUB_OFFLINE=%s: got %q, %v", offline, text, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(smallRanks("ab")))
	for _, tc := range encodings {
		tc.file.chars = "a b c - ▁ Ġ <unk> ? <0x41>"
		f.Add([]byte(tc.file.String()))
	}
	f.Fuzz(func(_ *testing.T, data []byte) {
		for _, read := range []func(*Tokenizer, []byte) error{(*Tokenizer).readJSON, (*Tokenizer).readTiktoken} {
			tok := new(Tokenizer)
			if read(tok, data) == nil { // then using it must not panic or hang
				tok.Decode(nil, append(tok.Encode(nil, "abc a--b <s>é\xff"), consecutive(0, 20, 20)...))
			}
		}
	})
}
