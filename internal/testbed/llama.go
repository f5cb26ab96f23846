package testbed

import (
	"net"
	"net/http"
	"os/exec"
	"strconv"
	"testing"
	"time"
)

// Llama starts llama-server on [TinyModel], under the name "tiny" and with these
// further arguments. It returns its URL once it is healthy.
func Llama(tb testing.TB, args ...string) string {
	tb.Helper()
	program := Program(tb, "llama-server")
	host, port := "127.0.0.1", strconv.Itoa(FreePort(tb))
	args = append([]string{"-m", TinyModel(tb), "-a", "tiny", "--host", host, "--port", port, "-t", "1", "--offline", "--no-ui"}, args...)
	cmd := exec.CommandContext(tb.Context(), program, args...)
	if err := cmd.Start(); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = cmd.Wait() })
	url := "http://" + net.JoinHostPort(host, port)
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if response, err := http.Get(url + "/health"); err == nil {
			response.Body.Close()
			if response.StatusCode == http.StatusOK {
				return url
			}
		}
	}
	tb.Fatal("llama-server did not get ready")
	return ""
}
