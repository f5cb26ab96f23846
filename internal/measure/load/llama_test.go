package load

import (
	"testing"

	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/testbed"
)

func TestARealEngineIsMeasuredOnBothRoutes(t *testing.T) {
	testbed.Slow(t)
	t.Parallel()
	server := endpoint.Server{BaseURL: testbed.Llama(t, "-np", "2", "-c", "2048")}
	if models, err := server.Models(t.Context(), ""); err != nil || models[0].ID != "tiny" {
		t.Errorf("the models are %v, %v", models, err)
	}
	for _, backend := range []string{"openai", ChatBackend} {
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
