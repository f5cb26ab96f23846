package script_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/gate/review/script"
	"github.com/infersweep/infersweep/internal/testbed"
)

// calls returns the arguments of each call of "show", between bars.
func calls(text string) (string, error) {
	f, err := script.Parse("a.sh", []byte(text))
	if err != nil {
		return "", err
	}
	trace, err := f.Read(script.Options{Env: map[string]string{"CONC": "32", "EMPTY": ""}})
	if err != nil {
		return "", err
	}
	var b strings.Builder
	for _, c := range trace.Commands {
		if len(c.Words) > 0 && c.Words[0].Text == "show" {
			for _, w := range c.Words[1:] {
				b.WriteString(script.Show(w.Text) + "|")
			}
			b.WriteString("\n")
		}
	}
	return b.String(), nil
}

var decided = []string{
	`A="x y"; show $A "$A" '$A' a\ b "" $EMPTY`,
	`A=(1 "2 3"); A+=(4); show "${A[@]}" ${A[@]} ${A[@]+"${A[@]}"}`,
	`show ${EMPTY:-d} ${EMPTY-d} ${CONC:+set} $((CONC * 2 + 1)) $((CONC > 8 ? 1 : 0))`,
	`P=/a/b.c.d; show ${P##*/} ${P%.*} ${P%%.*}`,
	`if [ "$CONC" -ge 64 ]; then show a; elif [[ $CONC == 3* && -z $EMPTY ]]; then show b; else show c; fi`,
	`case $CONC in 4|8) show a;; 3?) show b;; *) show c;; esac`,
	`(( CONC < 8 )) && show a || show b`,
	`f() { local A=$1; shift; show $A "$@"; }; A=0; f 1 2 3; show $A`,
	`for i in a b; do show $i; done; (A=1); A=2; (A=3); show $A`,
	`J=$(printf '{"k": %d, "m": "%s"}' 3 x); show "$J" "{\"a\": $CONC}"`,
	"T=$(cat <<E\nk: $CONC\nE\n); show \"$T\"; eval \"show \\$CONC\"",
	`f() { [ $CONC = 32 ] && return; show no; }; f; show yes # show comment`,
}

func TestWhatIsKnownReadsAsBashRunsIt(t *testing.T) {
	bash := testbed.Program(t, "bash")
	for _, text := range decided {
		want, err := exec.CommandContext(t.Context(), bash, "-c", "CONC=32 EMPTY=; show() { printf '%s|' \"$@\"; echo; }\n"+text).Output()
		if err != nil {
			t.Fatal(text, err)
		}
		if got, err := calls(text); got != string(want) {
			t.Errorf("%s\ngot %q, want %q (%v)", text, got, want, err)
		}
	}
}

func TestWhatOnlyARunCouldTell(t *testing.T) {
	for text, want := range map[string]string{
		`show a$(hostname) $OTHER ${OTHER:-d}`:             "a…|…|d|\n",
		`if [ -f x ]; then A=1; else A=2; fi; show $A`:     "1|2|\n",
		`[ "$X" = a ] && A=1; [ "$X" = a ] && show "${A}"`: "1|\n",
		`never() { show called; }`:                         "called|\n",
	} {
		if got, err := calls(text); got != want {
			t.Errorf("%s\ngot %q, want %q (%v)", text, got, want, err)
		}
	}
}

func TestLimits(t *testing.T) {
	for name, text := range map[string]string{
		"size":    strings.Repeat("#", script.MaxBytes+1),
		"nesting": strings.Repeat("{ ", 500) + "a" + strings.Repeat("; }", 500),
		"text":    "A=aaaaaaaa\n" + strings.Repeat("A=$A$A\n", 60),
		"steps":   strings.Repeat("for i in 1 2 3 4 5 6 7 8; do ", 12) + ":" + strings.Repeat("; done", 12),
	} {
		if _, err := calls(text); err == nil {
			t.Errorf("a script past the limit of %s was read", name)
		}
	}
}

func TestAScriptOfManyBranchesIsStillRead(t *testing.T) {
	var b strings.Builder
	for i := range 60 {
		fmt.Fprintf(&b, "[ -f a ] && A=%d; [ -f b ] && B=%[1]d; [ \"$A$B\" = \"$X\" ] && exit\n", i)
	}
	if got, err := calls(b.String() + "show end"); got != "end|\n" {
		t.Errorf("got %q: %v", got, err)
	}
}

func FuzzRead(f *testing.F) {
	for _, text := range decided {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		first, _ := calls(text)
		if again, _ := calls(text); first != again {
			t.Errorf("%q, then %q", first, again)
		}
	})
}
