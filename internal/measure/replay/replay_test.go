package replay

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/sim"
	"github.com/infersweep/infersweep/internal/testbed"
	"github.com/infersweep/infersweep/internal/upstream/agentic"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

// A received is one request, as the server had it.
type received struct {
	header   http.Header
	Messages []struct{ Role, Content string }
	Asked    int  `json:"max_completion_tokens"`
	Forced   bool `json:"ignore_eos"`
	Thinking bool
}

func (r received) words() (all []string) {
	for _, m := range r.Messages {
		all = append(all, strings.Fields(m.Content)...)
	}
	return all
}

// An engine is the simulated one, behind a recorder.
type engine struct {
	Target
	// intercept, if set, sees each request first, and says if it has answered it.
	intercept func(http.ResponseWriter, *http.Request, received) bool
	mu        sync.Mutex
	requests  []received
}

// startEngine answers at once, and its cache forgets nothing.
func startEngine(t *testing.T, change func(*sim.Config)) *engine {
	t.Helper()
	c := sim.Defaults()
	c.TTFT, c.KVTokens = time.Nanosecond, 0
	if change != nil {
		change(&c)
	}
	simulated, err := sim.New(c)
	if err != nil {
		t.Fatal(err)
	}
	e := &engine{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if got := (received{header: r.Header}); json.Unmarshal(body, &got) == nil {
			e.mu.Lock()
			e.requests = append(e.requests, got)
			intercept := e.intercept
			e.mu.Unlock()
			if intercept != nil && intercept(w, r, got) {
				return
			}
		}
		simulated.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	if e.Target, err = NewTarget(endpoint.Server{BaseURL: server.URL}, nil); err != nil {
		t.Fatal(err)
	}
	return e
}

func (e *engine) setIntercept(f func(http.ResponseWriter, *http.Request, received) bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.intercept = f
}

// take returns the requests since the last call.
func (e *engine) take() (all []received) {
	e.mu.Lock()
	defer e.mu.Unlock()
	all, e.requests = e.requests, nil
	return all
}

func traceFile(t *testing.T, lines ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "traces.jsonl")
	if err := os.WriteFile(path, []byte(strings.Join(lines, "\n")), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// turns are an agent's requests, a second apart. Each has grow more blocks than
// the one before, five tokens besides, and asks for out.
func turns(firstID, n, blocks, grow, out int) string {
	var all []string
	for turn := range n {
		ids := make([]int, blocks+turn*grow)
		for i := range ids {
			ids[i] = firstID + i
		}
		list, _ := json.Marshal(ids)
		all = append(all, fmt.Sprintf(`{"t":%d,"in":%d,"out":%d,"hash_ids":%s}`, turn, 16*len(ids)+5, out, list))
	}
	return strings.Join(all, ",")
}

func session(id, entries string) string {
	return fmt.Sprintf(`{"id":%q,"block_size":16,"requests":[%s]}`, id, entries)
}

// childAsks is the reply's length by which a test knows the sub-agent's requests.
const childAsks = 7

// family has a first turn, a sub-agent of two, and a turn that joins it.
func family(id string) string {
	return session(id, turns(0, 1, 2, 0, 3)+`,{"type":"subagent","agent_id":"x","t":1,"requests":[`+turns(100, 2, 1, 1, childAsks)+
		`]},{"t":9,"in":50,"out":3,"hash_ids":[0,1,2]}`)
}

func once(trace string) Spec {
	s := Defaults()
	s.Trace, s.Model, s.Tokenizer, s.Once, s.Duration, s.TimeScale = trace, "sim", "none", true, 0, 0
	return s
}

func timed(trace string, sessions int) Spec {
	s := once(trace)
	s.Once, s.Sessions, s.Warmups, s.Duration = false, sessions, 2, time.Hour
	return s
}

func measure(ctx context.Context, t *testing.T, s Spec, target Target) (*Measurement, *agentic.Report) {
	t.Helper()
	plan, err := Prepare(ctx, s)
	if err != nil {
		t.Fatal(err)
	}
	defer plan.Close()
	m, err := plan.Run(ctx, target, nil)
	if err != nil {
		t.Fatal(err)
	}
	p, err := m.Aggregate(model.Identity{Topology: model.Topology{GPUs: 1, Parallelism: model.Parallelism{TP: 1}}, Conc: s.Sessions}, agentic.Offload{})
	if err != nil {
		t.Fatal(err)
	}
	return m, p
}

// codes leaves out the reasons that a busy machine can cause.
func codes(c model.Check) (all []string) {
	for _, r := range c.Reasons {
		if r.Code != "client-lag" && r.Code != "held-stream" {
			all = append(all, r.Code)
		}
	}
	return all
}

func noted(p *agentic.Report, code string) bool {
	return slices.ContainsFunc(p.Notes, func(r model.Reason) bool { return r.Code == code })
}

func sharedStart(a, b []string) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

// The blocks are scaled to the size of sim's own, which keeps the test quick.
func TestTheCacheSeesTheRecordedSharing(t *testing.T) {
	testbed.Slow(t)
	for name, theory := range map[string]float64{"agentic.jsonl.gz": 0.929, "mooncake-conversation-2000.jsonl.gz": 0.289} {
		s := once(testbed.Shared(t, "data", "traces", name))
		s.BlockSize = 16
		if name == "agentic.jsonl.gz" {
			s.BlockSize = 2
		}
		_, p := measure(t.Context(), t, s, startEngine(t, nil).Target)
		c := p.Requests.Cache
		if math.Abs(c.Theoretical.Value-theory) > 0.0005 || math.Abs(c.Measured.Value-theory) > 0.01 || p.Server.Cache.Overall != c.Measured || codes(p.Check) != nil {
			t.Errorf("%s: got %+v, and %v from the server; %+v", name, c, p.Server.Cache.Overall, p.Check)
		}
	}
}

// Ids are stable and distinct, and a second run has the trace's own lengths.
func TestRequestsCarryTheTraceAndItsSessions(t *testing.T) {
	e, s := startEngine(t, nil), once(traceFile(t, family("a"), family("b")))
	s.SessionHeaders, s.ExtraBody = []string{"X-SMG-Routing-Key", "X-Dynamo-Session-ID"}, ordered.Object{{Key: "thinking", Value: true}}
	var runs [][]received
	sessions := map[string]bool{}
	for range 2 {
		measure(t.Context(), t, s, e.Target)
		got := e.take()
		var sizes []int
		for i, r := range got {
			// The requests of a trace come as parent, child, child, parent.
			id, parent, wantParent := r.header.Get("X-Correlation-ID"), got[i/4*4].header.Get("X-Correlation-ID"), ""
			if r.Asked == childAsks {
				wantParent = parent
			}
			if (id == parent) != (wantParent == "") || r.header.Get("X-Dynamo-Parent-Session-ID") != wantParent ||
				r.header.Get("X-SMG-Routing-Key") != id || !r.Forced || !r.Thinking {
				t.Errorf("request %d is %+v", i, r)
			}
			sizes, sessions[id] = append(sizes, len(r.words())-1), true // less the marker
		}
		if diff := cmp.Diff([]int{37, 21, 37, 50, 37, 21, 37, 50}, sizes); diff != "" {
			t.Fatalf("prompt tokens (-want +got):\n%s", diff)
		}
		runs = append(runs, got)
	}
	a, b, again := runs[0][0].words(), runs[0][4].words(), runs[1][0].words()
	if len(sessions) != 8 || !strings.HasPrefix(a[0], "[rid:") || len(a[0]) != len("[rid:]")+12 || a[0] != runs[0][1].words()[0] {
		t.Errorf("%d sessions in two runs of four; the marker is %q", len(sessions), a[0])
	}
	if a[0] == b[0] || a[0] == again[0] || !slices.Equal(a[1:], again[1:]) || sharedStart(a[1:], b[1:]) > 2 {
		t.Errorf("each play needs its own marker, and each trace its own text:\n%v\n%v\n%v", a, again, b)
	}
	if n := sharedStart(a, runs[0][3].words()); n < 1+32 || n > 1+32+2 {
		t.Errorf("two turns with two blocks in common share %d words", n)
	}
}

func TestAPartialBlockIsTheStartOfTheWholeOne(t *testing.T) {
	e := startEngine(t, nil)
	measure(t.Context(), t, once(traceFile(t,
		`{"timestamp":0,"input_length":600,"output_length":0,"hash_ids":[1,2]}`,
		`{"timestamp":0,"input_length":1100,"output_length":0,"hash_ids":[1,2,3]}`)), e.Target)
	if got := e.take(); len(got) != 2 || sharedStart(got[0].words(), got[1].words()) != 1+600 || got[0].Asked != 1 || len(got[0].Messages) != 1 {
		t.Errorf("got %+v", got)
	}
}

// Overflow, timeout and error are counted apart.
func TestAChildThatFailsFreesItsParent(t *testing.T) {
	for _, tc := range []struct {
		name   string
		answer func(http.ResponseWriter, *http.Request)
		want   [3]int // overflows, timeouts, other errors
		code   string
	}{
		{"overflow", func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "The Prompt Is Too Long", http.StatusBadRequest)
		}, [3]int{1, 0, 0}, "context-overflow"},
		{"no end", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, [3]int{0, 2, 0}, "requests-failed"},
		{"error", func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "no", http.StatusInternalServerError) }, [3]int{0, 0, 2}, "requests-failed"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			e, s := startEngine(t, nil), once(traceFile(t, family("a")))
			s.IdleTimeout = 3 * time.Second
			e.setIntercept(func(w http.ResponseWriter, r *http.Request, got received) bool {
				if got.Asked == childAsks {
					tc.answer(w, r)
				}
				return got.Asked == childAsks
			})
			_, p := measure(t.Context(), t, s, e.Target)
			if r := p.Replay; [3]int{r.Overflows, r.Timeouts, r.Errors} != tc.want || p.Accounting.Kept != 2 || p.Verdict != model.Failed || codes(p.Check)[0] != tc.code {
				t.Errorf("got %+v, %+v, %+v", r, p.Accounting, p.Check)
			}
			record, err := p.Record()
			if _, has := record.Metric("tput_per_gpu"); has || err != nil {
				t.Errorf("a failed point has figures: %v, %v", record.Metrics, err)
			}
		})
	}
}

