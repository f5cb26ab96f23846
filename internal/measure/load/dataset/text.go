// Package dataset reads a user's traffic: prompts and chats in JSON, OpenAI's
// batch files, ShareGPT, and request logs in CSV.
//
// A file is read once from end to end, which checks every record and hashes the
// content. Only the places of records stay in memory, and of a log only the rows
// that will be sent. The hash does not depend on encoding, line ends or gzip.
package dataset

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/infersweep/infersweep/internal/base/textfile"
)

const (
	// MaxLength is the most tokens that a prompt or a reply may be planned to have.
	MaxLength = 1 << 24
	// MaxRequests is the most records of a file that one point may send.
	MaxRequests = 10_000_000
	// maxRecordSize is the most bytes that one record may hold.
	maxRecordSize = 32 << 20
	// mostFaults ends the reading of a file that is plainly something else.
	mostFaults = 20
)

func openPlain(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a plain file", path)
	}
	return os.Open(path)
}

// textOf returns a file's text in UTF-8, and whether that differs from its bytes.
func textOf(file *os.File) (text io.Reader, changed bool, err error) {
	start := make([]byte, 16)
	n, _ := file.ReadAt(start, 0) // reading the records meets the same error
	start = start[:n]
	if !bytes.HasPrefix(start, []byte{0x1f, 0x8b}) {
		return textfile.NewReader(file), !bytes.Equal(textfile.Decode(start), start), nil
	}
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return nil, true, err
	}
	return textfile.NewReader(unzipped), true, nil
}

// openText returns a file that holds the text of path in UTF-8, so that records can
// be read back by their offsets. That is a nameless copy if decoding changes it.
func openText(path string) (*os.File, error) {
	file, err := openPlain(path)
	if err != nil {
		return nil, err
	}
	text, changed, err := textOf(file)
	if !changed {
		return file, nil
	}
	defer file.Close()
	if err != nil {
		return nil, err
	}
	decoded, err := os.CreateTemp("", "infersweep-dataset-*")
	if err != nil {
		return nil, err
	}
	err = os.Remove(decoded.Name())
	if err == nil {
		_, err = io.Copy(decoded, text)
	}
	if err == nil {
		_, err = decoded.Seek(0, io.SeekStart)
	}
	if err != nil {
		return nil, errors.Join(err, decoded.Close())
	}
	return decoded, nil
}

// A memo keeps what was last read of a large file, since each point of a curve
// asks for the same.
type memo[T any] struct {
	mu      sync.Mutex
	file    os.FileInfo
	options string
	kept    T
}

func (m *memo[T]) get(path string, options any, read func() (T, error)) (T, error) {
	const large = 16 << 20
	info, err := os.Stat(path)
	if err != nil || info.Size() < large {
		return read()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	key := fmt.Sprintf("%#v %d %d", options, info.Size(), info.ModTime().UnixNano())
	if m.options == key && os.SameFile(m.file, info) {
		return m.kept, nil
	}
	value, err := read()
	if err == nil {
		m.file, m.options, m.kept = info, key, value
	}
	return value, err
}
