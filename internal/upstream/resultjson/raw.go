package resultjson

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
)

// counts are the raw file's keys that a record keeps as they are. Upstream
// drops them, so that a point which lost requests looks clean.
var counts = []string{model.Planned, model.Completed, model.Duration, model.TotalInputTokens, model.TotalOutputTokens}

var latencyKey = regexp.MustCompile(`^(mean|median|std|p[0-9.]+)_(ttft|tpot|itl|e2el)_ms$`)

// FromRaw derives a point from its raw file. A raw file with no
// verdict is upstream's, and counts as valid.
func FromRaw(id model.Identity, raw ordered.Object) (model.Point, error) {
	check := model.Check{Verdict: model.Valid}
	if err := ordered.Convert(raw.Only("verdict", "reasons", "notes", "simulated", "served_models", "intervals"), &check); err != nil {
		return model.Point{Identity: id}, fmt.Errorf("read the raw file's verdict: %w", err)
	}
	return derivePoint(id, check, raw)
}

func checkGPUs(id model.Identity) error {
	t := id.Topology
	if t.GPUs < 1 && !id.Hosted() {
		return fmt.Errorf("a point needs at least 1 GPU, not %d", t.GPUs)
	}
	prefill, decode := t.Prefill.GPUs, t.Decode.GPUs
	if t.Multinode && (prefill < 1 || decode < 0 || prefill+decode != t.GPUs) {
		return fmt.Errorf("%d prefill and %d decode GPUs do not make a deployment of %d", prefill, decode, t.GPUs)
	}
	return nil
}

// derivePoint turns the numbers of a raw file, and the intervals in check, into
// those of a record.
func derivePoint(id model.Identity, check model.Check, raw ordered.Object) (model.Point, error) {
	d := deriver{Point: model.Point{Identity: id, Check: check}, raw: raw, rawIntervals: check.Intervals}
	if err := checkGPUs(id); err != nil {
		return d.Point, err
	}
	version, _ := raw.Number("method_version")
	d.MethodVersion = int(version)
	d.Intervals = map[string]model.Interval{}
	for _, name := range counts {
		if n, ok := RawNumber(raw, name); ok {
			d.Metrics.Set(name, n)
		}
	}
	tokens, _ := RawNumber(raw, TotalThroughput)
	requests, _ := RawNumber(raw, RequestThroughput)
	// Some servers of embeddings and rerank count no tokens.
	if tokens <= 0 && (id.Generates() || requests <= 0) && d.Verdict != model.Failed {
		d.Mark(model.Failed, model.Reason{Code: "no-throughput", Message: "the raw file reports no tokens"})
	}
	if d.Verdict == model.Failed {
		return d.Point, nil
	}
	if tokens > 0 {
		d.tokenFigures(tokens)
	}
	if id.Hosted() {
		if err := d.bill(); err != nil {
			return d.Point, err
		}
	}
	d.requestFigures()
	d.latencies()
	return d.Point, nil
}

// A deriver fills a point with the figures of its raw file.
type deriver struct {
	model.Point
	raw          ordered.Object
	rawIntervals map[string]model.Interval
}

// derive sets the figure named to, and its interval, from the raw file's key.
func (d *deriver) derive(key, to string, f func(float64) float64) {
	v, ok := RawNumber(d.raw, key)
	if !ok || math.IsInf(f(v), 0) {
		return
	}
	d.Metrics.Set(to, f(v))
	if in, ok := d.rawIntervals[key]; ok {
		if a, b := f(in[0]), f(in[1]); a >= 0 && b >= 0 && !math.IsInf(a+b, 0) {
			d.Intervals[to] = model.Interval{min(a, b), max(a, b)}
		}
	}
}

func dividedBy[N int | float64](n N) func(float64) float64 {
	return func(v float64) float64 { return v / float64(n) }
}

func (d *deriver) tokenFigures(total float64) {
	if !d.Hosted() {
		d.perGPUFigures(total)
	}
	if completed := d.Metrics[model.Completed]; completed > 0 {
		d.derive(model.TotalInputTokens, model.MeanInputTokens, dividedBy(completed))
		if d.Generates() {
			d.derive(model.TotalOutputTokens, model.MeanOutputTokens, dividedBy(completed))
		}
	}
}

