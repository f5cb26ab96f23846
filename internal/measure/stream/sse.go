package stream

import "bytes"

// sse is the state of a server-sent event stream between two reads.
type sse struct {
	partial   []byte // the start of a line whose end has not come
	afterCR   bool   // the last line ended in CR, so an LF may follow
	begun     bool   // a line has been seen, so no byte order mark may follow
	multiline []byte // data lines that are not JSON on their own
	errorType bool   // the current event has the type "error"
}

// scanLines takes the next bytes of an event stream. Only a line that straddles
// two reads is copied.
func (s *scanner) scanLines(p []byte) {
	hasCR := bytes.IndexByte(p, '\r') >= 0
	for len(p) > 0 && !s.stopped() {
		if s.sse.afterCR && p[0] == '\n' {
			p, s.sse.afterCR = p[1:], false
			continue
		}
		end := lineEnd(p, hasCR)
		line := p
		if end >= 0 {
			line = p[:end]
		}
		if len(s.sse.partial)+len(s.sse.multiline)+len(line) > maxEvent {
			s.stop(TooLarge, "an event is larger than 16 MiB")
			return
		}
		if end < 0 {
			s.sse.partial, s.sse.afterCR = append(s.sse.partial, p...), false
			return
		}
		if len(s.sse.partial) > 0 {
			line = append(s.sse.partial, line...)
			s.sse.partial = line[:0]
		}
		s.sse.afterCR, p = p[end] == '\r', p[end+1:]
		s.line(line)
	}
}

func lineEnd(p []byte, hasCR bool) int {
	switch {
	case p[0] == '\n':
		return 0
	case !hasCR:
		return bytes.IndexByte(p, '\n')
	}
	for i, b := range p {
		if b == '\n' || b == '\r' {
			return i
		}
	}
	return -1
}

func (s *scanner) line(line []byte) {
	if !s.sse.begun {
		line, s.sse.begun = bytes.TrimPrefix(line, []byte("\uFEFF")), true
	}
	if len(line) == 0 {
		s.endEvent()
		return
	}
	if value, ok := bytes.CutPrefix(line, []byte("data:")); ok {
		s.data(value)
		return
	}
	name, value, _ := bytes.Cut(line, []byte(":"))
	switch string(name) {
	case "event":
		s.sse.errorType = string(bytes.TrimSpace(value)) == "error"
	case "error": // older llama.cpp
		s.serverError(value)
	}
}

// data takes one data line. A line that is a whole document counts at once,
// which spares a copy and also reads servers that leave out the blank line.
func (s *scanner) data(value []byte) {
	if len(s.sse.multiline) > 0 || s.sse.errorType || s.document(value) != OK {
		s.sse.multiline = append(append(s.sse.multiline, value...), '\n')
	}
}

func (s *scanner) endEvent() {
	doc := s.sse.multiline
	switch {
	case s.sse.errorType:
		s.reply.Events++
		s.serverError(doc)
	case len(doc) > 0 && len(bytes.TrimSpace(doc)) > 0:
		s.refuse(s.document(doc), "an event", doc)
	}
	s.sse.multiline, s.sse.errorType = doc[:0], false
}
