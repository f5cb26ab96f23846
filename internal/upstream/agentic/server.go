package agentic

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/model"
)

// Server is what the server's own metrics say. The _pct keys hold fractions.
type Server struct {
	Present     bool   `json:"present"`
	Adapter     string `json:"adapter"`
	MetricCount int    `json:"metric_count"`
	Cache       Cache  `json:"cache"`
	KVCache     struct {
		GPUUsage  Figure `json:"gpu_usage_pct"`
		GPUTokens Figure `json:"gpu_total_tokens"`
		CPUUsage  Figure `json:"cpu_usage_pct"`
		CPUUsed   Figure `json:"cpu_used_tokens"`
		CPUTokens Figure `json:"cpu_total_tokens"`
	} `json:"kv_cache"`
	Offload struct {
		BytesOut     Figure `json:"bytes_gpu_to_cpu"`
		BytesIn      Figure `json:"bytes_cpu_to_gpu"`
		TimeOut      Figure `json:"time_gpu_to_cpu"`
		TimeIn       Figure `json:"time_cpu_to_gpu"`
		BandwidthOut Figure `json:"bandwidth_gpu_to_cpu_bytes_per_second"`
		BandwidthIn  Figure `json:"bandwidth_cpu_to_gpu_bytes_per_second"`
	} `json:"kv_offload"`
	Tokens struct {
		Prompt     Figure         `json:"prompt_total"`
		Generation Figure         `json:"generation_total"`
		Completed  int            `json:"requests_completed"`
		BySource   PromptBySource `json:"prompt_by_source"`
	} `json:"tokens"`
	Sources []Source `json:"sources"`
	// Roles is ours: each role's workers together, where there are several roles.
	Roles []Source `json:"roles,omitempty"`
}

// Cache holds the hit rates, and the counts behind them.
type Cache struct {
	GPU             Figure            `json:"gpu_cache_hit_rate"`
	CPU             Figure            `json:"cpu_cache_hit_rate"`
	External        Figure            `json:"external_cache_hit_rate"`
	Overall         Figure            `json:"overall_cache_hit_rate"`
	Hits            Figure            `json:"prefix_cache_hits"`
	Queries         Figure            `json:"prefix_cache_queries"`
	ExternalHits    Figure            `json:"external_prefix_cache_hits"`
	ExternalQueries Figure            `json:"external_prefix_cache_queries"`
	BySource        map[string]Figure `json:"cached_tokens_by_source"`
	Frontend        Figure            `json:"frontend_cache_hit_rate"`
	RouterKV        Figure            `json:"router_kv_hit_rate"`
	RouterShared    Figure            `json:"router_shared_cache_hit_rate"`
	FrontendCached  Figure            `json:"frontend_cached_tokens"`
	FrontendInput   Figure            `json:"frontend_input_tokens"`
}

// PromptBySource says where the prompts' tokens came from.
type PromptBySource struct {
	GPU      Figure            `json:"gpu_cache_hit"`
	External Figure            `json:"cpu_or_external_cache_hit"`
	Computed Figure            `json:"computed"`
	Raw      map[string]Figure `json:"raw"`
}

// A Source is one worker, or one role.
type Source struct {
	ID         string `json:"id"`
	Role       string `json:"role"`
	Prompt     Figure `json:"prompt_tokens"`
	Generation Figure `json:"generation_tokens"`
	HitRate    Figure `json:"prefix_cache_hit_rate"`
	GPUUsage   Figure `json:"gpu_kv_cache_usage_pct"`
}

func newServer() Server {
	s := Server{Adapter: "none", Sources: []Source{}}
	s.Cache.BySource, s.Tokens.BySource.Raw = map[string]Figure{}, map[string]Figure{}
	return s
}

// measureServer chooses the engine's adapter and the router's separately. With
// own set, the client was ours, and the hit rates are only counters' ratios over
// the workers that prefill.
func measureServer(m Scraped, framework string, logs []string, kept []*Line, own bool) (Server, []string) {
	framework = strings.ToLower(framework)
	dynamo := strings.HasPrefix(framework, "dynamo") || m.hasPrefix("dynamo_")
	e, known := engineOf(m, framework, dynamo)
	s := newServer()
	var warnings []string
	switch {
	case len(m.Metrics) == 0:
		warnings = append(warnings, ServerFile+" missing or empty")
	case !known:
		warnings = append(warnings, fmt.Sprintf("no adapter reads the server's metrics, such as %q; the client's counts stand in", slices.Min(slices.Collect(maps.Keys(m.Metrics)))))
	default:
		s = e.read(m)
		s.Roles = e.byRole(m)
		if own {
			s.Cache = e.read(prefillCounters(m, s.Roles)).Cache
		}
		s.Adapter = e.name
		if dynamo {
			s.Adapter = "dynamo-" + e.name
			s.addDynamo(m)
			if !own {
				s.Cache.Overall = s.Cache.Overall.or(s.Cache.RouterShared)
			}
		}
	}
	s.Present, s.MetricCount = len(m.Metrics) > 0, len(m.Metrics)
	s.KVCache.GPUTokens = whole(capacity(logs, e.capacity).or(s.KVCache.GPUTokens))
	s.Tokens.Prompt, s.Tokens.Generation = whole(s.Tokens.Prompt.or(total(kept, input))), whole(s.Tokens.Generation.or(total(kept, output)))
	s.Tokens.Completed = len(kept)
	return s, warnings
}

func whole(f Figure) Figure { return Figure{math.RoundToEven(f.Value), f.Known} }

// prefillCounters leaves out what would dilute a hit rate: decode workers, which
// count every prompt again and hit nothing, and a gauge's mean.
func prefillCounters(m Scraped, roles []Source) Scraped {
	disaggregated := slices.ContainsFunc(roles, func(r Source) bool { return r.Role == model.RolePrefill })
	m = m.where(func(s Series) bool { return !disaggregated || s.role() != model.RoleDecode })
	delete(m.Metrics, sglangHitGauge)
	return m
}

func (e engine) byRole(m Scraped) (roles []Source) {
	for _, role := range []string{model.RolePrefill, model.RoleDecode, "combined"} {
		part := m.where(func(s Series) bool { return s.role() == role })
		delete(part.Metrics, sglangHitGauge)
		if s := e.read(part); s.Tokens.Prompt.Known {
			roles = append(roles, Source{role, role, s.Tokens.Prompt, s.Tokens.Generation, s.Cache.Overall, s.KVCache.GPUUsage})
		}
	}
	if len(roles) < 2 {
		return nil
	}
	return roles
}

func (s *Server) addDynamo(m Scraped) {
	c := &s.Cache
	c.FrontendCached, c.FrontendInput = m.counter("dynamo_frontend_cached_tokens"), m.counter("dynamo_frontend_input_sequence_tokens")
	c.Frontend = c.FrontendCached.over(c.FrontendInput)
	c.RouterKV = fraction(m.mean("dynamo_component_router_kv_hit_rate"))
	c.RouterShared = fraction(m.mean("dynamo_component_router_shared_cache_hit_rate"))
	c.Overall = c.Overall.or(c.Frontend)
	s.Tokens.Prompt = c.FrontendInput.or(s.Tokens.Prompt)
	s.Tokens.Generation = m.counter("dynamo_frontend_output_tokens").or(s.Tokens.Generation)
	s.KVCache.GPUUsage = s.KVCache.GPUUsage.or(fraction(m.peak("dynamo_component_gpu_cache_usage_percent")))
}
