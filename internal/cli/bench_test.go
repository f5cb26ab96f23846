package cli_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/sim"
	"github.com/infersweep/infersweep/internal/testbed"
)

func benchEngine(t *testing.T, faults sim.Faults) http.Handler {
	config := sim.Defaults()
	config.TTFT, config.TPOT, config.Faults = time.Millisecond, time.Microsecond, faults
	engine, err := sim.New(config)
	if err != nil {
		t.Error(err)
	}
	return engine
}

// Each script has engines of its own: $URL, $FLAKY, which fails every fourth
// request, $LOCKED, which wants a key and a header, and $UNLISTED, which lists no model.
func TestBenchScripts(t *testing.T) {
	testbed.Slow(t)
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir:  "testdata/bench",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
		Setup: func(env *testscript.Env) error {
			behindLock, unlisted := benchEngine(t, sim.Faults{}), http.NewServeMux()
			unlisted.Handle("POST /", benchEngine(t, sim.Faults{}))
			for name, h := range map[string]http.Handler{
				"URL":      benchEngine(t, sim.Faults{}),
				"FLAKY":    benchEngine(t, sim.Faults{ErrorEvery: 4}),
				"UNLISTED": unlisted,
				"LOCKED": http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					if key := r.Header.Get("Authorization"); key != "Bearer right-key" || r.Header.Get("X-Team") != "a=b" {
						http.Error(w, "bad key "+key, http.StatusUnauthorized)
						return
					}
					behindLock.ServeHTTP(w, r)
				}),
			} {
				server := httptest.NewServer(h)
				env.Defer(server.Close)
				env.Setenv(name, server.URL)
			}
			env.Setenv("HF_HUB_OFFLINE", "1")
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
	})
}

// signalBench runs six requests in turn, and calls act while the fourth waits.
// It returns the saved raw file and the exit status.
func signalBench(t *testing.T, act func(*os.Process, *http.Request)) (raw struct {
	model.Check
	Completed int
}, status int,
) {
	dir, process, turn := t.TempDir(), make(chan *os.Process, 1), make(chan int, 6)
	for i := range 6 {
		turn <- i
	}
	engine := benchEngine(t, sim.Faults{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && <-turn == 3 {
			act(<-process, r)
		}
		engine.ServeHTTP(w, r)
	}))
	defer server.Close()
	cmd := exec.Command("infersweep", append(strings.Fields(
		"bench --model sim --tokenizer none --num-prompts 6 --max-concurrency 1 --save-result --result-filename raw.json"),
		"--base-url", server.URL, "--result-dir", dir)...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	process <- cmd.Process
	_ = cmd.Wait()
	if data, err := os.ReadFile(filepath.Join(dir, "raw.json")); err != nil || json.Unmarshal(data, &raw) != nil {
		t.Fatalf("no result was saved: %s", &stderr)
	}
	return raw, cmd.ProcessState.ExitCode()
}

func hasReason(c model.Check, code string) bool {
	return slices.ContainsFunc(c.Reasons, func(r model.Reason) bool { return r.Code == code })
}

func TestBenchKnowsThatItWasStoppedForASecond(t *testing.T) {
	testbed.Slow(t)
	t.Parallel()
	raw, status := signalBench(t, func(p *os.Process, _ *http.Request) {
		_ = p.Signal(syscall.SIGSTOP)
		time.Sleep(time.Second)
		_ = p.Signal(syscall.SIGCONT)
	})
	if status != 0 || raw.Completed != 6 || raw.Verdict != model.Suspect || !hasReason(raw.Check, "client-lag") {
		t.Errorf("exit status %d, %+v", status, raw)
	}
}

func TestBenchSavesWhatItMeasuredWhenInterrupted(t *testing.T) {
	testbed.Slow(t)
	t.Parallel()
	raw, status := signalBench(t, func(p *os.Process, r *http.Request) {
		_, _ = new(bytes.Buffer).ReadFrom(r.Body) // only then does the server notice a close
		_ = p.Signal(os.Interrupt)
		<-r.Context().Done()
	})
	if status != 1 || raw.Completed != 3 || raw.Verdict != model.Suspect || !hasReason(raw.Check, "interrupted") {
		t.Errorf("exit status %d, %+v", status, raw)
	}
}

func TestSimCountsPromptsWithTheTokenizerItIsGiven(t *testing.T) {
	testbed.Slow(t)
	t.Parallel()
	const letters = "../measure/load/testdata/letters"
	engine := exec.Command("infersweep", "sim", "--listen", "127.0.0.1:0", "--ttft", "1ms", "--tokenizer", letters)
	out, err := engine.StdoutPipe()
	if err != nil || engine.Start() != nil {
		t.Fatal("sim did not start", err)
	}
	defer func() { _, _ = engine.Process.Kill(), engine.Wait() }()
	url, _ := bufio.NewReader(out).ReadString('\n')
	data, err := exec.Command("infersweep", "bench", "--base-url", url, "--model", letters, "--served-model-name", "sim",
		"--num-prompts", "2", "--random-input-len", "100", "--random-output-len", "2", "--format", "json").Output()
	var raw struct{ Tokens map[string]any }
	if err != nil || json.Unmarshal(data, &raw) != nil || raw.Tokens["client_input"] != 200.0 || raw.Tokens["server_input"] != 200.0 {
		t.Errorf("want 200 tokens by both counts, got %v, %v", raw.Tokens, err)
	}
}
