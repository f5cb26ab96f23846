package load

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/sim"
	"github.com/infersweep/infersweep/internal/testbed"
)

func TestTheServerSeesExactlyTheConcurrency(t *testing.T) {
	testbed.Slow(t)
	for _, n := range []int64{7, 45, 1200} {
		var open, most atomic.Int64
		full := make(chan struct{})
		answer := new(recorder)
		server := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			now := open.Add(1)
			if now > n {
				t.Errorf("%d requests are open at concurrency %d", now, n)
			}
			if now == n && most.Swap(n) == 0 {
				time.Sleep(20 * time.Millisecond) // time for one too many to arrive
				close(full)
			}
			select {
			case <-full:
			case <-time.After(time.Minute):
				t.Errorf("concurrency %d was not reached", n)
			}
			open.Add(-1)
			answer.ServeHTTP(w, r)
		}))
		spec := small(2*int(n), int(n))
		spec.Prompts.OutputLen = 1
		measure(t, spec, server).want(t, map[string]float64{"completed": float64(2 * n)})
	}
}

func TestDueTimesAreAbsolute(t *testing.T) {
	testbed.Slow(t)
	t.Parallel()
	for _, tc := range []struct {
		rate               float64
		count, concurrency int
	}{{0.5, 2, 0}, {500, 200, 0}, {500, 200, 2}} {
		spec := small(tc.count, tc.concurrency)
		spec.Rate, spec.Burstiness = tc.rate, 2
		twin, due := prepare(t, spec, PromptBudget), 0.0
		m := measure(t, spec, serve(t, engine(t, nil)))
		if got := m.figure("completed"); got != float64(tc.count) {
			t.Errorf("%v of %d requests succeeded", got, tc.count)
		}
		for i, r := range m.trace.Requests {
			if (r.Due-time.Duration(due*1e9)).Abs() > 1 || r.Start < r.Due {
				t.Fatalf("rate %v: request %d was due at %v and sent at %v, want %v s", tc.rate, i, r.Due, r.Start, due)
			}
			due += twin.set.Gap(tc.rate, 2)
		}
	}
}

func TestRefusalsAreCountedAndNotRetried(t *testing.T) {
	t.Parallel()
	for every, verdict := range map[int]model.Verdict{25: model.Suspect, 16: model.Failed} {
		spec, refused := small(100, 4), 100/every
		spec.Report.GoodputMS = map[string]float64{"e2el": 1e9}
		m := measure(t, spec, serve(t, engine(t, func(c *sim.Config) { c.Faults.RejectEvery = every })))
		m.want(t, map[string]float64{"completed": float64(100 - refused), "goodput_attainment": float64(100-refused) / 100}, model.RateLimited)
		if m.Verdict != verdict || m.Failures["http_429"].Count != refused {
			t.Errorf("%d refused: %s, %v", refused, m.Verdict, m.Failures)
		}
	}
}

func TestShortRepliesKeepTheirTrueCounts(t *testing.T) {
	t.Parallel()
	spec := small(10, 2)
	spec.Prompts.OutputLen = 20
	m := measure(t, spec, serve(t, engine(t, func(c *sim.Config) { c.Faults.ShortEvery = 2 })))
	m.want(t, map[string]float64{"total_output_tokens": 150}, "short-replies")
	if m.Tokens.ShortReplies != 5 || !m.Simulated {
		t.Errorf("got %+v, simulated %v", m.Tokens, m.Simulated)
	}
}

func TestOnlyARepeatedWorkloadHitsTheCache(t *testing.T) {
	t.Parallel()
	server := serve(t, engine(t, nil))
	spec := small(20, 4)
	spec.Warmups = 8
	for _, spec.Prompts.Salt = range []string{"", "conc-8", "conc-16"} {
		m := measure(t, spec, server)
		m.want(t, nil)
		if *m.Tokens.Cached != 0 {
			t.Errorf("salt %q found %d tokens cached", spec.Prompts.Salt, *m.Tokens.Cached)
		}
	}
	measure(t, spec, server).want(t, nil, "cache-hits")
}

func TestASharedPrefixIsCheckedAgainstTheCache(t *testing.T) {
	t.Parallel()
	spec := small(20, 4)
	spec.Warmups, spec.Prompts.SharedPrefix = 1, 0.75
	m := measure(t, spec, serve(t, engine(t, nil)))
	m.want(t, nil)
	if *m.Tokens.CachedShare != 0.75 {
		t.Errorf("%v was cached", *m.Tokens.CachedShare)
	}
	measure(t, spec, serve(t, engine(t, func(c *sim.Config) { c.NoPrefixCache = true }))).want(t, nil, "cache-misses")
}