// No completed request is a failure, and every drain has a limit.
func TestWhatEndsARunGivesItsVerdict(t *testing.T) {
	trace := traceFile(t, session("a", turns(0, 9, 2, 1, 3)))
	for _, tc := range []struct {
		name   string
		engine func(*sim.Config)
		spec   func(*Spec)
		want   string
	}{
		{"priming is refused", func(c *sim.Config) { c.MaxModelLen = 8 }, func(*Spec) {}, "warm-up-failed"},
		{"the warm-up is refused", func(c *sim.Config) { c.Faults.RejectEvery = 2 }, func(*Spec) {}, model.RateLimited},
		{"the warm-up hangs", func(c *sim.Config) { c.Faults.HangAfter = 1 }, func(s *Spec) { s.WarmupLimit = 100 * time.Millisecond }, "warm-up-failed"},
		{"the measurement hangs", func(c *sim.Config) { c.Faults.HangAfter = 3 }, func(s *Spec) { s.Duration, s.Grace = 100*time.Millisecond, 0 }, "no-requests"},
		{"an hour of errors is not waited for", func(c *sim.Config) { c.Faults.ErrorEvery = 4 }, func(*Spec) {}, "requests-failed"},
	} {
		s := timed(trace, 1)
		tc.spec(&s)
		if _, p := measure(t.Context(), t, s, startEngine(t, tc.engine).Target); p.Verdict != model.Failed || !slices.Equal(codes(p.Check), []string{tc.want}) {
			t.Errorf("%s: got %+v", tc.name, p.Check)
		}
	}
}

