package dataset

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/csv"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/textfile"
)

// A Row is one request of a log.
type Row struct {
	Seconds       float64
	Input, Output int32
}

// A Window is the start of a log: at most so many Rows, within so many Seconds of
// the first. Zero is no bound.
type Window struct {
	Rows    int
	Seconds float64
}

// A Log is the requests of a window, which callers must not change.
type Log struct {
	// SHA256 covers the times and lengths of the whole file.
	SHA256 string
	// Rows are in order of time, which counts from the first.
	Rows []Row
	// Total counts the file's requests. Empty counts its rows with no input or no
	// output, which stand for failures and are left out.
	Total, Empty int
}

// Seconds returns the time from the first request to the last.
func (l *Log) Seconds() float64 { return l.Rows[len(l.Rows)-1].Seconds }

// Rate returns the mean requests a second.
func (l *Log) Rate() float64 { return float64(len(l.Rows)-1) / l.Seconds() }

var lastLog memo[*Log]

// ReadLog checks every row of a CSV file, and returns every fault as a [diag.List].
// The rows may be in any order.
func ReadLog(path string, c Columns, w Window) (*Log, error) {
	return lastLog.get(path, []any{c, w}, func() (*Log, error) {
		file, err := openPlain(path)
		if err != nil {
			return nil, fmt.Errorf("read the log: %w", err)
		}
		defer file.Close()
		text, _, err := textOf(file)
		if err != nil {
			return nil, fmt.Errorf("read the log %s: %w", path, err)
		}
		return readLog(path, text, c, w)
	})
}

var errLongRow = fmt.Errorf("the row is longer than %d MiB, so a quote may be left open", maxRecordSize>>20)

// A rationed reader fails once it has given left bytes.
type rationed struct {
	io.Reader
	left int
}

func (r *rationed) Read(p []byte) (int, error) {
	if r.left <= 0 {
		return 0, errLongRow
	}
	n, err := r.Reader.Read(p)
	r.left -= n
	return n, err
}

// A logReader is one pass over a log.
type logReader struct {
	Log
	window Window
	faults diag.List
	// trimAt is the count of rows at which those outside the window are dropped.
	trimAt int
	// earliest and latest are times of the whole file.
	earliest, latest float64
}

func readLog(path string, text io.Reader, c Columns, w Window) (*Log, error) {
	source := &rationed{textfile.WithLF(text), maxRecordSize}
	buffered := bufio.NewReaderSize(source, 256<<10)
	l, headerLine, err := c.readHeader(path, buffered)
	if err != nil {
		return nil, err
	}
	r, hash := &logReader{window: w, earliest: math.Inf(1), latest: math.Inf(-1)}, sha256.New()
	table := newTable(buffered, l.comma)
	var packed []byte
	for len(r.faults) < mostFaults {
		source.left = maxRecordSize
		cells, err := table.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if broken, ok := errors.AsType[*csv.ParseError](err); ok {
			r.faults.Add(diag.Place{File: path, Line: headerLine + broken.StartLine}, "bad-row", broken.Err.Error(), "correct the row's quotes")
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("read the log %s after %s: %w", path, diag.Count(r.Total+r.Empty, "row"), err)
		}
		if !slices.ContainsFunc(cells, func(cell string) bool { return strings.TrimSpace(cell) != "" }) {
			continue
		}
		row, err := l.row(cells)
		if err != nil {
			line, _ := table.FieldPos(0)
			r.faults.Add(diag.Place{File: path, Line: headerLine + line}, "bad-row", err.Error(), "correct or remove the row")
			continue
		}
		packed = row.append(packed[:0])
		hash.Write(packed)
		r.add(row)
	}
	if l.unitGuessed && r.earliest < r.latest && mayBeDays(r.earliest, r.latest) {
		r.faults.Add(diag.Place{File: path}, "unclear-unit", fmt.Sprintf("times such as %g may be seconds, or a spreadsheet's dates in days", r.earliest),
			"say which, with --log-columns unit=d or unit=s")
	}
	r.SHA256 = hex.EncodeToString(hash.Sum(nil))
	return r.finish(path)
}

