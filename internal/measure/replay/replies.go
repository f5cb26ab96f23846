package replay

import (
	"cmp"
	"fmt"
	"regexp"
	"time"

	"github.com/infersweep/infersweep/internal/measure/load/metrics"
	"github.com/infersweep/infersweep/internal/measure/replay/schedule"
	"github.com/infersweep/infersweep/internal/measure/stream"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/upstream/agentic"
)

// A reply is what was seen of one request.
type reply struct {
	send schedule.Send
	*metrics.Request
	session   string
	messages  int
	over      time.Duration // when its slot was free again
	simulated bool
}

const overflow stream.Outcome = "context_overflow"

// overflowWords are AIPerf's, and llama.cpp's "context size".
var overflowWords = regexp.MustCompile(`(?i)context length|maximum context|context_length_exceeded|prompt is too long|context size`)

func (r *reply) outcome() stream.Outcome {
	switch {
	case r.Failure == nil:
		return stream.OK
	case overflowWords.MatchString(r.Failure.Message):
		return overflow
	}
	return r.Failure.Outcome
}

func advice(f *metrics.Failure) string {
	if overflowWords.MatchString(f.Message) {
		return "give the engine the context that `infersweep replay --describe` shows and room for its chat template, leave out long traces with --max-context-length, or scale them down with --block-size"
	}
	return f.Advice()
}

func ms(d time.Duration) agentic.Figure { return agentic.Known(float64(d) / float64(time.Millisecond)) }

func (r *reply) line(origin time.Time) agentic.Line {
	t, q := r.send.Tree, r.send.Request()
	s, phase := t.Streams[q.Stream], agentic.Warmup
	if r.send.Phase == schedule.Measuring {
		phase = agentic.Profiling
	}
	l := agentic.Line{Metadata: agentic.Metadata{
		Stream: s.ID, Turn: q.Turn, Phase: &phase, StartNS: origin.Add(r.Start).UnixNano(), EndNS: origin.Add(r.End).UnixNano(),
		Session: r.session, Trace: t.ID, Lane: new(r.send.Slot), Play: new(r.send.Count), Priming: r.send.Phase == schedule.Priming,
	}}
	if s.Parent >= 0 {
		l.Metadata.Parent = t.Streams[s.Parent].ID
	}
	f := &l.Metrics
	f.PlannedInput, f.AskedOutput, f.SendLagMS = agentic.Known(r.Planned), agentic.Known(r.Output), ms(r.Start-r.Ready)
	f.Blocks, f.HitBlocks = agentic.Known(q.Blocks), agentic.Known(q.Hits)
	if r.Failure != nil {
		l.Error = map[string]any{"type": string(r.outcome()), "code": r.Failure.Status, "message": r.Failure.Message}
		return l
	}
	in, out := r.Counts()
	f.Input, f.Output = agentic.Known(in), agentic.Known(out)
	if r.Cached >= 0 {
		f.Cached = agentic.Known(r.Cached)
	}
	if r.First > 0 {
		f.TTFTMS, f.LatencyMS = ms(r.First-r.Start), ms(r.Last-r.Start)
	}
	if out > 1 {
		f.ITLMS, f.FullITLMS = ms((r.Last-r.First)/time.Duration(out-1)), ms((r.over-r.First)/time.Duration(out-1))
	}
	return l
}

// observations are all that a run has seen. They hold no tree.
type observations struct {
	lines []agentic.Line
	// The rest is of the measurement alone.
	requests     []*metrics.Request
	outcomes     map[stream.Outcome]int
	blocks, hits int
	prompts      promptCounts
	// firstOverflow and firstError are examples for a reason.
	firstOverflow, firstError *metrics.Failure
	lastToken                 time.Duration

	simulated, interrupted bool
	stopped                *model.Reason
}

// fewestToStop is how many requests must have failed before their share ends a run early.
const fewestToStop = 20

// add counts a reply, and returns a reason if the run cannot go on.
func (o *observations) add(r *reply, origin time.Time, mostErrors float64) *model.Reason {
	outcome := r.outcome()
	o.simulated = o.simulated || r.simulated
	if outcome != stream.Cancelled {
		o.lines = append(o.lines, r.line(origin))
	}
	if r.send.Phase != schedule.Measuring {
		// An overflow after priming only ends its session, as it would later.
		endsSession := outcome == overflow && r.send.Phase == schedule.WarmingUp
		if r.Failure == nil || outcome == stream.Cancelled || endsSession || r.send.Request().Stream != 0 {
			return nil
		}
		return new(r.Failure.WarmUpReason(fmt.Sprintf("the warm-up of trace %q", r.send.Tree.ID), advice(r.Failure)))
	}
	if o.outcomes == nil {
		o.outcomes = map[stream.Outcome]int{}
	}
	o.outcomes[outcome]++
	o.prompts.add(r)
	o.requests, o.lastToken = append(o.requests, r.Request), max(o.lastToken, r.Last)
	switch outcome {
	case stream.OK:
		o.blocks, o.hits = o.blocks+r.send.Request().Blocks, o.hits+r.send.Request().Hits
	case overflow:
		o.firstOverflow = cmp.Or(o.firstOverflow, r.Failure)
	case stream.Cancelled:
	default:
		o.firstError = cmp.Or(o.firstError, r.Failure)
	}
	if o.failed() >= fewestToStop && o.share(o.failed()) > mostErrors {
		why := o.failures()
		why.Message = "stopped early: " + why.Message
		return &why
	}
	return nil
}

func (o *observations) finished() int       { return len(o.requests) - o.outcomes[stream.Cancelled] }
func (o *observations) failed() int         { return o.finished() - o.outcomes[stream.OK] }
func (o *observations) share(n int) float64 { return float64(n) / float64(o.finished()) }

func (o *observations) failures() model.Reason {
	code, example := "requests-failed", o.firstError
	if 2*o.outcomes[overflow] > o.failed() {
		code, example = "context-overflow", o.firstOverflow
	}
	return model.Reason{Code: code, Message: fmt.Sprintf("%d of %d requests failed: %s", o.failed(), o.finished(), example.Message), Fix: advice(example)}
}
