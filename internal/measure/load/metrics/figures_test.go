package metrics

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/measure/load/prompts"
	"github.com/infersweep/infersweep/internal/measure/stream"
	"github.com/infersweep/infersweep/internal/testbed"
)

const milli = time.Millisecond

// reply is a success of 100 tokens in, and one token out in each chunk.
func reply(start, ttft, gap time.Duration, chunks int) *Request {
	last := start + ttft + time.Duration(chunks-1)*gap
	return &Request{
		Lengths: prompts.Lengths{Planned: 100, Counted: 100, Output: chunks},
		Ready:   start, Start: start, First: start + ttft, Last: last, End: last,
		Gaps:        slices.Repeat([]stream.Gap{stream.Gap(gap)}, chunks-1),
		ServerInput: 100, ServerOutput: int32(chunks), Stamped: true,
	}
}

// stock has a TTFT of 200 ms, a TPOT of 20 ms and 11 tokens.
func stock(_ int, start time.Duration) *Request { return reply(start, 200*milli, 20*milli, 11) }

// closedLoop sends n requests through the first of slots to be free.
func closedLoop(n, slots int, serve func(i int, free time.Duration) *Request) *Trace {
	t := &Trace{Planned: n, Concurrency: slots, Cores: 2, Warmed: true, IgnoreEOS: true, Tokenizer: "org/tok"}
	free := make([]time.Duration, slots)
	for i := range n {
		slot := slices.Index(free, slices.Min(free))
		r := serve(i, free[slot])
		free[slot], t.Duration, t.Requests = r.End, max(t.Duration, r.End), append(t.Requests, r)
	}
	return t
}

func wantFigures(t *testing.T, figures ordered.Object, want map[string]float64) {
	t.Helper()
	for key, v := range want {
		if got, ok := figures.Number(key); !ok || math.Abs(got-v) > 1e-6*v {
			t.Errorf("%s is %v (present: %v), want %v", key, got, ok, v)
		}
	}
}

func TestFiguresEqualUpstreams(t *testing.T) {
	cases, _ := filepath.Glob(testbed.Shared(t, "vectors/results/cases/metrics-*.json"))
	if len(cases) == 0 {
		t.Fatal("no cases")
	}
	for _, path := range cases {
		var c struct {
			Input struct {
				Duration float64
				Goodput  map[string]float64 `json:"goodput_ms"`
				Requests []struct {
					Success       bool
					Input         int   `json:"prompt_len"`
					Output        int32 `json:"output_tokens"`
					TTFT, Latency float64
					ITL           []float64
				}
			}
			Expect map[string]any
		}
		data, err := os.ReadFile(path)
		if err != nil || json.Unmarshal(data, &c) != nil {
			t.Fatalf("cannot read %s", path)
		}
		span := func(s float64) time.Duration { return time.Duration(math.Round(s * 1e9)) }
		trace := &Trace{Duration: span(c.Input.Duration), Planned: len(c.Input.Requests)}
		for _, in := range c.Input.Requests {
			r := &Request{First: span(in.TTFT), Last: span(in.Latency), End: span(in.Latency), ServerOutput: in.Output, Lengths: prompts.Lengths{Counted: in.Input}}
			for _, gap := range in.ITL {
				r.Gaps = append(r.Gaps, stream.Gap(gap*1e9))
			}
			if !in.Success {
				r.Failure = &Failure{Outcome: stream.CutOff}
			}
			trace.Requests = append(trace.Requests, r)
		}
		var got map[string]any
		data, err = json.Marshal(Analyze(trace, Options{GoodputMS: c.Input.Goodput}).Figures.Object().Without("input_lens"))
		if err != nil || json.Unmarshal(data, &got) != nil {
			t.Fatalf("the figures are not JSON: %v", err)
		}
		// The cases' times are finer than our clock, so allow two nanoseconds.
		if diff := cmp.Diff(c.Expect, got, cmpopts.EquateApprox(1e-9, 2e-6)); diff != "" {
			t.Errorf("%s (-upstream +ours):\n%s", filepath.Base(path), diff)
		}
	}
}

func TestStockReplyGivesItsOwnTimes(t *testing.T) {
	r := Analyze(closedLoop(40, 4, stock), Options{GoodputMS: map[string]float64{TTFT: 200, TPOT: 20}})
	wantFigures(t, r.Figures.Object(), map[string]float64{
		"median_ttft_ms": 200, "p99.9_tpot_ms": 20, "mean_itl_ms": 20, "p90_e2el_ms": 400,
		"request_throughput": 10, "request_goodput:": 10, "output_throughput": 110, "total_token_throughput": 1110,
	})
	if r.Samples[TTFT] != 40 || r.Samples[ITL] != 400 {
		t.Errorf("the samples are %v", r.Samples)
	}
	if _, ok := r.Intervals["p99_ttft_ms"]; ok || r.Intervals["median_ttft_ms"] != [2]float64{200, 200} {
		t.Errorf("40 samples bound the median and not p99, but the intervals are %v", r.Intervals)
	}
}

