package load

import (
	"net"
	"net/http"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/base/testbed"
)

func startLlama(t *testing.T) Server {
	program, model := testbed.Program(t, "llama-server"), testbed.TinyModel(t)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := free.Addr().(*net.TCPAddr)
	free.Close()
	cmd := exec.CommandContext(t.Context(), program, "-m", model, "-a", "tiny", "--host", "127.0.0.1", "--port", strconv.Itoa(address.Port),
		"-np", "2", "-c", "2048", "-t", "1", "--offline", "--no-ui")
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	server := Server{BaseURL: address.String()}
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if _, err := server.call(t.Context(), http.MethodGet, "/health", nil); err == nil {
			return server
		} else if time.Now().After(deadline) {
			t.Fatalf("llama-server did not get ready: %v", err)
		}
	}
}

func TestARealEngineIsMeasuredOnBothRoutes(t *testing.T) {
	t.Parallel()
	server := startLlama(t)
	if models, err := server.Models(t.Context(), ""); err != nil || models[0].ID != "tiny" {
		t.Errorf("the models are %v, %v", models, err)
	}
	for _, backend := range []string{"openai", ChatBackend} {
		spec := small(8, 2)
		spec.Backend, spec.Warmups, spec.Prompts.Salt = backend, 2, backend
		m := measure(t, spec, server)
		if m.want(t, map[string]float64{"completed": 8, "total_output_tokens": 88}); m.Simulated || m.Tokens.InputSource != "server" {
			t.Errorf("%s: got %v", backend, m.Raw)
		}
	}
}
