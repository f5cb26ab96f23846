package stream

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// An Outcome says how a request ended. Only [OK] may enter a figure.
type Outcome string

// The outcomes. Where several hold, the server's own account (HTTPError,
// StreamError, Aborted) wins over what then became of the connection.
const (
	OK           Outcome = "ok"            // a whole reply with output
	HTTPError    Outcome = "http_error"    // a status other than 200, redirects too
	StreamError  Outcome = "stream_error"  // an error event after status 200
	Aborted      Outcome = "aborted"       // the finish reason "abort", or one like it
	CutOff       Outcome = "cut_off"       // the reply or its connection ended early
	Empty        Outcome = "empty"         // a whole reply with no output
	ConnectError Outcome = "connect_error" // nothing was sent
	Timeout      Outcome = "timeout"       // no event within Config.IdleTimeout
	Cancelled    Outcome = "cancelled"     // the context ended, or the client was closed
	TooLarge     Outcome = "too_large"     // past a limit of size
	Malformed    Outcome = "malformed"     // not HTTP, or not the JSON of a completion
)

// A Count is a number that the server may not have given.
type Count struct {
	N     int
	Known bool
}

// Usage is the server's count of tokens, from the last usage object it sent.
type Usage struct {
	Prompt, Completion, Cached Count
	// Reasoning is the part of Completion that was reasoning.
	Reasoning, Total Count
}

// includeReasoning mends the count of a server that leaves reasoning out of the
// completion, as its total shows.
func (u *Usage) includeReasoning() {
	if u.Completion.Known && u.Total.N == u.Prompt.N+u.Completion.N+u.Reasoning.N {
		u.Completion.N += u.Reasoning.N
	}
}

// A Gap is the time between two chunks in nanoseconds. It takes four bytes,
// since a run keeps one for every chunk, and is exact to seven digits.
type Gap float32

// Duration returns g as a duration.
func (g Gap) Duration() time.Duration { return time.Duration(g) }

// A Reply is all that was seen of one request. One that failed still holds
// what came before the failure.
type Reply struct {
	Outcome Outcome
	// Status is 0 if no response head came.
	Status int
	// Message is the server's own account of a failure, or else ours. Secrets
	// are removed. It may hold control characters: [Reply.Err] quotes them.
	Message string

	// Start is the time just before the request's write, on an open connection.
	// First and Last are the times of the first and last chunk, and are zero if
	// there was none. End is when the reply was over. Start and End are always
	// set, and all four carry the monotonic clock.
	Start, First, Last, End time.Time
	// Gaps holds the Chunks-1 times between successive chunks.
	Gaps []Gap
	// Connect is the time spent before Start on opening a connection, or 0 if
	// one was open.
	Connect time.Duration
	// Resent says that the request went out twice, since a kept connection closed
	// before any byte of a reply. Lost is the time that the first try took.
	Resent bool
	Lost   time.Duration
	// Retry is what the response's head says about trying again.
	Retry RetryAdvice

	// Events counts data events other than [DONE]; Chunks, those with output.
	// A reply that was not streamed has no events and one chunk.
	Events, Chunks int
	// Items counts the embeddings or scores of a reply that has no tokens.
	Items        int
	Usage        Usage
	FinishReason string
	// NativeFinishReason is the provider's own, where a gateway passes it on.
	NativeFinishReason string
	// Model is the name that the reply gives its model, or "".
	Model string
	// Unknown counts the chunks whose output has a shape that we cannot read.
	Unknown int
	// Audit compares Usage with what the stream held.
	Audit Audit
	// Text and Reasoning are kept only with Config.KeepText.
	Text, Reasoning string
	// Body is the first 16 MiB of the response's body, and is kept only with Config.KeepBody.
	Body []byte
	// Streamed is false if the server answered with one JSON document, whose
	// first token has no time of its own.
	Streamed bool
	// Simulated says that the response had the header X-Infersweep-Simulated.
	Simulated bool

	// Stamped counts the chunks whose time is the kernel's receive time. The
	// rest have the clock at their read, which includes the client's delay.
	Stamped int
	// Lag is the longest wait from the kernel's receive time to our read. It is
	// no error by itself, since the time of a chunk does not include it.
	Lag time.Duration
	// Merged counts the chunks that shared a read with a later chunk, and so
	// took its time. Either they were sent together or the client fell behind.
	Merged int

	fix string
}

// Answer returns the reply's content or, if it has none, its reasoning. It needs
// Config.KeepText. A whole reply that says nothing is the answer "".
func (r *Reply) Answer() (string, error) {
	if r.Outcome != OK && r.Outcome != Empty {
		return "", r.Err()
	}
	if strings.TrimSpace(r.Text) != "" {
		return r.Text, nil
	}
	if r.Unknown > 0 {
		return "", diag.WithFix(errors.New("the reply's output has a shape that infersweep cannot read"),
			"have the server send its answer as content")
	}
	return cmp.Or(r.Reasoning, r.Text), nil
}

// Err returns nil for [OK]. Otherwise it describes the failure in one line that
// is safe to print, with advice for [diag.Fix] where there is some.
func (r *Reply) Err() error {
	var err error
	switch r.Outcome {
	case OK:
		return nil
	case HTTPError:
		err = fmt.Errorf("the server answered %d %s", r.Status, http.StatusText(r.Status))
		if r.Message != "" {
			err = fmt.Errorf("%w: %q", err, r.Message)
		}
	case StreamError:
		err = fmt.Errorf("the server sent an error after %d chunks: %q", r.Chunks, r.Message)
	default:
		err = fmt.Errorf("%s", printable(r.Message))
	}
	if r.fix != "" {
		return diag.WithFix(err, "%s", r.fix)
	}
	return err
}
