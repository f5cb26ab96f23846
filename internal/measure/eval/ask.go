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
	a.client, err = o.Server.Connect(ctx, endpoint.ChatRoute, stream.Config{API: stream.Chat, KeepText: true, IdleTimeout: o.Timeout}, 0)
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

// ask gets the reply to one question.
func (a *asker) ask(ctx context.Context, data *Data, id int) (reply, error) {
	send := func(settings []byte) (stream.Reply, int) {
		const usualSize = 6 << 10
		body := data.appendPrompt(append(make([]byte, 0, usualSize), `{"messages":`...), id)
		return a.retrier.Do(ctx, a.client, append(append(body, ','), settings[1:]...))
	}
	var got stream.Reply
	var attempts int
	refused := a.limitRefused.Load()
	if !refused {
		got, attempts = send(a.settings)
		refused = endpoint.Refuses(&got, a.limitField)
	}
	if refused {
		a.limitRefused.Store(true)
		got, attempts = send(a.renamed)
	}
	text, err := got.Answer()
	if err != nil {
		return reply{}, diag.WithFix(fmt.Errorf("question %d failed %s: %w", id, diag.Count(attempts, "time"), err), "%s", a.advice(&got, err))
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
	case r.Status == http.StatusTooManyRequests:
		return "lower --conc, or raise --attempts"
	case r.Outcome == stream.Timeout:
		return "raise --timeout, or lower --conc"
	case diag.Fix(err) != "":
		return diag.Fix(err)
	}
	return "see the server's log"
}
