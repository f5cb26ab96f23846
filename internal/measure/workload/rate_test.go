package workload

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/measure/load/metrics"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/sim"
	"github.com/infersweep/infersweep/internal/testbed"
)

// searchUpTo plays a search against a server that meets the limits up to capacity.
func searchUpTo(spec load.Spec, requests int, capacity float64) (s *Search, tries int) {
	s = NewSearch(spec)
	for value, more := s.Next(); more; value, more = s.Next() {
		report := &metrics.Report{Check: model.Check{Verdict: model.Valid}, MeanConcurrency: new(1.0), Attainment: new(1.0)}
		if value > capacity {
			report.Attainment = new(0.5)
		}
		s.Observe(&load.Measurement{Spec: tryAt(spec, value), Report: report, Planned: requests})
		tries++
	}
	return s, tries
}

func TestSearchFindsTheHighestConcurrency(t *testing.T) {
	for capacity := range 400 {
		s, tries := searchUpTo(load.Spec{Concurrency: 300}, 10_000, float64(capacity))
		want := float64(min(capacity, 300))
		if s.Highest > want || s.Highest < want/(1+finestPrecision) || (s.Missed == 0) != (capacity >= 300) || tries > 14 || !s.Finished {
			t.Fatalf("capacity %d: %d tries found %+v", capacity, tries, s)
		}
	}
}

func TestSearchFindsTheHighestRateAboveOrBelowTheFirst(t *testing.T) {
	for capacity, want := range map[float64]float64{0.1: 0, 0.7: 0.7, 4: 4, 37.5: 37.5, 1e9: 4 * mostDoubled} {
		if s, tries := searchUpTo(load.Spec{Rate: 4}, 10_000, capacity); s.Highest > want || s.Highest < want/(1+finestPrecision) || tries > 11 {
			t.Errorf("capacity %v: %d tries found %+v", capacity, tries, s)
		}
	}
}

func TestFewerRequestsEndASearchSooner(t *testing.T) {
	for requests, want := range map[int]string{
		12:   "is 12; 16 missed. With 12 requests, the answer of a long run may lie anywhere from 5.6 to 34.",
		2000: "is 15; 16 missed. With 2000 requests, the answer of a long run may lie anywhere from 14 to 18.",
	} {
		if s, _ := searchUpTo(load.Spec{Rate: 1}, requests, 15.7); !strings.HasSuffix(s.String(), want) {
			t.Errorf("got %q, want %q", s, want)
		}
	}
}

func TestLimitsThatAreMetDoNotPassAGrowingQueueOrAShortRun(t *testing.T) {
	e := virtualEngines[1]
	spec := load.Spec{Rate: e.capacity() / 4, Count: 2000}
	spec.Report.GoodputMS = map[string]float64{metrics.E2EL: 1e9}
	if s := searchVirtually(e, spec, 0); !s.Finished || s.Suspect || math.Abs(s.Highest/e.capacity()-1) > 0.1 {
		t.Errorf("the capacity is %.3g, and the search says: %s", e.capacity(), s)
	}
	spec.Count = 24
	if s := searchVirtually(e, spec, 0); s.Finished || s.TooShort == 0 || s.Highest > e.capacity() {
		t.Errorf("the capacity is %.3g, and the search says: %s", e.capacity(), s)
	}
}

// A servedLog is the simulated engine's own account of its requests.
type servedLog struct {
	mu    sync.Mutex
	lines bytes.Buffer
}

func (l *servedLog) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lines.Write(line)
}

// measureOnSim returns the measurement, and the requests in the order in which the engine got them.
func measureOnSim(t *testing.T, f *Fixed, replyTime time.Duration) (*FixedMeasurement, []sim.Served) {
	t.Helper()
	var log servedLog
	config := sim.Defaults()
	config.TTFT, config.TPOT, config.Log = replyTime, 1, &log
	engine, err := sim.New(config)
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(engine)
	defer server.Close()
	plan, err := f.Prepare(t.Context(), Options{Preparer: new(load.Preparer)})
	if err != nil {
		t.Fatal(err)
	}
	defer plan.Close()
	m, err := runFixed(t.Context(), Target{Server: endpoint.Server{BaseURL: server.URL}}, plan)
	if err != nil {
		t.Fatal(err)
	}
	server.Close() // the log is whole once every handler has returned
	served := decodeAll[sim.Served](t, log.lines.Bytes())
	slices.SortFunc(served, func(a, b sim.Served) int { return int(a.ReceivedUnixNano - b.ReceivedUnixNano) })
	return m, served
}

func decodeAll[T any](t *testing.T, lines []byte) (all []T) {
	t.Helper()
	for line := range bytes.Lines(lines) {
		var value T
		if err := json.Unmarshal(line, &value); err != nil {
			t.Fatal(err)
		}
		all = append(all, value)
	}
	return all
}

func openFixed(rate float64, count int) *Fixed {
	f := smallFixed()
	f.Concurrency, f.Warmups, f.Rate, f.Count, f.ExactRate = 0, 0, rate, count, true
	return f
}

