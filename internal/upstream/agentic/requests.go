package agentic

import (
	"math"
	"slices"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/base/stats"
)

// Accounting says what became of the lines.
type Accounting struct {
	Total      int            `json:"records_total"`
	Kept       int            `json:"records_profiled"`
	Dropped    int            `json:"records_dropped_total"`
	Warmup     int            `json:"records_warmup_dropped"`
	Errors     int            `json:"records_error_dropped"`
	Categories map[string]int `json:"error_categories"`
	// ErrorRate is ours: the failed share of the lines after the warm-up.
	ErrorRate Figure `json:"profiling_error_rate,omitzero"`
}

func account(lines []Line) (kept []*Line, a Accounting) {
	a = Accounting{Total: len(lines), Categories: map[string]int{}}
	for i := range lines {
		l := &lines[i]
		if l.failed() {
			a.Errors++
			a.Categories[l.category()]++
		}
		if l.warmup() {
			a.Warmup++
		} else if !l.failed() {
			kept = append(kept, l)
		}
	}
	a.Kept, a.Dropped = len(kept), a.Total-len(kept)
	a.ErrorRate = Known(a.Dropped - a.Warmup).over(Known(a.Total - a.Warmup))
	return kept, a
}

// Stats describes a sample. All of it is missing if the sample is empty.
type Stats struct {
	Mean Figure `json:"mean,omitzero"`
	P50  Figure `json:"p50,omitzero"`
	P75  Figure `json:"p75,omitzero"`
	P90  Figure `json:"p90,omitzero"`
	P95  Figure `json:"p95,omitzero"`
	Std  Figure `json:"std,omitzero"`
}

func describe(values []float64) Stats {
	if len(values) == 0 {
		return Stats{}
	}
	s := stats.Summarize([][]float64{values}, 50, 75, 90, 95)
	p := s.Percentiles
	return Stats{Known(s.Mean), Known(p[0]), Known(p[1]), Known(p[2]), Known(p[3]), Known(s.Deviation)}
}

// interactivity is 1 over each statistic of the times, so that p90 is the slow tail.
func interactivity(seconds []float64) Stats {
	s, one := describe(seconds), Known(1)
	rates := make([]float64, len(seconds))
	for i, v := range seconds {
		rates[i] = 1 / v
	}
	return Stats{one.over(s.Mean), one.over(s.P50), one.over(s.P75), one.over(s.P90), one.over(s.P95), describe(rates).Std}
}

// Requests is what the client saw of the kept lines. Latencies are in seconds.
type Requests struct {
	QPS struct {
		Window  Figure `json:"window_seconds,omitzero"`
		Samples Figure `json:"samples,omitzero"`
		Stats
	} `json:"qps"`
	Latency struct {
		TTFT              Stats `json:"ttft"`
		E2EL              Stats `json:"e2el"`
		ITL               Stats `json:"itl"`
		TPOT              Stats `json:"tpot"`
		Interactivity     Stats `json:"intvty"`
		Normalized        Stats `json:"e2e_norm_intvty"`
		FullITL           Stats `json:"full_response_itl"`
		FullInteractivity Stats `json:"full_response_intvty"`
	} `json:"latency"`
	Tokens struct {
		Input    Stats `json:"input"`
		Output   Stats `json:"output_actual"`
		Expected Stats `json:"output_expected"`
	} `json:"tokens"`
	Throughput Throughput `json:"throughput"`
	Cache      struct {
		Theoretical Figure `json:"theoretical_cache_hit_rate"`
		// Measured is ours: cached over prompt tokens, by the replies' usage.
		Measured Figure `json:"measured_cache_hit_rate,omitzero"`
	} `json:"cache"`
}

// Throughput is tokens a second from the first start to the last end. Input
// includes the tokens that were cached.
type Throughput struct {
	Input   Rate    `json:"input,omitzero"`
	Output  Rate    `json:"output,omitzero"`
	Total   Rate    `json:"total,omitzero"`
	Seconds Figure  `json:"duration_seconds,omitzero"`
	PerGPU  *PerGPU `json:"per_gpu,omitempty"`

	// The keys from here on are ours.

	Uncached Rate `json:"uncached_input,omitzero"`
	// The window is the duration that was set, which no late reply stretches.
	WindowTotal  Rate `json:"window_total,omitzero"`
	WindowOutput Rate `json:"window_output,omitzero"`
}

// A Rate is tokens a second.
type Rate struct {
	PerSecond Figure `json:"tokens_per_second"`
}

// PerGPU is tokens a second a GPU.
type PerGPU struct {
	Total  Figure `json:"total_tput_tps,omitzero"`
	Output Figure `json:"output_tput_tps,omitzero"`
	Input  Figure `json:"input_tput_tps,omitzero"`
}

func input(f *Figures) Figure  { return f.Input }
func output(f *Figures) Figure { return f.Output }

func counts(lines []*Line, of func(*Figures) Figure) (values []float64) {
	for _, l := range lines {
		if f := of(&l.Metrics); f.Known && f.Value >= 0 {
			values = append(values, math.Trunc(f.Value))
		}
	}
	return values
}

