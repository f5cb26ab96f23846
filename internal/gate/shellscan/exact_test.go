package shellscan_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/gate/shellscan"
	"github.com/infersweep/infersweep/internal/testbed"
)

// shown reads a script exactly, and returns the arguments of its calls of "show".
func shown(t *testing.T, text string) (words []shellscan.Word, trace *shellscan.Trace) {
	t.Helper()
	f, err := shellscan.Parse("a.sh", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	trace, err = f.Read(shellscan.Options{Env: map[string]string{"CONC": "32"}, Exact: &shellscan.Exact{Names: map[string]string{"CONC": "conc"}, Unset: []string{"NONE"}}})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range trace.Commands {
		if len(c.Words) > 0 && c.Words[0].Text == "show" {
			words = append(words, c.Words[1:]...)
		}
	}
	return words, trace
}

func TestAnExactReadingAgreesWithBash(t *testing.T) {
	bash := testbed.Program(t, "bash")
	for _, text := range []string{
		`f() { while [[ $# -gt 0 ]]; do show "$1"; shift 2; done; }; f a b c d`,
		`N=1; until ((N > CONC)); do N=$((N * 4)); done; show $N`,
		`A=1; echo | A=2; A=3 & show $A "$NONE"`,
		`f() { local A; show "$A"; }; A=1; f; g() { show never; }`,
		`f() { [ $1 -gt 4 ] && echo big || echo small; }; show $(f $CONC) $(f 2)`,
		`show $(seq 8 8 $CONC) "$(printf '%s, ' a b)"`,
	} {
		cmd := exec.Command(bash, "-c", `show() { printf '%s|' "$@"; }; CONC=32; `+text)
		want, err := cmd.Output()
		words, trace := shown(t, text)
		var got strings.Builder
		for _, w := range words {
			got.WriteString(w.Text + "|")
		}
		if err != nil || got.String() != string(want) || len(trace.Doubts) > 0 {
			t.Errorf("%s: got %q with doubts %v; Bash gives %q, %v", text, got.String(), trace.Doubts, want, err)
		}
	}
}

func TestAWordKeepsItsFormulas(t *testing.T) {
	words, trace := shown(t, `[ $CONC -ge 16 ] && A="--size=$((CONC / 4)) $CONC"; show $A ${CONC%2}`)
	for i, want := range [][]shellscan.Part{
		{{Text: "--size="}, {Text: "8", Formula: "int((conc) / 4)"}},
		{{Text: "32", Formula: "conc"}},
		{{Text: "3"}}, // it no longer is what the formula gives
	} {
		if got := words[i].Parts(); !slices.Equal(got, want) {
			t.Errorf("word %d: got %v, want %v", i, got, want)
		}
	}
	if tests := trace.Tests; len(tests) != 1 || tests[0].Formula != "conc" || !tests[0].Holds(16) || tests[0].Holds(15) {
		t.Errorf("got the tests %v, want conc >= 16", tests)
	}
}

func TestRoughFormsAreDoubted(t *testing.T) {
	for _, text := range []string{
		`show *.py`, `show {a,b}`, `A=~/x`, `show $'\x41'`, `A=(1 2); A=3`, `A=([1]=x)`, `show "${A[@]:1}"`, `show "x${A[@]}"`,
		`show ${CONC/3/4}`, `show ${CONC^^a}`, `declare -i A=1+1`, `let A=1`, `IFS=,`, `show $((010))`, "cat <<-E\n\ta\nE",
	} {
		if _, trace := shown(t, text); len(trace.Doubts) == 0 {
			t.Errorf("%s is not doubted", text)
		}
		if _, trace := shown(t, "if false; then\n"+text+"\nfi"); len(trace.Doubts) > 0 {
			t.Errorf("%s is doubted where it does not run", text)
		}
	}
}
