// Package replay plays recorded sessions against an OpenAI-compatible endpoint.
//
// A trace holds no text, so each block id becomes filler: equal ids in one trace
// give equal text, and different traces share nothing. A prompt is built when it
// is due, and replies are measured and thrown away, so that every server sees
// the same prompts. Each play of a trace starts its prompts with a marker of its
// own, and so finds no earlier play, of this run or another, in the cache.
//
// The measured requests are those that start within the duration and end within
// a grace period after it. Nothing is retried.
package replay

import (
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/measure/replay/trace"
	"github.com/infersweep/infersweep/internal/upstream/agentic"
)

// MethodVersion rises when a change here moves the figures.
const MethodVersion = 2

const (
	// A run compares with others from this duration and this warm-up on.
	comparableDuration, comparableWarmups = 900 * time.Second, 10

	mostSessions, mostBlockSize, mostTimeScale = 1 << 16, 1 << 12, 1000
	mostTraceBlockSize                         = 1 << 24
)

// A Spec is one replay. Start from [Defaults].
type Spec struct {
	// Trace is a file, a folder, or a file named with [trace.HubPrefix].
	Trace string `json:"trace"`
	// TraceBlockSize is the tokens that one of its ids stands for, or 0 to find that from the trace.
	TraceBlockSize int `json:"trace_block_size,omitempty"`
	// Model is the name that requests ask for.
	Model string `json:"model"`
	// Launched says that we started the engine on Model, whatever name it gives it.
	Launched bool `json:"-"`
	// Tokenizer chooses the filler's words. With none they are common words or,
	// for an engine that splits those, Letters.
	Tokenizer string `json:"tokenizer"`
	Letters   bool   `json:"letters,omitempty"`

	// Sessions is how many play at once. Its key is part of stored fingerprints.
	Sessions int `json:"lanes"`
	// Once plays each trace one time from its start, with no warm-up.
	Once bool `json:"once,omitempty"`
	// Duration may be 0, for no limit, only with Once.
	Duration time.Duration `json:"duration_ns"`
	Grace    time.Duration `json:"grace_ns"`
	// Warmups is the requests, for each of those, after priming. Both must end within WarmupLimit.
	Warmups     int           `json:"warmups"`
	WarmupLimit time.Duration `json:"warmup_limit_ns"`
	IdleTimeout time.Duration `json:"-"`
	Seed        int64         `json:"seed"`

	// TimeScale multiplies every pause. BlockSize, unless 0, is the tokens of a
	// block, and scales the replies alike.
	TimeScale float64 `json:"time_scale"`
	BlockSize int     `json:"block_size,omitempty"`
	// MaxContext, unless 0, leaves out the sessions, or Mooncake requests, that need more tokens.
	MaxContext int `json:"max_context,omitempty"`

	// SessionHeaders get the id that X-Correlation-ID has.
	SessionHeaders []string       `json:"session_headers,omitempty"`
	ExtraBody      ordered.Object `json:"extra_body,omitempty"`
	// MostErrors is the share of the measured requests that may fail.
	MostErrors float64 `json:"most_errors"`
}

// Defaults returns the settings of upstream's agentic jobs, for one session at a time.
func Defaults() Spec {
	return Spec{
		Sessions: 1, Duration: time.Hour, Grace: 30 * time.Second, Warmups: comparableWarmups, WarmupLimit: 30 * time.Minute,
		IdleTimeout: load.DefaultIdleTimeout, Seed: 42, TimeScale: 1, MostErrors: agentic.MostErrors,
	}
}

var sessionHeader = regexp.MustCompile(`^[A-Za-z0-9_]+(-[A-Za-z0-9_]+)*$`)

