// Package load measures one point: it sends a workload to an OpenAI-compatible
// endpoint, as upstream's benchmark_serving.py does, and gives its raw file.
//
// There are two steps. [Preparer.Prepare] builds every request and needs no
// server, so it can run while an engine boots. [Plan.Run] warms the server up,
// sends the load and judges the result.
//
// A closed loop keeps a fixed number of requests open. An open loop sends on an
// absolute schedule, so that lateness does not add up. A request that fails is not
// sent again.
//
// Package prompts makes what is sent, and package metrics computes the figures
// and the verdict.
package load

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/measure/load/metrics"
	"github.com/infersweep/infersweep/internal/measure/load/prompts"
)

// MethodVersion rises whenever a change here could move a point's figures.
const MethodVersion = 2

// DefaultIdleTimeout is the longest wait for a reply's first or next event,
// unless a spec has its own. It allows for a deep queue.
const DefaultIdleTimeout = 15 * time.Minute

// MaxCount is the most requests that a point may plan.
const MaxCount = 10_000_000

// A Spec is the workload and the load of one point.
type Spec struct {
	// Model is recorded, and is the default of ServedModel and Prompts.Tokenizer.
	Model       string `json:"model"`
	ServedModel string `json:"served_model,omitempty"`
	// Launched says that we started the engine on Model, whatever name it gives it.
	Launched bool `json:"-"`
	// Backend and Endpoint follow each other, and the prompts, when empty.
	Backend  string `json:"backend,omitempty"`
	Endpoint string `json:"endpoint,omitempty"`

	Prompts prompts.Spec `json:"prompts"`
	// CacheOff says that the engine's prefix cache is off on purpose, so a shared prefix finds no hits.
	CacheOff bool `json:"cache_off,omitempty"`
	// Count is the requests to measure. It may be 0 with a Duration, or with a
	// dataset, which is then sent once.
	Count   int `json:"count,omitempty"`
	Warmups int `json:"warmups,omitempty"`
	// Duration ends the sending. Requests that are open by then run to their end.
	Duration time.Duration `json:"duration_ns,omitempty"`
	// StopWithin, unless 0, lets a closed loop end before Count; see [metrics.StopRule].
	StopWithin float64 `json:"stop_within,omitempty"`
	// Concurrency caps the open requests; 0 is no cap.
	Concurrency int `json:"concurrency,omitempty"`
	// Rate is the requests a second of an open loop; 0 is a closed loop.
	// Burstiness is the shape of the gaps' gamma distribution; 0 means 1.
	Rate       float64 `json:"rate,omitempty"`
	Burstiness float64 `json:"burstiness,omitempty"`
	// ExactRate makes the requests arrive at just that rate over the run. Upstream's
	// draws are off by chance: by a tenth, for a hundred requests.
	ExactRate bool `json:"exact_rate,omitempty"`
	// RateOnlySlows is [metrics.Trace.RateOnlySlows].
	RateOnlySlows bool `json:"-"`
	// Sizing is set if Count is our choice, and may be raised for long replies.
	Sizing Sizing `json:"sizing,omitzero"`
	// Search asks for the highest load at which the share Attainment of the requests
	// meet the goodput limits. An Attainment of 0 is the default.
	Search     bool    `json:"search,omitempty"`
	Attainment float64 `json:"attainment,omitempty"`

	IgnoreEOS bool `json:"ignore_eos,omitempty"`
	BestOf    int  `json:"best_of,omitempty"` // 0 means 1
	Logprobs  *int `json:"logprobs,omitempty"`
	// ServerSampling leaves the temperature to the server, where upstream sends 0.
	ServerSampling bool `json:"server_sampling,omitempty"`
	// LoRAModules are model names, of which each request takes one at random.
	LoRAModules []string `json:"lora_modules,omitempty"`
	// ExtraBody is merged into each request. A null removes a field.
	ExtraBody   ordered.Object `json:"extra_body,omitempty"`
	IdleTimeout time.Duration  `json:"idle_timeout_ns,omitempty"`
	// Profile runs the server's profiler around the measured requests.
	Profile bool `json:"profile,omitempty"`

	Report   metrics.Options `json:"report,omitzero"`
	Metadata ordered.Object  `json:"metadata,omitempty"`
}

