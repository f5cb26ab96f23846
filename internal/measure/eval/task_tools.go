package eval

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/measure/eval/toolcall"
	"github.com/infersweep/infersweep/internal/measure/stream"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/upstream/lmeval"
)

// Tools is the name of the task that checks tool calls and structured output.
const Tools = "tools"

// DefaultToolsMaxTokens leaves room for some reasoning before a call.
const DefaultToolsMaxTokens = 2048

// allChecks is the filter of the main score: the cases that pass every check.
const allChecks = "strict"

type toolsTask struct{}

func (toolsTask) Fetch(context.Context, func(string)) (string, error) { return "", nil }
func (toolsTask) Files() []string                                     { return nil }
func (toolsTask) Digest() (string, error)                             { return "", nil }

// A toolsAnswer is the two replies to a case, and what is wrong with them.
type toolsAnswer struct {
	whole, streamed toolcall.Reply
	misses          []toolcall.Miss
}

func (toolsTask) Run(ctx context.Context, o Options) ([]lmeval.File, error) {
	cases := toolcall.Cases()[:o.limited(len(toolcall.Cases()))]
	s, err := startShort(ctx, o, Tools, nil, len(cases))
	if err != nil {
		return nil, err
	}
	defer s.close()
	err = s.asker.approve(s.Server.Meter, func(add func(start []byte)) {
		for _, c := range slices.Concat(cases, cases) { // a mismatch is asked again
			add(requestStart(c.Request(false)))
			add(requestStart(c.Request(true)))
		}
	})
	if err != nil {
		return nil, err
	}
	answers := make([]toolsAnswer, len(cases))
	err = s.askEach(ctx, len(cases), s.Conc, func(ctx context.Context, id int) (err error) {
		answers[id], err = s.askCase(ctx, cases[id])
		return err
	})
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(answers, func(a toolsAnswer) bool { return a.whole.Failure == "" }) {
		return nil, diag.WithFix(fmt.Errorf("the server answered no case: %s", answers[0].whole.Failure),
			"start the engine with its parser of tool calls, and a context that holds --max-tokens and a prompt of 1,000 tokens")
	}
	for id := range answers {
		if err := s.confirmMismatch(ctx, cases[id], &answers[id]); err != nil {
			return nil, err
		}
	}
	blameLeaks(cases, answers)
	return s.finish(toolsResult(cases, answers))
}

func (s *shortSession) askCase(ctx context.Context, c toolcall.Case) (a toolsAnswer, err error) {
	a.whole, err = s.askTools(ctx, c, false)
	if err != nil {
		return a, err
	}
	a.streamed, err = s.askTools(ctx, c, true)
	a.misses = c.Grade(a.whole, a.streamed)
	return a, err
}

// confirmMismatch asks a case again, alone, if its two replies differ. Rounding in
// a batch can change a token, but it would not give the same two replies twice.
func (s *shortSession) confirmMismatch(ctx context.Context, c toolcall.Case, a *toolsAnswer) error {
	i := slices.IndexFunc(a.misses, func(m toolcall.Miss) bool { return m.Check == toolcall.Streamed })
	if i < 0 || a.whole.Failure != "" || a.streamed.Failure != "" || a.whole.CutOff() || a.streamed.CutOff() {
		return nil
	}
	again, err := s.askCase(ctx, c)
	a.misses[i].ByServer = again.whole.String() == a.whole.String() && again.streamed.String() == a.streamed.String()
	return err
}

// blameLeaks makes leaked markup the server's fault where most calls have it. A model
// may write a stray mark, but then the parser does not fit the model.
func blameLeaks(cases []toolcall.Case, answers []toolsAnswer) {
	const fewest = 3 // --limit may leave very few cases
	leaks, calling := map[int]string{}, 0
	for id, c := range cases {
		calling += count(c.Calls != nil)
		if markup := c.Leak(answers[id].whole, answers[id].streamed); markup != "" {
			leaks[id] = markup
		}
	}
	if len(leaks) < fewest || 2*len(leaks) <= calling {
		return
	}
	for id, markup := range leaks {
		why := fmt.Sprintf("its text holds the markup %.50q; %d of %d calls leak, so the engine's parser does not fit the model", markup, len(leaks), calling)
		answers[id].misses = append(answers[id].misses, toolcall.Miss{Check: toolcall.Function, Why: why, ByServer: true})
	}
}

