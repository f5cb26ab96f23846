package load

import (
	"testing"

	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/testbed"
)

func TestARealEngineIsMeasuredOnEveryRouteForText(t *testing.T) {
	testbed.Slow(t)
	t.Parallel()
	server := endpoint.Server{BaseURL: testbed.Llama(t, "-np", "2", "-c", "2048")}
	if models, err := server.Models(t.Context(), ""); err != nil || models[0].ID != "tiny" {
		t.Errorf("the models are %v, %v", models, err)
	}
	for _, backend := range append([]string{"openai"}, chatBackends...) {
		spec := small(8, 2)
		spec.Model = "tiny"
		spec.Backend, spec.Warmups, spec.Prompts.Salt = backend, 2, backend
		spec.Prompts.Letters = true // the tiny model has no token for a word
		m := measure(t, spec, server)
		m.want(t, map[string]float64{"completed": 8, "total_output_tokens": 88})
		if m.Simulated || m.Tokens.InputSource != "server" {
			t.Errorf("%s: got %v", backend, m.rawKeys())
		}
	}
}

func TestARealEngineEmbeds(t *testing.T) {
	testbed.Slow(t)
	t.Parallel()
	server := endpoint.Server{BaseURL: testbed.Llama(t, "--embeddings", "--pooling", "mean", "-c", "2048")}
	spec := small(4, 2)
	spec.Model, spec.Backend = "tiny", "openai-embeddings"
	spec.Prompts.BatchSize, spec.Prompts.Letters = 3, true
	m := measure(t, spec, server)
	m.want(t, map[string]float64{"completed": 4})
	if m.Tokens.InputSource != "server" || m.Figures.InputTokens < 4*3*62 || m.figure("item_throughput") == 0 {
		t.Errorf("got %v", m.rawKeys())
	}
}
