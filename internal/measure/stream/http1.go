package stream

import (
	"bytes"
	"fmt"
	"net/http"
	"strconv"
)

// A part is the piece of a response that a [response] expects next.
type part uint8

const (
	statusLine part = iota
	headerLine
	sizeLine  // of a piece of a chunked body
	pieceData // its bytes
	pieceEnd  // the line end after them
	trailerLine
	sizedBody // one with a Content-Length
	openBody  // one that ends with the connection
	complete
)

// A response reads the HTTP/1.1 framing of one response in place, and passes
// its head and body to a scanner.
type response struct {
	scanner
	partial []byte // the start of a line whose end has not come
	framing
}

// framing is the part of a response that starts from zero with each request.
type framing struct {
	next      part
	fields    head
	headBytes int   // with interim responses and trailers
	left      int64 // bytes of the body or its current piece
	sized     bool
	chunked   bool
	http10    bool
	closes    bool // the connection takes no further request
}

// reset readies r for the next response.
func (r *response) reset() { r.partial, r.framing = r.partial[:0], framing{} }

// over reports whether there is nothing more to read.
func (r *response) over() bool { return r.next == complete || r.stopped() }

// reusable reports, once r is over, whether another request may follow.
func (r *response) reusable() bool { return !r.closes && !r.stopped() }

// feed takes the next bytes from the connection.
func (r *response) feed(p []byte) {
	for len(p) > 0 && !r.over() {
		switch r.next {
		case openBody:
			r.body(p)
			return
		case pieceData, sizedBody:
			n := min(int64(len(p)), r.left)
			r.body(p[:n])
			p, r.left = p[n:], r.left-n
			if r.left == 0 && r.next == pieceData {
				r.next = pieceEnd
			} else if r.left == 0 {
				r.next = complete
			}
		default:
			p = r.feedLine(p)
		}
	}
	r.closes = r.closes || len(p) > 0 // bytes that nobody asked for
}

// closed takes the end of the connection, with err or else clean.
func (r *response) closed(err error) {
	r.closes = true
	if r.next == openBody && err == nil {
		r.next = complete
	} else {
		r.lost(err)
	}
}

// feedLine takes p up to its first line end, and returns the rest.
func (r *response) feedLine(p []byte) []byte {
	const maxSizeLine = 4096
	if r.next == pieceEnd && len(r.partial) == 0 && len(p) >= 2 && p[0] == '\r' && p[1] == '\n' {
		r.next = sizeLine
		return p[2:]
	}
	end := bytes.IndexByte(p, '\n') + 1
	line := p
	if end > 0 {
		line = p[:end]
	}
	if r.next != sizeLine && r.next != pieceEnd {
		r.headBytes += len(line)
	} else if len(r.partial)+len(line) > maxSizeLine {
		r.malformed("a line of chunked framing is too long", nil)
	}
	if r.headBytes > maxHead {
		r.stop(TooLarge, headTooLarge)
	}
	if end == 0 || len(r.partial) > 0 {
		line = append(r.partial, line...)
		r.partial = line
	}
	if end == 0 || r.stopped() {
		return nil
	}
	r.partial = r.partial[:0]
	if line = line[:len(line)-1]; len(line) > 0 && line[len(line)-1] == '\r' {
		line = line[:len(line)-1]
	}
	r.framingLine(line)
	return p[end:]
}

func (r *response) framingLine(line []byte) {
	switch {
	case r.next == sizeLine:
		r.pieceSize(line)
	case r.next == pieceEnd && len(line) > 0:
		r.malformed("a piece of the body is longer than its size", nil)
	case r.next == pieceEnd:
		r.next = sizeLine
	case r.next == statusLine:
		r.status(line)
	case r.next == headerLine && len(line) > 0:
		r.header(line)
	case r.next == headerLine:
		r.endHead()
	case len(line) == 0: // after the trailers
		r.next = complete
	}
}

func (r *response) malformed(what string, line []byte) {
	if line != nil {
		what = fmt.Sprintf("%s: %s", what, line)
	}
	r.stop(Malformed, notHTTP+what)
}

func (r *response) status(line []byte) {
	version, rest, _ := bytes.Cut(line, []byte(" "))
	code, _, _ := bytes.Cut(bytes.TrimLeft(rest, " "), []byte(" "))
	status, err := strconv.Atoi(string(code))
	http10 := string(version) == "HTTP/1.0"
	if !http10 && string(version) != "HTTP/1.1" || err != nil || len(code) != 3 || status < 100 {
		r.malformed("it starts with", line)
		return
	}
	r.framing = framing{next: headerLine, fields: head{status: status}, headBytes: r.headBytes, http10: http10, closes: http10}
}

func (r *response) header(line []byte) {
	if line[0] == ' ' || line[0] == '\t' {
		return // a folded line, which no header of ours has
	}
	name, value, ok := bytes.Cut(line, []byte(":"))
	value = bytes.Trim(value, " \t")
	is := func(want string) bool { return len(name) == len(want) && bytes.EqualFold(name, []byte(want)) }
	switch {
	case !ok:
		r.malformed("a header has no colon", line)
	case is("Content-Type"):
		r.fields.eventStream = isEventStream(string(value))
	case is("Content-Length"):
		n, err := strconv.ParseUint(string(value), 10, 63)
		if err != nil || r.sized && int64(n) != r.left {
			r.malformed("its length is not one number", line)
		}
		r.sized, r.left = true, int64(n)
	case is("Transfer-Encoding") && !r.http10:
		if r.chunked || !bytes.EqualFold(value, []byte("chunked")) {
			r.malformed("its transfer encoding is unknown", line)
		}
		r.chunked = true
	case is("Connection"):
		for option := range bytes.SplitSeq(value, []byte(",")) {
			r.closes = r.closes || bytes.EqualFold(bytes.TrimSpace(option), []byte("close"))
		}
	case is("Server"):
		r.closes = r.closes || closesUnannounced(string(value))
	case is("Location"):
		r.fields.location = string(value)
	case is(simulatedHeader):
		r.fields.simulated = true
	case r.fields.status != http.StatusOK:
		r.fields.retry.read(string(name), string(value))
	}
}

func (r *response) endHead() {
	status := r.fields.status
	if status/100 == 1 && status != http.StatusSwitchingProtocols {
		r.next = statusLine
		return
	}
	r.head(r.fields)
	switch {
	case status == http.StatusSwitchingProtocols:
		r.next, r.closes = complete, true
	case status == http.StatusNoContent || status == http.StatusNotModified:
		r.next = complete
	case r.chunked:
		r.next = sizeLine
	case !r.sized:
		r.next = openBody
	case r.left > 0:
		r.next = sizedBody
	default:
		r.next = complete
	}
}

func (r *response) pieceSize(line []byte) {
	const mostDigits = 16
	var size uint64
	i := 0
	for ; i < len(line) && i < mostDigits && hexValue(line[i]) >= 0; i++ {
		size = size<<4 | uint64(hexValue(line[i]))
	}
	// An extension may follow the size.
	if i == 0 || i < len(line) && line[i] != ';' && len(bytes.Trim(line[i:], " \t")) > 0 {
		r.malformed("a piece of the body has no size", line)
		return
	}
	// No body is read past maxBody, so a larger size need not be exact.
	r.next, r.left = pieceData, int64(min(size, 2*maxBody))
	if size == 0 {
		r.next = trailerLine
	}
}
