package eval

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/load"
)

const (
	simulatedHeader = "X-Infersweep-Simulated"
	maxReplySize    = 16 << 20
	// shortestSecret spares placeholders such as EMPTY, which are parts of words.
	shortestSecret = 6
)

// A reply is what is kept of the server's answer to one question.
type reply struct {
	DocID int `json:"doc_id"`
	// Text is what is graded: the content, or if there is none, reasoning_content.
	Text             string `json:"text"`
	CutOff           bool   `json:"cut_off,omitempty"`
	Reasoning        bool   `json:"reasoning,omitempty"`
	ReasoningOnly    bool   `json:"reasoning_only,omitempty"`
	Simulated        bool   `json:"simulated,omitempty"`
	PromptTokens     int    `json:"prompt_tokens,omitempty"`
	CompletionTokens int    `json:"completion_tokens,omitempty"`
}

// An Endpoint is a model behind an OpenAI-compatible server.
type Endpoint struct {
	// BaseURL is read as [load.Server] reads it.
	BaseURL string
	Model   string
	APIKey  string
}

func (e Endpoint) root() (*url.URL, error) { return load.Server{BaseURL: e.BaseURL}.Root() }

// AssumeModel sets the model to the server's first, and returns the words that say so.
func (e *Endpoint) AssumeModel(ctx context.Context) (said string, err error) {
	server := load.Server{BaseURL: e.BaseURL}
	if root, err := e.root(); err == nil && root.User == nil {
		server.Header = http.Header{"Authorization": {e.bearer()}}
	}
	e.Model, said, err = server.AssumeModel(ctx, "")
	return said, err
}

func (e Endpoint) bearer() string { return "Bearer " + cmp.Or(e.APIKey, "EMPTY") }

// Check reports what is wrong with the endpoint's address or key, without sending anything.
func (e Endpoint) Check() error {
	if strings.ContainsFunc(e.APIKey, func(r rune) bool { return r < ' ' || r == 0x7f }) {
		return diag.WithFix(errors.New("the API key holds a line break or control character"), "remove it")
	}
	_, err := e.root()
	return err
}

// redact removes the key, and any secret in the address, from text.
func (e Endpoint) redact(text string) string {
	secrets := []string{e.APIKey}
	if u, err := e.root(); err == nil {
		password, _ := u.User.Password()
		secrets = append(secrets, password, u.RawQuery)
	}
	for _, secret := range secrets {
		if len(secret) >= shortestSecret {
			text = strings.ReplaceAll(text, secret, "[secret]")
		}
	}
	return text
}

// A client sends requests to an endpoint, and follows no redirect.
type client struct {
	Endpoint
	base *url.URL
	http *http.Client
}

func newClient(e Endpoint, conc int) (*client, error) {
	base, err := e.root()
	if err = cmp.Or(err, e.Check()); err != nil {
		return nil, err
	}
	return &client{e, base, &http.Client{
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: conc},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// send makes one request, and returns the response's status, header and body.
func (c *client) send(ctx context.Context, method, route string, body []byte, timeout time.Duration) (int, http.Header, []byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no reply within %v", timeout))
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, c.base.JoinPath(route).String(), bytes.NewReader(body))
	if err != nil {
		return 0, nil, nil, withoutURL(err)
	}
	request.Header.Set("Content-Type", "application/json")
	if c.base.User == nil {
		request.Header.Set("Authorization", c.bearer())
	}
	response, err := c.http.Do(request)
	if err != nil {
		return 0, nil, nil, withoutURL(err)
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, maxReplySize+1))
	if len(data) > maxReplySize {
		err = fmt.Errorf("the reply is larger than %d MiB", maxReplySize>>20)
	}
	return response.StatusCode, response.Header, data, err
}

// chat makes one attempt at a chat completion.
func (c *client) chat(ctx context.Context, body []byte, timeout time.Duration) (reply, error) {
	status, header, data, err := c.send(ctx, http.MethodPost, "v1/chat/completions", body, timeout)
	if err != nil {
		return reply{}, err
	}
	if status != http.StatusOK {
		return reply{}, fmt.Errorf("the server answered %d %s: %q", status, http.StatusText(status), c.excerpt(data))
	}
	r, ok := parseReply(data)
	if !ok {
		return reply{}, fmt.Errorf("the server's answer is not a chat completion: %q", c.excerpt(data))
	}
	r.Simulated = header.Get(simulatedHeader) != ""
	return r, nil
}

// excerpt returns the server's own words in a body, fit for a message.
func (c *client) excerpt(body []byte) string {
	var fields struct{ Error struct{ Message string } }
	_ = json.Unmarshal(body, &fields) // a body of another shape is shown as it is
	return fmt.Sprintf("%.300s", c.redact(cmp.Or(fields.Error.Message, strings.TrimSpace(string(body)))))
}

// parseReply reads a completion as upstream's lm_eval_sitecustomize.py does.
func parseReply(data []byte) (reply, bool) {
	var completion struct {
		Choices []struct {
			Finish  any `json:"finish_reason"`
			Message struct {
				Content          any `json:"content"`
				Reasoning        any `json:"reasoning"`
				ReasoningContent any `json:"reasoning_content"`
			}
		}
		Usage struct {
			Prompt     float64 `json:"prompt_tokens"`
			Completion float64 `json:"completion_tokens"`
		}
	}
	if json.Unmarshal(data, &completion) != nil || len(completion.Choices) == 0 {
		return reply{}, false
	}
	choice := completion.Choices[0]
	content, isText := choice.Message.Content.(string)
	if parts, isList := choice.Message.Content.([]any); !isText && choice.Message.Content != nil && (!isList || len(parts) > 0) {
		return reply{}, false
	}
	fallback, _ := choice.Message.ReasoningContent.(string)
	ungraded, _ := choice.Message.Reasoning.(string)
	apart := fallback != "" || ungraded != ""
	return reply{
		Text: cmp.Or(content, fallback), CutOff: choice.Finish == "length",
		Reasoning: apart || strings.Contains(content, "</think>"), ReasoningOnly: apart && content == "",
		PromptTokens: int(completion.Usage.Prompt), CompletionTokens: int(completion.Usage.Completion),
	}, true
}