func TestAServerThatCutsRepliesShortIsSuspect(t *testing.T) {
	e := startEngine(t, func(c *sim.Config) { c.Faults.ShortEvery = 1 })
	_, p := measure(t.Context(), t, once(traceFile(t, session("a", turns(0, 4, 2, 1, 40)))), e.Target)
	if tokens := p.Requests.Tokens; p.Verdict != model.Suspect || len(codes(p.Check)) != 1 || tokens.Expected.Mean.Value != 40 || tokens.Output.Mean.Value != 20 {
		t.Errorf("got %+v, %+v", p.Check, tokens)
	}
}

func TestASecondReplayFindsNothingOfTheFirstInTheCache(t *testing.T) {
	s := once(traceFile(t, strings.Replace(session("a", turns(0, 2, 20, 1, 3)), "{", `{"system_tokens":160,`, 1)))
	e := startEngine(t, nil)
	for run := range 2 {
		if m, p := measure(t.Context(), t, s, e.Target); m.export.Lines[0].Metrics.Cached.Value != 0 || codes(p.Check) != nil || noted(p, "no-hits") {
			t.Errorf("run %d: %+v, %+v", run, p.Requests.Cache, p.Check)
		}
	}
	_, p := measure(t.Context(), t, s, startEngine(t, func(c *sim.Config) { c.NoPrefixCache = true }).Target)
	if record, err := p.Record(); err != nil || !noted(p, "no-hits") || !slices.Equal(record.Notes, p.Notes) {
		t.Errorf("without a cache: %+v, and the record has %+v, %v", p.Check, record.Notes, err)
	}
}

