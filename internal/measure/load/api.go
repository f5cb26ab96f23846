package load

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/measure/load/metrics"
	"github.com/infersweep/infersweep/internal/measure/stream"
	"github.com/infersweep/infersweep/internal/model"
)

// ChatBackend is the backend that speaks chat completions.
const ChatBackend = "openai-chat"

// backends holds the names of each API, the usual one first. They are those of
// upstream's client and of vLLM's, where these have one.
var backends = [...][]string{
	stream.Completions: {"vllm", "openai", "sglang", "lmdeploy", "scalellm"},
	stream.Chat:        {ChatBackend},
	stream.Responses:   {"openai-responses"},
	stream.Messages:    {"anthropic-messages"},
	stream.Embeddings:  {"openai-embeddings", "infinity-embeddings"},
	stream.Rerank:      {"rerank", "vllm-rerank"},
}

// foreignBackends are the other backends of those clients.
var foreignBackends = []string{
	"tgi", "tensorrt-llm", "deepspeed-mii", "openai-audio", "vllm-pooling",
	"openai-embeddings-chat", "openai-embeddings-clip", "openai-embeddings-vlm2vec", "infinity-embeddings-clip",
}

func apiOfBackend(name string) (api stream.API, found bool) {
	i := slices.IndexFunc(backends[:], func(names []string) bool { return slices.Contains(names, name) })
	return stream.API(max(i, 0)), i >= 0
}

// API returns the API that the spec speaks, but for a file of chats, which is
// known only once it is read.
func (s Spec) API() stream.API {
	if api, found := apiOfBackend(s.Backend); found {
		return api
	}
	if api, found := endpoint.APIOf(s.Endpoint); found {
		return api
	}
	if s.Prompts.Images > 0 {
		return stream.Chat
	}
	return stream.Completions
}

// On returns the spec as it is sent to this server, whose full route selects the backend.
func (s Spec) On(server endpoint.Server) Spec {
	api, _ := server.NamedAPI()
	if s.Endpoint == "" && api != stream.Completions {
		s.Backend = cmp.Or(s.Backend, backends[api][0])
	}
	return s
}

// Route returns the path that the spec's requests go to.
func (s Spec) Route() string { return cmp.Or(s.Endpoint, endpoint.Route(s.API())) }

// TakesIgnoreEOS reports whether engines can be asked on the spec's route for a
// reply of the full length. On that of messages they drop the field, and
// Anthropic refuses it.
func (s Spec) TakesIgnoreEOS() bool { return s.API() != stream.Messages && !s.API().Pools() }

// routed fills in the backend and the route. hasChats says that the prompts are chats.
func (s Spec) routed(hasChats bool) Spec {
	if s.Backend == "" && s.Endpoint == "" && hasChats {
		s.Backend = ChatBackend
	}
	s.Backend = cmp.Or(s.Backend, backends[s.API()][0])
	s.Endpoint = s.Route()
	return s
}

// routeLabel keeps the APIs that generate text on curves of their own. Each adds other
// tokens to a prompt, and has another path through the server.
func (p *Plan) routeLabel() string {
	usual := Spec{Prompts: p.spec.Prompts}.routed(p.set.HasChats()).API()
	if api := p.spec.API(); api != usual && !api.Pools() {
		return api.String()
	}
	return ""
}

// validateRoute refuses a backend or a route that we do not speak. A route of
// an unknown name is taken to be what the backend says.
func (s Spec) validateRoute() error {
	api, knownBackend := apiOfBackend(s.Backend)
	routed, knownRoute := endpoint.APIOf(s.Endpoint)
	switch {
	case slices.Contains(foreignBackends, s.Backend):
		return diag.WithFix(fmt.Errorf("backend %q is not supported", s.Backend),
			"measure the server's OpenAI-compatible route, with --backend openai, openai-chat or openai-embeddings")
	case s.Backend != "" && !knownBackend:
		return diag.WithFix(fmt.Errorf("unknown backend %q", s.Backend), "%s", diag.Suggest(s.Backend, slices.Concat(backends[:]...)))
	case knownBackend && knownRoute && api != routed:
		return diag.WithFix(fmt.Errorf("backend %s sends %s, but %s takes %s", s.Backend, api, s.Endpoint, routed),
			"use --backend %s, or leave out --endpoint", backends[routed][0])
	}
	if err := endpoint.CheckRoute(s.Endpoint); err != nil {
		return err
	}
	if s.Endpoint != "" && !knownBackend && !knownRoute {
		err := endpoint.UnknownRoute(s.Endpoint)
		return diag.WithFix(err, "%s; if it is one of those under another name, say which with --backend", diag.Fix(err))
	}
	return nil
}

