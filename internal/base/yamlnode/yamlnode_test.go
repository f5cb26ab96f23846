package yamlnode_test

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/upstream/engineargs"
)

func parse(text string) (*yamlnode.Node, *diag.List) {
	faults := &diag.List{}
	return yamlnode.Parse("f.yaml", []byte(text), faults), faults
}

func brief(faults *diag.List) []string {
	var out []string
	for _, f := range faults.Sorted() {
		out = append(out, fmt.Sprintf("%d:%d %s: %s; %s", f.Line, f.Column, f.Rule, f.Message, f.Fix))
	}
	return out
}

func TestValuesAreThoseOfPyYAML(t *testing.T) {
	for text, want := range map[string]string{
		"":                                      `null`,
		"# only a comment\n":                    `null`,
		"[yes, No, ON, off, y, 'yes', ~, Null]": `[true, false, true, false, "y", "yes", null, null]`,
		"[2_063_837, 010, 0x1F, 0b11, -0, +7, 4:00:00, -1:30]":     `[2063837, 8, 31, 3, 0, 7, 14400, -90]`,
		"[1e3, 1e-5, 1.0e3, 08, 0o10, 04:00:00, 1.2.3, -.5, 8k1k]": `["1e3", "1e-5", "1.0e3", "08", "0o10", "04:00:00", "1.2.3", "-.5", "8k1k"]`,
		"[3.10, 1., .5, 1.0e+3, 1_0.5, 1:30.5]":                    `[3.1, 1.0, 0.5, 1000.0, 10.5, 90.5]`,
		"[!!str 1, !!float 1, !!int '2']":                          `["1", 1.0, 2]`,
		"a: |\n  12\nb: >-\n  yes\n":                               `{"a": "12\n", "b": "yes"}`,
		"a: &x {p: 1, q: 2}\nb: {r: 0, <<: *x, p: 3}":              `{"a": {"p": 1, "q": 2}, "b": {"p": 3, "q": 2, "r": 0}}`,
		"- &x {p: 1}\n- &y {q: 2, p: 2}\n- {<<: [*x, *y]}":         `[{"p": 1}, {"q": 2, "p": 2}, {"q": 2, "p": 1}]`,
		"é: [1]#note\nb: 'x'#more\nc: .inf":                        `{"\u00e9": [1], "b": "x", "c": ".inf"}`,
		"---\n'<<': 1\n...\n":                                      `{"<<": 1}`,
	} {
		n, faults := parse(text)
		got := engineargs.JSON(n.Value())
		if len(*faults) > 0 || got != want {
			t.Errorf("%q gives %s, %v; want %s", text, got, brief(faults), want)
		}
	}
}

