package ingest

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/upstream/agentic"
)

// readReplay gives a replay's requests the keys of requests.jsonl, and a few more.
func readReplay(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	lines := thinner[json.RawMessage]{most: maxRequests, kept: []json.RawMessage{}}
	err = textfile.EachLine(path, file, func(text []byte) error {
		var l agentic.Line
		if err := json.Unmarshal(text, &l); err != nil {
			return err
		}
		lines.add(encode(replayRequest(&l)))
		return nil
	})
	return encode(Requests{lines.seen, lines.kept}), err
}

func replayRequest(l *agentic.Line) map[string]any {
	failure, warmup := l.Outcome()
	request := map[string]any{"outcome": "ok", "warmup": warmup, "conversation": fmt.Sprintf("%.100s", l.Metadata.Stream), "turn": l.Metadata.Turn}
	if failure != "" {
		request["outcome"] = fmt.Sprintf("failed: %.100s", failure)
	}
	// A request that was never sent may have only its end.
	start, end := l.Metadata.StartNS, max(l.Metadata.EndNS, l.Metadata.StartNS)
	if start == 0 {
		start = end
	}
	if end == 0 {
		start = 1 // ends before it starts, so it has no place in time
	}
	request["start_s"], request["end_s"] = float64(start)/1e9, float64(end)/1e9
	m := l.Metrics
	for key, f := range map[string]agentic.Figure{
		"ttft_ms": m.TTFTMS, "tpot_ms": m.ITLMS, "e2el_ms": m.LatencyMS, "input_tokens": m.Input, "output_tokens": m.Output,
		"cached_tokens": m.Cached, "blocks": m.Blocks, "hit_blocks": m.HitBlocks,
	} {
		if f.Known {
			request[key] = f.Value
		}
	}
	return request
}
