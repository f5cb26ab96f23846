package power

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/runfolder"
)

var errEmpty = errors.New("the file is empty")

// A table is a CSV file that is read a row at a time.
type table struct {
	path   string
	header []string
	reader *csv.Reader
}

func openTable(path string) (*table, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular() || info.Size() > runfolder.MaxFileSize:
		return nil, fmt.Errorf("%s is not a plain file of at most %d MiB", path, runfolder.MaxFileSize>>20)
	case info.Size() == 0:
		return nil, fmt.Errorf("%s: %w", path, errEmpty)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text := textfile.WithLF(bytes.NewReader(textfile.Decode(data)))
	t := &table{path: path, reader: csv.NewReader(text)}
	t.reader.FieldsPerRecord, t.reader.LazyQuotes, t.reader.TrimLeadingSpace = -1, true, true
	t.header = t.next()
	return t, nil
}

// next returns the next row that holds anything, or nil at the end.
func (t *table) next() []string {
	for {
		row, err := t.reader.Read() // with lazy quotes, from memory, no text is an error
		if errors.Is(err, io.EOF) {
			return nil
		}
		for i := range row {
			row[i] = strings.TrimSpace(row[i])
		}
		if slices.ContainsFunc(row, filled) {
			return row
		}
	}
}

// place names the row that next returned last.
func (t *table) place() string {
	line, _ := t.reader.FieldPos(0)
	return fmt.Sprintf("%s:%d", t.path, line)
}

func filled(cell string) bool { return cell != "" }

func cell(row []string, column int) string {
	if column < 0 || column >= len(row) {
		return ""
	}
	return row[column]
}
