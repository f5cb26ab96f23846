// Package sim is an OpenAI-compatible engine that computes nothing and only
// keeps time. It is for the demo, for tests and for rehearsing a sweep.
//
// By default it models what bends real curves. Requests join a running batch
// between steps. A step reads the weights once, works on each sequence and on
// each prompt token that the KV cache lacks, and pays for tensor parallelism.
// The cache is bounded, and reuses the longest known prefix. When it is full, the
// newest sequence is preempted. Speculation makes a step dearer and lets it yield
// several tokens. A [Router] spreads the load over several engines.
//
// With a fixed schedule it instead answers every request on the same timetable,
// whatever the load, and can log the true times, against which a client's
// error is measured.
//
// A token is a word. Every response carries [Header], so that no result of the
// simulated engine can pass for a real one.
package sim

import (
	"crypto/tls"
	"errors"
	"io"
	"math"
	"time"
)

// Header marks a response as simulated.
const Header = "X-Infersweep-Simulated"

// A Config describes a simulated engine. Start from [Defaults].
type Config struct {
	Model       string
	MaxModelLen int           // most tokens of prompt and reply together; 0 is no limit
	BootTime    time.Duration // until the engine is healthy

	// TTFT and TPOT, if either is set, give the fixed schedule: the first token
	// TTFT after the request arrived, and each further one TPOT later.
	TTFT, TPOT time.Duration

	// Costs on one GPU. Tensor parallelism divides them, and adds SyncTime for
	// each doubling of TP.
	WeightTime  time.Duration // a step
	DecodeTime  time.Duration // a sequence a step
	PrefillTime time.Duration // a prompt token
	SyncTime    time.Duration
	TP          int
	// Clock is the share of their full speed that the GPUs run at. Below 1 they are throttled.
	Clock float64

	MaxBatch      int  // most sequences in a step
	MaxStepTokens int  // most prompt tokens in a step
	KVTokens      int  // the cache's capacity a GPU; 0 is no limit
	NoPrefixCache bool // forget a prompt once it is answered

	DraftTokens      int     // speculated a step; 0 turns speculation off
	AcceptanceLength float64 // mean tokens that a speculative step yields

	StreamInterval int // tokens an event, after the first

	// Tokenize, if set, replaces the splitting of a prompt into words.
	Tokenize func(text string) []int32
	// ProfileDir, if set, is where the steps between /start_profile and /stop_profile are written.
	ProfileDir string
	// Log, if set, gets a [Served] as a JSON line for each finished request.
	Log io.Writer
	// TLS, if set, makes the server speak HTTPS, in the versions of its NextProtos.
	TLS    *tls.Config
	Faults Faults
}

// Defaults returns an engine like a small model on one GPU.
func Defaults() Config {
	return Config{
		Model:            "sim",
		WeightTime:       8 * time.Millisecond,
		DecodeTime:       150 * time.Microsecond,
		PrefillTime:      15 * time.Microsecond,
		SyncTime:         700 * time.Microsecond,
		TP:               1,
		Clock:            1,
		MaxBatch:         256,
		MaxStepTokens:    8192,
		KVTokens:         1 << 20,
		AcceptanceLength: 2.5,
		StreamInterval:   1,
	}
}

func (c Config) fixed() bool { return c.TTFT > 0 || c.TPOT > 0 }

func (c Config) acceptanceLength() float64 { return min(c.AcceptanceLength, float64(c.DraftTokens+1)) }

// cacheTokens is the capacity of all GPUs together.
func (c Config) cacheTokens() int {
	if c.KVTokens == 0 || c.KVTokens > math.MaxInt/c.TP {
		return math.MaxInt
	}
	return c.KVTokens * c.TP
}

func (c Config) validate() error {
	switch {
	case min(c.TP, c.MaxBatch, c.MaxStepTokens, c.StreamInterval) < 1:
		return errors.New("tp, max-batch, max-step-tokens and stream-interval must be at least 1")
	case min(c.BootTime, c.TTFT, c.TPOT, c.WeightTime, c.DecodeTime, c.PrefillTime, c.SyncTime) < 0:
		return errors.New("a time cannot be negative")
	case min(c.MaxModelLen, c.DraftTokens, c.KVTokens) < 0:
		return errors.New("max-model-len, kv-tokens and draft-tokens cannot be negative")
	case !(c.Clock >= 0.01 && c.Clock <= 1):
		return errors.New("clock must be from 1% to 100%")
	case c.DraftTokens > 0 && !(c.AcceptanceLength >= 1):
		return errors.New("acceptance-length must be at least 1")
	}
	return nil
}
