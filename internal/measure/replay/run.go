package replay

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/measure/load/metrics"
	"github.com/infersweep/infersweep/internal/measure/replay/schedule"
	"github.com/infersweep/infersweep/internal/measure/replay/trace"
	"github.com/infersweep/infersweep/internal/measure/stream"
	"github.com/infersweep/infersweep/internal/measure/telemetry"
	"github.com/infersweep/infersweep/internal/model"
)

// A run is one replay in progress. Only send runs beside its loop.
type run struct {
	*Plan
	target   Target
	client   *stream.Client
	writer   *writer
	schedule *schedule.Schedule
	buffers  sync.Pool
	replies  chan *reply
	// cancel ends the requests in flight.
	cancel context.CancelFunc
	// origin is the zero of the schedule's clock, and began the measurement's start on it.
	origin time.Time
	began  time.Duration
	// deadline is when the requests in flight are given up, or 0.
	deadline time.Duration

	watch *load.Watch // nil before the measurement
	poll  *telemetry.Poll
	observations
	total  int // the corpus's requests, if it is played once
	chunks int64
	err    error
}

// Run plays the corpus. It calls progress, which may be nil, about five times a second.
//
// An error means that nothing could be measured. Requests that fail, a warm-up
// that fails and the end of ctx all give a measurement, whose verdict says so.
func (p *Plan) Run(ctx context.Context, target Target, progress func(load.Progress)) (*Measurement, error) {
	s := p.Spec
	r := &run{Plan: p, target: target, replies: make(chan *reply, s.Sessions), deadline: s.WarmupLimit}
	var err error
	if r.writer, err = p.newWriter(); err != nil {
		return nil, err
	}
	if err := load.CheckStreams(s.Sessions); err != nil {
		return nil, err
	}
	if err := target.Meter.Approve(r.estimate); err != nil {
		return nil, err
	}
	feed := p.startFeed()
	defer feed.stop()
	if r.client, err = target.Connect(ctx, endpoint.ChatRoute, stream.Config{API: stream.Chat, IdleTimeout: s.IdleTimeout}, s.Sessions); err != nil {
		return nil, err
	}
	defer r.client.Close()
	options := schedule.Options{Sessions: s.Sessions, Once: s.Once, Warmups: s.Warmups, Duration: s.Duration, TimeScale: s.TimeScale, Seed: s.Seed}
	r.schedule = schedule.New(options, func() *trace.Tree {
		t, more := <-feed.trees
		if !more {
			r.err = feed.err
		}
		return t
	})
	if s.Once {
		r.total = p.Corpus.Describe(0).Requests
	}
	r.origin = time.Now()
	r.loop(ctx, progress)
	m, err := r.measurement(ctx)
	if err := cmp.Or(r.err, err); err != nil {
		return nil, err
	}
	return m, nil
}

func (r *run) now() time.Duration { return time.Since(r.origin) }

func (r *run) loop(ctx context.Context, progress func(load.Progress)) {
	requests, cancel := context.WithCancel(ctx)
	defer cancel()
	r.cancel = cancel
	timer, ticks, interrupt := time.NewTimer(time.Hour), time.Tick(200*time.Millisecond), ctx.Done()
	defer timer.Stop()
	for {
		r.checkLimits()
		for _, send := range r.schedule.Due(r.now()) {
			go func() { r.replies <- r.send(requests, send) }()
		}
		switch r.schedule.Phase() {
		case schedule.Over:
			return
		case schedule.Warm:
			r.beginMeasurement(ctx)
			continue
		}
		wake, ok := r.schedule.Wake()
		if !ok {
			wake = cmp.Or(r.deadline, r.now()+time.Hour)
		}
		timer.Reset(wake - r.now())
		select {
		case reply := <-r.replies:
			r.ended(reply)
			for range len(r.replies) {
				r.ended(<-r.replies)
			}
		case <-timer.C:
		case <-ticks:
			if progress != nil {
				progress(r.progress())
			}
		case <-interrupt:
			interrupt, r.interrupted = nil, true
			r.halt(nil)
		}
	}
}

