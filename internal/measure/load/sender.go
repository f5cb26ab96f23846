package load

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/measure/load/metrics"
	"github.com/infersweep/infersweep/internal/measure/stream"
)

// hopelessStreak is how many requests must fail in a row before a point that
// has failed already is cut short.
const hopelessStreak = 8

// A sender sends one batch of requests, in order.
type sender struct {
	client *stream.Client
	spec   Spec
	// request returns request i. It may build the body in buf.
	request    func(i int, buf *[]byte) (request, error)
	count      int           // 0 for no end
	laterCount int           // of the turns that follow those requests
	limit      time.Duration // of sending; 0 for none
	slots      int           // 0 for no cap
	// gap draws the seconds to the next arrival. It is nil in a closed loop.
	gap                 func() float64
	warmingUp, keepText bool
	// lineFields names the fields that a file adds to the bodies.
	lineFields ordered.Object
	// rule, if set, may end the batch before its count.
	rule *metrics.StopRule

	began time.Time
	// halted ends the sending, and leaves the open requests to finish.
	halted context.Context
	halt   context.CancelFunc

	mu                              sync.Mutex
	requests                        []*metrics.Request // nil until ended
	later                           []*metrics.Request // the turns that follow those, once ended
	dueSeconds                      float64            // of the next
	started, ended                  int
	failed, cancelled, failedInARow int
	refused                         []string // the fields that the server turned down
	firstFailure                    *metrics.Failure
	stop                            *metrics.Stop
	simulated, timeUp               bool
	err                             error
}

// run returns when every request that was sent has ended.
func (w *sender) run(ctx context.Context, progress func(Progress)) error {
	w.halted, w.halt = context.WithCancel(ctx)
	defer w.halt()
	if w.warmingUp {
		ctx = w.halted // nobody needs the rest of a warm-up that has failed
	}
	chunksBefore := w.client.Chunks()
	w.began = time.Now()
	if progress != nil {
		defer every(200*time.Millisecond, func() { progress(w.progress(chunksBefore)) })()
	}
	var group sync.WaitGroup
	if w.slots == 0 {
		for i, due, ok := w.next(); ok && w.await(due); i, due, ok = w.next() {
			group.Go(func() { w.send(ctx, i, due, due, new([]byte)) })
		}
	}
	for range min(w.slots, cmp.Or(w.count, w.slots)) {
		group.Go(func() { w.fillSlot(ctx) })
	}
	group.Wait()
	return w.err
}

// fillSlot sends one request after another.
func (w *sender) fillSlot(ctx context.Context) {
	var free time.Duration
	var buf []byte
	for i, due, ok := w.next(); ok && w.await(due); i, due, ok = w.next() {
		free = w.send(ctx, i, due, max(due, free), &buf)
	}
}

// next claims the next request, unless the batch is over.
func (w *sender) next() (i int, due time.Duration, ok bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	i, due = len(w.requests), time.Duration(min(w.dueSeconds*float64(time.Second), math.MaxInt64/2))
	if w.halted.Err() != nil || w.count > 0 && i == w.count {
		return 0, 0, false
	}
	if w.limit > 0 && max(due, time.Since(w.began)) >= w.limit {
		w.timeUp = true
		return 0, 0, false
	}
	if w.rule != nil && w.stop == nil {
		w.stop = w.rule.Look(w.requests)
	}
	if w.stop != nil {
		return 0, 0, false
	}
	w.requests = append(w.requests, nil)
	if w.gap != nil {
		w.dueSeconds += w.gap()
	}
	return i, due, true
}

// await sleeps until a request is due, and reports whether it is still wanted.
func (w *sender) await(due time.Duration) bool {
	wait := due - time.Since(w.began)
	if wait <= 0 {
		return true
	}
	select {
	case <-time.After(wait):
		return true
	case <-w.halted.Done():
		return false
	}
}

