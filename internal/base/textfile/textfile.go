// Package textfile reads text files as editors and other systems save them.
//
// A file is UTF-8 unless a byte order mark says that it is UTF-16. Nothing is
// guessed from the content.
package textfile

import (
	"errors"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

func decoder() transform.Transformer { return unicode.BOMOverride(transform.Nop) }

// ErrNUL says what is likely wrong with a text that holds NUL bytes.
var ErrNUL = errors.New("it holds NUL bytes, so it may be UTF-16 with no byte order mark: save it as UTF-8")

// Check returns [ErrNUL] if a decoded text holds a NUL byte.
func Check[T string | []byte](text T) error {
	if strings.Contains(string(text), "\x00") {
		return ErrNUL
	}
	return nil
}

// NewReader returns the text of r in UTF-8, without a byte order mark. Reading
// fails with [ErrNUL] if one of its first two bytes is NUL, as in any UTF-16 that
// starts with ASCII. A later NUL is left to the caller, since a crash leaves those.
func NewReader(r io.Reader) io.Reader { return &reader{text: transform.NewReader(r, decoder())} }

type reader struct {
	text   io.Reader
	offset int
	err    error
}

func (r *reader) Read(p []byte) (int, error) {
	const checked = 2
	if r.err != nil {
		return 0, r.err
	}
	n, err := r.text.Read(p)
	if r.offset < checked {
		if r.err = Check(p[:min(n, checked-r.offset)]); r.err != nil {
			return 0, r.err
		}
		r.offset += n
	}
	return n, err
}

// Decode returns the text of a file in UTF-8, without a byte order mark.
func Decode(data []byte) []byte {
	text, _, _ := transform.Bytes(decoder(), data) // bad UTF-16 becomes U+FFFD, never an error
	return text
}

// Text is [Decode] with LF for each CRLF.
func Text[T string | []byte](data T) string {
	return strings.ReplaceAll(string(Decode([]byte(data))), "\r\n", "\n")
}
