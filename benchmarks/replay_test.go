//go:build upstream && linux

package benchmarks

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/base/testbed"
	"github.com/infersweep/infersweep/internal/measure/tokenizer"
	"github.com/infersweep/infersweep/internal/result/agentic"
	"github.com/infersweep/infersweep/internal/sim"
)

func qwenTokenizer(b *testing.B) string {
	dir := os.Getenv("INFERSWEEP_TOKENIZERS")
	if dir == "" {
		b.Fatal("set INFERSWEEP_TOKENIZERS")
	}
	return filepath.Join(dir, "qwen3")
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
	ctx, cancel := context.WithTimeout(b.Context(), 8*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, strings.Fields(strings.Replace(args, "URL", server.URL, 1))...)
	// A peer that looked for a model would ask only our server.
	cmd.Dir, cmd.Env = b.TempDir(), append(os.Environ(), "HF_ENDPOINT="+server.URL, "HF_HUB_OFFLINE=")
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

// streams names each stream by its trace and its replies' lengths, since the
// clients name hidden agents differently. It holds the prompts' lengths.
func (t replayTrial) streams() map[string][]float64 {
	byID := map[string][]agentic.Line{}
	for _, l := range t.Lines {
		byID[l.Metadata.Stream] = append(byID[l.Metadata.Stream], l)
	}
	named := map[string][]float64{}
	for id, lines := range byID {
		slices.SortFunc(lines, func(a, b agentic.Line) int { return cmp.Compare(a.Metadata.Turn, b.Metadata.Turn) })
		name, _, _ := strings.Cut(id, "::")
		var inputs []float64
		for _, l := range lines {
			name, inputs = fmt.Sprint(name, " ", l.Metrics.Output.Value), append(inputs, l.Metrics.Input.Value)
		}
		named[name] = inputs
	}
	return named
}

func (t replayTrial) row(client string) string {
	var in, out, cached float64
	for _, l := range t.Lines {
		in, out, cached = in+l.Metrics.Input.Value, out+l.Metrics.Output.Value, cached+l.Metrics.Cached.Value
	}
	each := func(cpu time.Duration) float64 { return 1000 * cpu.Seconds() / float64(len(t.Lines)) }
	return fmt.Sprintf("| %s | %d | %d | %.0f | %.0f | %.2f%% | %.2f | %.1f | %.1f | %.0f |", client, len(t.Lines), len(t.streams()), in, out, 100*cached/in,
		t.first.Sub(t.began).Seconds(), each(t.cpuSince(t.first)), each(t.cpu), float64(t.peakBytes)/(1<<20))
}

// writeSessions unpacks the recorded sessions into a file each. With hide, the
// sub-agents' requests go into the main list, for the client to tell apart.
func writeSessions(b *testing.B, hide bool) string {
	packed, err := os.Open(testbed.Shared(b, "data", "traces", "agentic.jsonl.gz"))
	if err != nil {
		b.Fatal(err)
	}
	defer packed.Close()
	text, err := gzip.NewReader(packed)
	if err != nil {
		b.Fatal(err)
	}
	dir := b.TempDir()
	for lines := json.NewDecoder(text); lines.More(); {
		var trace map[string]any
		if err := lines.Decode(&trace); err != nil {
			b.Fatal(err)
		}
		if hide {
			trace["requests"] = flatten(trace["requests"].([]any), 0)
		}
		data, err := json.Marshal(trace)
		if err := errors.Join(err, os.WriteFile(filepath.Join(dir, fmt.Sprint(trace["id"], ".json")), data, 0o644)); err != nil {
			b.Fatal(err)
		}
	}
	return dir
}

func flatten(entries []any, offset float64) (flat []any) {
	for _, entry := range entries {
		e := entry.(map[string]any)
		if e["t"] = e["t"].(float64) + offset; e["type"] == "subagent" {
			flat = append(flat, flatten(e["requests"].([]any), e["t"].(float64))...)
		} else {
			flat = append(flat, e)
		}
	}
	return flat
}

// BenchmarkReplay plays the same sessions with both clients, without pauses, and
// prints what each sent and cost. It fails if they disagree on the requests.
func BenchmarkReplay(b *testing.B) {
	binary, peer, tokenizerDir := buildProgram(b), programIn("INFERSWEEP_AIPERF"), qwenTokenizer(b)
	tok, err := tokenizer.Load(b.Context(), tokenizerDir)
	if err != nil || peer == nil {
		b.Fatalf("set INFERSWEEP_AIPERF, and give a tokenizer: %v", err)
	}
	for _, agents := range []string{"listed", "hidden"} {
		b.Run(agents, func(b *testing.B) {
			traces := writeSessions(b, agents == "hidden")
			for b.Loop() {
				both := " --model sim --concurrency 4 --tokenizer " + tokenizerDir
				ours := runReplay(b, countingEngine(b, tok), binary, "replay --base-url URL --once --time-scale 0 --quiet --out . --trace "+traces+both)
				theirs := runReplay(b, countingEngine(b, tok), peer[0], "profile --url URL --endpoint-type chat --streaming --custom-dataset-type weka_trace"+
					" --no-fixed-schedule --ignore-trace-delays --num-conversations 16 --use-server-token-count --extra-inputs ignore_eos:true"+
					" --no-gpu-telemetry --ui-type none --random-seed 42 --artifact-dir "+agentic.ExportDir+" --input-file "+traces+both)
				fmt.Printf("\n| Client | Requests | Streams | Prompt tokens | Reply tokens | Cached | First request, s | CPU a request, ms | with start-up | Peak MiB |\n%s|\n%s\n%s\n",
					strings.Repeat("|---", 10), ours.row("infersweep replay"), theirs.row("AIPerf"))
				compareStreams(b, ours, theirs)
			}
		})
	}
}

func compareStreams(b *testing.B, ours, theirs replayTrial) {
	if len(ours.Lines) != len(theirs.Lines) {
		b.Errorf("we sent %d requests, and AIPerf %d", len(ours.Lines), len(theirs.Lines))
	}
	var more, marker []float64
	our, their := ours.streams(), theirs.streams()
	for _, name := range slices.Sorted(maps.Keys(our)) {
		if their[name] == nil {
			fmt.Println("only our stream:", name)
		}
		for i, tokens := range their[name] {
			more = append(more, tokens-our[name][i])
		}
		delete(their, name)
	}
	for _, name := range slices.Sorted(maps.Keys(their)) {
		fmt.Println("only AIPerf's stream:", name)
	}
	for _, l := range ours.Lines {
		marker = append(marker, l.Metrics.Input.Value-l.Metrics.PlannedInput.Value)
	}
	fmt.Printf("our prompts less the trace's: %+g to %+g tokens\nAIPerf's less ours, in %d requests of equal streams: %+g to %+g tokens, median %+g\n",
		slices.Min(marker), slices.Max(marker), len(more), slices.Min(more), slices.Max(more), percentile(more, 50))
}

// writeLargeCorpus writes 400 sessions of 250 turns, whose prompts grow from
// 196,000 to 204,000 tokens.
func writeLargeCorpus(b *testing.B) string {
	file, err := os.Create(filepath.Join(b.TempDir(), "large.jsonl"))
	if err != nil {
		b.Fatal(err)
	}
	w := bufio.NewWriterSize(file, 1<<20)
	for trace := range 400 {
		fmt.Fprintf(w, `{"id":"t%d","block_size":64,"requests":[`, trace)
		ids, blocks := []byte("0"), 1
		for turn := range 250 {
			for ; blocks < 3063+turn/2; blocks++ {
				ids = strconv.AppendInt(append(ids, ','), int64(blocks), 10)
			}
			fmt.Fprintf(w, `%.*s{"type":"n","t":%d,"in":%d,"out":1,"hash_ids":[%s]}`, min(turn, 1), ",", turn, 64*blocks+9, ids)
		}
		fmt.Fprintln(w, "]}")
	}
	if err := errors.Join(w.Flush(), file.Close()); err != nil {
		b.Fatal(err)
	}
	return file.Name()
}

// BenchmarkReplayMemory keeps 256 prompts of 200,000 tokens in flight, against a
// server that only discards them. It fails above 1 GiB.
func BenchmarkReplayMemory(b *testing.B) {
	binary, corpus := buildProgram(b), writeLargeCorpus(b)
	var open, most atomic.Int64
	discard := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			http.NotFound(w, r)
			return
		}
		if n := open.Add(1); n > most.Load() {
			most.Store(n)
		}
		_, _ = io.Copy(io.Discard, r.Body)
		time.Sleep(2 * time.Second)
		open.Add(-1)
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, `data: {"choices":[{"delta":{"content":"a"},"finish_reason":"length"}],"usage":{"completion_tokens":1}}`+"\n\ndata: [DONE]\n\n")
	})
	for b.Loop() {
		t := runReplay(b, discard, binary, "replay --base-url URL --model m --concurrency 256 --time-scale 0 --warmup-requests 1 --duration 30 --quiet --out ."+
			" --trace "+corpus+" --tokenizer "+qwenTokenizer(b))
		b.ReportMetric(float64(t.peakBytes)/(1<<20), "peak-MiB")
		b.ReportMetric(float64(len(t.Lines)), "requests")
		b.ReportMetric(t.first.Sub(t.began).Seconds(), "s-to-first")
		b.ReportMetric((t.cpu - t.cpuSince(t.first)).Seconds(), "CPU-s-to-first")
		b.ReportMetric(1000*t.cpuSince(t.first).Seconds()/float64(len(t.Lines)), "CPU-ms/request")
		if t.peakBytes > 1<<30 || most.Load() < 256 {
			b.Errorf("%d MiB with %d requests in flight", t.peakBytes>>20, most.Load())
		}
	}
}