// askTools returns a failed reply where the server turned this request down or broke
// on it, as a parser does. Any other failure says nothing of tools, and is an error.
func (s *shortSession) askTools(ctx context.Context, c toolcall.Case, streamed bool) (toolcall.Reply, error) {
	got, attempts := s.asker.send(ctx, requestStart(c.Request(streamed)))
	if got.Simulated {
		s.simulated.Store(true)
	}
	refusesSetting := len(endpoint.RefusedFields(&got, s.asker.fields)) > 0
	broke := slices.Contains([]int{http.StatusBadRequest, http.StatusUnprocessableEntity, http.StatusInternalServerError}, got.Status) ||
		got.Outcome == stream.StreamError || got.Outcome == stream.Malformed && got.Status == http.StatusOK
	switch {
	case got.Outcome != stream.OK && got.Outcome != stream.Empty && (refusesSetting || !broke):
		return toolcall.Reply{}, s.asker.failure(fmt.Sprintf("the case %q", c.Name), &got, attempts, got.Err())
	case broke:
		return toolcall.Reply{Failure: got.Err().Error()}, nil
	case got.Streamed != streamed:
		return toolcall.Reply{Failure: fmt.Sprintf("the server ignored stream: %v", streamed)}, nil
	}
	return toolcall.Parse(got.Body, streamed), nil
}

func toolsResult(cases []toolcall.Case, answers []toolsAnswer) shortResult {
	r := shortResult{asked: len(cases), questions: len(toolcall.Cases()), hash: toolcall.Digest()}
	for _, check := range append([]toolcall.Check{allChecks}, toolcall.Checks...) {
		passed := 0
		for id, a := range answers {
			sample := a.sample(cases[id], check)
			sample.DocID = id
			r.samples = append(r.samples, sample)
			passed += int(sample.Score)
		}
		n := float64(len(answers))
		share := float64(passed) / n
		r.scores = append(r.scores, model.Score{Name: string(check), Value: &share, StdErr: new(math.Sqrt(share * (1 - share) / max(n-1, 1)))})
	}
	r.notes.Replies = &model.ReplyCounts{}
	for id, a := range answers {
		r.notes.Replies.CutOff += count(a.whole.CutOff() || a.streamed.CutOff())
		if len(a.misses) == 0 {
			continue
		}
		i := slices.IndexFunc(a.misses, func(m toolcall.Miss) bool { return m.ByServer })
		miss := a.misses[max(i, 0)]
		reason := model.Reason{Code: string(miss.Check), Message: diag.Printable(secret.Hide(fmt.Sprintf("%s, case %q: %s", Tools, cases[id].Name, miss.Why)))}
		if miss.ByServer {
			reason.Code = "server-fault"
			r.notes.ServerFaults = append(r.notes.ServerFaults, reason)
		} else {
			r.notes.Misses = append(r.notes.Misses, reason)
		}
	}
	return r
}

func (a toolsAnswer) sample(c toolcall.Case, check toolcall.Check) lmeval.Sample {
	s := lmeval.Sample{
		Filter: string(check), Question: c.Prompt, Prompt: string(requestStart(c.Request(false))) + "}", Target: c.Expected(),
		Reply: fmt.Sprintf("whole: %s\nstreamed: %s", a.whole, a.streamed), Extracted: a.whole.String(), Score: 1,
	}
	if i := slices.IndexFunc(a.misses, func(m toolcall.Miss) bool { return check == allChecks || m.Check == check }); i >= 0 {
		s.Extracted, s.Score = a.misses[i].Why, 0
	}
	return s
}
