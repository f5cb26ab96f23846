package ingest

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"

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

// An item is a JSON value and the line that it starts on.
type item struct {
	json.RawMessage
	line int
}

var stringOrNotFinite = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?Infinity|NaN`)

// split returns the items of a JSON array, or the one or more objects that stand
// in place of it. Python's NaN and Infinity read as null. An error comes with its line.
func split(data []byte) (items []item, line int, err error) {
	if bytes.Contains(data, []byte("NaN")) || bytes.Contains(data, []byte("Infinity")) {
		data = stringOrNotFinite.ReplaceAllFunc(data, func(token []byte) []byte {
			if token[0] == '"' {
				return token
			}
			return []byte("null")
		})
	}
	dec, counted := json.NewDecoder(bytes.NewReader(data)), 0
	lineAt := func(offset int) int {
		offset = min(max(offset, counted), len(data))
		line, counted = line+bytes.Count(data[counted:offset], []byte("\n")), offset
		return 1 + line
	}
	next := func() {
		var raw json.RawMessage
		if err = dec.Decode(&raw); err == nil {
			items = append(items, item{raw, lineAt(int(dec.InputOffset()) - len(raw))})
		}
	}
	text := bytes.TrimSpace(data)
	if len(text) == 0 {
		return nil, 0, errors.New("the file is empty")
	}
	if text[0] != '[' {
		for err == nil {
			next()
		}
		if errors.Is(err, io.EOF) {
			return items, 0, nil
		}
		return nil, lineAt(len(data) - len(bytes.TrimLeft(data[dec.InputOffset():], " \t\r\n"))), fmt.Errorf("not JSON: %w", err)
	}
	if !json.Valid(data) {
		err = json.Unmarshal(data, new(json.RawMessage))
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, lineAt(int(syntax.Offset) - 1), fmt.Errorf("not JSON: %w", err)
		}
	}
	for _, err = dec.Token(); err == nil && dec.More(); {
		next()
	}
	return items, 0, err
}

func decodeRow(data []byte) (f fields, err error) {
	if !bytes.HasPrefix(data, []byte("{")) {
		return nil, fmt.Errorf("%.40s is not a JSON object", data)
	}
	err = json.Unmarshal(data, &f)
	return f, err
}

// readObject reads a file of one JSON object.
func readObject(path string) (fields, error) {
	data, err := readText(path)
	if err != nil {
		return nil, err
	}
	return decodeRow(bytes.TrimSpace(data))
}
