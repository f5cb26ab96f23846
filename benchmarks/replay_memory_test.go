//go:build upstream && linux

package benchmarks

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
)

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
// server that discards them, and answers none until it has all. It fails above 1 GiB.
func BenchmarkReplayMemory(b *testing.B) {
	binary, corpus := buildProgram(b), writeLargeCorpus(b)
	const sessions = 256
	var mu sync.Mutex
	open, waves, wave := 0, 0, make(chan struct{})
	discard := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			http.NotFound(w, r)
			return
		}
		_, _ = io.Copy(io.Discard, r.Body)
		mu.Lock()
		full := wave
		open++
		if open == sessions {
			close(wave)
			open, waves, wave = 0, waves+1, make(chan struct{})
		}
		mu.Unlock()
		select {
		case <-full:
		case <-r.Context().Done():
		}
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, `data: {"choices":[{"delta":{"content":"a"},"finish_reason":"length"}],"usage":{"completion_tokens":1}}`+"\n\ndata: [DONE]\n\n")
	})
	for b.Loop() {
		t := runReplay(b, discard, binary, "replay --base-url URL --model m --concurrency 256 --time-scale 0 --warmup-requests 1 --duration 30 --grace-period 5 --quiet --out ."+
			" --trace "+corpus+" --tokenizer "+qwenTokenizer(b))
		b.ReportMetric(float64(t.peakBytes)/(1<<20), "peak-MiB")
		b.ReportMetric(float64(len(t.Lines)), "requests")
		b.ReportMetric(t.secondsToFirst(), "s-to-first")
		b.ReportMetric((t.cpu - t.cpuSince(t.first)).Seconds(), "CPU-s-to-first")
		b.ReportMetric(t.msEach(t.cpuSince(t.first)), "CPU-ms/request")
		mu.Lock()
		if t.peakBytes > 1<<30 || waves < 3 {
			b.Errorf("%d MiB in %d waves of requests", t.peakBytes>>20, waves)
		}
		mu.Unlock()
	}
}
