package stream

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// The limits that the package comment states.
const (
	maxHead  = 64 << 10
	maxEvent = 16 << 20
	maxBody  = 1 << 30
	// Of an error's body, reading stops here.
	maxErrorBody = 64 << 10
)

// A head holds what matters of a response's status line and headers.
type head struct {
	status      int
	eventStream bool
	simulated   bool
	location    string
	retry       RetryAdvice
}

const simulatedHeader = "X-Infersweep-Simulated"

// closesUnannounced reports whether a server, known by its Server header, closes
// the connection just after a stream that it had promised to keep alive. The
// next request would race with that.
func closesUnannounced(server string) bool { return server == "llama.cpp" }

func isEventStream(contentType string) bool {
	mediaType, _, _ := strings.Cut(contentType, ";")
	return strings.EqualFold(strings.TrimSpace(mediaType), "text/event-stream")
}

// A scanner turns the body of a response into a [Reply]. A connection keeps one
// for all its requests, so that its buffers are reused.
type scanner struct {
	api      API
	keepText bool
	keepBody bool
	live     *atomic.Int64

	event           event
	gaps            []Gap
	blanks          []blank
	text, reasoning []byte
	whole           []byte // a body that is no event stream
	sse             sse
	// model is the last name of a model that came, and modelAsWritten has its escapes.
	model, modelAsWritten string
	scanState
}

// scanState is the part of a scanner that starts from zero with each request.
type scanState struct {
	at       time.Time // when the bytes being scanned came
	stamped  bool      // at is the kernel's time
	inRead   int       // chunks in the bytes being scanned
	size     int64
	progress time.Time // of the last event
	reply    Reply
	done     bool // [DONE] came
	location string
	failed   bool // the server sent an error, whose words are in reply.Message

	begun     bool // an event with a choice came
	hasDeltas bool // one had the shape of chat
	reused    Count
	counts    typedUsage
	edges
	evidence evidence

	// fault is why we stopped reading, or "".
	fault        Outcome
	faultMessage string
}

func (c *Client) newScanner() scanner {
	return scanner{api: c.endpoint.API, keepText: c.endpoint.KeepText, keepBody: c.endpoint.KeepBody, live: &c.chunks}
}

// begin readies s for the next request.
func (s *scanner) begin() {
	s.gaps, s.text, s.reasoning, s.whole = s.gaps[:0], s.text[:0], s.reasoning[:0], s.whole[:0]
	if !s.api.Pools() { // only there is every reply one large document
		s.whole = nil
	}
	s.blanks = s.blanks[:0]
	s.sse = sse{partial: s.sse.partial[:0]}
	s.scanState = scanState{}
}

// started gives the time of the request's write.
func (s *scanner) started(at time.Time) { s.reply.Start, s.at, s.progress = at, at, at }

// received gives the time of the bytes that follow. Time never runs backwards.
func (s *scanner) received(at time.Time, stamped bool) {
	if at.After(s.at) {
		s.at = at
	}
	s.stamped, s.inRead = stamped, 0
}

func (s *scanner) head(h head) {
	s.reply.Status, s.reply.Simulated, s.location = h.status, h.simulated, h.location
	s.reply.Retry = h.retry
	s.reply.Streamed = h.eventStream && h.status == http.StatusOK && !s.api.Pools()
}

// body takes the next bytes of the body, less any chunked framing.
func (s *scanner) body(p []byte) {
	if len(p) == 0 || s.stopped() {
		return
	}
	ok := s.reply.Status == http.StatusOK
	if ok && s.size == 0 && (p[0] == 'd' || p[0] == ':') && !s.api.Pools() {
		s.reply.Streamed = true // events under another content type
	}
	s.size += int64(len(p))
	if s.keepBody && s.size <= maxEvent {
		s.reply.Body = append(s.reply.Body, p...)
	}
	switch {
	case s.size > maxBody:
		s.stop(TooLarge, "the response is larger than 1 GiB")
	case s.reply.Streamed:
		before := s.reply.Chunks
		s.scanLines(p)
		s.live.Add(int64(s.reply.Chunks - before))
	case ok && s.size > maxPooled:
		s.stop(TooLarge, "the response is larger than 128 MiB")
	case ok && s.size > maxEvent && !s.api.Pools():
		s.stop(TooLarge, "the response is not streamed, and is larger than 16 MiB")
	case !ok && s.size > maxErrorBody:
		s.whole = append(s.whole, p[:maxErrorBody-len(s.whole)]...)
		s.stop(TooLarge, "")
	default:
		s.whole = append(s.whole, p...)
	}
}

// stop records why the rest of the response will not be read. The first reason
// stands.
func (s *scanner) stop(why Outcome, message string) {
	if !s.stopped() {
		s.fault, s.faultMessage = why, message
	}
}

func (s *scanner) stopped() bool { return s.fault != "" }

