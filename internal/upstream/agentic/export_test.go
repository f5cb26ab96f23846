package agentic

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
)

const goodLine = `{"metadata":{"request_start_ns":1000000000,"request_end_ns":3000000000},"metrics":{"input_sequence_length":{"value":100},"output_sequence_length":20,"inter_token_latency":5}}`

func exportOf(t *testing.T, lines string) (*Export, error) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, ExportDir, "one-run", LinesFile), []byte(lines))
	return ReadExport(dir)
}

func TestLinesFromWindowsReadAlikeAndABadOneIsNamed(t *testing.T) {
	e, err := exportOf(t, "\uFEFF"+goodLine+"\r\n\r\n"+goodLine)
	if err != nil {
		t.Fatal(err)
	}
	p, err := e.Aggregate(model.Identity{Topology: model.Topology{GPUs: 4}}, Offload{}, nil)
	if err != nil || p.Requests.Throughput.PerGPU.Total != Known(30) || p.Requests.Latency.Interactivity.P90 != Known(200) {
		t.Errorf("got %+v, %v", p, err)
	}
	if _, err := exportOf(t, goodLine+"\n\n"+goodLine[:40]); err == nil || !strings.Contains(err.Error(), LinesFile+":3") {
		t.Errorf("got %v", err)
	}
}

func TestALateReplyStretchesOnlyUpstreamsRate(t *testing.T) {
	e, err := exportOf(t, goodLine+"\n"+strings.Replace(goodLine, "3000000000", "41000000000", 1))
	if err != nil {
		t.Fatal(err)
	}
	e.Summary.Set("replay", Replay{DurationSeconds: 10, StartUnix: 1, EndUnix: 41, TimeScale: 1})
	p, err := e.Aggregate(model.Identity{Topology: model.Topology{GPUs: 1}}, Offload{}, nil)
	if rates := p.Requests.Throughput; err != nil || rates.Total.PerSecond != Known(6) || rates.WindowTotal.PerSecond != Known(12) {
		t.Errorf("got %+v, %v", rates, err)
	}
}

// Whatever can be read gives a record or an error.
func FuzzExport(f *testing.F) {
	f.Add(goodLine, `{"metrics":{"vllm:prompt_tokens":{"series":[{"labels":{"component":"prefill"},"stats":{"total":5}}]}}}`,
		`{"theoretical_prefix_cache_hit":{"avg":5,"unit":"%"}}`, "(EngineCore pid=1) GPU KV cache size: 1,024 tokens")
	f.Add(`{"error":{"message":"a: b"}}`, `{"metrics":{"sglang:x":{}}}`, `{"replay":{}}`, "DP0 TP0 EP0 max_total_num_tokens=5 dp_size=2")
	f.Fuzz(func(t *testing.T, line, server, summary, log string) {
		e := Export{Lines: make([]Line, 2)}
		if json.Unmarshal([]byte(line), &e.Lines[0]) != nil || json.Unmarshal([]byte(server), &e.Server) != nil || json.Unmarshal([]byte(summary), &e.Summary) != nil {
			return
		}
		_ = json.Unmarshal([]byte(goodLine), &e.Lines[1])
		_, _ = vllmCapacity(log), sglangCapacity(log)
		if p, err := e.Aggregate(model.Identity{Topology: model.Topology{GPUs: 1}}, Offload{}, nil); err == nil {
			if a := p.Accounting; a.Kept < 1 || a.Kept+a.Dropped != 2 {
				t.Errorf("got %+v", a)
			}
			_, _ = p.Record()
		}
	})
}
