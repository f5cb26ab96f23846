package textfile

import (
	"bytes"
	"io"

	"golang.org/x/text/transform"
)

// WithLF returns the text of r with LF at the end of each line. That replaces
// CRLF, and also the lone CR with which a spreadsheet on a Mac may save a table.
func WithLF(r io.Reader) io.Reader { return transform.NewReader(r, lineEnds{}) }

type lineEnds struct{ transform.NopResetter }

func (lineEnds) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	for read < len(src) {
		text, rest, hasCR := bytes.Cut(src[read:], []byte{'\r'})
		n := copy(dst[written:], text)
		written, read = written+n, read+n
		switch {
		case n < len(text), hasCR && written == len(dst):
			return written, read, transform.ErrShortDst
		case !hasCR:
			return written, read, nil
		case len(rest) == 0 && !atEOF:
			return written, read, transform.ErrShortSrc
		case !bytes.HasPrefix(rest, []byte{'\n'}):
			dst[written] = '\n'
			written++
		}
		read++
	}
	return written, read, nil
}
