package load

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/measure/load/metrics"
	"github.com/infersweep/infersweep/internal/measure/load/prompts"
	"github.com/infersweep/infersweep/internal/measure/stream"
	"github.com/infersweep/infersweep/internal/model"
)

// Progress is how far a run has come.
type Progress struct {
	WarmingUp bool
	// Done counts the requests that have ended, the Failed ones too. Total is 0
	// when only the time ends the run.
	Done, Failed, Total, InFlight int
	Chunks                        int64
	// Limit is the time after which no request starts, or 0 for none.
	Elapsed, Limit time.Duration
}

// Run warms the server up and measures the point. It calls progress, which may
// be nil, from one goroutine at a time, about five times a second.
//
// An error means that nothing could be measured, as when the server cannot be
// reached. Requests that fail, a warm-up that fails and the end of ctx all give
// a measurement, whose verdict says so.
func (p *Plan) Run(ctx context.Context, server endpoint.Server, progress func(Progress)) (*Measurement, error) {
	if p.spent {
		return nil, errors.New("a plan can be run only once")
	}
	p.spent = true
	s := p.spec
	// The text is for counting tokens, should the server send no usage.
	cfg := stream.Config{API: s.API(), IdleTimeout: s.IdleTimeout, KeepText: s.Report.Detailed || p.tok != nil || p.hasConversations()}
	client, err := server.Connect(ctx, s.Endpoint, cfg, p.streams())
	if err != nil {
		return nil, err
	}
	defer client.Close()

	trace := &metrics.Trace{
		Concurrency: s.Concurrency, Rate: s.Rate, Burstiness: s.Burstiness, RateOnlySlows: s.RateOnlySlows,
		Chat: s.chat(), Warmed: s.Warmups > 0, LimitField: s.limitField(),
		IgnoreEOS: s.ignoresEOS(), CannotIgnoreEOS: (s.IgnoreEOS || !s.TakesIgnoreEOS()) && !s.ignoresEOS(),
		Tokenizer: s.Prompts.Tokenizer, OwnPrompts: s.Prompts.OwnText(), WantsHits: s.Prompts.SharedPrefix > 0 && !s.CacheOff,
		Salted: s.Prompts.Salt != "", Planned: len(p.measured) + laterTurns(p.measured), Cores: runtime.GOMAXPROCS(0),
		Conversations: p.hasConversations(), Scheduled: s.HasLog(), Priced: server.Meter != nil,
	}
	trace.ImagesLeftOut = p.leavesImagesOut(ctx, client)
	if err := p.warmUp(ctx, client, trace, progress); err != nil {
		return nil, err
	}
	if trace.Stopped == nil && ctx.Err() == nil {
		trace.Stopped = p.getReady(ctx, server, client)
	}
	if trace.Stopped != nil || ctx.Err() != nil {
		trace.Interrupted = ctx.Err() != nil
		return p.measurement(trace, time.Now()), nil
	}
	began, err := p.measure(ctx, client, trace, progress)
	if err != nil {
		return nil, err
	}
	if trace.WantsHits {
		trace.Cache = askCache(ctx, server)
	}
	answered := slices.ContainsFunc(trace.Requests, func(q *metrics.Request) bool { return q.Failure == nil })
	if answered && !s.Launched && len(s.LoRAModules) == 0 && !trace.Simulated {
		trace.Naming = server.Naming(ctx, s.Endpoint, s.ServedModel)
		trace.Simulated = trace.Naming.Mocked
	}
	var notes []model.Reason
	if s.Profile {
		notes = stopProfile(ctx, server)
	}
	return p.measurement(trace, began, notes...), nil
}

// warmUp sends the warm-up prompts in a closed loop. If too many fail, it gives
// the trace a reason to stop.
func (p *Plan) warmUp(ctx context.Context, client *stream.Client, trace *metrics.Trace, progress func(Progress)) error {
	if len(p.warmups) == 0 {
		return nil
	}
	w := &sender{client: client, spec: p.spec, count: len(p.warmups), slots: p.spec.Concurrency, warmingUp: true}
	w.laterCount, w.lineFields = laterTurns(p.warmups), p.lineFields()
	w.request = func(i int, buf *[]byte) (request, error) { return p.stock.take(&p.warmups[i], buf) }
	if err := w.run(ctx, progress); err != nil {
		return err
	}
	trace.Simulated, p.refused = w.simulated, w.refused
	if f := w.firstFailure; metrics.TooManyFailures(w.failed, w.count) {
		trace.Stopped = new(f.WarmUpReason("the warm-up", f.Advice()))
	}
	return nil
}

