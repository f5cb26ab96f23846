package metrics

import (
	"encoding/json"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/infersweep/infersweep/internal/measure/stream"
	"github.com/infersweep/infersweep/internal/model"
)

func codes(reasons []model.Reason) string {
	var names []string
	for _, r := range reasons {
		names = append(names, r.Code)
	}
	return strings.Join(names, " ")
}

// first edits the first n requests of a trace.
func first(n int, edit func(*Request)) func(*Trace) {
	return func(t *Trace) {
		for _, r := range t.Requests[:n] {
			edit(r)
		}
	}
}

func all(edit func(*Request)) func(*Trace) { return first(200, edit) }

func refuse(r *Request) {
	r.Failure = &Failure{Outcome: stream.HTTPError, Status: 429, Message: "slow down"}
}

// inEachWave pauses the client from one time to another of every 400 ms.
func inEachWave(from, to time.Duration) func(*Trace) {
	return func(t *Trace) {
		for wave := time.Duration(0); wave < t.Duration; wave += 400 * milli {
			t.Pauses = append(t.Pauses, Pause{wave + from, wave + to})
		}
	}
}

func TestVerdictFollowsHowFarTheFiguresMoved(t *testing.T) {
	type edits = []func(*Trace)
	ownClock := all(func(r *Request) { r.Stamped = false })
	merged := all(func(r *Request) { r.Merged = 7 })
	words := all(func(r *Request) { r.Counted = 0 })
	chat := func(t *Trace) { t.Chat = true }
	serverCounts := func(n int32) func(*Trace) { return all(func(r *Request) { r.ServerInput = n }) }
	cached := func(n int32) func(*Trace) { return all(func(r *Request) { r.Cached = n }) }
	shared := func(t *Trace) {
		t.WantsHits = true
		all(func(r *Request) { r.Planned, r.Counted, r.ServerInput, r.Shared = 2000, 2000, 2001, 1000 })(t)
	}
	for _, tc := range []struct {
		name  string
		edits edits
		want  string // the verdict, its reasons, and after a semicolon the notes
	}{
		{"a clean run", nil, "valid ;"},

		{"one failure in 200", edits{first(1, refuse)}, "valid ;requests-failed"},
		{"4% refused", edits{first(8, refuse)}, "suspect requests-failed;"},
		{"5% refused, as upstream rounds it", edits{first(10, refuse)}, "failed requests-failed;"},
		{"an interrupt", edits{func(t *Trace) { t.Interrupted = true }, first(50, func(r *Request) { r.Failure = &Failure{Outcome: stream.Cancelled} })}, "suspect interrupted;"},

		{"the server ignores ignore_eos", edits{all(func(r *Request) { r.Output = 1024 })}, "suspect short-replies;"},
		{"one reply is a token short", edits{first(1, func(r *Request) { r.Output++ })}, "valid ;"},
		{"replies end by themselves", edits{func(t *Trace) { t.IgnoreEOS = false }, all(func(r *Request) { r.Output = 1024 })}, "suspect short-replies;"},
		{"a few end a little early", edits{func(t *Trace) { t.IgnoreEOS = false }, first(60, func(r *Request) { r.Output++ })}, "valid ;short-replies"},
		{"replies to a user's prompts may end", edits{func(t *Trace) { t.IgnoreEOS, t.OwnPrompts = false, true }, all(func(r *Request) { r.Output = 1024 })}, "valid ;"},
		{"reasoning is kept back", edits{all(func(r *Request) { r.Audit.Hidden = 5 })}, "suspect hidden-reasoning;"},
		{"a little of it is", edits{first(9, func(r *Request) { r.Audit.Hidden = 5 })}, "valid ;hidden-reasoning"},
		{"the server counts more than it sent", edits{all(func(r *Request) { r.Audit.Unseen = 5 })}, "suspect usage-mismatch;"},
		{"the server counts less than it sent", edits{all(func(r *Request) { r.Audit.Uncounted = 5 })}, "suspect usage-mismatch;"},
		{"unknown output has a chunk for each token", edits{all(func(r *Request) { r.Unknown = true })}, "valid ;unknown-output"},
		{"unknown output does not", edits{all(func(r *Request) { r.Unknown, r.Output, r.ServerOutput = true, 30, 30 })}, "suspect unknown-output;"},
		{"kept connections close at once", edits{first(50, func(r *Request) { r.Resent, r.Lost, r.Ready = true, milli, r.Ready-milli })}, "valid ;resent"},
		{"they close after a long wait", edits{first(50, func(r *Request) { r.Resent, r.Lost, r.Ready = true, time.Second, r.Ready-time.Second })}, "suspect resent;"},
		{"an open loop waits for slots", edits{func(t *Trace) { t.Rate = 100 }}, "suspect slot-wait not-sustained;"},
		{"too few prompts for the concurrency", edits{func(t *Trace) { t.Concurrency = 256 }}, "suspect few-prompts;"},
		{"nearly enough", edits{func(t *Trace) { t.Concurrency = 201 }}, "valid ;few-prompts"},
		{"the second wave is nearly empty", edits{func(t *Trace) { *t = *closedLoop(65, 64, stock) }}, "suspect few-prompts;"},
		{"the last of many waves is", edits{func(t *Trace) { *t = *closedLoop(641, 64, stock) }}, "valid ;"},
		{"no usage, but a chunk for each token asked for", edits{all(func(r *Request) { r.ServerOutput = -1 })}, "valid ;no-usage"},
		{"no usage, and fewer chunks", edits{all(func(r *Request) { r.ServerOutput, r.Output = -1, 44 })}, "suspect tokens-uncounted;"},
		{"nothing counts a user's prompts", edits{all(func(r *Request) { r.Planned, r.Counted, r.ServerInput = 0, 0, -1 })}, "suspect tokens-uncounted;"},
		{"chunks after the first hold many tokens", edits{all(func(r *Request) { r.Output, r.ServerOutput = 110, 110 })}, "valid ;"},
		{"so does the first", edits{all(func(r *Request) { r.Output, r.ServerOutput, r.Audit.InFirst = 110, 110, 10 })}, "valid ;many-tokens-a-chunk"},
		{"the server ignores the limit on output", edits{all(func(r *Request) { r.Output = 4 })}, "suspect long-replies;"},
		{"the server counts a token past the limit", edits{all(func(r *Request) { r.Output-- })}, "valid ;"},
		{"a proxy holds the stream", edits{all(func(r *Request) { r.First = r.Last - milli/10 })}, "suspect held-stream;"},
		{"a tiny model is fast throughout", edits{all(func(r *Request) { r.First, r.Last = r.Start+milli, r.Start+2*milli })}, "valid ;"},

		{"the server adds a start token", edits{serverCounts(101)}, "valid ;"},
		{"the server adds its chat template", edits{chat, serverCounts(170)}, "valid ;"},
		{"the server counts five times as many", edits{chat, serverCounts(500)}, "suspect tokenizer-mismatch;"},
		{"the server cuts prompts short", edits{serverCounts(50)}, "suspect tokenizer-mismatch;"},
		{"words are many tokens of a tiny model", edits{words, serverCounts(500), cached(6)}, "suspect prompt-length;"},
		{"a template is added to words", edits{words, chat, serverCounts(170)}, "valid ;"},
		{"the server reads fewer tokens than words", edits{words, serverCounts(90)}, "suspect short-prompts;"},
		{"it cuts some, and its template hides that in the sum", edits{words, chat, serverCounts(130), first(40, func(r *Request) { r.ServerInput = 50 })}, "suspect short-prompts;"},
		{"it cuts a user's prompts", edits{words, all(func(r *Request) { r.Planned, r.Words = 0, 300 })}, "suspect short-prompts;"},
		{"a few prompts miss their length", edits{first(3, func(r *Request) { r.Planned = 98 })}, "valid ;prompt-length"},
		{"all prompts miss it by far", edits{all(func(r *Request) { r.Planned = 80 })}, "suspect prompt-length;"},

		{"prompts were in the cache", edits{cached(96)}, "suspect cache-hits;"},
		{"only the server's template was", edits{chat, serverCounts(130), cached(28)}, "valid ;"},
		{"a user's prompts may share anything", edits{func(t *Trace) { t.OwnPrompts = true }, cached(96), first(1, func(r *Request) { r.Cached = 0 })}, "valid ;"},
		{"but one of them must have been new", edits{func(t *Trace) { t.OwnPrompts = true }, cached(96)}, "suspect cache-hits;"},
		{"the shared prefix was found", edits{shared, cached(992)}, "valid ;"},
		{"the shared prefix was mostly evicted", edits{shared, cached(300)}, "suspect cache-misses;"},
		{"more than the shared prefix was found", edits{shared, cached(1500)}, "suspect cache-hits;"},
		{"the server does not tell", edits{shared, cached(-1)}, "valid ;cache-unchecked"},
		{"but says that its cache is off", edits{shared, cached(-1), func(t *Trace) { t.Cache.Off = true }}, "suspect cache-misses;"},

		{"the client stops for a second", edits{func(t *Trace) { t.Pauses = []Pause{{time.Second, 2 * time.Second}} }}, "suspect client-lag;"},
		{"a second is nothing in an hour", edits{func(t *Trace) { t.Pauses, t.Duration = []Pause{{time.Second, 2 * time.Second}}, time.Hour }}, "valid ;"},
		{"the client sends 10 ms late", edits{all(func(r *Request) { r.Ready -= 10 * milli })}, "valid ;"},
		{"the client sends 40 ms late", edits{all(func(r *Request) { r.Ready -= 40 * milli })}, "suspect client-lag;"},
		{"pauses cannot move the kernel's times", edits{inEachWave(100*milli, 201*milli)}, "valid ;"},
		{"but they move the client's own", edits{inEachWave(100*milli, 201*milli), ownClock}, "suspect client-lag;"},
		{"and a first chunk that shared its read", edits{inEachWave(100*milli, 201*milli), all(func(r *Request) { r.Gaps[0] = 0 })}, "suspect client-lag;"},
		{"a late last chunk moves TPOT", edits{inEachWave(360*milli, 400*milli), ownClock}, "suspect client-lag;"},
		{"short pauses move nothing", edits{inEachWave(190*milli, 200*milli), ownClock}, "valid ;"},
		{"pauses reach only the tail of ITL", edits{inEachWave(250*milli, 300*milli), all(func(r *Request) { r.Merged = 1 })}, "valid ;client-pauses"},
		{"the server sends chunks together", edits{merged}, "valid ;"},
		{"a starved client reads them together", edits{merged, inEachWave(220*milli, 390*milli)}, "suspect client-lag;"},
		{"a saturated client has only its own clock", edits{ownClock, func(t *Trace) { t.CPU = 2 * t.Duration }}, "suspect client-lag;"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			trace := closedLoop(200, 10, stock)
			for _, edit := range tc.edits {
				edit(trace)
			}
			r := Analyze(trace, Options{})
			if got := string(r.Verdict) + " " + codes(r.Reasons) + ";" + codes(r.Notes); got != tc.want {
				t.Errorf("got %q, want %q\n%v\n%v", got, tc.want, r.Reasons, r.Notes)
			}
		})
	}
}

