// Package tokenizer turns text into a model's token ids and back, with the
// same results as Python's tokenizers and tiktoken.
//
// Encoding has four steps. Added tokens, such as a chat's markers, are cut out.
// The rest is normalized, then split into words. Each word starts as single
// bytes or characters, and neighbours are merged in the order of their rank.
//
// tokenizer.json is followed as written, and a part of it that is not
// implemented is refused by name. A model's Python is never run.
package tokenizer

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// A Tokenizer may be used from many goroutines.
type Tokenizer struct {
	vocabSize int
	// Raw added tokens are looked for before normalizing, the others after.
	rawAdded, normalAdded addedTokens
	normalizers           []normalizer
	splitters             []splitter
	model                 model
	decoder               decoder

	framing  int
	source   source
	config   config
	encoders sync.Pool
}

const (
	jsonFile     = "tokenizer.json"
	tiktokenFile = "tiktoken.model"
)

// Load reads a tokenizer from a folder, a file, or the Hub model of that id.
func Load(ctx context.Context, nameOrPath string) (*Tokenizer, error) {
	src, err := openSource(nameOrPath)
	if err != nil {
		return nil, err
	}
	main, err := src.readTokenizer(ctx)
	if err != nil {
		return nil, err
	}
	t := &Tokenizer{source: src}
	if t.config, err = readConfig(ctx, src); err != nil {
		return nil, err
	}
	if main.isTiktoken() {
		err = t.readTiktoken(main.data)
	} else {
		err = t.readJSON(main.data)
	}
	if err != nil {
		return nil, main.explain(err)
	}
	return t, nil
}

// VocabSize is vocab_size as transformers reports it. For tokenizer.json that
// leaves out added tokens beyond the model's vocabulary; for tiktoken.model it
// counts the special ids.
func (t *Tokenizer) VocabSize() int { return t.vocabSize }

// Framing counts the special tokens, such as a start token, that transformers puts
// around a text unless it is told not to.
func (t *Tokenizer) Framing() int { return t.framing }

// Encode appends the ids of text to dst. It adds no special tokens, but knows
// those that are written in the text.
func (t *Tokenizer) Encode(dst []int32, text string) []int32 {
	e, ok := t.encoders.Get().(*encoder)
	if !ok {
		e = &encoder{Tokenizer: t}
	}
	e.out, e.base = dst, len(dst)
	t.rawAdded.cut(text, e.emit, e.normalize)
	dst, e.out = e.out, nil
	t.encoders.Put(e)
	return dst
}

// Decode appends the text of ids to dst, special tokens included. Bytes that
// are not UTF-8 become U+FFFD, and an id that names no token adds nothing.
func (t *Tokenizer) Decode(dst []byte, ids []int32) []byte { return t.decoder.decode(dst, ids) }

// An encoder is the state of one call of Encode, and what is kept for the next.
type encoder struct {
	*Tokenizer
	out    []int32
	base   int // the length of out before this text
	merger merger
	cache  wordCache
}

func (e *encoder) emit(id int32) { e.out = append(e.out, id) }

func (e *encoder) normalize(text string) {
	e.normalAdded.cut(applyAll(e.normalizers, text), e.emit, func(part string) { e.split(0, part) })
}

// split passes text through the splitters from step on, and encodes the words.
func (e *encoder) split(step int, text string) {
	switch {
	case text == "":
	case step < len(e.splitters):
		e.splitters[step].split(e, step+1, text)
	default:
		e.word(text)
	}
}

func (e *encoder) word(word string) {
	ids, slot := e.cache.find(word)
	if ids != nil {
		e.out = append(e.out, ids...)
		return
	}
	start := len(e.out)
	e.out = e.model.encode(e.out, word, &e.merger)
	e.cache.add(slot, word, e.out[start:])
}

// unsupported is the error for a part that is valid but not implemented.
func unsupported(format string, args ...any) error {
	return refuse(errors.New(fmt.Sprintf(format, args...) + " is not supported"))
}

// refuse says how to do without the tokenizer that err is about.
func refuse(err error) error {
	return diag.WithFix(err, "give --tokenizer another folder or Hub id, or use --tokenizer none to take counts from the server")
}