func total(lines []*Line, of func(*Figures) Figure) (sum Figure) {
	for _, v := range counts(lines, of) {
		sum = sum.plus(Known(v))
	}
	return sum
}

func seconds(lines []*Line, ms func(*Figures) Figure) (values []float64) {
	for _, l := range lines {
		if f := ms(&l.Metrics); f.Value > 0 {
			values = append(values, f.Value/1000)
		}
	}
	return values
}

func measureRequests(kept []*Line, summary ordered.Object, gpus int) (r Requests) {
	itl := seconds(kept, func(f *Figures) Figure { return f.ITLMS })
	full := seconds(kept, func(f *Figures) Figure { return f.FullITLMS })
	l := &r.Latency
	l.TTFT = describe(seconds(kept, func(f *Figures) Figure { return f.TTFTMS }))
	l.E2EL = describe(seconds(kept, func(f *Figures) Figure { return f.LatencyMS }))
	l.ITL, l.Interactivity, l.FullITL, l.FullInteractivity = describe(itl), interactivity(itl), describe(full), interactivity(full)
	l.TPOT, l.Normalized = l.ITL, interactivity(seconds(kept, func(f *Figures) Figure { return f.LatencyMS.over(f.Output) }))
	r.Tokens.Input, r.Tokens.Output = describe(counts(kept, input)), describe(counts(kept, output))
	r.Tokens.Expected = describe(counts(kept, func(f *Figures) Figure { return f.AskedOutput }))
	r.Cache.Theoretical = theoretical(object(summary, "theoretical_prefix_cache_hit"))
	// Some engines leave the count out of a reply that hit nothing.
	cached := total(kept, func(f *Figures) Figure { return f.Cached })
	r.Cache.Measured = cached.over(total(kept, input))

	var starts, ends []int64
	for _, l := range kept {
		if l.Metadata.StartNS != 0 {
			starts = append(starts, l.Metadata.StartNS)
		}
		if l.Metadata.EndNS != 0 {
			ends = append(ends, l.Metadata.EndNS)
		}
	}
	slices.Sort(ends)
	r.countCompletions(ends)
	if len(starts) > 0 && len(ends) > 0 && slices.Max(ends) > slices.Min(starts) {
		r.Throughput = throughput(kept, Known(float64(slices.Max(ends)-slices.Min(starts))/1e9), cached, gpus)
	}
	return r
}

func throughput(kept []*Line, span, cached Figure, gpus int) Throughput {
	in, out := Known(total(kept, input).Value), Known(total(kept, output).Value)
	t := Throughput{Input: Rate{in.over(span)}, Output: Rate{out.over(span)}, Total: Rate{in.plus(out).over(span)}, Seconds: span}
	n := Known(gpus)
	t.PerGPU = &PerGPU{t.Total.PerSecond.over(n), t.Output.PerSecond.over(n), t.Input.PerSecond.over(n)}
	if cached.Known {
		t.Uncached = Rate{Known(in.Value - cached.Value).over(span)}
	}
	return t
}

// addWindow counts the requests that ended within the duration that was set.
func (t *Throughput) addWindow(kept []*Line, r *Replay) {
	if r.Once || r.DurationSeconds == 0 || r.EndUnix-r.StartUnix < r.DurationSeconds {
		return
	}
	within := slices.DeleteFunc(slices.Clone(kept), func(l *Line) bool { return float64(l.Metadata.EndNS)/1e9 > r.StartUnix+r.DurationSeconds })
	window, out := Known(r.DurationSeconds), total(within, output)
	t.WindowTotal, t.WindowOutput = Rate{total(within, input).plus(out).over(window)}, Rate{out.over(window)}
}

// countCompletions counts in whole seconds from the first completion. It works
// in floats, since upstream's rounding decides a completion on a window's edge.
func (r *Requests) countCompletions(ends []int64) {
	const longest = 1e7 // seconds; past it the times are no run's
	at := func(i int) float64 { return float64(ends[i]) / 1e9 }
	last := len(ends) - 1
	if last < 1 || at(last) <= at(0) || at(last)-at(0) > longest {
		return
	}
	var windows []float64
	for i, from := 0, at(0); from+1 <= at(last); from++ {
		first := i
		for at(i) < from+1 {
			i++
		}
		windows = append(windows, float64(i-first))
	}
	r.QPS.Window, r.QPS.Samples, r.QPS.Stats = Known(1), Known(len(windows)), describe(windows)
	r.QPS.Mean = r.QPS.Mean.or(Known(float64(len(ends)) / (at(last) - at(0))))
}

func theoretical(metric ordered.Object) Figure {
	if rate := number(metric, "sum").over(number(metric, "count")); rate.Known {
		return rate
	}
	if unit, _ := metric.Get("unit"); unit == "%" {
		return number(metric, "avg").over(Known(100))
	}
	return number(metric, "avg")
}

func number(o ordered.Object, key string) Figure {
	v, ok := o.Number(key)
	return Figure{v, ok}
}

func object(o ordered.Object, key string) ordered.Object {
	v, _ := o.Get(key)
	inner, _ := v.(ordered.Object)
	return inner
}