// A slow machine can only make a request late. So none may be early, and the
// lateness must be within what the client itself reports.
func TestTheEngineGetsTheArrivalsAndLengthsThatWereAsked(t *testing.T) {
	testbed.Slow(t)
	t.Parallel()
	const rate, count = 400.0, 400
	for _, burstiness := range []float64{1, 0.25} {
		f := openFixed(rate, count)
		f.Burstiness, f.Prompts.InputLen, f.Prompts.OutputLen, f.Prompts.RangeRatio = burstiness, 100, 10, 0.5
		m, served := measureOnSim(t, f, 1)
		due := dueSeconds(t, m)
		if len(served) != count || len(due) != count {
			t.Fatalf("%d requests were due, and the engine got %d", len(due), len(served))
		}
		var squares float64
		var lengths, asked []string
		for i, s := range served {
			if at := float64(s.ReceivedUnixNano)/1e9 - m.StartUnix; at < due[i]-1e-3 || at > m.Duration.Seconds()+1e-3 {
				t.Fatalf("request %d was due at %.4f s, and came at %.4f s", i, due[i], at)
			}
			if i > 0 {
				deviation := (due[i]-due[i-1])*rate - 1
				squares += deviation * deviation
			}
			lengths = append(lengths, fmt.Sprint(s.PromptTokens, s.CompletionTokens))
			asked = append(asked, fmt.Sprint(m.Figures.InputLens[i], m.Figures.OutputLens[i]))
			if s.PromptTokens < 50 || s.PromptTokens > 100 || s.CompletionTokens < 5 || s.CompletionTokens > 10 {
				t.Fatalf("request %d has the lengths %s", i, lengths[i])
			}
		}
		if !slices.Equal(slices.Sorted(slices.Values(lengths)), slices.Sorted(slices.Values(asked))) {
			t.Error("the engine and the client disagree on the lengths")
		}
		// The gaps of a gamma process have a squared variation of one over its shape.
		if last, shape := due[count-1], count/squares; last > 1 || last < 0.97 || math.Abs(shape/burstiness-1) > 0.3 {
			t.Errorf("burstiness %v: the last request was due at %.3f s of 1 s, and the gaps have the shape %.2f", burstiness, last, shape)
		}
		lateMS := func(i int) float64 { return 1000 * (float64(served[i].ReceivedUnixNano)/1e9 - m.StartUnix - due[i]) }
		var meanLateMS float64
		for i := range served {
			meanLateMS += lateMS(i) / count
		}
		if seen, _ := m.FromDue.MS("mean", metrics.TTFT); meanLateMS > seen+0.1 {
			t.Errorf("requests came %.2f ms late, and their TTFT from the due time is only %.2f ms", meanLateMS, seen)
		}
		t.Logf("burstiness %v: requests came %.2f ms after they were due, on average", burstiness, meanLateMS)
	}
}

func dueSeconds(t *testing.T, m *FixedMeasurement) (due []float64) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "requests.jsonl")
	if err := m.WriteRequests(path); err != nil {
		t.Fatal(err)
	}
	lines, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, request := range decodeAll[map[string]any](t, lines) {
		seconds, _ := request["due_s"].(float64)
		due = append(due, seconds)
	}
	return due
}

func TestAnOpenLoopThatWeSizedGrowsToFitItsReplies(t *testing.T) {
	testbed.Slow(t)
	t.Parallel()
	const reply = 50 * time.Millisecond
	f := openFixed(200, 20)
	if m, served := measureOnSim(t, f, reply); len(served) != 20 || m.Verdict != model.Suspect {
		t.Errorf("a count that the user gave sent %d requests, and is %s", len(served), m.Verdict)
	}
	f.Sizing = load.Sizing{Duration: 100 * time.Millisecond, Fewest: 20}
	m, served := measureOnSim(t, f, reply)
	// A stall of the machine can pass for a growing queue, which needs no longer run.
	if m.Sustained() && m.Spec.TimeOf(float64(m.Planned)) < 10*reply {
		t.Errorf("it kept %d of %d requests", m.Planned, len(served))
	}
	if slices.ContainsFunc(served, func(s sim.Served) bool { return s.CachedTokens > 0 }) {
		t.Error("the longer run found its prompts in the cache")
	}
}

func TestASearchsRecordIsOfTheLoadThatItFound(t *testing.T) {
	for _, tc := range []struct {
		limitMS float64
		conc    int
		within  bool
	}{{1e9, 3, true}, {1e-9, 1, false}} {
		f := smallFixed()
		f.Search, f.Concurrency, f.Count = true, 3, 30
		f.Report.GoodputMS = map[string]float64{metrics.E2EL: tc.limitMS}
		m, _ := measureOnSim(t, f, 1)
		record, err := m.Record(f.Identify(model.Identity{Conc: 3, Topology: model.Topology{GPUs: 1}}), nil)
		if err != nil || record.Conc != tc.conc || m.Planned != 10*tc.conc || record.WithinLimits() != tc.within || record.Metrics[model.Searched] != 1 {
			t.Errorf("a limit of %v ms gave %s of %d requests, with %v, %v", tc.limitMS, record.Load(), m.Planned, record.Metrics, err)
		}
	}
}

func TestTheCommandOfARateSendsThatRate(t *testing.T) {
	f := openFixed(2.5, 0)
	f.Duration, f.Burstiness, f.Report.GoodputMS = time.Minute, 0.5, map[string]float64{"ttft": 500, "tpot": 30}
	const want = " --request-rate 2.5 --burstiness 0.5 --duration 60 --num-warmups 0 --goodput tpot:30 ttft:500 "
	if got := strings.Join(f.Command("URL"), " "); !strings.Contains(got, want) || strings.Contains(got, "--max-concurrency") {
		t.Errorf("got %s", got)
	}
	if short := f.Shortened().Traits(); short.Requests != 30 || short.Duration != 0 {
		t.Errorf("a fifth of a minute at 2.5 a second is %d requests, for %v", short.Requests, short.Duration)
	}
}
