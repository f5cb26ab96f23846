package agentic

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

// The clients that a record can name.
const (
	OwnClient = "infersweep"
	AIPerf    = "aiperf"
)

// The ways in which a run can depart from the scenario's rules.
const (
	TimeScaled         = "time-scaled"
	BlocksScaled       = "blocks-scaled"
	PlayedOnce         = "played-once"
	ShortDuration      = "short-duration"
	ShortWarmup        = "short-warm-up"
	ReplyLengthChanged = "reply-length-changed"
)

// A Replay is our client's account of a run. It stands under "replay" in the
// summary and in the record.
type Replay struct {
	MethodVersion int    `json:"method_version"`
	TraceSHA256   string `json:"trace_sha256"`
	Tokenizer     string `json:"tokenizer"`
	Seed          int64  `json:"seed"`
	Once          bool   `json:"once"`
	// DurationSeconds is the duration that was set, or 0 for none.
	DurationSeconds float64 `json:"duration_s"`
	Warmups         int     `json:"warmup_requests_per_lane"`
	TimeScale       float64 `json:"time_scale"`
	// BlockSize is set only if it differs from the recorded one.
	BlockSize int `json:"block_size,omitempty"`
	// MaxContext is set only if it left out sessions or Mooncake requests, which TooLong counts.
	MaxContext int `json:"max_context_length,omitempty"`
	TooLong    int `json:"too_long,omitempty"`
	// Comparable says that the run kept to the scenario's rules. Departures
	// names those that it did not keep to.
	Comparable bool     `json:"comparable"`
	Departures []string `json:"not_comparable_reasons,omitempty"`

	// The measurement's start and end, in seconds since 1970.
	StartUnix float64 `json:"start_time_unix,omitempty"`
	EndUnix   float64 `json:"end_time_unix,omitempty"`
	// These count measured requests that gave no figures. Cancelled ones were
	// still open when the run ended, and have no line.
	Overflows int `json:"overflows"`
	Timeouts  int `json:"timeouts"`
	Errors    int `json:"other_errors"`
	Cancelled int `json:"cancelled"`
	// Resent counts the requests that went out twice, since a kept connection had closed.
	Resent int `json:"resent,omitempty"`
	// CutShort says that the duration ended a corpus that was to be played once.
	CutShort bool `json:"cut_short,omitempty"`
	// InputRatio is the server's count of the prompts' tokens over the trace's.
	InputRatio Figure `json:"server_input_ratio,omitzero"`
	// KVCapacity is the tokens that the workers' KV caches hold, by their metrics.
	KVCapacity Figure `json:"kv_capacity_tokens,omitzero"`

	// Notes repeats those of the point's [model.Check].
	Notes []model.Reason `json:"notes,omitempty"`
	// Instrument is what the client saw of itself.
	Instrument ordered.Object `json:"instrument,omitempty"`
	Acceptance *Acceptance    `json:"golden_acceptance,omitempty"`
}

// An Acceptance is the golden acceptance length that an engine was set to.
type Acceptance struct {
	Length      float64 `json:"length"`
	DraftTokens int     `json:"draft_tokens"`
	Mode        string  `json:"mode"`
	File        string  `json:"file"`
}

// Label names the series of a run. Runs that differ in client, corpus or scale
// never share one.
func (r *Replay) Label() string {
	label := fmt.Sprintf("replay %.6s", r.TraceSHA256)
	if r.TimeScale != 1 {
		label += fmt.Sprintf(" time×%g", r.TimeScale)
	}
	if r.BlockSize > 0 {
		label += fmt.Sprintf(" block=%d", r.BlockSize)
	}
	if r.MaxContext > 0 {
		label += fmt.Sprintf(" context=%d", r.MaxContext)
	}
	has := func(code string) bool { return slices.Contains(r.Departures, code) }
	switch {
	case r.CutShort:
		label += fmt.Sprintf(" first %gs", r.DurationSeconds)
	case r.Once:
		label += " once"
	case (has(ShortDuration) || has(ShortWarmup)) && r.TimeScale == 1 && r.BlockSize == 0:
		label += " short"
	}
	if has(ReplyLengthChanged) {
		label += " own-replies"
	}
	return label
}

// An Offload says where an engine keeps KV cache besides its GPUs.
type Offload struct {
	// Mode is "none", or "" for the same, or a medium such as "dram".
	Mode    string         `json:"mode,omitempty"`
	Backend ordered.Object `json:"backend,omitempty"`
	DRAMGB  int            `json:"dram_gb,omitempty"`
}

