package replay

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/measure/replay/schedule"
	"github.com/infersweep/infersweep/internal/measure/tokenizer"
	"github.com/infersweep/infersweep/internal/testbed"
)

func TestARealTokenizerCountsTheTracesTokens(t *testing.T) {
	testbed.Slow(t)
	dir := os.Getenv("INFERSWEEP_TOKENIZERS")
	if dir == "" {
		t.Skip("needs real tokenizers in the folder INFERSWEEP_TOKENIZERS")
	}
	// One of each family: byte-level, and with a byte fallback.
	for _, name := range []string{"gpt2", "llama2"} {
		s := once(traceFile(t, session("a", turns(0, 3, 100, 50, 90))))
		s.Tokenizer = filepath.Join(dir, name)
		plan, err := Prepare(t.Context(), s)
		if err != nil {
			t.Fatal(err)
		}
		tok, _ := tokenizer.Load(t.Context(), s.Tokenizer)
		tree, _ := plan.Corpus.Load(0)
		w, _ := plan.newWriter()
		var got received
		if err := json.Unmarshal(w.body(nil, schedule.Send{Play: &schedule.Play{Tree: tree}, Index: 2}, tree.Messages(2), 1), &got); err != nil {
			t.Fatal(err)
		}
		text := "x"
		for _, m := range got.Messages {
			text += m.Content[strings.IndexByte(m.Content, ' '):] // without the marker
		}
		if n := len(tok.Encode(nil, text)) - len(tok.Encode(nil, "x")); n != tree.Requests[2].In || len(got.Messages) != 5 {
			t.Errorf("%s: %d tokens in %d messages, want %d in 5", name, n, len(got.Messages), tree.Requests[2].In)
		}
		plan.Close()
	}
}

func TestARealEnginesCacheFollowsTheTheory(t *testing.T) {
	testbed.Slow(t)
	t.Parallel()
	s := once(testbed.Shared(t, "data", "traces", "agentic.jsonl.gz"))
	s.Model, s.Letters, s.BlockSize, s.MaxContext = "tiny", true, 8, 2100
	target, err := NewTarget(endpoint.Server{BaseURL: testbed.Llama(t, "-np", "1", "-c", "4096")}, nil)
	if err != nil {
		t.Fatal(err)
	}
	m, p := measure(t.Context(), t, s, target)
	for _, l := range m.export.Lines {
		// The template and the marker add tokens to what is kept and to what is new.
		const template = 100
		f := l.Metrics
		recorded := 8 * f.HitBlocks.Value
		if fresh := f.PlannedInput.Value - recorded; f.Cached.Value < recorded || math.Abs(f.Input.Value-f.Cached.Value-fresh) > template {
			t.Errorf("%s, turn %d: %+v", l.Metadata.Stream, l.Metadata.Turn, f)
		}
	}
	if c := p.Requests.Cache; p.Accounting.Kept != 35 || math.Abs(c.Measured.Value-c.Theoretical.Value) > 0.02 || codes(p.Check) != nil || p.Simulated {
		t.Errorf("got %+v, %+v, %+v", p.Accounting, c, p.Check)
	}
}
