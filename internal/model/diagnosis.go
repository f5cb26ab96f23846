package model

// A Diagnosis is what was seen of the engine and its GPUs while a point was measured.
type Diagnosis struct {
	// StartUnix is when the measurement began, in seconds since 1970. It puts the
	// point's requests on the time axis of its samples.
	StartUnix float64 `json:"start_unix"`
	// Figures sum up the samples, such as mean_running. What is not known is absent.
	Figures map[string]float64 `json:"figures,omitempty"`
	// Limit is nil unless the evidence is clear.
	Limit *Bottleneck `json:"limit,omitempty"`
}

// A Bottleneck is what holds a point back.
type Bottleneck struct {
	// Cause is a stable name, such as "kv-cache-full".
	Cause string `json:"cause"`
	// Message is one sentence, with the evidence and what to try.
	Message string `json:"message"`
	// Command is the call of run --vary that tests the advice, if any can.
	Command string `json:"command,omitempty"`
}

// The series of an [EngineSample].
const (
	// These hold at the time of the sample.
	RunningSeries   = "running"
	WaitingSeries   = "waiting"
	KVUsageSeries   = "kv_usage"
	ThrottledSeries = "throttled" // only a simulated engine reports it
	// These are counts since the sample before.
	PreemptionsSeries = "preemptions"
	GeneratedSeries   = "generated_tokens"
	// These are ratios of such counts.
	CacheHitSeries         = "cache_hit_rate"
	AcceptanceLengthSeries = "acceptance_length"
	DraftAcceptanceSeries  = "draft_acceptance"
)

// EngineSeries lists the series, in the order of their columns.
var EngineSeries = []string{
	RunningSeries, WaitingSeries, KVUsageSeries, PreemptionsSeries, GeneratedSeries,
	CacheHitSeries, AcceptanceLengthSeries, DraftAcceptanceSeries, ThrottledSeries,
}

// An EngineSample is one reading of a worker's own metrics.
type EngineSample struct {
	TimeUnix float64 `json:"time_unix"`
	// Worker names a process, or one data-parallel rank of it.
	Worker string `json:"worker"`
	// Role is prefill, decode or empty.
	Role string `json:"role,omitempty"`
	// Values has the series that the engine offers.
	Values map[string]float64 `json:"values"`
}
