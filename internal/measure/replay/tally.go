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
	over      time.Duration // when its lane was free again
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
		Session: r.session, Trace: t.ID, Lane: new(r.send.Lane), Play: new(r.send.Count), Priming: r.send.Phase == schedule.Priming,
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

// A tally is all that a run has seen. It holds no tree.
type tally struct {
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

// hopeless is how many requests must have failed before their share ends a run early.
const hopeless = 20

// add counts a reply, and returns a reason if the run cannot go on.
func (t *tally) add(r *reply, origin time.Time, mostErrors float64) *model.Reason {
	outcome := r.outcome()
	t.simulated = t.simulated || r.simulated
	if outcome != stream.Cancelled {
		t.lines = append(t.lines, r.line(origin))
	}
	if r.send.Phase != schedule.Measuring {
		// An overflow after priming only ends its session, as it would later.
		endsSession := outcome == overflow && r.send.Phase == schedule.WarmingUp
		if r.Failure == nil || outcome == stream.Cancelled || endsSession || r.send.Request().Stream != 0 {
			return nil
		}
		return &model.Reason{Code: "warm-up-failed", Message: fmt.Sprintf("the warm-up of trace %q failed: %s", r.send.Tree.ID, r.Failure.Message), Fix: advice(r.Failure)}
	}
	if t.outcomes == nil {
		t.outcomes = map[stream.Outcome]int{}
	}
	t.outcomes[outcome]++
	t.prompts.add(r)
	t.requests, t.lastToken = append(t.requests, r.Request), max(t.lastToken, r.Last)
	switch outcome {
	case stream.OK:
		t.blocks, t.hits = t.blocks+r.send.Request().Blocks, t.hits+r.send.Request().Hits
	case overflow:
		t.firstOverflow = cmp.Or(t.firstOverflow, r.Failure)
	case stream.Cancelled:
	default:
		t.firstError = cmp.Or(t.firstError, r.Failure)
	}
	if t.failed() >= hopeless && t.share(t.failed()) > mostErrors {
		why := t.failures()
		why.Message = "stopped early: " + why.Message
		return &why
	}
	return nil
}

func (t *tally) finished() int       { return len(t.requests) - t.outcomes[stream.Cancelled] }
func (t *tally) failed() int         { return t.finished() - t.outcomes[stream.OK] }
func (t *tally) share(n int) float64 { return float64(n) / float64(t.finished()) }

func (t *tally) failures() model.Reason {
	code, example := "requests-failed", t.firstError
	if 2*t.outcomes[overflow] > t.failed() {
		code, example = "context-overflow", t.firstOverflow
	}
	return model.Reason{Code: code, Message: fmt.Sprintf("%d of %d requests failed: %s", t.failed(), t.finished(), example.Message), Fix: advice(example)}
}