// reporting answers with ten chunks, and the usage that it makes of the prompt's words.
func reporting(usage func(words int) string) func(http.ResponseWriter, *http.Request, received) bool {
	return func(w http.ResponseWriter, _ *http.Request, got received) bool {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, strings.Repeat(`data: {"choices":[{"delta":{"content":" a"}}]}`+"\n\n", 10))
		fmt.Fprintf(w, `data: {"choices":[{"delta":{},"finish_reason":"length"}],"usage":{%s}}`+"\n\ndata: [DONE]\n\n", usage(len(got.words())))
		return true
	}
}

func TestCountsThatDisagreeWithTheTraceAreSuspect(t *testing.T) {
	prompt := func(tokens int) string { return fmt.Sprintf(`"prompt_tokens":%d,"completion_tokens":10`, tokens) }
	for _, tc := range []struct {
		name  string
		asks  int
		usage func(words int) string
		want  []string
	}{
		{"a chat template", 10, func(n int) string { return prompt(n + 100) }, nil},
		{"prompts that are cut", 10, func(n int) string { return prompt(n / 2) }, []string{"short-prompts"}},
		{"short replies", 20, prompt, []string{"short-replies"}},
		{"hidden reasoning", 40, func(n int) string {
			return fmt.Sprintf(`"prompt_tokens":%d,"completion_tokens":40,"completion_tokens_details":{"reasoning_tokens":30}`, n)
		}, []string{"hidden-reasoning"}},
		{"words that split", 10, func(n int) string { return prompt(2 * n) }, []string{"input-mismatch"}},
		{"more hits than is shared", 10, func(n int) string {
			return prompt(n) + fmt.Sprintf(`,"prompt_tokens_details":{"cached_tokens":%d}`, n-1)
		}, []string{"extra-hits"}},
	} {
		// Scaled blocks are no excuse.
		e, s := startEngine(t, nil), once(traceFile(t, session("a", turns(0, 3, 40, 2, tc.asks/2))))
		s.BlockSize = 32
		e.setIntercept(reporting(tc.usage))
		if _, p := measure(t.Context(), t, s, e.Target); !slices.Equal(codes(p.Check), tc.want) {
			t.Errorf("%s: got %+v", tc.name, p.Check)
		}
	}
}

func TestSessionsThatNoTraceFillsAreSuspect(t *testing.T) {
	s := once(traceFile(t, family("a"), family("b")))
	for sessions, want := range map[int][]string{2: nil, 3: {"few-traces"}} {
		s.Sessions = sessions
		if _, p := measure(t.Context(), t, s, startEngine(t, nil).Target); !slices.Equal(codes(p.Check), want) {
			t.Errorf("%d sessions: got %+v", sessions, p.Check)
		}
	}
}