func TestThroughputIntervalWidensWithTheSpread(t *testing.T) {
	width := func(spread time.Duration) float64 {
		r := Analyze(closedLoop(40, 4, func(i int, free time.Duration) *Request {
			return reply(free, 200*milli+time.Duration(i/4%2)*spread, 20*milli, 11)
		}), Options{})
		figure, _ := r.Figures.Object().Number("output_throughput")
		in := r.Intervals["output_throughput"]
		if in[0] >= figure || in[1] <= figure {
			t.Errorf("%v is outside %v", figure, in)
		}
		return (in[1] - in[0]) / figure
	}
	// Ten waves of 400 or 500 ms: 2 × 2.262 × (52.7 / √10) / 450.
	if narrow, wide := width(milli), width(100*milli); narrow > 0.003 || math.Abs(wide-0.1676) > 0.001 {
		t.Errorf("the widths are %v and %v", narrow, wide)
	}
}

func TestTPOTComesFromTokensAndITLFromChunks(t *testing.T) {
	r := Analyze(closedLoop(8, 2, func(_ int, free time.Duration) *Request {
		q := reply(free, 200*milli, 40*milli, 251)
		q.Output, q.ServerOutput = 1001, 1001
		return q
	}), Options{})
	wantFigures(t, r.Figures.Object(), map[string]float64{"median_tpot_ms": 10, "median_itl_ms": 40})
	if math.Abs(r.Tokens.PerChunk-4) > 0.02 || len(r.Reasons) > 0 {
		t.Errorf("%v tokens a chunk, reasons %v", r.Tokens.PerChunk, r.Reasons)
	}
}

func TestRepliesOfOneTokenHaveNoTPOT(t *testing.T) {
	r := Analyze(closedLoop(20, 2, func(_ int, free time.Duration) *Request { return reply(free, 200*milli, 0, 1) }),
		Options{GoodputMS: map[string]float64{TPOT: 1}})
	wantFigures(t, r.Figures.Object(), map[string]float64{"median_ttft_ms": 200, "output_throughput": 10, "request_goodput:": 10})
	data, err := json.Marshal([]any{r.Figures.Object(), r})
	if err != nil || strings.Contains(string(data), "_tpot_ms") || strings.Contains(string(data), "_itl_ms") || len(r.Reasons) > 0 {
		t.Errorf("got %s, %v", data, err)
	}
}

func TestTheWaitForASlotCountsFromTheDueTime(t *testing.T) {
	trace := closedLoop(8, 1, func(i int, free time.Duration) *Request {
		q := stock(i, free)
		q.Due = time.Duration(i) * 100 * milli
		return q
	})
	trace.Rate = 10
	r := Analyze(trace, Options{GoodputMS: map[string]float64{E2EL: 500}})
	wantFigures(t, r.Figures.Object(), map[string]float64{"mean_e2el_ms": 400, "request_goodput:": 2.5})
	wantFigures(t, r.FromDue.Object(), map[string]float64{"mean_e2el_ms": 1450, "mean_ttft_ms": 1250})
	if r.Loop != "open" || *r.AchievedRate != 2.5 || *r.Attainment != 0.125 || codes(r.Reasons) != "slot-wait not-sustained" {
		t.Errorf("got %+v", r)
	}
}

func TestSteadyFiguresDoNotDependOnTheCount(t *testing.T) {
	// Prefill takes 100 ms, one request at a time, so only the first wave queues.
	run := func(n int) *Report {
		var busy time.Duration
		return Analyze(closedLoop(n, 10, func(_ int, free time.Duration) *Request {
			busy = max(busy, free) + 100*milli
			return reply(free, busy-free, 100*milli, 11)
		}), Options{})
	}
	short, long := run(50), run(1000)
	for _, r := range []*Report{short, long} {
		wantFigures(t, r.Steady.Latencies.Object(), map[string]float64{"p90_ttft_ms": 100})
		if got := r.Steady.Rates.OutputTokens; math.Abs(got-100) > 1 {
			t.Errorf("steady output throughput is %v, want 100", got)
		}
	}
	wantFigures(t, short.Figures.Object(), map[string]float64{"p90_ttft_ms": 510, "output_throughput": 550 / 6.4})
	wantFigures(t, long.Figures.Object(), map[string]float64{"p90_ttft_ms": 100})
	if r := run(12); r.Steady != nil {
		t.Errorf("12 requests at concurrency 10 have the steady window %v", r.Steady)
	}
}

func TestOnlyTheChosenFiguresAreReported(t *testing.T) {
	var keys []string
	for _, m := range Analyze(closedLoop(4, 2, stock), Options{Families: []string{TTFT}, Percentiles: []float64{75}, Detailed: true}).Figures.Object() {
		keys = append(keys, m.Key)
	}
	want := "input_lens output_lens ttfts itls generated_texts errors mean_ttft_ms median_ttft_ms std_ttft_ms p75_ttft_ms"
	if got := strings.Join(keys, " "); !strings.HasSuffix(got, want) {
		t.Errorf("the keys are %s", got)
	}
}