// Validate refuses a spec that cannot be measured. It reads no file.
func (s Spec) Validate() error {
	s.Prompts.Tokenizer = cmp.Or(s.Prompts.Tokenizer, s.Model)
	return cmp.Or(s.validateLoad(), s.validateLimits(), s.validateData(), s.validateRoute(), s.validateRequest(), s.validateAPI(), s.Prompts.Validate(), validateReport(s.Report))
}

func (s Spec) validateLoad() error {
	finite := func(v float64) bool { return v >= 0 && !math.IsInf(v, 0) }
	switch {
	case min(s.Count, s.Warmups, s.Concurrency) < 0 || max(s.Count, s.Warmups, s.Concurrency) > MaxCount:
		return fmt.Errorf("--num-prompts, --num-warmups and --max-concurrency must not be negative, nor above %d", MaxCount)
	case s.Duration < 0 || s.IdleTimeout < 0:
		return errors.New("--duration and --idle-timeout must not be negative")
	case s.Count == 0 && s.Duration == 0 && s.Prompts.Dataset == "":
		return errors.New("--num-prompts must be at least 1")
	case !finite(s.Rate) || !finite(s.Burstiness):
		return errors.New("--request-rate and --burstiness must be positive numbers")
	case s.Duration > 0 && s.Concurrency == 0 && s.Rate == 0 && !s.HasLog():
		return diag.WithFix(errors.New("a run that is bounded by time needs a bound on its load"), "add --max-concurrency or --request-rate")
	}
	return nil
}

func (s Spec) validateRequest() error {
	if s.BestOf < 0 || s.Logprobs != nil && *s.Logprobs < 0 {
		return errors.New("--best-of and --logprobs must not be negative")
	}
	for _, key := range []string{endpoint.MaxTokens, endpoint.MaxCompletionTokens} {
		// A null for one of the limit's two names selects the other.
		if value, _ := s.ExtraBody.Get(key); value != nil {
			return diag.WithFix(fmt.Errorf("the extra body sets %q, which is the workload's", key), "remove it; lengths have flags of their own, and a null for one name of the limit selects the other")
		}
	}
	return endpoint.CheckExtraBody(s.ExtraBody)
}

func validateReport(o metrics.Options) error {
	for _, family := range o.Families {
		if !slices.Contains(metrics.Families(), family) {
			return diag.WithFix(fmt.Errorf("--percentile-metrics has no metric %q", family), "%s", diag.Suggest(family, metrics.Families()))
		}
	}
	for _, p := range o.Percentiles {
		if !(p >= 0 && p <= 100) {
			return fmt.Errorf("--metric-percentiles has %v, which is not from 0 to 100", p)
		}
	}
	limited := []string{metrics.TTFT, metrics.TPOT, metrics.E2EL}
	for _, family := range slices.Sorted(maps.Keys(o.GoodputMS)) {
		if !slices.Contains(limited, family) {
			return diag.WithFix(fmt.Errorf("--goodput cannot limit %q", family), "%s", diag.Suggest(family, limited))
		}
		if limit := o.GoodputMS[family]; !(limit >= 0) || math.IsInf(limit, 0) {
			return fmt.Errorf("--goodput limits %s to %v, which is not a time in milliseconds", family, limit)
		}
	}
	return nil
}

// resolved fills in every default. hasChats says that the prompts need the chat route.
func (s Spec) resolved(hasChats bool) Spec {
	s.ServedModel = cmp.Or(s.ServedModel, s.Model)
	s = s.routed(hasChats)
	s.Burstiness, s.BestOf = cmp.Or(s.Burstiness, 1), cmp.Or(s.BestOf, 1)
	s.IdleTimeout = cmp.Or(s.IdleTimeout, DefaultIdleTimeout)
	return s
}

func (s Spec) chat() bool { return s.API().TakesChats() }

// endless reports whether only the time ends the run.
func (s Spec) endless() bool { return s.Duration > 0 && s.Count == 0 }
