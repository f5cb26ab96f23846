// Package textfile reads text files as editors and other systems save them.
//
// A file is UTF-8 unless a byte order mark says that it is UTF-16. Nothing is
// guessed from the content.
package textfile

import (
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

func decoder() transform.Transformer { return unicode.BOMOverride(transform.Nop) }

// NewReader returns the text of r in UTF-8, without a byte order mark.
func NewReader(r io.Reader) io.Reader { return transform.NewReader(r, decoder()) }

// Decode returns the text of a file in UTF-8, without a byte order mark.
func Decode(data []byte) []byte {
	text, _, _ := transform.Bytes(decoder(), data) // bad UTF-16 becomes U+FFFD, never an error
	return text
}

// Text is [Decode] with LF for each CRLF.
func Text[T string | []byte](data T) string {
	return strings.ReplaceAll(string(Decode([]byte(data))), "\r\n", "\n")
}