// A Report is the figures of one export, in the groups that upstream's record has.
type Report struct {
	model.Identity
	Offload    Offload
	Accounting Accounting
	Requests   Requests
	Server     Server
	Dataset    ordered.Object
	Warnings   []string
	model.Check
	// Replay is nil if the client was not ours.
	Replay *Replay
}

// Aggregate works out a point's figures. The logs are the engine's, for its KV capacity.
func (e *Export) Aggregate(id model.Identity, offload Offload, logs []string) (*Report, error) {
	var own struct {
		Replay *Replay     `json:"replay"`
		Check  model.Check `json:"check"`
	}
	if err := ordered.Convert(e.Summary, &own); err != nil {
		return nil, fmt.Errorf("read %s: %w", SummaryFile, err)
	}
	p := &Report{Identity: id, Offload: offload, Replay: own.Replay, Dataset: object(object(e.Summary, "metadata"), "dataset")}
	var kept []*Line
	kept, p.Accounting = account(e.Lines)
	p.Requests = measureRequests(kept, e.Summary, id.GPUs)
	if id.Hosted() {
		p.Requests.Throughput.PerGPU = nil
	}
	p.Server, p.Warnings = measureServer(e.Server, id.Framework, logs, kept, p.Replay != nil)
	p.Check = judge(e.Summary, p.Accounting)
	if p.Replay != nil {
		p.Check = own.Check
		p.Notes = p.Replay.Notes
		p.Server.KVCache.GPUTokens = p.Replay.KVCapacity.or(p.Server.KVCache.GPUTokens)
		p.Label = strings.TrimPrefix(p.Label+" · "+p.Replay.Label(), " · ")
		p.Requests.Throughput.addWindow(kept, p.Replay)
	}
	return p, nil
}

// keys gathers an object in order, and leaves out what is optional and missing.
type keys struct{ ordered.Object }

func (k *keys) setIf(present bool, key string, value any) {
	if present {
		k.Set(key, value)
	}
}

// Upstream returns the record in the shape of upstream's file, not yet rounded.
// Our keys come last.
func (p *Report) Upstream() (ordered.Object, error) {
	var k keys
	prefill, decode := p.Prefill, p.Decode
	tp, ep, dpAttention := p.TP, p.EP, p.DPAttention
	if p.Multinode {
		tp, ep, dpAttention = prefill.TP+decode.TP, max(prefill.EP, decode.EP), prefill.DPAttention || decode.DPAttention
	}
	k.Object = members("hw", p.Runner, "conc", p.Conc, "image", p.Image, "recipe_fingerprint", p.RecipeFingerprint,
		"model", p.ModelPath, "infmax_model_prefix", p.ModelPrefix, "framework", p.Framework, "precision", p.Precision,
		"spec_decoding", p.SpecDecoding, "disagg", p.Disagg, "scenario_type", resultjson.AgenticScenario, "is_multinode", p.Multinode,
		"tp", tp, "ep", ep, "dp_attention", strconv.FormatBool(dpAttention),
		"kv_offloading", cmp.Or(p.Offload.Mode, "none"), "kv_offload_backend", nil, "allocated_cpu_dram_gb", p.Offload.DRAMGB,
		"num_requests_total", p.Accounting.Total, "num_requests_successful", p.Accounting.Kept, "request_accounting", p.Accounting)
	k.setIf(p.Offload.Backend != nil, "kv_offload_backend", p.Offload.Backend)
	if p.Multinode {
		k.addWorkers(model.RolePrefill, prefill)
		k.addWorkers(model.RoleDecode, decode)
		k.setIf(prefill.Hardware != "", "prefill_hw", prefill.Hardware)
		k.setIf(decode.Hardware != "", "decode_hw", decode.Hardware)
	} else {
		k.Object = append(k.Object, members("pp", p.PP, "dcp_size", p.DCPSize, "pcp_size", p.PCPSize)...)
	}
	k.setIf(p.Router != nil, "router", p.Router)
	k.setIf(p.KVTransfer != "", "kv_p2p_transfer", p.KVTransfer)
	k.setIf(p.Dataset != nil, "dataset", p.Dataset)
	k.Set("request_metrics", p.Requests)
	k.Set("server_metrics", p.Server)
	k.Set("kv_cache_pool_tokens", p.Server.KVCache.GPUTokens)
	k.setIf(p.Warnings != nil, "warnings", p.Warnings)

	k.Set("client", AIPerf)
	k.setIf(p.Replay != nil, "client", OwnClient)
	k.setIf(p.Replay != nil, "replay", p.Replay)
	k.setIf(p.Label != "", "label", p.Label)
	k.Set("verdict", p.Verdict)
	k.setIf(p.Reasons != nil, "reasons", p.Reasons)
	k.setIf(p.Notes != nil, "notes", p.Notes)
	k.setIf(p.Simulated, "simulated", true)
	k.setIf(p.ServedModels != nil, "served_models", p.ServedModels)
	var plain ordered.Object
	err := ordered.Convert(k.Object, &plain)
	return plain, err
}

