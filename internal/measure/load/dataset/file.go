package dataset

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
)

// An Entry is one record: a request, or the turns of a conversation.
type Entry struct {
	Turns []Turn
	// Fields are the record's own request fields, sent with each turn.
	Fields ordered.Object
	// unstreamed says that the record asked for no stream.
	unstreamed bool
}

// A Turn is what one request adds to its conversation: a Prompt, or Messages.
type Turn struct {
	Prompt   string
	Messages []ordered.Object
	// Output is the most tokens of the reply, or 0 if the record does not say.
	Output int
	// Think is the seconds between the reply before and this turn, if the record says.
	Think *float64
	// Reply is ShareGPT's recorded answer, which sets the length.
	Reply string
}

// Options say how to read a file of prompts.
type Options struct {
	ShareGPT bool
	// Turns, if above 1, makes a conversation of each recorded chat. It is also
	// the most turns of any record, unless it is 0.
	Turns int
	// Drop names the fields of a record that are not sent.
	Drop []string
	// Keep is how many records must be within reach. The first million always
	// are, and so is all of ShareGPT, which is shuffled.
	Keep int
}

// Contents is what reading a whole file has found.
type Contents struct {
	SHA256 string
	// Records counts the records that can be sent.
	Records int
	// Chats says that some need the chat route. MostTurns is the most that one has.
	Chats     bool
	MostTurns int
	// Unlimited counts the turns that set no length, and Unstreamed the records
	// that asked for no stream.
	Unlimited, Unstreamed int
	// Fields and Models hold the first names of request fields and of models.
	Fields, Models []string

	spans []span
}

type span struct {
	offset int64
	size   int
}

// A File is a checked file of prompts. It may be read from many goroutines.
type File struct {
	*Contents
	path    string
	options Options
	file    *os.File
}

var lastContents memo[*Contents]

// Open checks every record of a file, and returns every fault as a [diag.List].
func Open(path string, o Options) (*File, error) {
	const reach = 1 << 20
	o.Keep = max(o.Keep, reach)
	file, err := openText(path)
	if err != nil {
		return nil, fmt.Errorf("read the dataset: %w", err)
	}
	contents, err := lastContents.get(path, o, func() (*Contents, error) { return o.index(path, file) })
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return &File{contents, path, o, file}, nil
}

func (o Options) index(path string, r io.Reader) (*Contents, error) {
	var faults diag.List
	c, hash, records := new(Contents), sha256.New(), newSplitter(r)
	fix := lineFix
	if o.ShareGPT {
		fix = shareGPTFix
	}
	for len(faults) < mostFaults && records.Scan() {
		record := records.Bytes()
		if len(record) == 0 {
			continue
		}
		for part := range bytes.SplitSeq(record, []byte{'\r'}) {
			hash.Write(part)
		}
		e, usable, err := o.parse(record)
		if err != nil {
			faults.Add(diag.Place{File: path, Line: records.line}, "bad-prompt", err.Error(), cmp.Or(diag.Fix(err), fix))
		} else if usable {
			c.add(e, span{records.offset, len(record)}, o)
		}
	}
	at := diag.Place{File: path, Line: records.line}
	switch err := records.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		faults.Add(at, "too-large", fmt.Sprintf("the record is longer than %d MiB", maxRecordSize>>20), fix)
	case errors.Is(err, errOpenArray) || errors.Is(err, errAfterArray):
		faults.Add(at, "bad-prompt", err.Error(), fix)
	case err != nil:
		return nil, fmt.Errorf("read the dataset: %w", err)
	case c.Records+len(faults) == 0:
		faults.Add(diag.Place{File: path}, "no-prompts", "the file holds no prompts", fix)
	}
	c.SHA256 = hex.EncodeToString(hash.Sum(nil))
	return c, faults.Err()
}

func (o Options) parse(record []byte) (e Entry, usable bool, err error) {
	if o.ShareGPT {
		e, usable, err = parseShareGPT(record, o.Turns)
	} else {
		e, err = parseLine(record, o)
		usable = true
	}
	if o.Turns > 0 {
		e.Turns = e.Turns[:min(len(e.Turns), o.Turns)]
	}
	return e, usable, err
}

func (c *Contents) add(e Entry, at span, o Options) {
	c.Records++
	if o.ShareGPT || len(c.spans) < o.Keep {
		c.spans = append(c.spans, at)
	}
	_, hasTools := e.Fields.Get("tools")
	c.MostTurns = max(c.MostTurns, len(e.Turns))
	for _, turn := range e.Turns {
		c.Chats = c.Chats || c.MostTurns > 1 || hasTools || turn.Messages != nil
		if turn.Output == 0 && !o.ShareGPT {
			c.Unlimited++
		}
	}
	if e.unstreamed {
		c.Unstreamed++
	}
	for _, field := range e.Fields {
		c.Fields = withName(c.Fields, field.Key)
	}
	if model := e.Model(); model != "" {
		c.Models = withName(c.Models, model)
	}
}

func withName(names []string, name string) []string {
	const most = 64
	if len(names) == most || slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}

// Model returns the model that the record asks for, or "".
func (e Entry) Model() string {
	name, _ := ordered.At(e.Fields, "model").(string)
	return name
}

// Len returns how many records are within reach.
func (f *File) Len() int { return len(f.spans) }

// Size returns the bytes of record i.
func (f *File) Size(i int) int { return f.spans[i].size }

// Entry reads record i again.
func (f *File) Entry(i int) (Entry, error) {
	record := make([]byte, f.spans[i].size)
	_, readErr := f.file.ReadAt(record, f.spans[i].offset)
	e, _, err := f.options.parse(record)
	if err = cmp.Or(readErr, err); err != nil {
		return e, fmt.Errorf("%s changed while it was in use: %w", f.path, err)
	}
	return e, nil
}

// Close releases the file.
func (f *File) Close() error { return f.file.Close() }
