package eval

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
	"github.com/infersweep/infersweep/internal/upstream/lmeval"
)

func vector(t *testing.T, name string, v any) {
	t.Helper()
	if err := runfolder.ReadJSON(testbed.Shared(t, "vectors/evals", name), v); err != nil {
		t.Fatal(err)
	}
}

func TestEqualsLMEval(t *testing.T) {
	testbed.Slow(t)
	data := must(LoadData(testbed.Shared(t, "data/gsm8k")))(t)
	if !data.Published() {
		t.Error("the published data is not recognised")
	}
	var replies []struct {
		Name              string
		DocID             int `json:"doc_id"`
		Message           json.RawMessage
		Text              string
		Strict, Flexible  int
		StrictExtracted   string `json:"strict_extracted"`
		FlexibleExtracted string `json:"flexible_extracted"`
	}
	vector(t, "gsm8k-responses.json", &replies)
	m := serve(t, data, func(w http.ResponseWriter, _ *http.Request, id, _ int) {
		for _, r := range replies {
			if r.DocID == id {
				say(w, r.Text)
				return
			}
		}
		say(w, data.test[id].Answer)
	})

	t.Run("prompts", func(t *testing.T) {
		want := strings.Split(string(must(os.ReadFile(testbed.Shared(t, "vectors/evals/gsm8k-fewshot.tsv")))(t)), "\n")[1:]
		for id, e := range data.draws {
			if got := fmt.Sprintf("%d\t%d,%d,%d,%d,%d\t%.16s", id, e[0], e[1], e[2], e[3], e[4], hashOf(data.appendPrompt(nil, id))); got != want[id] {
				t.Fatalf("got %s, want %s", got, want[id])
			}
		}
	})

	t.Run("verdicts", func(t *testing.T) {
		for _, r := range replies {
			o := serve(t, data, func(w http.ResponseWriter, _ *http.Request, _, _ int) { send(w, string(r.Message), "stop") }).options(t)
			a := must(newAsker(t.Context(), o))(t)
			got := must(a.ask(t.Context(), data, r.DocID))(t)
			a.client.Close()
			if strings.TrimSpace(r.Text) == "" && got.ReasoningOnly {
				continue // upstream reads neither the field "reasoning" nor any behind a blank content
			}
			g := data.test[r.DocID].grade(got.Text)
			if got.Text != r.Text || g[0] != (grade{r.StrictExtracted, r.Strict == 1}) || g[1] != (grade{r.FlexibleExtracted, r.Flexible == 1}) {
				t.Errorf("%s: %q is graded %v", r.Name, got.Text, g)
			}
		}
	})

	t.Run("scores and files", func(t *testing.T) {
		type scores struct {
			Results any
			Samples any `json:"n-samples"`
		}
		var runs []struct {
			Limit int
			scores
		}
		vector(t, "gsm8k-scores.json", &runs)
		for _, want := range runs {
			o := m.options(t)
			o.Limit = want.Limit
			file := must(Run(t.Context(), data, o))(t)
			var got scores
			if err := runfolder.ReadJSON(file.Path, &got); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(want.scores, got, cmpopts.EquateApprox(0, 1e-12)); diff != "" {
				t.Errorf("limit %d (-want +got):\n%s", want.Limit, diff)
			}
			task := file.Tasks[0]
			if want.Limit == 0 && task.Hash != "817087e7f46d87196e8aec44051fb73ec5731beec1ba4bd3750c178d25237d60" {
				t.Errorf("task hash %s", task.Hash)
			}
			if want.Limit != 3 {
				continue
			}
			harness := testbed.Shared(t, "vectors/evals/harness-output")
			theirs := must(os.ReadFile(filepath.Join(harness, "samples_gsm8k_2026-01-01T00-00-00.000000.jsonl")))(t)
			if diff := cmp.Diff(string(theirs), string(must(os.ReadFile(filepath.Join(o.Dir, lmeval.SamplesName(task))))(t))); diff != "" {
				t.Errorf("samples (-want +got):\n%s", diff)
			}
			if c := must(Compare(harness, o.Dir))(t).Tasks[0]; len(c.Unlike) > 0 || c.Filters[0].Questions != 3 {
				t.Errorf("beside lm-eval's own files: %+v", c)
			}
		}
	})

	t.Run("requests", func(t *testing.T) {
		var requests []struct {
			DocID int `json:"doc_id"`
			Body  any
		}
		vector(t, "gsm8k-requests.json", &requests)
		for _, want := range requests {
			var got any
			_ = json.Unmarshal(m.bodies[want.DocID], &got)
			if diff := cmp.Diff(want.Body, got); diff != "" {
				t.Errorf("question %d (-want +got):\n%s", want.DocID, diff)
			}
		}
	})
}
