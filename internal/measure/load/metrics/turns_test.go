package metrics

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"testing"
	"time"
)

// conversations starts n of them, five a second. Each has four turns a second apart,
// which makes 20 requests a second.
func conversations(n int) *Trace {
	t := &Trace{Planned: 4 * n, Rate: 20, Conversations: true, Cores: 2}
	for i := range n {
		for turn := range 4 {
			r := stock(0, time.Duration(i)*200*milli+time.Duration(turn)*time.Second)
			r.Due, r.Conversation, r.Turn = r.Start, int32(i), int32(turn)
			t.Requests, t.Duration = append(t.Requests, r), r.End
		}
	}
	slices.SortStableFunc(t.Requests, func(a, b *Request) int { return cmp.Compare(a.Start, b.Start) })
	return t
}

func TestTheSteadyWindowOfConversationsHasTheirFullRate(t *testing.T) {
	for _, n := range []int{80, 400} {
		r := Analyze(conversations(n), Options{})
		if got := r.Steady.Rates.Requests; math.Abs(got-20) > 0.01 {
			t.Errorf("%d conversations: %.2f requests a second, want 20", n, got)
		}
	}
}

func TestAdviceOnAShortRunFitsItsLoad(t *testing.T) {
	log := closedLoop(30, 30, func(i int, _ time.Duration) *Request {
		r := stock(0, time.Duration(i)*25*milli)
		r.Due = r.Start
		return r
	})
	log.Concurrency, log.Rate, log.Scheduled = 0, 40, true
	for want, trace := range map[string]*Trace{"when a conversation takes 3.4 s": conversations(25), "send 160 rows": log} {
		r := &Report{}
		r.checkSustained(trace.arrivals())
		if !r.TooShort() || !strings.Contains(r.Reasons[0].Message+r.Reasons[0].Fix, want) {
			t.Errorf("got %+v, want %q", r.Reasons, want)
		}
	}
}

func TestConversationsAtARateHaveTheThroughputOfThatRate(t *testing.T) {
	// Each reply has 11 tokens. The whole run of 80 gives 16.7 requests a second.
	for _, n := range []int{80, 400} {
		r := Analyze(conversations(n), Options{GoodputMS: map[string]float64{TTFT: 1e9}})
		rates := r.Figures.Rates
		if math.Abs(rates.Requests-20) > 0.01 || math.Abs(rates.OutputTokens-220) > 0.1 || *r.Figures.Goodput != rates.Requests {
			t.Errorf("%d conversations: got %+v and a goodput of %.2f, want 20 requests and 220 tokens a second", n, *rates, *r.Figures.Goodput)
		}
	}
	slowEnd := conversations(400)
	slowEnd.Requests[len(slowEnd.Requests)-1].End += 20200 * milli
	slowEnd.Duration += 20200 * milli
	if got := Analyze(slowEnd, Options{}).Figures.Rates.Requests; math.Abs(got-16) > 0.01 {
		t.Errorf("1,600 requests that took 100 s beyond one conversation give %.2f a second, want 16", got)
	}
	short := conversations(25)
	if got, want := Analyze(short, Options{}).Figures.Rates.Requests, 100/short.Duration.Seconds(); got != want {
		t.Errorf("a run that is too short to judge has %.2f requests a second, want the whole run's %.2f", got, want)
	}
}
