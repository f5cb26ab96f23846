package power

import (
	"math"

	"github.com/infersweep/infersweep/internal/base/ordered"
)

// A window is when a point was measured, and the work done in that time.
type window struct {
	start, end, duration     float64
	completed, input, output int64
}

// times reads the three times that raw files and window files share.
func times(o ordered.Object) (w window, ok bool) {
	start, hasStart := o.Number("benchmark_start_time_unix")
	end, hasEnd := o.Number("benchmark_end_time_unix")
	duration, _ := o.Number("duration")
	return window{start: start, end: end, duration: duration}, hasStart && hasEnd && end > start && duration > 0 && finite(end-start)
}

// clocksAgree reports whether the wall clock saw the duration that the
// monotonic clock did.
func (w window) clocksAgree() bool {
	return math.Abs(w.duration-(w.end-w.start)) <= max(0.5, (w.end-w.start)/100)
}

// readWindow returns the zero window if raw has none.
func readWindow(raw ordered.Object, why *reasons) window {
	w, ok := times(raw)
	if !ok {
		why.add("invalid_benchmark_window", "the raw file lacks a valid benchmark_start_time_unix, benchmark_end_time_unix or duration")
		return window{}
	}
	if !w.clocksAgree() {
		why.add("benchmark_duration_mismatch", "the raw file's duration is %.1f s, but its window is %.1f s long", w.duration, w.end-w.start)
	}
	w.readCounts(func(name string) (int64, bool) { return whole(raw, name) }, why)
	return w
}

func (w *window) readCounts(find func(name string) (int64, bool), why *reasons) {
	count := func(key, code string) int64 {
		if n, ok := find(key); ok && n > 0 {
			return n
		}
		why.add(code, "%s is not a positive integer", key)
		return 0
	}
	w.completed = count("completed", "invalid_successful_query_count")
	w.input = count("total_input_tokens", "invalid_input_token_count")
	w.output = count("total_output_tokens", "invalid_output_token_count")
}

func whole(o ordered.Object, key string) (int64, bool) {
	if n, ok := value[int](o, key); ok {
		return int64(n), true
	}
	return value[int64](o, key)
}

func value[T any](o ordered.Object, key string) (T, bool) {
	v, _ := o.Get(key)
	typed, ok := v.(T)
	return typed, ok
}

// newAudit returns the keys that both kinds of audit file have.
func newAudit(source, rawPath string, w window, energies []energy, metrics ordered.Object, why reasons) (a ordered.Object) {
	a.Set("schema_version", 1)
	a.Set("power_valid", len(why) == 0)
	a.Set("reasons", why.codes())
	a.Set("telemetry_source", source)
	a.Set("benchmark_result", rawPath)
	a.Set("benchmark_window", nil)
	if w != (window{}) {
		var o ordered.Object
		o.Set("start_time_unix", w.start)
		o.Set("end_time_unix", w.end)
		o.Set("reported_duration_s", w.duration)
		o.Set("integration_duration_s", w.end-w.start)
		o.Set("completed", w.completed)
		o.Set("total_input_tokens", w.input)
		o.Set("total_output_tokens", w.output)
		a.Set("benchmark_window", o)
	}
	a.Set("integration_method", method)
	a.Set("per_gpu_max_sample_gap_s", byGPU(energies, func(e energy) (any, bool) { return e.gap, e.bracketed }))
	a.Set("per_gpu_energy_j", byGPU(energies, func(e energy) (any, bool) { return e.joules, e.bracketed && finite(e.joules) }))
	a.Set("metrics", metrics)
	return a
}

func byGPU(energies []energy, pick func(energy) (any, bool)) ordered.Object {
	o := ordered.Object{}
	for _, e := range energies {
		if v, ok := pick(e); ok {
			o = append(o, ordered.Member{Key: e.name, Value: v})
		}
	}
	return o
}
