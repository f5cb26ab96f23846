package tokenizer

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"
)

// A document is tokenizer.json. Transformers turns its truncation and padding off,
// so neither is read.
type document struct {
	AddedTokens   []addedToken `json:"added_tokens"`
	Normalizer    *part        `json:"normalizer"`
	PreTokenizer  *part        `json:"pre_tokenizer"`
	Decoder       *part        `json:"decoder"`
	PostProcessor *part        `json:"post_processor"`
	Model         modelSpec    `json:"model"`
}

type modelSpec struct {
	Type         string  `json:"type"`
	Dropout      float64 `json:"dropout"`
	Unknown      string  `json:"unk_token"`
	Prefix       string  `json:"continuing_subword_prefix"`
	Suffix       string  `json:"end_of_word_suffix"`
	FuseUnknown  bool    `json:"fuse_unk"`
	ByteFallback bool    `json:"byte_fallback"`
	IgnoreMerges bool    `json:"ignore_merges"`
	Vocab        rawJSON `json:"vocab"`
	Merges       rawJSON `json:"merges"`
}

// A part is a normalizer, pre-tokenizer, post-processor or decoder, with the fields of all types.
type part struct {
	Type          string `json:"type"`
	Normalizers   []part `json:"normalizers"`
	PreTokenizers []part `json:"pretokenizers"`
	Decoders      []part `json:"decoders"`
	Processors    []part `json:"processors"`
	// Single is a template: the text, and the special tokens around it.
	Single []struct{} `json:"single"`

	Pattern          struct{ String, Regex string } `json:"pattern"`
	Content          string                         `json:"content"`
	Prepend          string                         `json:"prepend"`
	Behavior         string                         `json:"behavior"`
	Invert           bool                           `json:"invert"`
	IndividualDigits bool                           `json:"individual_digits"`
	AddPrefixSpace   *bool                          `json:"add_prefix_space"`
	UseRegex         *bool                          `json:"use_regex"`
	Replacement      string                         `json:"replacement"`
	PrependScheme    string                         `json:"prepend_scheme"`
	Split            *bool                          `json:"split"`
	Start            int                            `json:"start"`
	Stop             int                            `json:"stop"`
}

// steps flattens sequences.
func (p *part) steps() []part {
	switch {
	case p == nil:
		return nil
	case p.Type != "Sequence":
		return []part{*p}
	}
	var steps []part
	for _, inner := range slices.Concat(p.Normalizers, p.PreTokenizers, p.Processors, p.Decoders) {
		steps = append(steps, inner.steps()...)
	}
	return steps
}

func (t *Tokenizer) readJSON(data []byte) error {
	var doc document
	if err := json.Unmarshal(data, &doc); err != nil {
		return err
	}
	if err := doc.Model.check(); err != nil {
		return err
	}
	byteLevel, err := t.readSteps(&doc)
	if err != nil {
		return err
	}
	vocab, size, err := readVocab(doc.Model.Vocab)
	if err != nil {
		return err
	}
	t.vocabSize = size
	for _, step := range doc.PostProcessor.steps() {
		t.framing += max(0, len(step.Single)-1)
	}
	if t.model, err = doc.Model.build(vocab, byteLevel); err != nil {
		return err
	}
	if s, ok := newSeams(&t.model, vocab); ok {
		t.splitters = append(t.splitters, s)
	}
	t.decoder.pieces.text = make([]byte, 0, len(vocab.text))
	for id := range int32(len(vocab.spans)) {
		t.decoder.set(id, vocab.get(id))
	}
	return t.addTokens(slices.Concat(doc.AddedTokens, t.config.addedTokens()), vocab)
}

func (m *modelSpec) check() error {
	switch {
	case m.Type == "" && m.Vocab == nil:
		return refuse(errors.New("it has no model with a vocabulary, so it is not a tokenizer.json"))
	case m.Type == "" && m.Merges == nil: // old files name no type
		return unsupported("a model without merges (WordPiece or Unigram)")
	case m.Type != "" && m.Type != "BPE":
		return unsupported("the model type %.40q", m.Type)
	case m.Dropout != 0:
		return unsupported("dropout")
	case m.Prefix != "":
		return unsupported("continuing_subword_prefix")
	case m.Suffix != "":
		return unsupported("end_of_word_suffix")
	}
	return nil
}

