package model

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
)

// Metrics holds a point's figures by name. The names are upstream's.
type Metrics map[string]float64

// Set gives a figure its value.
func (m *Metrics) Set(name string, value float64) {
	if *m == nil {
		*m = Metrics{}
	}
	(*m)[name] = value
}

// The names of the figures that code refers to. A latency's name is a statistic
// and a family, as in median_ttft or p99.9_e2el.
const (
	// Throughputs, in tokens a second for each GPU. A disaggregated point divides its
	// input by the prefill GPUs and its output by the decode GPUs, as upstream does.
	TotalThroughput  = "tput_per_gpu"
	OutputThroughput = "output_tput_per_gpu"
	InputThroughput  = "input_tput_per_gpu"
	// These two divide by all GPUs, and only disaggregated points have them.
	OutputThroughputAllGPUs = "output_tput_per_total_gpu"
	InputThroughputAllGPUs  = "input_tput_per_total_gpu"

	// These are requests a second of the whole deployment: all that completed, and those
	// that met the limits. Attainment is the share of those sent that met the limits.
	RequestThroughput = "request_throughput"
	Goodput           = "request_goodput"
	Attainment        = "goodput_attainment"
	// Searched is 1 in the record of a search, whose load is its result. MissedRate is
	// then the lowest rate that was not within the limits, if there was one.
	Searched   = "searched"
	MissedRate = "missed_request_rate"
	// Conversations have the mean TTFT of their first turns and of the later ones, and
	// the share of the later ones' prompt tokens that the server had cached.
	FirstTurnLatency = "first_turn_latency"
	LaterTurnLatency = "later_turn_latency"
	LaterTurnCached  = "later_turn_cached_share"
	// ItemThroughput counts texts embedded or documents ranked, a second for each GPU.
	ItemThroughput = "item_tput_per_gpu"

	// The families of latency, and of its inverse.
	TTFT          = "ttft"
	TPOT          = "tpot"
	ITL           = "itl"
	E2EL          = "e2el"
	Interactivity = "intvty"
	// EndToEndInteractivity also counts the wait for the first token. Only replays have it.
	EndToEndInteractivity = "e2e_norm_intvty"

	MedianInteractivity = "median_" + Interactivity
	MedianE2EL          = "median_" + E2EL
	MedianTTFT          = "median_" + TTFT

	Planned           = "num_prompts"
	Completed         = "completed"
	Duration          = "duration"
	TotalInputTokens  = "total_input_tokens"
	TotalOutputTokens = "total_output_tokens"
	MeanInputTokens   = "mean_input_tokens"
	MeanOutputTokens  = "mean_output_tokens"
	// A replay counts its requests in these two.
	TotalRequests      = "num_requests_total"
	SuccessfulRequests = "num_requests_successful"

	PowerValid           = "power_valid"
	AveragePower         = "avg_power_w"
	PrefillAveragePower  = "prefill_avg_power_w"
	DecodeAveragePower   = "decode_avg_power_w"
	JoulesPerTotalToken  = "joules_per_total_token"
	JoulesPerOutputToken = "joules_per_output_token"
	JoulesPerInputToken  = "joules_per_input_token"
)

// A Metric describes a figure, or a family of figures that differ in their statistic.
type Metric struct {
	Name, Unit string
	// Title is the name for people, of the metrics that charts show.
	Title         string
	LowerIsBetter bool
	// Count is set for a whole number.
	Count bool
	// Family is set if the name needs a statistic before it.
	Family bool
}

