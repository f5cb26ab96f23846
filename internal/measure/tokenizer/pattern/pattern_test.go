package pattern

import (
	"flag"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"
	"pgregory.net/rapid"
)

const (
	suffix = `(?i:'s|'t|'re|'ve|'m|'ll|'d)`
	spaces = `|\s*[\r\n]+|\s+(?!\S)|\s+`
	upper  = `[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]`
	lower  = `[\p{Ll}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]`
)

// shapes are the kinds of expression that tokenizers have.
var shapes = []string{
	`'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`,
	suffix + `|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*` + spaces,
	`[\p{Han}]+|[^\r\n\p{L}\p{N}]?` + upper + `*` + lower + `+` + suffix + `?|[^\r\n\p{L}\p{N}]?` + upper + `+` + lower + `*` + suffix + `?` + spaces,
	`[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_{|}~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+| ?[\p{P}\p{S}]+[\r\n]*` + spaces,
	`[一-龥\u3040-ゟ゠-ヿ]+|\d(?=a)`,
}

func all(p *Pattern, text string) []string {
	var found []string
	for {
		start, end := p.Find(text)
		if start == len(text) {
			return found
		}
		found, text = append(found, text[start:end]), text[end:]
	}
}

// backtracking is the peer. It spells an intersection as a difference.
func backtracking(expr string) func(string) []string {
	re := regexp2.MustCompile(strings.ReplaceAll(expr, "&&[^", "-["))
	return func(text string) []string {
		var found []string
		for m, _ := re.FindStringMatch(text); m != nil; m, _ = re.FindNextMatch(m) {
			found = append(found, m.String())
		}
		return found
	}
}

func mustCompile(tb testing.TB, expr string) *Pattern {
	tb.Helper()
	p, err := Compile(expr)
	if err != nil {
		tb.Fatal(err)
	}
	return p
}

func TestFind(t *testing.T) {
	for _, tc := range []struct{ name, expr, text, want string }{
		{"the first alternative wins", `a|ab`, "ab", "a"},
		{"a run gives back its last space", `\s+(?!\S)|\s+`, "a   b  ", "  | |  "},
		{"spaces are Unicode's", `\s`, "\u00a0\x1c\u0085\u200b", "\u00a0|\u0085"},
		{"an intersection", lower + "+", "a你b", "a|b"},
		{"a nested class", `[^a[bc]]`, "abcd^", "d|^"},
		{"a class of two cases", `[Aa][\s\S]`, "aBA\n", "aB|A\n"},
		{"case folding", `(?i:'s)`, "'S'ſ", "'S|'ſ"},
		{"letters of Unicode 16", `\p{L}+|\P{L}`, "a\u1c89\U0002EBF0\U0001FAE9", "a\u1c89\U0002EBF0|\U0001FAE9"},
		{"bytes that are not UTF-8", `\p{L}`, "\xe4\xbda\xff", "a"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if got := strings.Join(all(mustCompile(t, tc.expr), tc.text), "|"); got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func TestWhatIsOutsideTheDialectIsNamed(t *testing.T) {
	for expr, want := range map[string]string{
		`\w+`: `\w is not`, `a\b`: `\b is not`, `(a)\1`: `\1 is not`, `a$`: "^ and $", `(?<=a)b`: "group (?<=", `(?>a)`: "group (?>",
		`a++`: "repetition", `a(?!bc)`: "more than one character", `[[:alpha:]]`: "POSIX", `[a`: "not closed", `a\`: `ends in \`,
		`a*`: "empty text", `\p{Nonsense}`: "Nonsense", `[ab]*a[ab]{20}`: "too complex", strings.Repeat("a", 5000): "longer than",
	} {
		if _, err := Compile(expr); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Compile(%.20q) = %v, want %q", expr, err, want)
		}
	}
}

func TestRandomExpressionsMatchAsInABacktrackingEngine(t *testing.T) {
	atoms := rapid.SampledFrom([]string{"a", "b", " ", "[ab]", "[^a]", `\s`, "(?:ab|a)", "(?i:B)"})
	repeats := rapid.SampledFrom([]string{"", "", "+", "*", "?", "{1,2}", "+?", "(?!a)", "+(?=b)", `+(?!\S)`, "|"})
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		expr := ""
		for range 3 {
			expr += atoms.Draw(t, "atom") + repeats.Draw(t, "repeat")
		}
		expr += atoms.Draw(t, "last")
		p, err := Compile(expr)
		if err != nil {
			t.Fatal(err)
		}
		text := rapid.StringOfN(rapid.RuneFrom([]rune("abB é")), 8, 40, -1).Draw(t, "text")
		if got, want := all(p, text), backtracking(expr)(text); !slices.Equal(got, want) {
			t.Fatalf("%s: got %q, want %q", expr, got, want)
		}
	})
}

const prose = "He's  said: \"HTTPServer's 12345 naïve e\u0301tudes,\r\n\n 你好abc，ひらがな…\" \t 7a  "

func FuzzFind(f *testing.F) {
	f.Add(prose)
	var ours []*Pattern
	var peers []func(string) []string
	for _, expr := range shapes {
		ours, peers = append(ours, mustCompile(f, expr)), append(peers, backtracking(expr))
	}
	// The peer has Go's Unicode, and folds only simple cases.
	unknown := func(r rune) bool { return !unicode.IsGraphic(r) && !unicode.IsControl(r) || r == 'ſ' }
	f.Fuzz(func(t *testing.T, text string) {
		for i, p := range ours {
			got := all(p, text)
			if !utf8.ValidString(text) || strings.ContainsFunc(text, unknown) {
				continue
			}
			if want := peers[i](text); !slices.Equal(got, want) {
				t.Errorf("%s: got %q, want %q", shapes[i], got, want)
			}
		}
	})
}

func FuzzCompile(f *testing.F) {
	for _, expr := range shapes {
		f.Add(expr)
	}
	f.Fuzz(func(t *testing.T, expr string) {
		if p, err := Compile(expr); err == nil && slices.Contains(all(p, prose), "") {
			t.Error("an empty match")
		}
	})
}

func BenchmarkFind(b *testing.B) {
	text, p := strings.Repeat(prose, 500), mustCompile(b, shapes[3])
	want := len(all(p, text))
	run := func(find func(string) []string) func(*testing.B) {
		return func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				if got := len(find(text)); got != want {
					b.Fatalf("got %d matches, want %d", got, want)
				}
			}
		}
	}
	b.Run("matcher=regexp2", run(backtracking(shapes[3])))
	b.Run("matcher=table", run(func(text string) []string { return all(p, text) }))
}