func TestTheLimitsOlderNameKeepsEachRepliesLength(t *testing.T) {
	e, s := startEngine(t, nil), once(traceFile(t, family("a")))
	s.ExtraBody.Set("max_completion_tokens", nil)
	_, p := measure(t.Context(), t, s, e.Target)
	if first := e.take()[0]; first.Asked != 0 || p.Requests.Tokens.Output.Mean.Value != 5 || strings.Contains(p.Label, "own-replies") {
		t.Errorf("got %+v as %q", p.Requests.Tokens, p.Label)
	}
}

func TestAFileThatTheDurationCutsIsAnotherWorkload(t *testing.T) {
	testbed.Slow(t)
	for last, want := range map[string]string{"0": " once", "9000000": " first 2s"} {
		s := timed(traceFile(t, `{"timestamp":0,"input_length":5,"output_length":1}`, `{"timestamp":`+last+`,"input_length":5,"output_length":1}`), 1)
		s.TimeScale, s.Duration = 1, 2*time.Second
		if _, p := measure(t.Context(), t, s, startEngine(t, nil).Target); !strings.HasSuffix(p.Label, want) || noted(p, "cut-short") != (last != "0") {
			t.Errorf("got %q, %+v", p.Label, p.Replay.Notes)
		}
	}
}

// measureSome lets a timed run go on until the server has had n requests.
func measureSome(t *testing.T, s Spec, e *engine, n int) (*Measurement, *agentic.Report) {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	e.setIntercept(func(http.ResponseWriter, *http.Request, received) bool {
		e.mu.Lock()
		defer e.mu.Unlock()
		if len(e.requests) > n {
			stop()
		}
		return false
	})
	return measure(ctx, t, s, e.Target)
}

func TestATimedRunMeasuresOnlyAfterItsWarmUp(t *testing.T) {
	e := startEngine(t, nil)
	m, p := measureSome(t, timed(traceFile(t, session("a", turns(0, 9, 2, 1, 3))), 1), e, 30)
	for i, l := range m.export.Lines {
		warm, f := i < 3, l.Metrics
		if (*l.Metadata.Phase == agentic.Warmup) != warm || l.Metadata.Priming != (i == 0) || (f.Output.Value == 1) != warm {
			t.Errorf("line %d is %+v", i, l)
		}
		// Only the priming, and the first turn of a new play, find a cold cache.
		if cold := i == 0 || l.Metadata.Turn == 0; (f.Cached.Value == 0) != cold {
			t.Errorf("line %d, turn %d, had %v cached", i, l.Metadata.Turn, f.Cached)
		}
	}
	if turn := m.export.Lines[0].Metadata.Turn; turn < 2 || turn > 5 || p.Accounting.Warmup != 3 || p.Accounting.Kept < 27 {
		t.Errorf("it primed with turn %d of 9: %+v", turn, p.Accounting)
	}
	if !slices.Equal(codes(p.Check), []string{"interrupted"}) || !p.Simulated {
		t.Errorf("got %+v", p.Check)
	}
}

func TestProgressHasAnEndInEveryPhase(t *testing.T) {
	e := startEngine(t, nil)
	plan, err := Prepare(t.Context(), timed(traceFile(t, session("a", turns(0, 9, 2, 1, 3))), 1))
	if err != nil {
		t.Fatal(err)
	}
	defer plan.Close()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	warming, shown := context.WithCancel(ctx)
	e.setIntercept(func(http.ResponseWriter, *http.Request, received) bool { <-warming.Done(); return false })
	var first, last load.Progress
	_, err = plan.Run(ctx, e.Target, func(p load.Progress) {
		last = p
		if warming.Err() == nil {
			first = p
		}
		shown()
		if !p.WarmingUp {
			stop()
		}
	})
	if err != nil || !first.WarmingUp || first.Total != 3 || first.Limit != 0 || last.Total != 0 || last.Limit != time.Hour {
		t.Errorf("got %+v, then %+v: %v", first, last, err)
	}
}