// send sends request i, and returns when its slot became free.
func (w *sender) send(ctx context.Context, i int, due, ready time.Duration, buf *[]byte) time.Duration {
	q, err := w.request(i, buf)
	if !w.begin(err) {
		return ready
	}
	reply := w.client.Do(ctx, q.firstBody())
	reply.Expect(w.spec.results(q.Items))
	r := w.observe(&reply)
	r.Lengths, r.Due, r.Ready = q.Lengths, due, min(ready, r.Start)
	w.record(i, r, reply.Simulated)
	if q.later > 0 && r.Failure == nil {
		return w.converse(ctx, i, q, reply, freeAfter(r, &reply))
	}
	return freeAfter(r, &reply)
}

// begin counts a request as started, and reports whether it could be built.
func (w *sender) begin(err error) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.started++
	w.err = cmp.Or(w.err, err)
	if err != nil {
		w.halt()
	}
	return err == nil
}

// freeAfter is when a reply ended. That may have lain unread for as long as the client lagged.
func freeAfter(r *metrics.Request, reply *stream.Reply) time.Duration {
	return max(r.Start, r.Last, r.End-reply.Lag)
}

// observe keeps what the figures need of a reply.
func (w *sender) observe(reply *stream.Reply) *metrics.Request {
	r := metrics.Observe(reply, w.began)
	r.Chat = w.spec.chat()
	if r.Failure != nil {
		w.noteRefusal(reply, r.Failure)
	}
	if !w.warmingUp {
		r.Gaps = reply.Gaps
		if w.keepText || r.ServerOutput <= 0 {
			r.Text = reply.Reasoning + reply.Text
		}
	}
	return r
}

// noteRefusal gives a failure the exact fix, if the server names fields that it does not take.
func (w *sender) noteRefusal(reply *stream.Reply, f *metrics.Failure) {
	fields := w.spec.refused(reply, w.lineFields)
	if len(fields) == 0 {
		return
	}
	f.Fix = endpoint.RemovalFix(fields)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.refused = fields
}

func (w *sender) record(i int, r *metrics.Request, simulated bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	r.Conversation = int32(i)
	if r.Turn == 0 {
		w.requests[i] = r
	} else {
		w.later = append(w.later, r)
	}
	w.simulated = w.simulated || simulated
	w.ended++
	switch f := r.Failure; {
	case f == nil:
		w.failedInARow = 0
	case f.Outcome == stream.Cancelled:
		w.cancelled++
	default:
		w.failed++
		w.failedInARow++
		w.firstFailure = cmp.Or(w.firstFailure, f)
		if w.hopeless(f) {
			w.halt()
		}
	}
}

// hopeless reports whether the batch has failed whatever follows, and more of
// it would only cost time. A server that sheds load is left to show how much.
func (w *sender) hopeless(f *metrics.Failure) bool {
	if !metrics.TooManyFailures(w.failed, cmp.Or(w.planned(), w.started)) {
		return false
	}
	return w.warmingUp || f.Outcome == stream.Timeout || w.failedInARow >= hopelessStreak && (f.Status != http.StatusTooManyRequests || w.count == 0)
}

// sent returns the requests that went out. Call it after run.
func (w *sender) sent() []*metrics.Request {
	return withLaterTurns(slices.DeleteFunc(w.requests, func(r *metrics.Request) bool { return r == nil }), w.later)
}

func (w *sender) progress(chunksBefore int64) Progress {
	w.mu.Lock()
	defer w.mu.Unlock()
	return Progress{
		WarmingUp: w.warmingUp, Done: w.ended - w.cancelled, Failed: w.failed, Total: w.planned(), InFlight: w.started - w.ended,
		Chunks: w.client.Chunks() - chunksBefore, Elapsed: time.Since(w.began), Limit: w.limit,
	}
}

// every calls f now, then at each interval from a goroutine, and a last time in stop.
func every(interval time.Duration, f func()) (stop func()) {
	done := make(chan struct{})
	var group sync.WaitGroup
	group.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			f()
			select {
			case <-ticker.C:
			case <-done:
				f()
				return
			}
		}
	})
	return func() { close(done); group.Wait() }
}
