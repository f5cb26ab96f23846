//go:build upstream && linux

package benchmarks

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/measure/tokenizer"
	"github.com/infersweep/infersweep/internal/sim"
	"github.com/infersweep/infersweep/internal/upstream/agentic"
)

func qwenTokenizer(b *testing.B) string {
	dir := os.Getenv("INFERSWEEP_TOKENIZERS")
	if dir == "" {
		b.Fatal("set INFERSWEEP_TOKENIZERS")
	}
	return filepath.Join(dir, "qwen3")
}

// cachedTokenizer is the name under which hubCache holds the tokenizer.
const cachedTokenizer = "local/qwen3"

// hubCache makes a Hub cache of one tokenizer. Offline, AIPerf takes no folder.
func hubCache(b *testing.B) string {
	cache, commit := b.TempDir(), strings.Repeat("0", 40)
	repo := filepath.Join(cache, "models--"+strings.Replace(cachedTokenizer, "/", "--", 1))
	snapshot := filepath.Join(repo, "snapshots", commit)
	if err := errors.Join(os.CopyFS(snapshot, os.DirFS(qwenTokenizer(b))), os.WriteFile(filepath.Join(snapshot, "config.json"), []byte("{}"), 0o644),
		os.Mkdir(filepath.Join(repo, "refs"), 0o755), os.WriteFile(filepath.Join(repo, "refs", "main"), []byte(commit), 0o644)); err != nil {
		b.Fatal(err)
	}
	return cache
}

// A replayTrial is one client's replay.
type replayTrial struct {
	usage
	began, first time.Time // the program's start, and its first request
	*agentic.Export
}

// runReplay runs a client in a folder of its own, where it must leave its export.
// URL in its arguments stands for the server's.
func runReplay(b *testing.B, engine http.Handler, program, args string) replayTrial {
	var first atomic.Pointer[time.Time]
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			first.CompareAndSwap(nil, new(time.Now()))
		}
		engine.ServeHTTP(w, r)
	}))
	defer server.Close()
	ctx, cancel := context.WithTimeout(b.Context(), 20*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, strings.Fields(strings.Replace(args, "URL", server.URL, 1))...)
	cmd.Dir, cmd.Env = b.TempDir(), append(os.Environ(), "HF_HUB_OFFLINE=1", "HF_HUB_CACHE="+hubCache(b),
		"AIPERF_DATASET_CONFIGURATION_TIMEOUT=1800", "AIPERF_SERVICE_PROFILE_CONFIGURE_TIMEOUT=1800") // as upstream sets them
	var output strings.Builder
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &output, &output, 5*time.Second
	t := replayTrial{began: time.Now()}
	var err error
	if t.usage, err = watch(cmd); err == nil {
		t.Export, err = agentic.ReadExport(cmd.Dir)
	}
	if err != nil {
		b.Fatalf("%s: %v\n%s", program, err, output.String()[max(0, output.Len()-2000):])
	}
	t.first = *first.Load()
	return t
}

// countingEngine is sim with a real tokenizer, no delay and a cache without limit.
func countingEngine(b *testing.B, tok *tokenizer.Tokenizer) http.Handler {
	var known sync.Map // most messages come many times
	c := sim.Defaults()
	c.TTFT, c.KVTokens, c.Tokenize = time.Millisecond, 0, func(text string) []int32 {
		ids, ok := known.Load(text)
		if !ok {
			ids = tok.Encode(nil, text)
			known.Store(text, ids)
		}
		return ids.([]int32)
	}
	engine, err := sim.New(c)
	if err != nil {
		b.Fatal(err)
	}
	return engine
}

// tokens sums the prompts, the replies and the cached part of the prompts.
func (t replayTrial) tokens() (in, out, cached float64) {
	for _, l := range t.Lines {
		in, out, cached = in+l.Metrics.Input.Value, out+l.Metrics.Output.Value, cached+l.Metrics.Cached.Value
	}
	return in, out, cached
}

func (t replayTrial) secondsToFirst() float64 { return t.first.Sub(t.began).Seconds() }

// msEach shares out a CPU time among the requests.
func (t replayTrial) msEach(cpu time.Duration) float64 {
	return 1000 * cpu.Seconds() / float64(len(t.Lines))
}