// readSteps reads all that is done before and after the model, and reports
// whether the model gets bytes and not characters.
func (t *Tokenizer) readSteps(doc *document) (byteLevel bool, err error) {
	const most = 16
	normalizers, splitters, decoders := doc.Normalizer.steps(), doc.PreTokenizer.steps(), doc.Decoder.steps()
	if max(len(normalizers), len(splitters), len(decoders)) > most {
		return false, unsupported("a Sequence of more than %d steps", most)
	}
	for _, p := range normalizers {
		n, err := newNormalizer(p)
		if err != nil {
			return false, err
		}
		t.normalizers = append(t.normalizers, n)
	}
	for _, p := range splitters {
		if byteLevel {
			return false, unsupported("the pre-tokenizer %.40q after ByteLevel", p.Type)
		}
		steps, err := newSplitters(p)
		if err != nil {
			return false, err
		}
		t.splitters, byteLevel = append(t.splitters, steps...), p.Type == "ByteLevel"
	}
	t.decoder, err = newDecoder(decoders)
	return byteLevel, err
}

func (m *modelSpec) build(vocab *lexicon, byteLevel bool) (model, error) {
	merges, err := readMerges(m.Merges, vocab)
	if err != nil {
		return model{}, err
	}
	built := model{merges: merges, unknown: vocab.find([]byte(m.Unknown)), fuseUnknown: m.FuseUnknown}
	for b := range built.bytes {
		switch {
		case byteLevel:
			built.bytes[b] = vocab.find([]byte(string(byteChars[b])))
		case m.ByteFallback:
			built.bytes[b] = vocab.find(fmt.Appendf(nil, "<0x%02X>", b))
		default:
			built.bytes[b] = noToken
		}
	}
	if incomplete := slices.Contains(built.bytes[:], noToken); incomplete && byteLevel && m.ByteFallback {
		return model{}, unsupported("byte_fallback for bytes that a byte-level vocabulary lacks")
	} else if incomplete && m.Unknown != "" && built.unknown == noToken {
		return model{}, damaged(fmt.Errorf("unk_token %.40q is not in the vocabulary", m.Unknown))
	}
	if !byteLevel {
		built.chars = singleChars(vocab)
	}
	if m.IgnoreMerges {
		built.whole = vocab
		if byteLevel {
			built.whole = unspelled(vocab)
		}
	}
	return built, nil
}

func singleChars(vocab *lexicon) map[rune]int32 {
	chars := map[rune]int32{}
	for id := range int32(len(vocab.spans)) {
		if r, size := utf8.DecodeRune(vocab.get(id)); size > 0 && size == len(vocab.get(id)) {
			chars[r] = id
		}
	}
	return chars
}

// unspelled is a byte-level vocabulary by the bytes that its tokens stand for.
func unspelled(vocab *lexicon) *lexicon {
	list := tokenList{text: make([]byte, 0, len(vocab.text))}
	var raw []byte
	for id := range int32(len(vocab.spans)) {
		var ok bool
		if raw, ok = appendUnspelled(raw[:0], vocab.get(id)); ok {
			list.set(id, raw)
		}
	}
	return newLexicon(list)
}

// addTokens numbers added tokens as Python does, whatever ids the file gives:
// by the vocabulary if they are in it, and otherwise in order after it.
func (t *Tokenizer) addTokens(tokens []addedToken, vocab *lexicon) error {
	next := int32(t.vocabSize)
	seen := map[string]bool{"": true}
	for _, token := range tokens {
		if seen[token.Content] {
			continue
		}
		seen[token.Content] = true
		if token.SingleWord {
			return unsupported("the added token %.40q: single_word", token.Content)
		}
		if token.ID = vocab.find([]byte(token.Content)); token.ID == noToken {
			token.ID = next
			next++
		}
		if token.Normalized {
			token.Content = applyAll(t.normalizers, token.Content)
			t.normalAdded.add(token)
		} else {
			t.rawAdded.add(token)
		}
		t.decoder.set(token.ID, []byte(token.Content))
	}
	return nil
}
