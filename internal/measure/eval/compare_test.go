package eval

import (
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/base/stats"
	"github.com/infersweep/infersweep/internal/upstream/lmeval"
)

func TestMcNemarIsTheExactBinomialTail(t *testing.T) {
	for _, tc := range []struct {
		lost, gained int
		want         float64
	}{{0, 0, 1}, {1, 0, 1}, {5, 0, 2.0 / 32}, {0, 6, 2.0 / 64}, {8, 2, 2 * (1 + 10 + 45) / 1024.0}, {7, 7, 1}} {
		if got := stats.McNemar(tc.lost, tc.gained); math.Abs(got-tc.want) > 1e-12 {
			t.Errorf("%d lost and %d gained: p = %v, want %v", tc.lost, tc.gained, got, tc.want)
		}
	}
}

// missing runs an eval that gets these questions wrong, and returns its folder.
func missing(t *testing.T, data *Data, wrong ...int) string {
	o := serve(t, data, func(w http.ResponseWriter, _ *http.Request, id, _ int) {
		say(w, fmt.Sprint(marker, id+1000*count(slices.Contains(wrong, id))))
	}).options(t)
	must(Run(t.Context(), data, o))(t)
	return o.Dir
}

func TestCompareTellsADropFromChance(t *testing.T) {
	data := madeUp(t, 40)
	base, shuffled, worse := missing(t, data, 1, 2), missing(t, data, 2, 3, 4), missing(t, data, 1, 2, 10, 11, 12, 13, 14, 15)
	for _, tc := range []struct {
		base, head string
		want       Change
	}{{base, base, Noise}, {base, shuffled, Noise}, {base, worse, Drop}, {worse, base, Gain}} {
		if got := must(Compare(tc.base, tc.head))(t); got.Verdict != tc.want || len(got.Tasks[0].Unlike) > 0 {
			t.Errorf("got %+v, want %s", got, tc.want)
		}
	}
	want := Paired{
		Filter: "strict-match", Questions: 40, Base: 0.95, Head: 0.925, P: 1, Verdict: Noise,
		Lost:   []Flip{{3, "What is 3 + 0?", "3", "3", "1003"}, {4, "What is 4 + 0?", "4", "4", "1004"}},
		Gained: []Flip{{1, "What is 1 + 0?", "1", "1001", "1"}},
	}
	got := must(Compare(base, shuffled))(t).Tasks[0].Filters[0]
	got.P = math.Round(got.P*1e9) / 1e9
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}

	task := must(lmeval.ReadFile(must(lmeval.Files(worse))(t)[0]))(t).Tasks[0]
	put(t, worse, lmeval.SamplesName(task), `{"doc_id": 0, "filter": "strict-match", "exact_match": 1}`)
	_, err := Compare(base, worse)
	wantError(t, err, "holds 1 of the 40 questions")
}

func TestCompareCountsTheQuestionsThatItCannotPair(t *testing.T) {
	data := madeUp(t, 4)
	base, head := missing(t, data), missing(t, data)
	name := lmeval.SamplesName(must(lmeval.ReadFile(must(lmeval.Files(head))(t)[0]))(t).Tasks[0])
	samples := string(must(os.ReadFile(filepath.Join(head, name)))(t))
	put(t, head, name, strings.ReplaceAll(samples, "What is 3 + 0?", "What is 0 + 3?"))
	got := must(Compare(base, head))(t).Tasks[0]
	if got.Filters[0].Questions != 3 || !slices.Contains(got.Unlike, "left out for another text or answer: 1 question") {
		t.Errorf("got %+v", got)
	}
}

func TestCompareNamesUnlikeProtocols(t *testing.T) {
	data := madeUp(t, 4)
	run := func(reasoning string, promptTokens int, change func(*Options)) string {
		o := serve(t, data, func(w http.ResponseWriter, _ *http.Request, _, _ int) {
			fmt.Fprintf(w, `{"choices": [{"message": {"content": "1", "reasoning": %q}}], "usage": {"prompt_tokens": %d}}`, reasoning, promptTokens)
		}).options(t)
		change(&o)
		must(Run(t.Context(), data, o))(t)
		return o.Dir
	}
	same := func(*Options) {}
	base := run("", 100, same)
	for want, head := range map[string]string{
		"max_tokens: 5376, then 256":                    run("", 100, func(o *Options) { o.MaxTokens = 256 }),
		"questions asked: 4, then 2":                    run("", 100, func(o *Options) { o.Limit = 2 }),
		`reasoning_effort: not set, then "low"`:         run("", 100, func(o *Options) { o.ExtraBody = ordered.Object{{Key: "reasoning_effort", Value: "low"}} }),
		"most replies have reasoning: false, then true": run("hmm", 100, same),
		"(chat template or tokenizer): 400, then 440":   run("", 110, same),
	} {
		if got := must(Compare(base, head))(t).Tasks[0].Unlike; len(got) != 1 || !strings.HasSuffix(got[0], want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