// getReady starts the profiler and replaces the connections that the server has
// closed. It returns a reason if either fails.
func (p *Plan) getReady(ctx context.Context, server endpoint.Server, client *stream.Client) *model.Reason {
	if p.spec.Profile {
		body := []byte(`{"num_steps":1,"merge_profiles":true,"profile_by_stage":true}`)
		if _, err := server.Call(ctx, http.MethodPost, "/start_profile", body); err != nil && ctx.Err() == nil {
			return &model.Reason{Code: "no-profiler", Message: err.Error(), Fix: "start the engine with its profiler on, or drop --profile"}
		}
	}
	if p.OnWarm != nil {
		p.OnWarm()
	}
	runtime.GC() // now, and not in the first wave
	if err := client.Open(ctx, p.streams()); err != nil && ctx.Err() == nil {
		return &model.Reason{Code: "unreachable", Message: err.Error(), Fix: diag.Fix(err)}
	}
	return nil
}

// stopProfile returns a note if the profiler did not stop, which costs no figure.
func stopProfile(ctx context.Context, server endpoint.Server) []model.Reason {
	limit := 30 * time.Minute // the engine writes its trace first
	if ctx.Err() != nil {
		ctx, limit = context.WithoutCancel(ctx), 2*time.Second
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if _, err := server.Call(ctx, http.MethodPost, "/stop_profile", nil); err != nil {
		return []model.Reason{{Code: "profiler-running", Message: fmt.Sprintf("the profiler may still run: %v", err)}}
	}
	return nil
}

// measure sends the measured requests, fills in the trace, and returns when it began.
func (p *Plan) measure(ctx context.Context, client *stream.Client, trace *metrics.Trace, progress func(Progress)) (time.Time, error) {
	s := p.spec
	w := &sender{client: client, spec: s, count: len(p.measured), slots: s.Concurrency, limit: s.Duration, keepText: s.Report.Detailed, rule: p.stopRule()}
	w.laterCount, w.lineFields = laterTurns(p.measured), p.lineFields()
	w.request = func(i int, buf *[]byte) (request, error) { return p.stock.take(&p.measured[i], buf) }
	if s.Rate > 0 {
		w.gap = p.gaps()
	}
	if s.endless() {
		stop := p.keepBuilding(w)
		defer stop()
	}
	watch := StartWatch()
	err := w.run(ctx, progress)
	trace.Pauses, trace.CPU = watch.Stop(w.began)

	trace.Requests, trace.Simulated = w.sent(), trace.Simulated || w.simulated
	p.refused = w.refused
	for _, q := range trace.Requests {
		trace.Duration = max(trace.Duration, q.End)
		p.countOutput(q)
	}
	trace.Stop = w.stop
	endedAsPlanned := w.timeUp || w.stop != nil && w.cancelled == 0
	if w.count == 0 || endedAsPlanned {
		trace.Planned = len(trace.Requests)
	}
	// An interrupt that came after the last reply has cost nothing.
	trace.Interrupted = ctx.Err() != nil && (w.cancelled > 0 || !endedAsPlanned && len(trace.Requests) != w.planned())
	return w.began, err
}

// countOutput counts a reply by the tokenizer if the server did not.
func (p *Plan) countOutput(q *metrics.Request) {
	if q.Failure == nil && q.ServerOutput <= 0 && q.Items == 0 && p.tok != nil {
		q.CountedOutput = int32(len(p.tok.Encode(nil, q.Text)))
	}
}

// keepBuilding lifts the sender's count, and builds the requests past the
// planned ones a wave ahead of their need. A sender that has to wait for one
// shows that as its lag.
func (p *Plan) keepBuilding(w *sender) (stop func()) {
	type built struct {
		request
		err error
	}
	const mostAhead = 1024
	ready, done := make(chan built, min(mostAhead, p.streams())), make(chan struct{})
	var group sync.WaitGroup
	builders := max(1, runtime.GOMAXPROCS(0)/2)
	for first := range builders {
		group.Go(func() {
			for i := len(p.measured) + first; ; i += builders {
				var b built
				var prompt prompts.Prompt
				if prompt, b.err = p.set.At(i); b.err == nil {
					b.request, b.err = p.request(i, prompt)
				}
				select {
				case ready <- b:
				case <-done:
					return
				}
			}
		})
	}
	planned := w.request
	w.count, w.request = 0, func(i int, buf *[]byte) (request, error) {
		if i < len(p.measured) {
			return planned(i, buf)
		}
		b := <-ready
		return b.request, b.err
	}
	return func() { close(done); group.Wait() }
}
