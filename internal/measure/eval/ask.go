package eval

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/measure/stream"
)

// A reply is what is kept of the server's answer to one question.
type reply struct {
	DocID int `json:"doc_id"`
	// Text is what is graded: the content, or if there is none, the reasoning.
	Text             string `json:"text"`
	CutOff           bool   `json:"cut_off,omitempty"`
	Filtered         bool   `json:"filtered,omitempty"`
	Reasoning        bool   `json:"reasoning,omitempty"`
	ReasoningOnly    bool   `json:"reasoning_only,omitempty"`
	Simulated        bool   `json:"simulated,omitempty"`
	PromptTokens     int    `json:"prompt_tokens,omitempty"`
	CompletionTokens int    `json:"completion_tokens,omitempty"`
}

// An asker sends the questions of one eval. It may be used from many goroutines.
type asker struct {
	client  *stream.Client
	retrier endpoint.Retrier
	// fields are those of a request but its messages.
	fields     ordered.Object
	limitField string
	// settings is fields as JSON, and renamed the same with the limit's other
	// name, which is sent once the server has refused the first.
	settings, renamed []byte
	limitRefused      atomic.Bool
}

func newAsker(ctx context.Context, o Options) (*asker, error) {
	a := &asker{retrier: endpoint.Retrier{Attempts: o.Attempts, Wait: o.wait}, fields: o.sampling(), limitField: o.limitField()}
	a.fields.Set("model", o.Model)
	if _, own := o.ExtraBody.Get("seed"); !own {
		a.fields.Set("seed", seed)
	}
	renamed := a.fields.Without(a.limitField)
	if limit, ok := a.fields.Get(a.limitField); ok {
		renamed.Set(endpoint.OtherLimitField(a.limitField), limit)
	}
	var err error
	if a.settings, err = ordered.Marshal(ordered.Sorted(a.fields)); err != nil {
		return nil, err
	}
	if a.renamed, err = ordered.Marshal(ordered.Sorted(renamed)); err != nil {
		return nil, err
	}
	a.client, err = o.Server.Connect(ctx, endpoint.ChatRoute, stream.Config{API: stream.Chat, KeepText: true, KeepBody: o.keepBodies, IdleTimeout: o.Timeout}, 0)
	return a, err
}

// limitField is lm-eval's name for the limit on a reply, unless the extra body chooses the other.
func (o Options) limitField() string {
	if limit, _ := o.ExtraBody.Get(endpoint.MaxCompletionTokens); limit != nil {
		return endpoint.MaxCompletionTokens
	}
	return endpoint.LimitField(endpoint.MaxTokens, o.ExtraBody)
}

// sampling returns the generation settings of a request.
func (o Options) sampling() ordered.Object {
	usual := ordered.Object{{Key: "stop", Value: stops}, {Key: "temperature", Value: 0}, {Key: o.limitField(), Value: o.MaxTokens}, {Key: "top_p", Value: 1}}
	return endpoint.Merge(usual, o.ExtraBody)
}

// send adds the settings to the start of a request, which is a JSON object less
// its closing brace. It returns the last reply, and how many tries that took.
func (a *asker) send(ctx context.Context, start []byte) (got stream.Reply, attempts int) {
	if !a.limitRefused.Load() {
		got, attempts = a.retrier.Do(ctx, a.client, withSettings(start, a.settings))
		if !endpoint.Refuses(&got, a.limitField) {
			return got, attempts
		}
		a.limitRefused.Store(true)
	}
	return a.retrier.Do(ctx, a.client, withSettings(start, a.renamed))
}

// failure is the error for a request that got no answer. what names the request.
func (a *asker) failure(what string, got *stream.Reply, attempts int, err error) error {
	return diag.WithFix(fmt.Errorf("%s failed %s: %w", what, diag.Count(attempts, "time"), err), "%s", a.advice(got, err))
}

// requestStart is the start of the request for one question.
func (d *Data) requestStart(id int) []byte {
	const usualSize = 6 << 10
	return d.appendPrompt(append(make([]byte, 0, usualSize), `{"messages":`...), id)
}

// ask gets the reply to one question.
func (a *asker) ask(ctx context.Context, data *Data, id int) (reply, error) {
	got, attempts := a.send(ctx, data.requestStart(id))
	text, err := got.Answer()
	if err != nil {
		return reply{}, a.failure(fmt.Sprint("question ", id), &got, attempts, err)
	}
	return reply{
		DocID: id, Text: text, CutOff: a.cutOff(&got), Filtered: got.Filtered(), Simulated: got.Simulated,
		Reasoning: got.Reasoning != "" || strings.Contains(got.Text, "</think>"), ReasoningOnly: text != got.Text,
		PromptTokens: got.Usage.Prompt.N, CompletionTokens: got.Usage.Completion.N,
	}, nil
}

// cutOff reports whether a limit ended the reply. Some servers give "stop" as the
// reason even then, and some do not hold reasoning against the limit.
func (a *asker) cutOff(r *stream.Reply) bool {
	limit, _ := a.fields.Number(a.limitField)
	tokens := r.Usage.Completion.N
	atLimit := limit > 0 && (tokens == int(limit) || tokens-r.Usage.Reasoning.N == int(limit))
	return atLimit || r.CutByLimit()
}

// advice says what to do about a reply that failed with err.
func (a *asker) advice(r *stream.Reply, err error) string {
	for _, field := range a.fields.Without("model", a.limitField) {
		if endpoint.Refuses(r, field.Key) {
			return fmt.Sprintf(`add --extra-body '{%q: null}'`, field.Key)
		}
	}
	switch {
	case r.Status == http.StatusBadRequest || r.Status == http.StatusUnprocessableEntity:
		return "if the server's context cannot hold --max-tokens and a prompt of 2,000 tokens, lower --max-tokens"
	case r.RateLimited():
		return "that is a rate limit: lower --conc, or raise --attempts"
	case r.Outcome == stream.Timeout:
		return "raise --timeout, or lower --conc"
	case diag.Fix(err) != "":
		return diag.Fix(err)
	}
	return "see the server's log"
}