func TestAMismatchRecordsBothCountsAndNamesTheTokenizer(t *testing.T) {
	trace := closedLoop(200, 10, stock)
	all(func(r *Request) { r.ServerInput = 500 })(trace)
	r := Analyze(trace, Options{})
	if r.Tokens.ClientInput != 20000 || r.Tokens.ServerInput != 100000 || !strings.Contains(r.Reasons[0].Message, "org/tok") {
		t.Errorf("got %+v and %v", r.Tokens, r.Reasons)
	}
}

func TestStallsAreListedWithTheirTimes(t *testing.T) {
	r := Analyze(closedLoop(20, 1, func(i int, free time.Duration) *Request {
		q := stock(i, free)
		switch i {
		case 0:
			q = reply(free, 2200*milli, 20*milli, 11)
		case 5:
			q.Gaps[2], q.Last, q.End = stream.Gap(2048*milli), q.Last+2028*milli, q.End+2028*milli
		}
		return q
	}), Options{})
	want := []Stall{{0, "first_token", 0, 2200}, {5, "next_token", 4.24, 2048}}
	if diff := cmp.Diff(want, r.Stalls); diff != "" || codes(r.Notes) != "stalls" {
		t.Errorf("notes %v, stalls (-want +got):\n%s", r.Notes, diff)
	}
}