// lost stops at a connection that ended, with err or else cleanly.
func (s *scanner) lost(err error) {
	message := fmt.Sprintf("the connection closed after %d chunks, before the response's end", s.reply.Chunks)
	if s.reply.Status == 0 {
		message = "the connection closed before any response"
	}
	if err != nil {
		message += ": " + bare(err).Error()
	}
	s.stop(CutOff, message)
}

func (s *scanner) timedOut(limit time.Duration) {
	s.stop(Timeout, fmt.Sprintf("no event came for %v, after %d chunks", limit, s.reply.Chunks))
}

// refuse stops at a document that [event.parse] did not find OK.
func (s *scanner) refuse(why Outcome, what string, doc []byte) {
	switch why {
	case Malformed:
		s.stop(why, fmt.Sprintf("%s is not a JSON object: %s", what, bytes.TrimSpace(doc)))
	case TooLarge:
		s.stop(why, fmt.Sprintf("%s nests deeper than %d levels", what, maxDepth))
	}
}

func (s *scanner) serverError(doc []byte) {
	if !s.failed {
		s.failed, s.reply.Message = true, ServerMessage(doc)
	}
}

// document takes the data of one event. Unless it returns OK, it did nothing.
func (s *scanner) document(doc []byte) Outcome {
	if s.api.typed() {
		return s.typedDocument(doc)
	}
	e := &s.event
	if why := e.parse(doc); why != OK {
		if !isDone(doc) {
			return why
		}
		s.done = true
		return OK
	}
	s.take(e, doc)
	return OK
}

func isDone(doc []byte) bool { return string(bytes.TrimSpace(doc)) == "[DONE]" }

// take adds the event that was parsed from doc to the reply.
func (s *scanner) take(e *event, doc []byte) {
	s.reply.Events++
	s.progress = s.at
	if e.failed {
		s.serverError(doc)
	}
	if e.hasUsage {
		s.reply.Usage = e.usage
	}
	s.reused = larger(s.reused, e.reused)
	if len(e.model) > 0 {
		s.nameModel(e.model)
	}
	if e.choice {
		s.choice(e)
	}
}

// nameModel allocates only when the name differs from the connection's last.
func (s *scanner) nameModel(name []byte) {
	if string(name) != s.modelAsWritten {
		s.model, s.modelAsWritten = string(appendUnquoted(nil, name)), string(name)
	}
	s.reply.Model = s.model
}

// finish returns the reply once its body has ended, or s has stopped.
func (s *scanner) finish(end time.Time) Reply {
	r := &s.reply
	before := r.Chunks
	if r.Status == http.StatusOK && !s.stopped() {
		s.endBody()
	}
	r.Usage.includeReasoning()
	r.Usage.Cached = larger(r.Usage.Cached, s.reused)
	s.settleChunks()
	r.Audit = s.audit()
	r.Audit.Held = heldAtStart(s.gaps)
	s.live.Add(int64(r.Chunks - before))
	r.Outcome, r.Message = s.outcome()
	r.End, r.Text, r.Reasoning = end, string(s.text), string(s.reasoning)
	if len(s.gaps) > 0 {
		r.Gaps = slices.Clone(s.gaps)
	}
	return *r
}

// endBody scans what a body that ended properly has left over.
func (s *scanner) endBody() {
	switch {
	case s.api.Pools():
		s.endPooled()
	case s.reply.Streamed:
		s.endStream()
	case s.api.typed():
		s.stop(Malformed, "the response is no stream of events: "+ServerMessage(s.whole))
	default:
		s.refuse(s.document(s.whole), "the response", s.whole)
		s.done, s.reply.Events = true, 0
	}
}

func (s *scanner) endStream() {
	// A last line that lacks its line end counts if it is whole.
	s.line(s.sse.partial)
	if s.sse.errorType {
		s.endEvent()
	} else if len(bytes.TrimSpace(s.sse.multiline)) > 0 && s.document(s.sse.multiline) != OK {
		s.stop(CutOff, fmt.Sprintf("the stream ended inside an event, after %d chunks", s.reply.Chunks))
	}
}

func (s *scanner) outcome() (Outcome, string) {
	r := &s.reply
	switch {
	case r.Status/100 == 3 && s.location != "":
		return HTTPError, "moved to " + s.location
	case r.Status != 0 && r.Status != http.StatusOK:
		return HTTPError, ServerMessage(s.whole)
	case s.failed || r.finishedBy(errorReasons):
		return StreamError, cmp.Or(r.Message, "it gave no reason")
	case r.finishedBy(abortReasons):
		return Aborted, fmt.Sprintf("the server aborted the request after %d chunks", r.Chunks)
	case s.stopped():
		return s.fault, s.faultMessage
	case r.FinishReason == "" && (!s.done || r.Chunks == 0):
		return CutOff, fmt.Sprintf("the reply ended after %d chunks with no finish reason", r.Chunks)
	case r.Chunks == 0:
		return Empty, fmt.Sprintf("the reply has no output (finish reason %q)", r.FinishReason)
	}
	return OK, ""
}
