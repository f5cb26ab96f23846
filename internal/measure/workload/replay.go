package workload

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/measure/load/prompts"
	"github.com/infersweep/infersweep/internal/measure/replay"
	"github.com/infersweep/infersweep/internal/measure/replay/trace"
	"github.com/infersweep/infersweep/internal/measure/telemetry"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/agentic"
)

// Replay plays recorded sessions of agents.
type Replay struct {
	// Spec has no trace if the recipe leaves that to the run.
	replay.Spec
	Offload agentic.Offload `json:"offload,omitzero"`
	// Acceptance is what a speculative engine was set to. With RealAcceptance it
	// speculates and was set to nothing.
	Acceptance     *agentic.Acceptance `json:"acceptance,omitempty"`
	RealAcceptance bool                `json:"real_acceptance,omitempty"`
	// ShareBoot lets the point follow another on one engine.
	ShareBoot bool `json:"share_boot,omitempty"`
	// TraceSHA256 is that of the trace when the run was planned, if it was read then.
	TraceSHA256 string `json:"trace_sha256,omitempty"`
}

// Traits implements [Workload].
func (r *Replay) Traits() Traits {
	unpinned := *r
	unpinned.TraceSHA256 = ""
	t := Traits{
		Key: replayKey, Curve: model.Workload{Kind: model.Replay}, Axis: Concurrency,
		Common: Common{Model: r.Model, Tokenizer: r.Tokenizer},
		Probe:  load.Spec{Model: r.Model, Backend: load.ChatBackend},
		// A replay fills caches and offload pools that no reset is sure to empty.
		OwnBoot: !r.ShareBoot, NeedsEmptyCache: true,
		CountsWords: r.Tokenizer == prompts.NoTokenizer, LargePlan: true,
		Warmups: r.Warmups, Duration: r.Duration,
		Hashed: []any{replay.MethodVersion, unpinned}, Pin: r.TraceSHA256,
	}
	if r.Trace != "" {
		t.Files = []string{r.Trace}
	}
	return t
}

// Check reads the traces and the tokenizer, and pins the traces.
func (r *Replay) Check(ctx context.Context, c Checker) (err error) {
	if r.Trace == "" || c.NoDownloads && strings.HasPrefix(r.Trace, trace.HubPrefix) {
		return nil
	}
	// Whether a corpus fits depends only on whether one session plays at a time, or several.
	key := fmt.Sprint("trace ", r.Trace, r.Tokenizer, r.Sessions > 1, r.MaxContext, r.BlockSize, r.TraceBlockSize)
	r.TraceSHA256, err = c.Once(key, func() (string, error) {
		plan, err := replay.Prepare(ctx, r.Spec)
		if err != nil {
			return "", diag.WithFix(err, "%s (a recipe sets these flags under replay)", diag.Fix(err))
		}
		defer plan.Close()
		return plan.Corpus.SHA256, nil
	})
	return err
}

// With implements [Workload].
func (r *Replay) With(c Common) Workload {
	changed := *r
	changed.Model, changed.Tokenizer = cmp.Or(c.ServedModel, c.Model), c.Tokenizer
	return &changed
}

// Shortened leaves a fifth of the duration, and half the warm-up.
func (r *Replay) Shortened() Workload {
	short := *r
	short.Duration, short.Warmups = r.Duration/5, (r.Warmups+1)/2
	return &short
}

// SameAs allows for the pin, and for the run's trace if the recipe names none.
func (r *Replay) SameAs(resolved Workload) bool {
	other, ok := resolved.(*Replay)
	if !ok {
		return false
	}
	want := *other
	want.Trace, want.TraceSHA256 = cmp.Or(want.Trace, r.Trace), r.TraceSHA256
	return sameJSON(r, &want)
}

// Command has a flag for all that a recipe's replay section can set.
func (r *Replay) Command(baseURL string) []string {
	c := commandLine{"infersweep", "replay", "--base-url", baseURL, "--trace", r.Trace, "--model", r.Model}
	c.addUnlessZero("--trace-block-size", r.TraceBlockSize)
	c.add("--tokenizer", r.Tokenizer)
	c.add("--conc", r.Sessions)
	c.add("--duration", r.Duration)
	c.add("--warmup-requests", r.Warmups)
	c.add("--warmup-timeout", r.WarmupLimit)
	if r.Grace > 0 {
		c.add("--grace-period", r.Grace)
	}
	c.add("--time-scale", r.TimeScale)
	c.addUnlessZero("--block-size", r.BlockSize)
	c.addUnlessZero("--max-context-length", r.MaxContext)
	c.add("--failed-request-threshold", r.MostErrors)
	c.add("--extra-body", r.ExtraBody)
	for _, header := range r.SessionHeaders {
		c.add("--session-header", header)
	}
	return c
}