// halt ends the run now. The first reason stands.
func (r *run) halt(why *model.Reason) {
	r.stopped, r.deadline = cmp.Or(r.stopped, why), 0
	r.schedule.Stop()
	r.cancel()
}

func (r *run) checkLimits() {
	late := r.deadline > 0 && r.now() >= r.deadline
	switch {
	case late && r.watch == nil:
		r.halt(&model.Reason{
			Code: "warm-up-failed", Message: fmt.Sprintf("the warm-up did not end within %v", r.Spec.WarmupLimit),
			Fix: "lower the concurrency, or raise warmup-timeout",
		})
	case late, r.err != nil:
		r.halt(nil)
	}
}

func (r *run) beginMeasurement(ctx context.Context) {
	if r.OnWarm != nil {
		r.OnWarm()
	}
	r.poll = telemetry.StartPoll(ctx, r.target.Metrics...)
	_ = r.client.Open(ctx, r.Spec.Sessions) // each request says so if the server has gone
	runtime.GC()                            // now, and not in the first wave
	r.watch, r.began, r.deadline, r.chunks = load.StartWatch(), r.now(), 0, r.client.Chunks()
	if r.Spec.Duration > 0 {
		r.deadline = r.began + r.Spec.Duration + r.Spec.Grace
	}
	r.schedule.Measure(r.began)
}

func (r *run) send(ctx context.Context, send schedule.Send) *reply {
	in, asked := send.Tree.Lengths(send.Index, r.Spec.BlockSize)
	if send.Phase != schedule.Measuring {
		asked = 1
	}
	body, _ := r.buffers.Get().(*[]byte)
	// Growing it by appending would leave several times its size to collect.
	if room := r.writer.filler.bytesFor(in); body == nil || cap(*body) < room {
		body = new(make([]byte, 0, room+room/8))
	}
	defer r.buffers.Put(body)
	messages := send.Tree.Messages(send.Index)
	*body = r.writer.body((*body)[:0], send, messages, asked)
	header, session := r.writer.header(send)
	answer := r.client.DoWith(ctx, *body, header)

	q := metrics.Observe(&answer, r.origin)
	q.Planned, q.Output, q.Due, q.Ready = in, asked, send.Due, min(send.Due, q.Start)
	q.Shared = min(in, send.Request().Hits*cmp.Or(r.Spec.BlockSize, send.Tree.BlockSize))
	q.CountGaps(answer.Gaps)
	if refused := endpoint.RefusedFields(&answer, r.writer.fields); refused != nil {
		q.Failure.Fix = endpoint.RemovalFix(refused)
	}
	if answer.Outcome == stream.Empty && send.Phase != schedule.Measuring {
		q.Failure = nil // the one token of a warm-up may well be no text
	}
	// The reply's end may have lain unread for as long as the client lagged.
	return &reply{send, q, session, len(messages), max(q.Start, q.Last, q.End-answer.Lag), answer.Simulated}
}

func (r *run) ended(reply *reply) {
	r.schedule.Ended(reply.send, reply.over, reply.outcome() == overflow)
	if why := r.add(reply, r.origin, r.Spec.MostErrors); why != nil {
		r.halt(why)
	}
}

func (r *run) progress() load.Progress {
	p := load.Progress{WarmingUp: r.watch == nil, InFlight: r.schedule.InFlight(), Chunks: r.client.Chunks() - r.chunks, Elapsed: r.now() - r.began}
	if p.WarmingUp {
		p.Done, p.Total = len(r.lines), r.schedule.Unmeasured()
	} else {
		p.Done, p.Failed, p.Total, p.Limit = r.finished(), r.failed(), r.total, r.Spec.Duration
	}
	return p
}