// Billed are the tokens of the completed requests as a hosted API counts them. The
// cached ones are a part of the input.
type Billed struct {
	Input  int `json:"input"`
	Cached int `json:"cached"`
	Output int `json:"output"`
}

const billedKey = "billed_tokens"

// bill divides what the API charges by the tokens that a point on GPUs would count.
func (d *deriver) bill() error {
	var tokens Billed
	value, found := d.raw.Get(billedKey)
	if !found || ordered.Convert(value, &tokens) != nil {
		return fmt.Errorf("the raw file of a hosted API lacks %s", billedKey)
	}
	m := d.Metrics
	d.Metrics.SetBill(model.Bill{
		USD:     d.Prices.Cost(float64(tokens.Input), float64(tokens.Cached), float64(tokens.Output)),
		Seconds: m[model.Duration], Requests: m[model.Completed], InputTokens: m[model.TotalInputTokens], OutputTokens: m[model.TotalOutputTokens],
	})
	return nil
}

func (d *deriver) perGPUFigures(total float64) {
	split := func(suffix string, inputGPUs, outputGPUs int) {
		if !d.Generates() {
			d.derive(TotalThroughput, "input_tput_"+suffix, dividedBy(inputGPUs))
			return
		}
		d.derive(OutputThroughput, "output_tput_"+suffix, dividedBy(outputGPUs))
		d.derive(OutputThroughput, "input_tput_"+suffix, func(output float64) float64 { return dividedBy(inputGPUs)(total - output) })
		delete(d.Intervals, "input_tput_"+suffix) // it would be the output's spread
	}
	d.derive(TotalThroughput, model.TotalThroughput, dividedBy(d.GPUs))
	if d.Decode.GPUs > 0 {
		// Upstream divides by one role's GPUs, which no other topology compares with.
		split("per_gpu", d.Prefill.GPUs, d.Decode.GPUs)
		split("per_total_gpu", d.GPUs, d.GPUs)
	} else {
		split("per_gpu", d.GPUs, d.GPUs)
	}
}

// requestFigures adds what upstream's records lack, to the points that are read by it.
func (d *deriver) requestFigures() {
	if d.Traffic == (model.Traffic{}) && d.Generates() {
		return
	}
	d.derive(RequestThroughput, model.RequestThroughput, dividedBy(1))
	if !d.Hosted() {
		d.derive(ItemThroughput, model.ItemThroughput, dividedBy(d.GPUs))
	}
	if !d.Traffic.Limits.Any() {
		return
	}
	d.derive(model.Attainment, model.Attainment, dividedBy(1))
	d.derive(goodputKey, model.Goodput, dividedBy(1))
	// Upstream's goodput leaves out the time that a request waited to be sent.
	if share, ok := d.Metric(model.Attainment); ok && d.Traffic.OpenLoop {
		d.Metrics.Set(model.Goodput, share*d.Metrics[model.RequestThroughput])
	}
}

// fromDueKey holds the latencies that count from the time at which a request was due.
const fromDueKey = "from_due"

// latencies takes those of an open loop from the due time, since a user waits from then.
func (d *deriver) latencies() {
	value, _ := d.raw.Get(fromDueKey)
	fromDue, _ := value.(ordered.Object)
	for _, m := range d.raw {
		match := latencyKey.FindStringSubmatch(m.Key)
		if match == nil || !d.Generates() && match[2] != model.E2EL {
			continue
		}
		name := strings.TrimSuffix(m.Key, "_ms")
		d.derive(m.Key, name, dividedBy(1000))
		if match[2] == model.TPOT {
			d.derive(m.Key, model.MetricName(match[1], model.Interactivity), func(ms float64) float64 { return 1000 / ms })
		}
		if ms, ok := RawNumber(fromDue, m.Key); ok && d.Traffic.OpenLoop {
			d.Metrics.Set(name, ms/1000)
			if in := d.Intervals[name]; ms/1000 < in[0] || ms/1000 > in[1] {
				delete(d.Intervals, name) // it is of the time from sending
			}
		}
	}
}

// RawNumber returns a finite number of a raw file, which upstream lets be a
// string too.
func RawNumber(raw ordered.Object, key string) (float64, bool) {
	v, _ := raw.Get(key)
	text, ok := v.(string)
	if !ok {
		return ordered.Number(v)
	}
	n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
		return 0, false
	}
	return n, true
}