// validateAPI refuses a setting that the spec's API has no place for.
func (s Spec) validateAPI() error {
	api, p := s.API(), s.Prompts
	_, setsLimit := s.ExtraBody.Get(s.limitField())
	switch {
	case p.Images > 0 && !api.TakesChats():
		return diag.WithFix(fmt.Errorf("images go in chats, which the route of %s does not take", api), "use --backend %s", ChatBackend)
	case p.BatchSize < 0 || p.BatchSize > mostInBatch:
		return fmt.Errorf("--random-batch-size must be from 1 to %d", mostInBatch)
	case p.BatchSize > 1 && !api.Pools():
		return diag.WithFix(errors.New("--random-batch-size is for embeddings and rerank"), "use --backend openai-embeddings or rerank")
	case api <= stream.Chat:
		return nil
	case s.BestOf > 1 || s.Logprobs != nil || p.ChatTemplate:
		return fmt.Errorf("the route of %s takes no --best-of, --logprobs or --use-chat-template", api)
	case setsLimit:
		return diag.WithFix(fmt.Errorf("the extra body sets %q, which is the workload's", s.limitField()), "remove it; lengths have flags of their own")
	case api.Pools():
		return s.validatePooled()
	}
	return nil
}

func (s Spec) validatePooled() error {
	api, p := s.API(), s.Prompts
	for _, family := range slices.Sorted(maps.Keys(s.Report.GoodputMS)) {
		if family != metrics.E2EL {
			return diag.WithFix(fmt.Errorf("a reply of %s has no %s for --goodput to limit", api, family), "limit e2el")
		}
	}
	switch {
	case p.Dataset != "" && (api == stream.Rerank || p.BatchSize > 1):
		return diag.WithFix(errors.New("a line of --dataset-path is one text, and makes no batch or rerank"), "send made-up texts, without --dataset-path")
	case p.Turns > 1 || p.Mix != "" || p.OutputDist != "":
		return fmt.Errorf("the route of %s generates nothing, and so takes no --turns, --length-mix or --output-len-dist", api)
	case api == stream.Rerank && p.InputDist != "":
		return diag.WithFix(errors.New("a rerank takes no --input-len-dist"), "vary its lengths with --random-range-ratio")
	case api == stream.Rerank && (p.SharedPrefix > 0 || p.PrefixLen > 0):
		return errors.New("the documents of a rerank follow their query, and so can share no prefix")
	case p.Dataset == "" && s.texts().Validate() != nil && p.Validate() == nil:
		return diag.WithFix(fmt.Errorf("--random-input-len %d leaves no room beside the model's special tokens", p.InputLen), "raise the length")
	}
	return nil
}

// Curve returns the curve of the spec's points, given that of its prompts alone.
// Batches and images are other work, and so have curves of their own.
func (s Spec) Curve(ofPrompts model.Workload) model.Workload {
	w, p := ofPrompts, s.Prompts
	var api model.API
	switch s.API() {
	case stream.Embeddings:
		api, w.OSL = model.Embeddings, 0
	case stream.Rerank:
		api, w.OSL = model.Rerank, 0
	}
	name, terms := w.Requests(), ""
	if api != "" && w.HasLengths() {
		name = w.ISL.String()
	}
	switch {
	case p.BatchSize > 1:
		terms = fmt.Sprintf("x%d", p.BatchSize)
	case p.Images > 0:
		terms = fmt.Sprintf("+%dimg%s", p.Images, p.ImageSizes())
	}
	if terms != "" {
		digest := sha256.Sum256([]byte(name + w.Data.Digest + terms))
		w = model.NamedWorkload(name+terms, fmt.Sprintf("%x", digest))
		w.Traffic = ofPrompts.Traffic
	}
	w.API = api
	return w
}