func members(pairs ...any) (o ordered.Object) {
	for i := 0; i < len(pairs); i += 2 {
		o.Set(fmt.Sprint(pairs[i]), pairs[i+1])
	}
	return o
}

func (k *keys) addWorkers(role string, w model.Workers) {
	for _, m := range members("num_workers", w.Count, "tp", w.TP, "pp", w.PP, "dcp_size", w.DCPSize, "pcp_size", w.PCPSize,
		"ep", w.EP, "dp_attention", strconv.FormatBool(w.DPAttention)) {
		k.Set(role+"_"+m.Key, m.Value)
	}
	k.Set("num_"+role+"_gpu", w.GPUs)
}

// Record returns the point as a run folder keeps it: upstream's nested keys, and
// beside them the main figures under the flat names of a fixed-length point.
func (p *Report) Record() (model.Point, error) {
	var r resultjson.Record
	shaped, err := p.Upstream()
	if err != nil {
		return r.Point, err
	}
	if p.Verdict == model.Failed {
		shaped = shaped.Without("request_metrics", "server_metrics")
	} else {
		shaped = append(shaped, p.flat()...)
	}
	err = ordered.Convert(shaped, &r)
	r.Identity, r.Check = p.Identity, p.Check
	r.Kind, r.KVOffloading = model.Replay, cmp.Or(p.Offload.Mode, "none")
	if p.Hosted() && p.Verdict != model.Failed {
		r.Metrics.SetBill(p.bill())
	}
	return r.Point, err
}

// bill is that of the requests which gave figures.
func (p *Report) bill() model.Bill {
	t := p.Requests.Throughput
	seconds := t.Seconds.Value
	input, output, cached := t.Input.PerSecond.Value*seconds, t.Output.PerSecond.Value*seconds, 0.0
	if t.Uncached.PerSecond.Known {
		cached = input - t.Uncached.PerSecond.Value*seconds
	}
	return model.Bill{USD: p.Prices.Cost(input, cached, output), Seconds: seconds, Requests: float64(p.Accounting.Kept), InputTokens: input, OutputTokens: output}
}

func (p *Report) flat() ordered.Object {
	var k keys
	set := func(key string, f Figure) { k.setIf(f.Known, key, f.Value) }
	q := &p.Requests
	if each := q.Throughput.PerGPU; each != nil {
		set(model.TotalThroughput, each.Total)
		set(model.OutputThroughput, each.Output)
		set(model.InputThroughput, each.Input)
	}
	for _, family := range []struct {
		name string
		Stats
	}{
		{"ttft", q.Latency.TTFT}, {"tpot", q.Latency.TPOT}, {"e2el", q.Latency.E2EL}, {"intvty", q.Latency.Interactivity},
		{"e2e_norm_intvty", q.Latency.Normalized}, {"input_tokens", q.Tokens.Input}, {"output_tokens", q.Tokens.Output},
	} {
		set("mean_"+family.name, family.Mean)
		set("median_"+family.name, family.P50)
		set("p75_"+family.name, family.P75)
		set("p90_"+family.name, family.P90)
	}
	set("theoretical_cache_hit_rate", q.Cache.Theoretical)
	set("measured_cache_hit_rate", q.Cache.Measured)
	set("server_overall_cache_hit_rate", p.Server.Cache.Overall)
	set(model.Duration, q.Throughput.Seconds)
	k.Set(model.Completed, p.Accounting.Kept)
	k.Set(model.Planned, p.Accounting.Total-p.Accounting.Warmup)
	return k.Object
}
