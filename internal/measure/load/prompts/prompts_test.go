package prompts

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/infersweep/infersweep/internal/measure/tokenizer"
	"github.com/infersweep/infersweep/internal/testbed"
)

// letters has a token for each ASCII character, and a few merges.
const letters = "../testdata/letters"

func must[T any](v T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
		return v
	}
}

func open(tb testing.TB, spec Spec, count int) (*Set, error) {
	var tok *tokenizer.Tokenizer
	if spec.Tokenizer != NoTokenizer {
		tok = must(tokenizer.Load(tb.Context(), spec.Tokenizer))(tb)
	}
	set, err := New(tb.Context(), spec, tok, count)
	if err == nil {
		tb.Cleanup(func() { set.Close() })
	}
	return set, err
}

func build(tb testing.TB, spec Spec, count int) (*Set, []Prompt) {
	tb.Helper()
	set := must(open(tb, spec, count))(tb)
	built := make([]Prompt, set.Len())
	if err := set.Build(tb.Context(), func(i int, p Prompt) error { built[i] = p; return nil }); err != nil {
		tb.Fatal(err)
	}
	return set, built
}

// sampled is what upstream's sampler and arrival generator give.
type sampled struct {
	InputLens  []int     `json:"input_lens"`
	OutputLens []int     `json:"output_lens"`
	Prompts    []string  `json:"prompts"`
	Gaps       []float64 `json:"gaps_s"`
}

func sample(tb testing.TB, spec Spec, count int, rate, burstiness float64) (s sampled) {
	set, built := build(tb, spec, count)
	for _, p := range built {
		s.InputLens, s.OutputLens = append(s.InputLens, p.Counted), append(s.OutputLens, p.Output)
		s.Prompts, s.Gaps = append(s.Prompts, p.Text), append(s.Gaps, set.Gap(rate, burstiness))
	}
	return s
}