func (r Row) append(b []byte) []byte {
	b = binary.BigEndian.AppendUint64(b, math.Float64bits(r.Seconds))
	return binary.BigEndian.AppendUint64(b, uint64(r.Input)<<32|uint64(r.Output))
}

func newTable(r io.Reader, comma rune) *csv.Reader {
	table := csv.NewReader(r)
	table.Comma, table.FieldsPerRecord, table.ReuseRecord = comma, -1, true
	table.TrimLeadingSpace = comma != '\t'
	return table
}

var startsAsJSON = regexp.MustCompile(`^\s*(\[\s*)?\{`)

// readHeader finds the header and its separator, also below a title.
func (c Columns) readHeader(path string, r *bufio.Reader) (l layout, line int, err error) {
	const mostTitles = 20
	var faults diag.List
	if start, _ := r.Peek(16); startsAsJSON.Match(start) { // reading the header meets the same error
		faults.Add(diag.Place{File: path, Line: 1}, "bad-header", "the file is JSON, and a log must be CSV",
			"save it as CSV; a trace with hash_ids is played by `infersweep replay`, and a file of prompts needs no --dataset-name")
		return l, 0, faults
	}
	at, nearest, message := diag.Place{File: path}, -1, "the file holds no requests"
	for line = 1; line <= mostTitles; line++ {
		text, err := r.ReadString('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return l, 0, fmt.Errorf("read the log %s: %w", path, err)
		}
		for _, comma := range ",;\t|" {
			header, err := newTable(strings.NewReader(text), comma).Read()
			if err != nil {
				continue
			}
			l, found, err := c.find(header)
			if err == nil {
				l.comma = comma
				return l, line, nil
			}
			if found > nearest {
				at.Line, nearest, message = line, found, err.Error()
			}
		}
	}
	faults.Add(at, "bad-header", message, columnsFix)
	return l, 0, faults
}

func (r *logReader) add(row Row) {
	if row.Input == 0 || row.Output == 0 {
		r.Empty++
		return
	}
	r.Total++
	r.earliest, r.latest = min(r.earliest, row.Seconds), max(r.latest, row.Seconds)
	if len(r.Rows) >= r.trimAt {
		r.trim()
		r.trimAt = max(4096, 2*len(r.Rows))
	}
	r.Rows = append(r.Rows, row)
}

// trim sorts the rows, and keeps those in the window. Equal times keep the file's order.
func (r *logReader) trim() {
	slices.SortStableFunc(r.Rows, func(a, b Row) int { return cmp.Compare(a.Seconds, b.Seconds) })
	r.Rows = r.Rows[:min(len(r.Rows), cmp.Or(r.window.Rows, MaxRequests+1))]
	late := func(row Row) bool { return row.Seconds-r.Rows[0].Seconds >= r.window.Seconds }
	if i := slices.IndexFunc(r.Rows, late); i >= 0 && r.window.Seconds > 0 {
		r.Rows = r.Rows[:i]
	}
}

func (r *logReader) finish(path string) (*Log, error) {
	if err := r.faults.Err(); err != nil {
		return nil, err
	}
	r.trim()
	at := diag.Place{File: path}
	switch n := len(r.Rows); {
	case n == 0:
		r.faults.Add(at, "no-prompts", "the file holds no requests", "each row needs a time, and an input and an output length above 0")
	case n > MaxRequests:
		r.faults.Add(at, "too-large", fmt.Sprintf("the log has %d requests, and a point may send %d", r.Total, MaxRequests), "send its start, with --duration or --num-prompts")
	case r.Rows[0].Seconds == r.Rows[n-1].Seconds:
		r.faults.Add(at, "no-schedule", fmt.Sprintf("the %s to send would all start at one time, which is no schedule", diag.Count(n, "request")),
			"check the column of times, or send more of the log with --duration or --num-prompts")
	}
	if err := r.faults.Err(); err != nil {
		return nil, err
	}
	first := r.Rows[0].Seconds
	for i := range r.Rows {
		r.Rows[i].Seconds -= first
	}
	return &r.Log, nil
}