func TestAServerThatRefusesEverythingGetsNoFullLoad(t *testing.T) {
	t.Parallel()
	for warmups, code := range map[int]string{4: "warm-up-failed", 0: "requests-failed"} {
		var asked atomic.Int64
		spec := small(100, 1)
		spec.Warmups = warmups
		m := measure(t, spec, serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			asked.Add(1)
			http.Error(w, `{"error":{"message":"the context is 32 tokens"}}`, http.StatusBadRequest)
		})))
		m.want(t, map[string]float64{"completed": 0, "num_prompts": 100}, code)
		if r := m.Reasons[0]; m.Verdict != model.Failed || !strings.Contains(r.Message, "the context is 32 tokens") || r.Fix == "" || asked.Load() > hopelessStreak {
			t.Errorf("%s after %d requests: %v", m.Verdict, asked.Load(), r)
		}
	}
}

func TestAHungServerEndsThePoint(t *testing.T) {
	t.Parallel()
	spec := small(20, 1)
	spec.IdleTimeout = 50 * time.Millisecond
	m := measure(t, spec, serve(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})))
	m.want(t, map[string]float64{"unsent": 19}, "requests-failed")
	if m.Failures["timeout"].Count != 1 {
		t.Errorf("got %v", m.Failures)
	}
}

func TestAServerThatCannotBeReachedIsAnErrorWithAFix(t *testing.T) {
	t.Parallel()
	untrusted := httptest.NewUnstartedServer(new(recorder))
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	for url, words := range map[string]string{untrusted.URL: "certificate", "ftp://user:hunter2@127.0.0.1": "not an http"} {
		_, err := prepare(t, small(1, 1), PromptBudget).Run(t.Context(), endpoint.Server{BaseURL: url}, nil)
		if text := fmt.Sprint(err); !strings.Contains(text, words) || strings.Contains(text, "hunter2") || diag.Fix(err) == "" {
			t.Errorf("got %v, with the fix %q", err, diag.Fix(err))
		}
	}
}

func TestAnInterruptKeepsWhatWasMeasured(t *testing.T) {
	t.Parallel()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	server := serve(t, engine(t, func(c *sim.Config) { c.Faults.HangAfter = 6 }))
	m := run(ctx, t, prepare(t, small(20, 2), PromptBudget), server, func(p Progress) {
		if p.Done == 6 && p.InFlight == 2 {
			interrupt()
		}
	})
	m.want(t, map[string]float64{"completed": 6, "failed": 0, "cancelled": 2, "unsent": 12}, "interrupted")
	if !m.Interrupted || m.Verdict != model.Suspect || m.figure("median_ttft_ms") <= 0 {
		t.Errorf("got %v", m.rawKeys())
	}
}

func TestARunBoundedByTimeOutlastsItsPlannedPrompts(t *testing.T) {
	t.Parallel()
	// The time doubles until this machine gets past the 20 planned prompts.
	for limit := 100 * time.Millisecond; limit < time.Minute; limit *= 2 {
		spec, seen := small(0, 2), new(recorder)
		spec.Duration, spec.Prompts.OutputLen = limit, 1
		m := measure(t, spec, serve(t, seen))
		sent := len(seen.got().bodies)
		if sent <= 20 {
			continue
		}
		m.want(t, map[string]float64{"completed": float64(sent), "num_prompts": float64(sent)})
		if different := len(slices.Compact(slices.Sorted(slices.Values(seen.got().bodies)))); different != sent {
			t.Errorf("%d of %d prompts differ", different, sent)
		}
		if last := m.trace.Requests[sent-1]; last.Ready > limit {
			t.Errorf("a slot that came free at %v was filled, after the limit of %v", last.Ready, limit)
		}
		return
	}
	t.Fatal("no run got past its planned prompts")
}

func TestLimitsOfTheMachineAreFoundAhead(t *testing.T) {
	for _, tc := range []struct {
		streams int
		files   uint64
		ports   string
		fix     string
	}{
		{16384, 1 << 20, "32768\t60999\n", ""},
		{1024, 1024, "32768\t60999\n", "ulimit -n 1056"},
		{32768, 1 << 20, "32768\t60999\n", "ip_local_port_range"},
		{32768, 1 << 20, "", ""},
	} {
		if err := checkStreams(tc.streams, tc.files, tc.ports); (err == nil) != (tc.fix == "") || !strings.Contains(diag.Fix(err), tc.fix) {
			t.Errorf("%+v: got %v", tc, err)
		}
	}
}