// registry lists the metrics in the order in which files have them.
var registry = []Metric{
	{Name: TotalThroughput, Title: "Throughput per GPU, tokens (input plus output)", Unit: "tok/s/GPU"},
	{Name: OutputThroughput, Title: "Throughput per GPU, output tokens (decode GPUs only)", Unit: "tok/s/GPU"},
	{Name: InputThroughput, Title: "Throughput per GPU, input tokens (prefill GPUs only)", Unit: "tok/s/GPU"},
	{Name: OutputThroughputAllGPUs, Title: "Throughput per GPU, output tokens", Unit: "tok/s/GPU"},
	{Name: InputThroughputAllGPUs, Title: "Throughput per GPU, input tokens", Unit: "tok/s/GPU"},
	{Name: ItemThroughput, Title: "Throughput per GPU, texts", Unit: "texts/s/GPU"},
	{Name: RequestThroughput, Title: "Requests completed", Unit: "req/s"},
	{Name: Goodput, Title: "Goodput", Unit: "req/s"},
	{Name: Attainment, Title: "Share of requests within the limits", Unit: "share"},
	{Name: Searched, Count: true},
	{Name: MissedRate, Unit: "req/s"},
	{Name: TTFT, Title: "Time to first token", Unit: "s", LowerIsBetter: true, Family: true},
	{Name: TPOT, Title: "Time per output token", Unit: "s", LowerIsBetter: true, Family: true},
	{Name: Interactivity, Title: "Interactivity", Unit: "tok/s/user", Family: true},
	{Name: ITL, Unit: "s", LowerIsBetter: true, Family: true},
	{Name: E2EL, Title: "End-to-end latency", Unit: "s", LowerIsBetter: true, Family: true},
	{Name: EndToEndInteractivity, Title: "End-to-end interactivity", Unit: "tok/s/user", Family: true},
	{Name: FirstTurnLatency, Title: "Mean TTFT of first turns", Unit: "s", LowerIsBetter: true},
	{Name: LaterTurnLatency, Title: "Mean TTFT of later turns", Unit: "s", LowerIsBetter: true},
	{Name: LaterTurnCached, Title: "Cached share of later turns' prompts", Unit: "share"},
	{Name: Planned, Unit: "requests", Count: true},
	{Name: Completed, Unit: "requests", Count: true},
	{Name: TotalRequests, Unit: "requests", Count: true},
	{Name: SuccessfulRequests, Unit: "requests", Count: true},
	{Name: Duration, Unit: "s"},
	{Name: TotalInputTokens, Unit: "tokens", Count: true},
	{Name: TotalOutputTokens, Unit: "tokens", Count: true},
	{Name: "input_tokens", Unit: "tokens", Family: true},
	{Name: "output_tokens", Unit: "tokens", Family: true},
	{Name: "kv_cache_pool_tokens", Unit: "tokens", Count: true},
	{Name: "allocated_cpu_dram_gb", Unit: "GB", Count: true},
	{Name: "power_metric_schema_version", Count: true},
	{Name: PowerValid, Count: true},
	{Name: AveragePower, Title: "Measured power per GPU", Unit: "W", LowerIsBetter: true},
	{Name: PrefillAveragePower, Title: "Measured power per prefill GPU", Unit: "W", LowerIsBetter: true},
	{Name: DecodeAveragePower, Title: "Measured power per decode GPU", Unit: "W", LowerIsBetter: true},
	{Name: JoulesPerTotalToken, Title: "Measured energy, tokens (input plus output)", Unit: "J/tok", LowerIsBetter: true},
	{Name: JoulesPerOutputToken, Title: "Measured energy, output tokens", Unit: "J/tok", LowerIsBetter: true},
	{Name: JoulesPerInputToken, Title: "Measured energy, input tokens", Unit: "J/tok", LowerIsBetter: true},
}

// MetricName returns the name of one statistic of a family, such as p90_ttft.
func MetricName(statistic, family string) string { return statistic + "_" + family }

var statisticPattern = regexp.MustCompile(`^(mean|median|std|p[0-9.]+)_`)

// position returns the index in the registry of the figure with this name, or the
// registry's length.
func position(name string) int {
	statistic := statisticPattern.FindString(name)
	for i, m := range registry {
		if m.Name == name[len(statistic):] && m.Family == (statistic != "") {
			return i
		}
	}
	return len(registry)
}

// LookupMetric describes the figure with this name. A point may have figures that
// it does not know, since upstream's files are read whole.
func LookupMetric(name string) (Metric, bool) {
	if i := position(name); i < len(registry) {
		return registry[i], true
	}
	return Metric{}, false
}

// Names returns the names of the figures in the registry's order, and then those
// that it does not know.
func (m Metrics) Names() []string {
	positions := make(map[string]int, len(m))
	for name := range m {
		positions[name] = position(name)
	}
	return slices.SortedFunc(maps.Keys(m), func(a, b string) int {
		return cmp.Or(cmp.Compare(positions[a], positions[b]), cmp.Compare(a, b))
	})
}
