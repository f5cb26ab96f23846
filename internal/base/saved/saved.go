// Package saved undoes what editors and other systems do to a text file, so
// that it reads like a clean one.
package saved

import "strings"

const byteOrderMark = "\uFEFF"

// WithoutBOM drops a leading UTF-8 byte order mark. It copies nothing.
func WithoutBOM[T string | []byte](data T) T {
	if n := len(byteOrderMark); len(data) >= n && string(data[:n]) == byteOrderMark {
		return data[n:]
	}
	return data
}

// Text returns data with no byte order mark, and with LF for each CRLF.
func Text[T string | []byte](data T) string {
	return strings.ReplaceAll(string(WithoutBOM(data)), "\r\n", "\n")
}