func TestPromptsAndArrivalsEqualUpstreams(t *testing.T) {
	testbed.Slow(t)
	cases := must(filepath.Glob(testbed.Shared(t, "vectors/results/cases/prompts-*.json")))(t)
	if len(cases) == 0 {
		t.Fatal("no cases")
	}
	for _, path := range cases {
		t.Run(filepath.Base(path), func(t *testing.T) {
			var c struct {
				Args   []string
				Files  map[string]string
				Expect sampled
			}
			if err := json.Unmarshal(must(os.ReadFile(path))(t), &c); err != nil {
				t.Fatal(err)
			}
			spec := Spec{Tokenizer: t.TempDir()}
			for name, text := range c.Files {
				if err := os.WriteFile(filepath.Join(spec.Tokenizer, filepath.Base(name)), []byte(text), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			f := flag.NewFlagSet("", flag.ContinueOnError)
			f.String("tokenizer", "", "")
			f.IntVar(&spec.PrefixLen, "random-prefix-len", 0, "")
			f.IntVar(&spec.InputLen, "random-input-len", 0, "")
			f.IntVar(&spec.OutputLen, "random-output-len", 0, "")
			f.IntVar(&spec.Workers, "random-num-workers", 0, "")
			f.Float64Var(&spec.RangeRatio, "random-range-ratio", 0, "")
			f.BoolVar(&spec.ChatTemplate, "use-chat-template", false, "")
			seed, count := f.Uint("seed", 0, ""), f.Int("num-prompts", 0, "")
			rate, burstiness := f.Float64("request-rate", 0, ""), f.Float64("burstiness", 0, "")
			if err := f.Parse(c.Args); err != nil {
				t.Fatal(err)
			}
			spec.Seed = uint32(*seed)
			if diff := cmp.Diff(c.Expect, sample(t, spec, *count, *rate, *burstiness), cmpopts.EquateApprox(1e-9, 0)); diff != "" {
				t.Errorf("(-upstream +ours):\n%s", diff)
			}
		})
	}
}

func TestTextEncodesToThePlannedLength(t *testing.T) {
	tok := must(tokenizer.Load(t.Context(), letters))(t)
	for name, spec := range map[string]Spec{
		"upstream's": {},
		"salted":     {Salt: "a", PrefixLen: 20},
		"templated":  {ChatTemplate: true},
		"DeepSeek":   {ChatTemplate: true, DSV4: true},
		"shared":     {SharedPrefix: 0.5},
	} {
		spec.Tokenizer, spec.InputLen, spec.OutputLen, spec.RangeRatio = letters, 300, 10, 0.8
		_, built := build(t, spec, 30)
		for _, p := range built {
			if n := len(tok.Encode(nil, p.Text)); n != p.Counted || n != p.Planned || n > 300+spec.PrefixLen || n < 240 {
				t.Fatalf("%s: the text has %d tokens, counted as %d and planned as %d", name, n, p.Counted, p.Planned)
			}
		}
	}
}

func TestImpossibleWorkloadsAreRefused(t *testing.T) {
	for want, edit := range map[string]func(*Spec){
		"allows empty prompts":       func(s *Spec) { s.InputLen = 1 },
		"replies of no tokens":       func(s *Spec) { s.OutputLen = 1 },
		"must be above 0":            func(s *Spec) { s.RangeRatio = 0 },
		"leaves no room":             func(s *Spec) { s.InputLen, s.ChatTemplate = 3, true },
		"needs --use-chat-template":  func(s *Spec) { s.DSV4 = true },
		"needs a tokenizer":          func(s *Spec) { s.Tokenizer, s.ChatTemplate = NoTokenizer, true },
		"both set the prefix":        func(s *Spec) { s.PrefixLen, s.SharedPrefix = 1, 0.5 },
		"must be a share from 0":     func(s *Spec) { s.SharedPrefix = 1 },
		"a length is at most":        func(s *Spec) { s.InputLen = MaxLength + 1 },
		"has no chat template":       func(s *Spec) { s.Tokenizer, s.ChatTemplate = withoutTemplate(t), true },
		"no such file or directory":  func(s *Spec) { s.Dataset = "absent.jsonl" },
		"letters is not a plain fil": func(s *Spec) { s.Dataset = letters },
	} {
		spec := Spec{Tokenizer: letters, InputLen: 100, OutputLen: 10, RangeRatio: 0.8}
		edit(&spec)
		if _, err := open(t, spec, 1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func withoutTemplate(t *testing.T) string {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "tokenizer.json"), must(os.ReadFile(letters+"/tokenizer.json"))(t), 0o644); err != nil {
		t.Fatal(err)
	}
	return dir
}

// withWarmups returns the measured prompts, 20 warm-ups and 20 past the plan.
func withWarmups(t *testing.T, spec Spec, count int) []Prompt {
	set, all := build(t, spec, count)
	for i := range 20 {
		all = append(all, must(set.Warmup(i, 20))(t), must(set.At(count+i))(t))
	}
	return all
}

func TestSaltKeepsLengthsAndSharesNoPrefix(t *testing.T) {
	for _, name := range []string{letters, NoTokenizer} {
		spec := Spec{Tokenizer: name, InputLen: 64, OutputLen: 64, RangeRatio: 0.5}
		_, plain := build(t, spec, 200)
		starts := map[string]bool{}
		for _, spec.Salt = range []string{"conc-4", "conc-8", "conc-16"} {
			for i, p := range withWarmups(t, spec, 200) {
				if i < len(plain) && (p.Planned != plain[i].Planned || p.Output != plain[i].Output) {
					t.Fatalf("%s: the salt changed the lengths of prompt %d", name, i)
				}
				// 30 characters are less than a block of any cache.
				if start := p.Text[:30]; starts[start] {
					t.Fatalf("%s: two prompts start with %q", name, start)
				}
				starts[p.Text[:30]] = true
			}
		}
	}
}

func TestNoPromptRepeatsThoughUpstreamsWould(t *testing.T) {
	// Upstream has only 103 different prompts of one length in this vocabulary.
	seen := map[string]bool{}
	for _, p := range withWarmups(t, Spec{Tokenizer: letters, InputLen: 12, OutputLen: 1, RangeRatio: 1}, 400) {
		if seen[p.Text] {
			t.Fatalf("%q came twice", p.Text)
		}
		seen[p.Text] = true
	}
}

func TestSaltedTextsDoNotDependOnTheWorkers(t *testing.T) {
	spec := Spec{Tokenizer: letters, InputLen: 200, OutputLen: 1, RangeRatio: 1, Salt: "a", Workers: 1}
	_, alone := build(t, spec, 9)
	spec.Workers = 4
	if _, together := build(t, spec, 9); !cmp.Equal(alone, together) {
		t.Error("four workers made other prompts than one")
	}
}

func TestEachPromptHasItsShareOfTheCommonPrefix(t *testing.T) {
	spec := Spec{Tokenizer: NoTokenizer, InputLen: 200, OutputLen: 2, RangeRatio: 0.5, SharedPrefix: 0.75}
	all := withWarmups(t, spec, 30)
	longest := strings.Fields(slices.MaxFunc(all, func(a, b Prompt) int { return a.Planned - b.Planned }).Text)
	for _, p := range all {
		got := strings.Fields(p.Text)
		if len(got) != p.Planned || p.Shared != 3*p.Planned/4 || !slices.Equal(got[:p.Shared], longest[:p.Shared]) {
			t.Fatalf("%d words, %d planned, %d shared: %q", len(got), p.Planned, p.Shared, p.Text)
		}
	}
	spec.Salt = "another point"
	if _, other := build(t, spec, 1); slices.Equal(strings.Fields(other[0].Text)[:8], longest[:8]) {
		t.Error("two points have the same prefix")
	}
}

func TestWarmupSpansTheRangeOfLengths(t *testing.T) {
	set := must(open(t, Spec{Tokenizer: letters, InputLen: 100, OutputLen: 10, RangeRatio: 0.2}, 1))(t)
	var lengths []int
	for i := range 5 {
		lengths = append(lengths, must(set.Warmup(i, 5))(t).Counted)
	}
	if want := []int{100, 20, 80, 40, 60}; !slices.Equal(lengths, want) {
		t.Errorf("got %v, want %v", lengths, want)
	}
}