// Prepare implements [Workload].
func (r *Replay) Prepare(ctx context.Context, o Options) (Plan, error) {
	spec := r.Spec
	spec.Launched = o.Launched
	spec.IdleTimeout = cmp.Or(o.IdleTimeout, spec.IdleTimeout)
	if o.Letters && r.Traits().CountsWords {
		spec.Letters = true
	}
	var plan *replay.Plan
	var err error
	if o.Assumed != nil {
		plan, err = replay.PrepareFor(ctx, spec, o.Server, o.Assumed)
	} else {
		plan, err = replay.Prepare(ctx, spec)
	}
	if err != nil {
		return nil, err
	}
	if r.TraceSHA256 != "" && plan.Corpus.SHA256 != r.TraceSHA256 {
		plan.Close()
		return nil, fmt.Errorf("the trace %s %w", r.Trace, ErrInputChanged)
	}
	return replayPlan{plan, r}, nil
}

type replayPlan struct {
	plan     *replay.Plan
	workload *Replay
}

func (p replayPlan) Run(ctx context.Context, t Target) (Measurement, error) {
	onWarm, stopWatching := t.watch(ctx)
	p.plan.OnWarm = onWarm
	m, err := p.plan.Run(ctx, replay.Target{Server: t.Server, Metrics: t.Metrics}, t.Progress)
	readings := stopWatching()
	if err != nil {
		return nil, err
	}
	t.Server.Meter.Explain(&m.Check)
	return &ReplayMeasurement{Measurement: m, Model: p.plan.Spec.Model, TraceFormat: p.plan.Corpus.Format, workload: p.workload, logs: t.Logs, readings: readings}, nil
}

func (p replayPlan) Close() { p.plan.Close() }

// A ReplayMeasurement is the [Measurement] of a [Replay].
type ReplayMeasurement struct {
	*replay.Measurement
	// Model is the name that the requests asked for.
	Model       string
	TraceFormat string
	// Figures is set by Record.
	Figures *agentic.Report

	workload *Replay
	logs     []string
	readings telemetry.Readings
}

// Incomplete implements [Measurement].
func (m *ReplayMeasurement) Incomplete() bool {
	return m.Interrupted || m.Failed > 0 || m.Verdict == model.Failed
}

// Window implements [Measurement].
func (m *ReplayMeasurement) Window() telemetry.Window {
	return telemetry.Window{Start: m.Replay.StartUnix, End: m.Replay.EndUnix}
}

// Record implements [Measurement].
func (m *ReplayMeasurement) Record(id model.Identity, fault *model.Reason) (record model.Point, err error) {
	failWith(&m.Check, fault)
	m.Replay.Acceptance = m.workload.Acceptance
	if m.workload.RealAcceptance {
		m.Replay.Comparable = false
		m.Replay.Departures = append(m.Replay.Departures, "real-acceptance")
		id.Label = strings.TrimSpace(id.Label + " real acceptance")
	}
	m.Figures, err = m.Aggregate(id, m.workload.Offload, m.logs...)
	if err != nil {
		return record, err
	}
	return m.Figures.Record()
}

// Save doubts a point whose engine reports another acceptance length than it was
// set to, as one does that is too old to know the setting.
func (m *ReplayMeasurement) Save(dir string, record *model.Point) error {
	const tolerance = 0.15 // the last step of each reply is cut short
	got, reported := record.EngineMetrics["acceptance_length"]
	if set := m.workload.Acceptance; reported && set != nil && math.Abs(got/set.Length-1) > tolerance {
		record.Mark(model.Suspect, model.Reason{
			Code: "acceptance-not-forced", Fix: "use an image whose engine can force it",
			Message: fmt.Sprintf("the engine reports an acceptance length of %.2f, and was set to %v", got, set.Length),
		})
	}
	if err := runfolder.WriteEngineSamples(runfolder.EngineSamplesPath(dir), m.readings.Samples); err != nil {
		return err
	}
	return m.Measurement.Save(dir, *record)
}