func TestAFileReadsTheSameHoweverItIsSaved(t *testing.T) {
	const text = "# café\nnote: |\n  one\n  two\nä: [1, oops]\n"
	wide := func(order binary.AppendByteOrder, s string) string {
		var out []byte
		for _, unit := range utf16.Encode([]rune(s)) {
			out = order.AppendUint16(out, unit)
		}
		return string(out)
	}
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	want, _ := parse(text)
	for name, saved := range map[string]string{
		"BOM":                 "\uFEFF" + text,
		"CRLF":                crlf,
		"CR":                  strings.ReplaceAll(text, "\n", "\r"),
		"no final newline":    strings.TrimSpace(text),
		"UTF-16 from Notepad": wide(binary.LittleEndian, "\uFEFF"+crlf),
		"UTF-16, big-endian":  wide(binary.BigEndian, "\uFEFF"+text),
	} {
		got, faults := parse(saved)
		if !yamlnode.Equal(got, want) {
			t.Fatalf("%s: got %v, %v", name, got.Value(), brief(faults))
		}
		at := diag.Place{File: "f.yaml", Line: 5, Column: 8, Width: 4, Source: "ä: [1, oops]"}
		if diff := cmp.Diff(at, got.Lookup("ä").Items()[1].Place()); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestBrokenFilesGetAPlaceAndAFix(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	chain := "a0: &a0 [x]\n"
	for i := 1; i < 80; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
		chain += fmt.Sprintf("a%d: &a%d [*a%d]\n", i, i, i-1)
	}
	for _, tc := range []struct{ text, want string }{
		{"a:\n\tb: 1\n", "2:1 yaml-syntax: this line is indented with a tab"},
		{"a: [1, 2\nb: 3\n", "1:4 yaml-syntax: this list is not closed"},
		{"a: {b: 1\nc: 3\n", "1:4 yaml-syntax: this mapping is not closed"},
		{"a: 1\nb: 'open\nc: 3\n", "2:4 yaml-syntax: this quote is not closed"},
		{"a: 1\nb\nc: 3\n", "2:1 yaml-syntax: this key has no colon"},
		{"a: note: more\n", "1:8 yaml-syntax: a colon cannot stand here"},
		{"a:\n    b: 1\n  c: 2\n", "3:3 yaml-syntax: this does not fit the mapping"},
		{"a: \"C:\\dir\"\n", "yaml-syntax: this escape does not exist"},
		{"a: `x`\n", "1:4 yaml-syntax: a value cannot start"},
		{"a: *x\n", "1:4 yaml-syntax: this alias names no earlier anchor"},
		{"a: !x 1\n", "1:4 yaml-syntax: the tag !x"},
		{"a: {{x}}\n", "1:5 yaml-syntax: a key cannot be a mapping"},
		{"a: 1\n---\nb: 2\n", "2:1 yaml-syntax: a second document"},
		{"a: 1\n<<<<<<< HEAD\nb: 2\n=======\n", "2:1 yaml-syntax: this merge conflict"},
		{"a: 1\nb:\u00a02\nc: 3\n", "2:3 bad-character: this is a no-break space"},
		{"a:\n  b:\u00a02\n  c: 3\n", "2:5 bad-character: this is a no-break space"},
		{"```yaml\na: 1\n```\n", "1:1 yaml-syntax: this is a Markdown fence"},
		{"a: 1\n# caf\xe9\n", "2:6 bad-character: byte 0xE9 is not UTF-8"},
		{"a: 1\nb: \x1b[1m\n", "2:4 bad-character: the control character U+001B"},
		{"a: 1\nb: 2\na: 3\n", `3:1 repeated-key: "a" is already on line 1`},
		{"a: {<<: 1}\n", "1:9 wrong-type: << must be a mapping"},
		{"a: &x [*x]\n", "1:8 too-deep: the alias *x stands inside its own anchor"},
		{strings.Repeat("[", 100_000), "too-deep"},
		{strings.Repeat("- ", 100_000), "too-deep"},
		{chain, "too-deep"},
		{bomb, "too-large: aliases expand"},
		{strings.Repeat(" ", yamlnode.MaxBytes+1), "too-large: the file"},
	} {
		_, faults := parse(tc.text)
		if got := brief(faults); len(got) != 1 || !strings.Contains(got[0], tc.want) || (*faults)[0].Fix == "" {
			t.Errorf("%.40q gives %q, want %q", tc.text, got, tc.want)
		}
	}
}

func TestTheLastOfARepeatedKeyWinsInTheFirstPosition(t *testing.T) {
	for _, keys := range []int{3, 40} {
		text := ""
		for i := range keys {
			text += fmt.Sprintf("k%d: old\n", i)
		}
		n, faults := parse(text + fmt.Sprintf("k1: new\nk%d: new\n", keys-1))
		pairs := n.Pairs()
		if len(pairs) != keys || pairs[1].Value.Str() != "new" || pairs[keys-1].Value.Str() != "new" || len(*faults) != 2 {
			t.Errorf("%d keys give %v, %v", keys, n.Value(), brief(faults))
		}
	}
}

func TestFieldsReportEveryFaultOnce(t *testing.T) {
	n, faults := parse(`pool:
  imgae: x
  tp: "8"
  ep: 0
  big: 99999999999999999999
  version: 0.5
  mode: slrum
  args: --fast
  share: .nan
  name:
  note: ~
  env: [{a:1}]
`)
	f := n.Lookup("pool").Fields()
	f.Need("image").Text()
	f.Need("tp").Int()
	f.Get("ep").IntFrom(1)
	f.Get("big").Int()
	f.Get("version").Text()
	f.Get("mode").OneOf("local", "slurm")
	f.Get("args").Strings()
	f.Get("share").Float()
	f.Need("name").Text()
	f.Need("model").Text()
	f.Get("note").Text()
	inner := f.Get("env").Items()[0].Fields()
	inner.Need("a")
	inner.Done()
	f.Done()
	want := []string{
		`1:1 missing-field: pool lacks the field "model"; add it`,
		`2:3 unknown-field: unknown field "imgae"; did you mean "image"?`,
		`3:7 wrong-type: tp must be an integer, but is the text "8"; remove the quotes`,
		`4:7 bad-value: ep cannot be 0; use 1 or more`,
		`5:8 bad-value: big cannot be 99999999999999999999; use 9223372036854775807 or less`,
		`6:12 wrong-type: version must be text, but is the number 0.5; put it in quotes: "0.5"`,
		`7:9 bad-value: mode cannot be "slrum"; did you mean "slurm"?`,
		`8:9 wrong-type: args must be a list, but is the text "--fast"; put it in brackets: [--fast]`,
		`9:10 bad-value: share cannot be .nan; use a finite number`,
		`10:3 missing-field: name has no value; give it one`,
		`12:10 unknown-field: unknown field "a:1"; put a space after the colon`,
	}
	if diff := cmp.Diff(want, brief(faults)); diff != "" {
		t.Errorf("faults (-want +got):\n%s", diff)
	}
}

func TestEqualComparesDataAndNotLayout(t *testing.T) {
	for _, tc := range []struct {
		a, b string
		want bool
	}{
		{"{a: 1_000, b: [yes, 'x']}", "b:\n- true\n- x\na: 1000 # same\n", true},
		{"[1, 2]", "[2, 1]", false},
		{"a: 1", "a: '1'", false},
		{"a: ~", "b: ~", false},
		{"a: 1", "{a: 1, b: 2}", false},
	} {
		a, _ := parse(tc.a)
		b, _ := parse(tc.b)
		if yamlnode.Equal(a, b) != tc.want || yamlnode.Equal(b, a) != tc.want {
			t.Errorf("Equal(%q, %q) is not %v", tc.a, tc.b, tc.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"a: &x {p: 1_0, q: [1.5, no]}\nb: {<<: *x}\n", "- 'a'\n- !!int 3\n- |\n  t\n", "\xff\xfea\x00:\x00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		n, faults := parse(text)
		if n == nil && faults.Err() == nil {
			t.Fatal("no value and no error")
		}
		again, _ := parse(text)
		if !yamlnode.Equal(n, again) {
			t.Fatalf("%v is not equal to itself", n.Value())
		}
		if len(*faults) > 0 && faults.Text() == "" {
			t.Fatal("faults with no text")
		}
	})
}