func TestTheFirstWavesQueueIsNoStall(t *testing.T) {
	var busy time.Duration
	r := Analyze(closedLoop(500, 50, func(_ int, free time.Duration) *Request {
		busy = max(busy, free) + 100*milli
		return reply(free, busy-free, 100*milli, 60)
	}), Options{})
	if p99, _ := r.Figures.Object().Number("p99_ttft_ms"); p99 < 4000 || r.StallCount > 0 {
		t.Errorf("p99 TTFT %v, stalls %v", p99, r.Stalls)
	}
}

func TestNoTraceGivesANumberThatJSONCannotHold(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		small := func(name string) int { return rapid.IntRange(0, 3).Draw(t, name) }
		span := func(name string) time.Duration { return time.Duration(small(name)) * milli }
		trace := closedLoop(rapid.IntRange(0, 14).Draw(t, "n"), 1+small("slots"), func(_ int, free time.Duration) *Request {
			q := reply(free+span("lag"), span("ttft"), span("gap"), 1+small("chunks"))
			q.End++
			q.Planned, q.Counted, q.Shared = small("planned"), small("counted"), small("shared")
			q.ServerInput, q.ServerOutput, q.Cached = int32(small("in")-1), int32(small("out")-1), int32(small("cached")-1)
			if outcome := []stream.Outcome{stream.OK, stream.OK, stream.CutOff, stream.Cancelled}[small("outcome")]; outcome != stream.OK {
				q.Failure = &Failure{Outcome: outcome}
			}
			return q
		})
		trace.Rate, trace.Interrupted, trace.WantsHits, trace.Warmed = float64(small("rate")), small("stop") == 0, small("hits") == 0, small("warm") == 0
		r := Analyze(trace, Options{GoodputMS: map[string]float64{TPOT: 1}, Detailed: true})
		data, err := json.Marshal([]any{r.Figures.Object(), r})
		if err != nil || strings.Contains(string(data), "NaN") || strings.Contains(string(data), "Inf") || trace.WriteRequests(io.Discard) != nil {
			t.Fatalf("got %s, %v", data, err)
		}
	})
}

