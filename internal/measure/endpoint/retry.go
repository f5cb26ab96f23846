package endpoint

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/infersweep/infersweep/internal/measure/stream"
)

// longestWait is the longest pause that a server may ask for. A request that is
// told to wait longer fails.
const longestWait = 15 * time.Minute

// A Retrier sends requests whose time is not measured, and tries again after a
// failure that may pass. It may be used from many goroutines, and a pause that
// the server asks of one holds back all.
type Retrier struct {
	// Attempts is the most tries for one request; 0 means 1.
	Attempts int
	// AnyFailure also tries again where the server calls the request wrong, as
	// one that is still starting may.
	AnyFailure bool
	// Interval, if not 0, replaces the growing waits between tries.
	Interval time.Duration
	// Wait sleeps until the time is over or ctx ends. Nil uses the clock.
	Wait func(ctx context.Context, d time.Duration)

	mu          sync.Mutex
	pausedUntil time.Time
}

// Do returns the last reply, and how many tries it took. Between tries it waits
// as long as the server asks, or else 1, 1, 2, 4 and then 8 seconds, as lm-eval does.
func (r *Retrier) Do(ctx context.Context, client *stream.Client, body []byte) (reply stream.Reply, attempts int) {
	r.wait(ctx, r.pause(0))
	for attempts = 1; ; attempts++ {
		reply = client.Do(ctx, body)
		if !r.mayPass(&reply) {
			return reply, attempts
		}
		asked := reply.Retry.After
		if asked > longestWait {
			reply.Message += fmt.Sprintf(" (it asks for a wait of %v)", asked.Round(time.Second))
			return reply, attempts
		}
		pause := r.pause(asked)
		if attempts >= r.Attempts || ctx.Err() != nil {
			return reply, attempts
		}
		r.wait(ctx, max(pause, cmp.Or(asked, r.Interval, time.Second<<min(max(attempts-2, 0), 3))))
	}
}

// pause holds back all requests for at least d, and returns how long they are held.
func (r *Retrier) pause(d time.Duration) time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	if until := now.Add(d); until.After(r.pausedUntil) {
		r.pausedUntil = until
	}
	return r.pausedUntil.Sub(now)
}

func (r *Retrier) wait(ctx context.Context, d time.Duration) {
	switch {
	case d <= 0:
	case r.Wait != nil:
		r.Wait(ctx, d)
	default:
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
}

// mayPass reports whether a reply is a failure that the same request may not meet again.
func (r *Retrier) mayPass(reply *stream.Reply) bool {
	switch outcome, advice := reply.Outcome, reply.Retry; {
	case outcome == stream.OK || outcome == stream.Empty || outcome == stream.Cancelled || advice.Forbidden:
		return false
	case outcome != stream.HTTPError || r.AnyFailure || advice.Wanted || advice.After > 0:
		return true
	}
	switch reply.Status {
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusTooEarly, http.StatusTooManyRequests:
		return true
	}
	return reply.Status >= http.StatusInternalServerError
}
