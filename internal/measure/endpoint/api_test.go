package endpoint

import (
	"testing"

	"github.com/infersweep/infersweep/internal/measure/stream"
)

func TestARouteIsToldByItsEnd(t *testing.T) {
	for path, want := range map[string]stream.API{
		"/v2/completions?v=1": stream.Completions, "/v2/chat/completions/": stream.Chat, "openai/v1/responses": stream.Responses,
		"/anthropic/v1/messages?beta=true": stream.Messages, "/embeddings": stream.Embeddings, "/v2/rerank": stream.Rerank,
	} {
		if got, found := APIOf(path); !found || got != want || CheckRoute(path) != nil {
			t.Errorf("%s is that of %s (%v, %v)", path, got, found, CheckRoute(path))
		}
	}
	for _, path := range []string{"/v1/audio/speech", "/generate", "/api/embeddings", "/v1/score", "/v1/messages/count_tokens", "/v1beta/models/g:streamGenerateContent"} {
		if (Server{BaseURL: "http://127.0.0.1:1" + path}).Validate() == nil {
			t.Errorf("%s passes for a route of ours", path)
		}
	}
}

func TestAFullRouteTakesOnlyItsOwnRequests(t *testing.T) {
	s := Server{BaseURL: "http://127.0.0.1:1/v2/rerank"}
	if _, err := s.Connect(t.Context(), ChatRoute, stream.Config{API: stream.Chat}, 0); err == nil || s.CheckAPI(stream.Rerank) != nil {
		t.Errorf("chats give %v, and a rerank %v", err, s.CheckAPI(stream.Rerank))
	}
	if models, _ := s.URL(modelsRoute); models != "http://127.0.0.1:1/v1/models" {
		t.Errorf("its models are at %s", models)
	}
}

func TestTheMessagesAPIGetsItsKeyInBothHeaders(t *testing.T) {
	t.Setenv(KeyVariable, "key-of-openai")
	for _, tc := range []struct {
		api                     stream.API
		variable                string
		given                   []string
		bearer, key, apiVersion string
	}{
		{stream.Messages, "key-of-anthropic", nil, "Bearer key-of-anthropic", "key-of-anthropic", "2023-06-01"},
		{stream.Messages, "", []string{"anthropic-version=1"}, "Bearer key-of-openai", "key-of-openai", "1"},
		{stream.Messages, "key-of-anthropic", []string{"x-api-key=the-given-key"}, "", "the-given-key", "2023-06-01"},
		{stream.Responses, "key-of-anthropic", nil, "Bearer key-of-openai", "", ""},
	} {
		t.Setenv(messagesKeyVariable, tc.variable)
		header, err := HeaderFor(tc.api, tc.given)
		h := Server{Header: header}.For(tc.api).Header
		if err != nil || h.Get("Authorization") != tc.bearer || h.Get(keyHeader) != tc.key || h.Get("Anthropic-Version") != tc.apiVersion {
			t.Errorf("%+v: got %v, %v", tc, h, err)
		}
	}
}
