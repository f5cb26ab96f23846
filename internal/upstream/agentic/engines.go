package agentic

import (
	"maps"
	"slices"
	"strings"
)

// An engine is the adapter for one engine's metrics and log.
type engine struct {
	name     string
	prefixes []string
	read     func(Scraped) Server
	capacity func(log string) int // nil if the log does not say
}

var (
	vllm    = engine{"vllm", []string{"vllm:"}, readVLLM, vllmCapacity}
	engines = []engine{{"atom", []string{"atom:", "atom_"}, readATOM, nil}, {"sglang", []string{"sglang:"}, readSGLang, sglangCapacity}, vllm}
)

// Tokens returns how many prompt tokens the engine took in, and how many it generated.
func (m Scraped) Tokens() (prompt, generated Figure) {
	e, _ := engineOf(m, "", false)
	tokens := e.read(m).Tokens
	return tokens.Prompt, tokens.Generation
}

// WithoutEngineAt leaves out an engine's series from one route, and keeps a router's own.
func (m Scraped) WithoutEngineAt(url string) Scraped {
	e, _ := engineOf(m, "", false)
	kept := m.where(func(s Series) bool { return s.URL != url })
	for name, metric := range m.Metrics {
		if !slices.ContainsFunc(e.prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			kept.Metrics[name] = metric
		}
	}
	return kept
}

// engineOf goes by the metrics' names, and failing those by the framework's.
func engineOf(m Scraped, framework string, dynamo bool) (e engine, known bool) {
	for _, e := range engines {
		if m.hasPrefix(e.prefixes...) {
			return e, true
		}
	}
	name := strings.TrimPrefix(framework, "dynamo-")
	for _, e := range engines {
		if e.name == name {
			return e, dynamo
		}
	}
	if dynamo && name != framework { // the router's metrics count all the same
		return engine{name: name, read: func(Scraped) Server { return newServer() }}, true
	}
	return vllm, dynamo
}

var vllmUsage = []string{"vllm:kv_cache_usage_perc", "vllm:gpu_cache_usage_perc"}

func readVLLM(m Scraped) Server {
	s := newServer()
	s.Tokens.Prompt, s.Tokens.Generation = m.counter("vllm:prompt_tokens"), m.counter("vllm:generation_tokens")
	c := &s.Cache
	c.Hits, c.Queries = m.counter("vllm:prefix_cache_hits"), m.counter("vllm:prefix_cache_queries")
	c.ExternalHits, c.ExternalQueries = m.counter("vllm:external_prefix_cache_hits"), m.counter("vllm:external_prefix_cache_queries")
	c.GPU, c.External = c.Hits.over(c.Queries), c.ExternalHits.over(c.ExternalQueries)
	c.Overall = c.GPU
	if raw := m.byLabel("vllm:prompt_tokens_by_source", "source"); len(raw) > 0 {
		by, all := PromptBySource{raw["local_cache_hit"], raw["external_kv_transfer"], raw["local_compute"], raw}, sumOf(raw)
		c.GPU, c.External = by.GPU.over(all).or(c.GPU), by.External.over(all).or(c.External)
		c.Overall, s.Tokens.BySource = Known(by.GPU.Value+by.External.Value).over(all), by
	}
	c.CPU = c.External
	s.KVCache.GPUUsage, s.KVCache.CPUUsage = fraction(m.peak(vllmUsage...)), fraction(m.peak("vllm:cpu_kv_cache_usage_perc", "vllm:kv_offload_cpu_cache_usage_perc"))
	o := &s.Offload
	// The first names are those that upstream reads, and the second those of vLLM 0.27.
	o.BytesOut = m.counter("vllm:kv_offload_bytes_gpu_to_cpu").or(m.counter("vllm:kv_offload_store_bytes"))
	o.BytesIn = m.counter("vllm:kv_offload_bytes_cpu_to_gpu").or(m.counter("vllm:kv_offload_load_bytes"))
	o.TimeOut = m.counter("vllm:kv_offload_time_gpu_to_cpu").or(m.counter("vllm:kv_offload_store_time"))
	o.TimeIn = m.counter("vllm:kv_offload_time_cpu_to_gpu").or(m.counter("vllm:kv_offload_load_time"))
	o.BandwidthOut, o.BandwidthIn = o.BytesOut.over(o.TimeOut), o.BytesIn.over(o.TimeIn)

	roles := map[string]string{}
	for _, series := range m.series("vllm:prompt_tokens", "vllm:generation_tokens", "vllm:prefix_cache_hits", "vllm:prefix_cache_queries",
		"vllm:kv_cache_usage_perc", "vllm:prompt_tokens_by_source") {
		roles[series.source()] = series.role()
	}
	for _, id := range slices.Sorted(maps.Keys(roles)) {
		one := m.where(func(s Series) bool { return s.source() == id })
		s.Sources = append(s.Sources, Source{id, roles[id], one.counter("vllm:prompt_tokens"), one.counter("vllm:generation_tokens"),
			one.counter("vllm:prefix_cache_hits").over(one.counter("vllm:prefix_cache_queries")), fraction(one.peak(vllmUsage...))})
	}
	return s
}

const sglangHitGauge = "sglang:cache_hit_rate"

func readSGLang(m Scraped) Server {
	s := newServer()
	prompt, raw := m.counter("sglang:prompt_tokens"), m.byLabel("sglang:cached_tokens", "cache_source")
	s.Tokens.Prompt, s.Tokens.Generation = prompt, m.counter("sglang:generation_tokens")
	s.Tokens.BySource = PromptBySource{raw["device"], raw["host"], m.byLabel("sglang:realtime_tokens", "mode")["prefill_compute"], raw}
	c := &s.Cache
	c.GPU, c.CPU, c.External, c.BySource = raw["device"].over(prompt), raw["host"].over(prompt), raw["host"].over(prompt), raw
	// The counter has no sources in an older SGLang.
	c.Overall = sumOf(raw).or(m.counter("sglang:cached_tokens")).over(prompt).or(fraction(m.mean(sglangHitGauge)))
	kv := &s.KVCache
	kv.GPUUsage, kv.GPUTokens = fraction(m.peak("sglang:token_usage")), m.counter("sglang:max_total_num_tokens")
	kv.CPUUsed, kv.CPUTokens = m.peak("sglang:hicache_host_used_tokens"), m.peak("sglang:hicache_host_total_tokens")
	kv.CPUUsage = kv.CPUUsed.over(kv.CPUTokens)
	return s
}

func readATOM(m Scraped) Server {
	counter := func(stem string) Figure {
		return m.counter("atom:"+stem, "atom_"+stem, "atom:"+stem+"_total", "atom_"+stem+"_total")
	}
	s := newServer()
	s.Tokens.Prompt, s.Tokens.Generation = counter("prompt_tokens"), counter("generation_tokens")
	c := &s.Cache
	c.Hits, c.Queries = counter("prefix_cache_cached_tokens"), counter("prefix_cache_full_tokens")
	c.ExternalHits, c.ExternalQueries = counter("lmcache_loaded_tokens"), c.Queries
	c.GPU, c.External = c.Hits.over(c.Queries), c.ExternalHits.over(c.Queries)
	c.CPU, c.Overall = c.External, c.GPU // the first counter may hold what LMCache loaded
	s.KVCache.GPUUsage = fraction(m.peak("atom:kv_cache_usage_ratio", "atom_kv_cache_usage_ratio"))
	return s
}