// Validate names what is wrong by the command's flags, without their dashes.
func (s Spec) Validate() error {
	switch {
	case s.Trace == "":
		return diag.WithFix(errors.New("no trace is named"), "name a file, a folder or %sORG/NAME/FILE as the trace", trace.HubPrefix)
	case s.Sessions < 1 || s.Sessions > mostSessions:
		return fmt.Errorf("concurrency must be from 1 to %d", mostSessions)
	case s.Duration < 0 || s.Duration == 0 && !s.Once:
		return errors.New("duration must be above 0")
	case s.Grace < 0 || s.Warmups < 0 || s.WarmupLimit <= 0:
		return errors.New("grace-period and warmup-requests cannot be negative, and warmup-timeout must be above 0")
	case math.IsNaN(s.TimeScale) || s.TimeScale < 0 || s.TimeScale > mostTimeScale:
		return fmt.Errorf("time-scale must be from 0 to %d", mostTimeScale)
	case s.BlockSize < 0 || s.BlockSize > mostBlockSize:
		return fmt.Errorf("block-size must be from 1 to %d", mostBlockSize)
	case s.TraceBlockSize < 0 || s.TraceBlockSize > mostTraceBlockSize:
		return fmt.Errorf("trace-block-size must be from 1 to %d", mostTraceBlockSize)
	case s.MaxContext < 0:
		return errors.New("max-context-length cannot be negative")
	case math.IsNaN(s.MostErrors) || s.MostErrors < 0 || s.MostErrors > 1:
		return errors.New("failed-request-threshold must be from 0 to 1")
	}
	for _, name := range s.SessionHeaders {
		if !sessionHeader.MatchString(name) {
			return diag.WithFix(fmt.Errorf("session-header %q is not the name of a header", name), "give only a name, such as X-Session-ID")
		}
	}
	return endpoint.CheckExtraBody(s.ExtraBody)
}

// Longest is the most time that the replay can take.
func (s Spec) Longest() time.Duration { return s.WarmupLimit + s.Duration + s.Grace }

// Open checks and indexes the spec's traces.
func (s Spec) Open(ctx context.Context) (*trace.Corpus, error) {
	c, err := trace.Open(ctx, s.Trace, s.TraceBlockSize)
	if err != nil || s.MaxContext == 0 {
		return c, err
	}
	if err := c.Limit(s.MaxContext, s.BlockSize); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Fit returns the spec as it applies to a corpus. A Mooncake file has no
// sessions, and is played once.
func (s Spec) Fit(c *trace.Corpus) (Spec, error) {
	if !c.Rescales(s.BlockSize) {
		s.BlockSize = 0
	}
	if c.Format == trace.Mooncake {
		s.Once = true
		if s.Sessions > 1 {
			return s, diag.WithFix(errors.New("a Mooncake trace has no sessions to play side by side: each request is sent at its time"),
				"leave the concurrency at 1, and raise the load with a time-scale below 1")
		}
	}
	if s.Once {
		s.Warmups = 0
	}
	return s, nil
}

// Account returns the part of a run's account that its settings decide.
func (s Spec) Account(c *trace.Corpus) agentic.Replay {
	r := agentic.Replay{
		MethodVersion: MethodVersion, TraceSHA256: c.SHA256, Tokenizer: s.Tokenizer, Seed: s.Seed, Once: s.Once,
		DurationSeconds: s.Duration.Seconds(), Warmups: s.Warmups, TimeScale: s.TimeScale, BlockSize: s.BlockSize,
	}
	if c.TooLong > 0 {
		r.MaxContext, r.TooLong = s.MaxContext, c.TooLong
	}
	departs := func(when bool, code string) {
		if when {
			r.Departures = append(r.Departures, code)
		}
	}
	departs(s.TimeScale != 1, agentic.TimeScaled)
	departs(s.BlockSize != 0, agentic.BlocksScaled)
	departs(s.Once, agentic.PlayedOnce)
	departs(!s.Once && s.Duration < comparableDuration, agentic.ShortDuration)
	departs(!s.Once && s.Warmups < comparableWarmups, agentic.ShortWarmup)
	ignoresEOS, ownEOS := s.ExtraBody.Get("ignore_eos")
	departs(s.ownLimit() || ownEOS && ignoresEOS != true, agentic.ReplyLengthChanged)
	r.Comparable = r.Departures == nil
	return r
}