func TestTPOTLeavesOutTokensMadeBeforeTheFirstChunk(t *testing.T) {
	for _, tc := range []struct {
		name   string
		tokens int32
		audit  stream.Audit
		wantMS float64
	}{
		{"hidden reasoning", 91, stream.Audit{Hidden: 80}, 20},
		{"four tokens in every chunk", 44, stream.Audit{InFirst: 4}, 5},
		{"a first chunk that hardly matters keeps upstream's definition", 101, stream.Audit{InFirst: 2}, 2},
	} {
		trace := closedLoop(200, 10, stock)
		all(func(r *Request) { r.Output, r.ServerOutput, r.Audit = int(tc.tokens), tc.tokens, tc.audit })(trace)
		t.Run(tc.name, func(t *testing.T) {
			wantFigures(t, Analyze(trace, Options{}).Figures.Object(), map[string]float64{"mean_tpot_ms": tc.wantMS})
		})
	}
}

func TestOnlyTheServerCanCountAChat(t *testing.T) {
	for _, tc := range []struct {
		chat bool
		want float64
	}{{true, 200 * 103}, {false, 200 * 100}} {
		trace := closedLoop(200, 10, stock)
		all(func(r *Request) { r.Chat, r.ServerInput = tc.chat, 103 })(trace)
		wantFigures(t, Analyze(trace, Options{}).Figures.Object(), map[string]float64{"total_input_tokens": tc.want})
	}
}

func TestGapsThatAPauseMadeStayOutOfITL(t *testing.T) {
	trace := closedLoop(200, 10, stock)
	inEachWave(245*milli, 300*milli)(trace)
	all(func(r *Request) { r.Gaps[2], r.Gaps[3], r.Gaps[4], r.Merged = stream.Gap(60*milli), 0, 0, 2 })(trace)
	wantFigures(t, Analyze(trace, Options{}).Figures.Object(), map[string]float64{"p99_itl_ms": 20, "mean_itl_ms": 20})
}

func TestAdviceOnCacheMissesFitsWhatIsKnown(t *testing.T) {
	for _, tc := range []struct {
		cache  Cache
		prefix int
		want   string
	}{
		{Cache{Off: true, BlockTokens: 16}, 500, "turn on"},
		{Cache{BlockTokens: 128}, 100, "at least 128"},
		{Cache{}, 100, "at least 256"},
		{Cache{BlockTokens: 16}, 500, "more room"},
	} {
		trace := closedLoop(200, 10, stock)
		trace.WantsHits, trace.Cache = true, tc.cache
		all(func(r *Request) { r.Planned, r.Counted, r.ServerInput, r.Shared = 600, 600, 600, tc.prefix })(trace)
		r := Analyze(trace, Options{})
		if codes(r.Reasons) != "cache-misses" || !strings.Contains(r.Reasons[0].Fix, tc.want) || strings.Contains(r.Reasons[0].Fix, "turn on") != tc.cache.Off {
			t.Errorf("%+v with a prefix of %d: %v", tc.cache, tc.prefix, r.Reasons)
		}
	}
}
