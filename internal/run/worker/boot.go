package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

const apiKeyVariable = "OPENAI_API_KEY"

// boot starts the workers, then the router once every worker is healthy, and
// returns when that is healthy too.
func (d *deployment) boot(ctx context.Context) error {
	if err := d.place(ctx); err != nil {
		return err
	}
	workers := d.members
	if i := slices.IndexFunc(d.members, func(m *member) bool { return m.Role == recipe.RoleRouter }); i >= 0 {
		workers = d.members[:i]
	}
	for _, stage := range [][]*member{workers, d.members[len(workers):]} {
		for _, m := range stage {
			if err := d.start(m); err != nil {
				return err
			}
		}
		if err := d.awaitHealth(ctx, stage); err != nil {
			return err
		}
	}
	return nil
}

// errBootDeadline is the cause of the end of a boot that took too long.
var errBootDeadline = errors.New("the boot's deadline passed")

func (d *deployment) awaitHealth(ctx context.Context, members []*member) error {
	waiting := slices.DeleteFunc(slices.Clone(members), func(m *member) bool { return m.Rank > 0 })
	route := cmp.Or(d.job.Launch.Routes.Health, "/v1/models")
	answers := map[*member]error{}
	for began := time.Now(); ; {
		waiting = slices.DeleteFunc(waiting, func(m *member) bool {
			_, err := call(ctx, http.MethodGet, m.url()+route, "", 30*time.Second)
			if ctx.Err() == nil {
				answers[m] = err
			}
			return err == nil
		})
		if len(waiting) == 0 {
			return nil
		}
		select {
		case <-time.After(min(20*time.Millisecond+time.Since(began)/100, 2*time.Second)):
			continue
		case <-ctx.Done():
		}
		if cause := context.Cause(ctx); !errors.Is(cause, errBootDeadline) {
			return cause
		}
		var names []string
		for _, m := range waiting {
			names = append(names, d.title(m))
		}
		f := d.neverReady(strings.Join(names, ", "), fmt.Errorf("GET %s: %w", route, cmp.Or(answers[waiting[0]], errors.New("no answer"))))
		f.log = waiting[0].log
		return f
	}
}

func (d *deployment) neverReady(who string, last error) *failure {
	return fail("never-ready", "if it only needs longer, raise timeouts.boot in the recipe, or --boot-timeout",
		"%s did not get ready within %v (%v)", who, d.job.Timeouts.Boot, last)
}

// probeWords are common words, each one token in the usual tokenizers.
var probeWords = strings.Repeat(" people would write another little story about water", 4)

// probe has the engine generate one token, since a health route can answer
// before the model does. It reports whether the engine's tokenizer splits
// common words into pieces.
func (d *deployment) probe(ctx context.Context, spec load.Spec) (splitsWords bool, err error) {
	request, route := map[string]any{"model": cmp.Or(spec.ServedModel, spec.Model), "max_tokens": 1, "prompt": probeWords}, "/v1/completions"
	if spec.Backend == load.ChatBackend {
		delete(request, "prompt")
		request["messages"], route = []any{map[string]any{"role": "user", "content": probeWords}}, "/v1/chat/completions"
	}
	body, err := json.Marshal(request)
	if err != nil {
		return false, err
	}
	tries := 3
	if len(d.members) > 1 {
		tries = 30 // a router may be healthy well before it uses its workers
	}
	for try := 1; ; try++ {
		answer, err := call(ctx, http.MethodPost, d.url()+route, string(body), d.job.Timeouts.Boot)
		var reply struct {
			Usage struct {
				PromptTokens int `json:"prompt_tokens"`
			}
		}
		switch cause := context.Cause(ctx); {
		case err == nil:
			_ = json.Unmarshal(answer, &reply) // with no count, words are taken to be whole
			return reply.Usage.PromptTokens > 3*len(strings.Fields(probeWords)), nil
		case errors.Is(cause, errBootDeadline):
			return false, d.neverReady("the engine", errors.New("it is healthy, but generates nothing"))
		case cause != nil:
			return false, cause
		case try == tries:
			return false, fail("no-generation", "check the model's name, and that the engine serves "+route,
				"a first request to %s failed: %v", d.url()+route, err)
		}
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
		}
	}
}

// version asks the engine what it is, and returns "" if it does not say.
func (d *deployment) version(ctx context.Context) string {
	if d.job.Launch.Routes.Version == "" {
		return ""
	}
	var answer struct {
		Version string `json:"version"`
		Build   string `json:"build_info"`
	}
	data, _ := call(ctx, http.MethodGet, d.engineURLs()[0]+d.job.Launch.Routes.Version, "", 10*time.Second)
	_ = json.Unmarshal(data, &answer)
	return cmp.Or(answer.Version, answer.Build)
}

// resetCache asks each worker to forget its prompts. No two points have a
// prompt in common, so a refusal changes no figure.
func (d *deployment) resetCache(ctx context.Context) {
	if route := d.job.Launch.Routes.Reset; route != "" {
		for _, url := range d.engineURLs() {
			_, _ = call(ctx, http.MethodPost, url+route, "", 10*time.Second)
		}
	}
}

// engineURLs returns the addresses of the workers, without the router.
func (d *deployment) engineURLs() []string {
	var urls []string
	for _, m := range d.members {
		if m.Rank == 0 && m.Role != recipe.RoleRouter {
			urls = append(urls, m.url())
		}
	}
	if urls == nil {
		return []string{d.url()}
	}
	return urls
}

func (d *deployment) server() load.Server {
	return load.Server{BaseURL: d.url(), Header: authorization()}
}

func authorization() http.Header {
	header := http.Header{}
	if key := os.Getenv(apiKeyVariable); key != "" {
		header.Set("Authorization", "Bearer "+key)
	}
	return header
}

// call makes one request on a connection of its own, and returns the body of a 200.
func call(ctx context.Context, method, url, body string, limit time.Duration) ([]byte, error) {
	const mostBytes, mostQuoted = 16 << 20, 300
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header, request.Close = authorization(), true
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, mostBytes))
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("status %d %.*s", response.StatusCode, mostQuoted, diag.Printable(strings.TrimSpace(string(data))))
	}
	return data, err
}
