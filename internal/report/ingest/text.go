package ingest

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/runfolder"
)

var gzipMagic = []byte{0x1f, 0x8b}

// readText returns a file's text in UTF-8, whether or not it is compressed.
func readText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	data, err := readAtMost(file)
	if err == nil && bytes.HasPrefix(data, gzipMagic) {
		var packed *gzip.Reader
		if packed, err = gzip.NewReader(bytes.NewReader(data)); err == nil {
			data, err = readAtMost(packed)
		}
	}
	return textfile.Decode(data), err
}

var errFileSize = fmt.Errorf("it holds more than the limit of %d MiB", runfolder.MaxFileSize>>20)

func readAtMost(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, runfolder.MaxFileSize+1))
	if len(data) > runfolder.MaxFileSize {
		return nil, errFileSize
	}
	return data, err
}
