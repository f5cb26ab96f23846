package tokenizer

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/measure/tokenizer/chat"
)

//go:embed tiktoken.json
var tiktokenRulesJSON []byte

// tiktokenRules are what a tiktoken.model leaves to the model's Python.
type tiktokenRules struct {
	Class        string   `json:"tokenizer_class"`
	Alternatives []string `json:"alternatives"` // of the pattern
	// Special ids follow the file's. tokenizer_config.json names some of them.
	SpecialIDs     int32  `json:"special_ids"`
	UnnamedSpecial string `json:"unnamed_special"`
	lengthSplitter
}

func (t *Tokenizer) readTiktoken(data []byte) error {
	var rules tiktokenRules
	if err := json.Unmarshal(tiktokenRulesJSON, &rules); err != nil {
		return err
	}
	if class := t.config.Class; class != "" && class != rules.Class {
		return unsupported("the tokenizer class %.40q, whose pattern is only in its Python,", class)
	}
	list, err := readRanks(data)
	if err != nil {
		return err
	}
	vocab := newLexicon(list)
	t.model = model{merges: impliedMerges(vocab), whole: vocab, unknown: noToken}
	for b := range t.model.bytes {
		if t.model.bytes[b] = vocab.find([]byte{byte(b)}); t.model.bytes[b] == noToken {
			return damaged(fmt.Errorf("the byte 0x%02X has no token", b))
		}
	}

	words, err := newPatternSplitter(strings.Join(rules.Alternatives, "|"), "Removed", true)
	if err != nil {
		return err
	}
	t.splitters = []splitter{rules.lengthSplitter, words}

	t.decoder.pieces = list
	first := int32(len(list.spans))
	for id := first; id < first+rules.SpecialIDs; id++ {
		name := cmp.Or(t.config.Added[id].Content, fmt.Sprintf(rules.UnnamedSpecial, id))
		t.rawAdded.add(addedToken{ID: id, Content: name})
		t.decoder.pieces.set(id, []byte(name))
	}
	t.vocabSize = int(first + rules.SpecialIDs)
	return t.config.checkSpecialIDs(first, rules.SpecialIDs)
}

// readRanks reads lines of a token in base64 and its rank, which is also its id.
func readRanks(data []byte) (tokenList, error) {
	const longest = 1024 // finding a token's merges takes the square of its length
	var list tokenList
	var token []byte
	number := 0
	for line := range bytes.Lines(data) {
		number++
		encoded, rank, _ := bytes.Cut(bytes.TrimSpace(line), []byte(" "))
		if len(encoded) == 0 {
			continue
		}
		id, err := strconv.ParseUint(string(bytes.TrimSpace(rank)), 10, idBits-1)
		if err == nil {
			token, err = base64.StdEncoding.AppendDecode(token[:0], encoded)
		}
		switch {
		case err != nil:
			return list, damaged(fmt.Errorf("line %d is not a token in base64 and its rank", number))
		case len(token) > longest:
			return list, unsupported("line %d: a token of more than %d bytes", number, longest)
		case int(id) != len(list.spans):
			return list, damaged(fmt.Errorf("line %d has rank %d where %d is due", number, id, len(list.spans)))
		}
		list.set(int32(id), token)
	}
	return list, nil
}

// impliedMerges lists what tiktoken does without a list: any two tokens that
// spell a third merge, at the rank of the third.
func impliedMerges(vocab *lexicon) mergeTable {
	var merges []merge
	results := make([]int32, len(vocab.spans))
	for id := range int32(len(results)) {
		results[id] = id
		token := vocab.get(id)
		for cut := 1; cut < len(token); cut++ {
			if left := vocab.find(token[:cut]); left == noToken {
				continue
			} else if right := vocab.find(token[cut:]); right != noToken {
				merges = append(merges, merge{left, right, id})
			}
		}
	}
	return newMergeTable(merges, results)
}

// A lengthSplitter cuts text where the model's Python does to spare tiktoken's
// matcher. Both lengths are in characters.
type lengthSplitter struct {
	LongestText int `json:"longest_text"`
	LongestRun  int `json:"longest_run"` // of spaces, or of anything else
}

func (s lengthSplitter) split(e *encoder, next int, text string) {
	from, chars, run, inSpace := 0, 0, 0, false
	for i, r := range text {
		if isSpace := chat.IsSpace(r); isSpace != inSpace {
			run, inSpace = 0, isSpace
		}
		if chars == s.LongestText || run == s.LongestRun {
			e.split(next, text[from:i])
			from, chars, run = i, chars%s.LongestText, 0
		}
		chars, run = chars+1, run+1
	}
	e.split(next, text[from:])
}