func TestSessionsThatOutgrowTheCacheLoseItsHits(t *testing.T) {
	testbed.Slow(t)
	// A session holds 3,200 to 4,400 tokens, so the cache has room for four.
	trace := traceFile(t, session("a", turns(0, 40, 200, 2, 2)))
	var hits, uncached []float64
	for _, sessions := range []int{2, 8} {
		e := startEngine(t, func(c *sim.Config) { c.TTFT, c.KVTokens, c.WeightTime = 0, 18_000, time.Millisecond })
		_, p := measureSome(t, timed(trace, sessions), e, 8*sessions)
		rate := p.Requests.Cache.Measured.Value
		hits, uncached = append(hits, rate), append(uncached, (1-rate)*p.Requests.Tokens.Input.Mean.Value)
		// A busy machine can only add to the time of the prefill.
		if least := uncached[len(uncached)-1] * sim.Defaults().PrefillTime.Seconds(); p.Requests.Latency.TTFT.Mean.Value < least/2 {
			t.Errorf("%d sessions: TTFT is %v, where the prefill takes %g s", sessions, p.Requests.Latency.TTFT.Mean, least)
		}
	}
	if hits[0] < 0.95 || hits[1] > 0.7 || uncached[1] < 10*uncached[0] {
		t.Errorf("the hit rates are %v, and the tokens to prefill %v", hits, uncached)
	}
}

func TestSavedFilesGiveTheSamePoint(t *testing.T) {
	m, p := measure(t.Context(), t, once(traceFile(t, family("a"))), startEngine(t, nil).Target)
	record, err := p.Record()
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if err := m.Save(dir, record); err != nil {
		t.Fatal(err)
	}
	export, err := agentic.ReadExport(dir)
	if err != nil {
		t.Fatal(err)
	}
	again, err := export.Aggregate(model.Identity{Topology: model.Topology{GPUs: 1, Parallelism: model.Parallelism{TP: 1}}, Conc: 1}, agentic.Offload{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]any{p.Requests, p.Server, p.Label, p.Verdict}, []any{again.Requests, again.Server, again.Label, again.Verdict}); diff != "" {
		t.Errorf("(-measured +read):\n%s", diff)
	}
	var saved resultjson.Record
	if err := runfolder.ReadJSON(filepath.Join(dir, runfolder.RecordFile), &saved); err != nil {
		t.Fatal(err)
	}
	if client, _ := saved.Details.Get("client"); client != agentic.OwnClient || !saved.Simulated || !strings.HasPrefix(saved.Label, "replay ") {
		t.Errorf("got %+v", saved)
	}
}

func TestOnlyTheScenariosRulesAreComparable(t *testing.T) {
	trace := traceFile(t, family("a"), session("b", turns(0, 1, 9, 0, 1)))
	for want, change := range map[string]func(*Spec){
		" []":                                 func(s *Spec) { s.BlockSize, s.MaxContext, s.Duration = 16, 1000, 900*time.Second },
		" context=60 []":                      func(s *Spec) { s.MaxContext = 60 },
		" time×0.5 [time-scaled]":             func(s *Spec) { s.TimeScale = 0.5 },
		" block=8 [blocks-scaled]":            func(s *Spec) { s.BlockSize = 8 },
		" once [played-once]":                 func(s *Spec) { s.Once = true },
		" short [short-duration]":             func(s *Spec) { s.Duration = 899 * time.Second },
		" short [short-warm-up]":              func(s *Spec) { s.Warmups = 1 },
		" own-replies [reply-length-changed]": func(s *Spec) { s.ExtraBody.Set("ignore_eos", nil) },
	} {
		s := Defaults()
		s.Trace, s.Tokenizer = trace, "none"
		change(&s)
		plan, err := Prepare(t.Context(), s)
		if err != nil {
			t.Fatal(err)
		}
		a := plan.Spec.Account(plan.Corpus)
		if got := fmt.Sprint(a.Label(), " ", a.Departures); got != "replay "+a.TraceSHA256[:6]+want || a.Comparable != (a.Departures == nil) {
			t.Errorf("got %q, want %q", got, want)
		}
		plan.Close()
	}
}
