//go:build upstream

package tokenizer

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// The tests against Python need:
//
//	INFERSWEEP_PYTHON      a Python with tokenizers, tiktoken, transformers and jinja2
//	INFERSWEEP_TOKENIZERS  a folder of models' folders, each with a tokenizer.json
//	INFERSWEEP_TEMPLATES   a folder of chat templates, as *.jinja
//	INFERSWEEP_UPSTREAM    a clone of upstream, for the benchmark
func setting(tb testing.TB, name string) string {
	tb.Helper()
	value := os.Getenv(name)
	if value == "" {
		tb.Fatalf("set %s", name)
	}
	return value
}

// python runs statements that read the variable ask and set answer.
func python(tb testing.TB, statements string, ask, answer any) {
	tb.Helper()
	in, err := json.Marshal(ask)
	if err != nil {
		tb.Fatal(err)
	}
	cmd := exec.CommandContext(tb.Context(), setting(tb, "INFERSWEEP_PYTHON"), "-B", "-c",
		"import json, sys\nask, out, sys.stdout = json.load(sys.stdin), sys.stdout, sys.stderr\n"+statements+"\njson.dump(answer, out)")
	var said bytes.Buffer
	cmd.Stdin, cmd.Stderr = bytes.NewReader(in), &said
	out, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(out, answer)
	}
	if err != nil {
		tb.Fatalf("python: %v\n%s", err, &said)
	}
}

func glob(tb testing.TB, variable, pattern string) []string {
	tb.Helper()
	paths, _ := filepath.Glob(filepath.Join(setting(tb, variable), pattern))
	if len(paths) == 0 {
		tb.Fatalf("%s has no %s", variable, pattern)
	}
	return paths
}

const (
	openTokenizers = `
from tokenizers import Tokenizer
t = Tokenizer.from_file(ask["Path"])
size = t.get_vocab_size(False)
encode, decode = lambda s: t.encode(s, add_special_tokens=False).ids, lambda ids: t.decode(ids, False)`
	openTiktoken = `
import base64, tiktoken
ranks = {base64.b64decode(a): int(b) for a, b in map(str.split, open(ask["Path"]))}
special = {f"<|reserved_token_{i}|>": i for i in range(len(ranks), len(ranks) + 256)}
t = tiktoken.Encoding("t", pat_str=ask["Pattern"], mergeable_ranks=ranks, special_tokens=special)
size, encode, decode = t.n_vocab, lambda s: t.encode(s, allowed_special="all"), t.decode`
)

// compare decodes lists and encodes texts, and what the lists decoded to, on both sides.
func compare(t *testing.T, open, path string, texts []string, lists func(*Tokenizer) [][]int32) {
	tok := load(t, path)
	ask := struct {
		Path, Pattern string
		Texts         []string
		Lists         [][]int32
	}{path, tiktokenPattern(t), texts, lists(tok)}
	var want struct {
		Size    int
		Decoded []string
		Encoded [][]int32
	}
	python(t, open+`
decoded = [decode(ids) for ids in ask["Lists"]]
answer = {"Size": size, "Decoded": decoded, "Encoded": [encode(s) for s in ask["Texts"] + decoded]}`, ask, &want)
	if tok.VocabSize() != want.Size {
		t.Errorf("VocabSize = %d, want %d", tok.VocabSize(), want.Size)
	}
	wrong := 0
	differs := func(format string, args ...any) {
		wrong++
		if wrong <= 3 {
			t.Errorf(format, args...)
		}
	}
	for i, ids := range ask.Lists {
		if got := string(tok.Decode(nil, ids)); got != want.Decoded[i] {
			differs("Decode(%v...) = %.80q, want %.80q", ids[:min(8, len(ids))], got, want.Decoded[i])
		}
	}
	for i, text := range slices.Concat(texts, want.Decoded) {
		got, want := tok.Encode(nil, text), want.Encoded[i]
		if slices.Equal(got, want) {
			continue
		}
		for len(got) > 0 && len(want) > 0 && got[0] == want[0] {
			got, want = got[1:], want[1:]
		}
		got, want = got[:min(8, len(got))], want[:min(8, len(want))]
		differs("Encode(%+.40q) goes on with %v (%+q), want %v (%+q)", text, got, tok.Decode(nil, got), want, tok.Decode(nil, want))
	}
	t.Logf("%d of %d encodings and decodings differ", wrong, len(want.Encoded)+len(want.Decoded))
}

// everyID is the whole vocabulary in runs, as prompts are made, and random lists.
func everyID(tok *Tokenizer) [][]int32 {
	all := len(tok.decoder.pieces.spans)
	return append(slices.Collect(slices.Chunk(consecutive(0, all, all), 2048)), randomLists(100, 1024, all)...)
}

func passages(t *testing.T) []string {
	paths, _ := filepath.Glob("*.go")
	var texts []string
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		texts = append(texts, string(data))
	}
	return append(texts, awkwardTexts(3000)...)
}

func TestRealFilesAgreeWithTokenizers(t *testing.T) {
	for _, path := range glob(t, "INFERSWEEP_TOKENIZERS", "*/"+jsonFile) {
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) {
			compare(t, openTokenizers, path, passages(t), everyID)
		})
	}
}

func TestRealVocabulariesAgreeWithTiktoken(t *testing.T) {
	for _, path := range glob(t, "INFERSWEEP_TOKENIZERS", "*/"+jsonFile) {
		tok := load(t, path)
		if tok.model.whole == nil { // others did not come from tiktoken
			continue
		}
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) {
			var tokens []string
			for id := range int32(tok.VocabSize()) {
				tokens = append(tokens, string(tok.decoder.pieces.get(id)))
			}
			path := filepath.Join(folder(t, tiktokenFile, ranksFile(tokens)), tiktokenFile)
			compare(t, openTiktoken, path, passages(t), everyID)
		})
	}
}

// The expected ids of the plain tests are Python's too.
func TestSmallFilesAgreeWithTokenizers(t *testing.T) {
	for _, tc := range encodings {
		t.Run(tc.name, func(t *testing.T) {
			path := filepath.Join(folder(t, jsonFile, tc.file.String()), jsonFile)
			compare(t, openTokenizers, path, append(awkwardTexts(500), tc.text), func(tok *Tokenizer) [][]int32 {
				return randomLists(300, 6, len(tok.decoder.pieces.spans)+2)
			})
		})
	}
}

func everyCharacter() string {
	var all strings.Builder
	for r := range utf8.MaxRune + 1 {
		if utf8.ValidRune(r) && (r < 0x40000 || r >= 0xE0000 && r < 0xE1000) { // the planes that are in use
			all.WriteRune(r)
		}
	}
	return all.String()
}

func tiktokenPattern(t *testing.T) string {
	var rules tiktokenRules
	if err := json.Unmarshal(tiktokenRulesJSON, &rules); err != nil {
		t.Fatal(err)
	}
	return strings.Join(rules.Alternatives, "|")
}

func TestDigestsAreThoseOfTokenizers(t *testing.T) {
	for name, digest := range digests {
		path := filepath.Join(setting(t, "INFERSWEEP_TOKENIZERS"), name, jsonFile)
		texts, lists := digestInputs(load(t, path).VocabSize())
		var encoded [][]int32
		python(t, openTokenizers+`
answer = [encode(s) for s in ask["Texts"] + [decode(ids) for ids in ask["Lists"]]]`,
			map[string]any{"Path": path, "Texts": texts, "Lists": lists}, &encoded)
		if got := digestOf(encoded); got != digest {
			t.Errorf("Python gives %q: %q,", name, got)
		}
	}
}
