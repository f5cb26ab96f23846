package dataset

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

const spaces = " \t\r\n"

// A splitter finds the records of a file: its lines, or the items of the one JSON
// array that it is.
type splitter struct {
	*bufio.Scanner
	// offset and line are where the record starts.
	offset int64
	line   int

	next     int64
	nextLine int
	form     form
}

type form int

const (
	unknown form = iota
	lines
	inArray
	afterArray
)

var (
	errOpenArray  = errors.New("the file ends before its list does, so it may be cut short")
	errAfterArray = errors.New("the file is a list, and more text follows its end")
)

func newSplitter(r io.Reader) *splitter {
	s := &splitter{Scanner: bufio.NewScanner(r), line: 1, nextLine: 1}
	s.Buffer(make([]byte, 256<<10), maxRecordSize)
	s.Split(s.split)
	return s
}

// split gives an empty record for what lies between two.
func (s *splitter) split(data []byte, atEOF bool) (int, []byte, error) {
	s.offset, s.line = s.next, s.nextLine
	n, record, err := s.cut(data, atEOF)
	s.next += int64(n)
	s.nextLine += bytes.Count(data[:n], []byte{'\n'})
	return n, record, err
}

func (s *splitter) cut(data []byte, atEOF bool) (int, []byte, error) {
	between := spaces
	if s.form == inArray {
		between += ","
	}
	blank := len(data) - len(bytes.TrimLeft(data, between))
	switch {
	case blank > 0:
		return blank, data[:0], nil
	case len(data) == 0 && atEOF && s.form == inArray:
		return 0, nil, errOpenArray
	case len(data) == 0:
		return 0, nil, nil
	case s.form == afterArray:
		return 0, nil, errAfterArray
	case s.form == unknown && data[0] == '[':
		s.form = inArray
		return 1, data[:0], nil
	case s.form != inArray:
		s.form = lines
		n, line, err := bufio.ScanLines(data, atEOF)
		return n, bytes.TrimRight(line, spaces), err
	case data[0] == ']':
		s.form = afterArray
		return 1, data[:0], nil
	}
	if n := itemSize(data); n > 0 {
		return n, bytes.TrimRight(data[:n], spaces), nil
	}
	if atEOF {
		return 0, nil, errOpenArray
	}
	return 0, nil, nil
}

// itemSize returns the length of the array's item that data starts with, or 0 if
// it does not end there. It checks nothing.
func itemSize(data []byte) int {
	depth := 0
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case '"':
			i = stringEnd(data, i)
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
		if i < len(data) && (depth < 0 || depth == 0 && data[i] == ',') {
			return max(i, 1)
		}
	}
	return 0
}

// stringEnd returns the index of the quote that closes the one at i, or len(data).
func stringEnd(data []byte, i int) int {
	for {
		n := bytes.IndexByte(data[i+1:], '"')
		if n < 0 {
			return len(data)
		}
		i += n + 1
		if escapes := i - len(bytes.TrimRight(data[:i], `\`)); escapes%2 == 0 {
			return i
		}
	}
}
