package spend_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/measure/spend"
	"github.com/infersweep/infersweep/internal/measure/stream"
	"github.com/infersweep/infersweep/internal/model"
)

// A token of input costs a tenth of a cent, and one of output a cent.
var prices = model.TokenPrices{Input: 1000, Cached: 100, Output: 10000}

// body has 44 bytes, so it counts as 300 tokens in and 10 out, or 40 cents.
var body = []byte(`{"prompt":"ab cd ef gh ij.","max_tokens":10}`)

func newMeter(limit float64) (m *spend.Meter, said *[]string) {
	said = new([]string)
	say := func(line string) { *said = append(*said, line) }
	return spend.NewMeter(model.Billing{Prices: prices, MaxSpendUSD: limit}, say, func(err error) { say("stop: " + err.Error()) }), said
}

func counted(in, cached, out int) *stream.Reply {
	usage := stream.Usage{Prompt: stream.Count{N: in, Known: true}, Cached: stream.Count{N: cached, Known: true}, Completion: stream.Count{N: out, Known: true}}
	return &stream.Reply{Outcome: stream.OK, Status: 200, Usage: usage}
}

func TestMost(t *testing.T) {
	data := strings.Repeat("A", 100_000)
	for _, tc := range []struct {
		body          string
		api           stream.API
		added, output float64
	}{
		{`{"max_tokens":5,"max_completion_tokens":7}`, stream.Chat, 0, 7},
		{`{"max_output_tokens":5,"best_of":3}`, stream.Responses, 0, 15},
		{`{"input":"a"}`, stream.Embeddings, 0, 0},
		{`{"query":"ab","documents":["c","d"]}`, stream.Rerank, 2 * (4 + 256), 0},
		{`{"max_tokens":1,"m":[{"type":"image_url","image_url":{"url":"data:image/` + data + `"}}]}`, stream.Chat, 16384 - 100_000, 1},
		{`{"max_tokens":1,"m":[{"type":"image","source":{"media_type":"image/jpeg","data":"` + data + `"}}]}`, stream.Messages, 16384 - 100_000, 1},
		{`{"max_tokens":1,"prompt":"\"url\":\"data:image/` + data + `"}`, stream.Completions, 0, 1},
	} {
		got, err := spend.Most([]byte(tc.body), tc.api)
		want := spend.Tokens{Input: float64(len(tc.body)) + 256 + tc.added, Output: tc.output}
		if err != nil || got != want {
			t.Errorf("%.80s: got %v, %v; want %v", tc.body, got, err, want)
		}
	}
	for _, unlimited := range []string{`{}`, `{"max_tokens":-1}`, `{"max_tokens":null}`} {
		if _, err := spend.Most([]byte(unlimited), stream.Chat); !errors.Is(err, spend.ErrUnlimited) {
			t.Errorf("%s: %v", unlimited, err)
		}
	}
}

func FuzzMost(f *testing.F) {
	f.Add(body)
	f.Add([]byte(`{"type":"image","url":"data:image/x`))
	f.Fuzz(func(t *testing.T, body []byte) {
		if most, err := spend.Most(body, stream.Chat); err == nil && !(most.Input > 0 && most.Output > 0) {
			t.Errorf("a request is free: %v", most)
		}
	})
}

func TestEachReplyIsCharged(t *testing.T) {
	cutOff := counted(100, 0, 1)
	cutOff.Outcome = stream.CutOff
	for want, reply := range map[string]*stream.Reply{
		"spent $0.105 by the server's counts":                            counted(100, 50, 5),
		"up to $0.400 on requests that it did not count":                 {Outcome: stream.OK, Status: 200},
		"up to $0.200 on requests that it did not count":                 cutOff,
		"spent $0.00 by the server's counts; its rate limit turned 1 re": {Outcome: stream.HTTPError, Status: 429},
	} {
		m, _ := newMeter(1)
		settle, _ := m.Admit(body, stream.Completions)
		settle(reply)
		if !strings.Contains(m.Summary(), want) || m.Err() != nil {
			t.Errorf("got %q, %v; want %q", m.Summary(), m.Err(), want)
		}
	}
}

func TestNoOrderOfHonestRepliesPassesTheCap(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 0))
		limit := 1 + 20*r.Float64()
		m, _ := newMeter(limit)
		var open []func(*stream.Reply)
		billed := 0.0
		for m.Err() == nil || len(open) > 0 {
			if r.IntN(3) > 0 || len(open) == 0 {
				if settle, ok := m.Admit(body, stream.Completions); ok {
					open = append(open, settle)
				}
				continue
			}
			in, out := 1+r.IntN(300), 1+r.IntN(10)
			billed += prices.Cost(float64(in), 0, float64(out))
			open[0](counted(in, 0, out))
			open = open[1:]
		}
		if billed > limit || billed == 0 {
			t.Fatalf("seed %d: billed %v under a cap of %v", seed, billed, limit)
		}
	}
}

func TestTheServersCountsStopTheLoad(t *testing.T) {
	for reply, want := range map[int]string{100: "own counts", 55: "could pass the cap"} {
		m, said := newMeter(1)
		settle, _ := m.Admit(body, stream.Completions)
		settle(counted(1, 0, reply)) // longer than was asked, so the next may be too
		_, ok := m.Admit(body, stream.Completions)
		check := model.Check{Reasons: []model.Reason{{Code: "interrupted"}}}
		m.Explain(&check)
		if ok || len(*said) != 1 || !strings.Contains((*said)[0], want) || check.Reasons[0].Code != model.SpendCap {
			t.Errorf("%d tokens: admitted %v, said %q, reasons %v", reply, ok, *said, check.Reasons)
		}
	}
}

func TestApprove(t *testing.T) {
	for want, e := range map[string]spend.Estimate{
		"at most $0.800 with every resend; sent once, 1 planned request can cost up to $0.400": {},
		"at most $1.00 with every resend":        {Attempts: 5},
		"at most the cap of $1.00, since it may": {OpenEnded: "it may grow"},
		"up to $1.01, and the cap of $1.00 does": {Tokens: spend.Tokens{Output: 61}},
	} {
		m, said := newMeter(1)
		err := m.Approve(func() (all spend.Estimate, err error) {
			err = all.AddBody(body, stream.Completions)
			all.Join(e)
			return all, err
		})
		if got := fmt.Sprint(*said, err); !strings.Contains(got, want) || (err != nil) != (len(*said) == 0) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestRequestsCutOffMayHaveRunOverAsOthersDid(t *testing.T) {
	m, _ := newMeter(1)
	first, _ := m.Admit(body, stream.Completions)
	second, _ := m.Admit(body, stream.Completions)
	first(counted(300, 0, 90)) // three times its most
	second(&stream.Reply{Outcome: stream.CutOff, Status: 200})
	got := fmt.Sprint(spend.Dollars(m.Spent()), m.Summary(), m.Err())
	for _, want := range []string{"$2.40", "spent $1.20", "up to $1.20", "3.0 times"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q lacks %q", got, want)
		}
	}
}

func TestEarlierLoadsCountAgainstTheCap(t *testing.T) {
	m, _ := newMeter(1)
	m.Carry(0.5)
	_, first := m.Admit(body, stream.Completions)
	_, second := m.Admit(body, stream.Completions)
	if !first || second || spend.Dollars(m.Spent()) != "$0.400" {
		t.Errorf("admitted %v and %v, and spent %v", first, second, m.Spent())
	}
}
