package shellscan_test

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/gate/shellscan"
	"github.com/infersweep/infersweep/internal/testbed"
)

// calls returns the arguments of each call of "show", between bars.
func calls(text string) (string, error) {
	f, err := shellscan.Parse("a.sh", []byte(text))
	if err != nil {
		return "", err
	}
	trace, err := f.Read(shellscan.Options{Env: map[string]string{"CONC": "32", "EMPTY": ""}})
	if err != nil {
		return "", err
	}
	var b strings.Builder
	for _, c := range trace.Commands {
		if len(c.Words) > 0 && c.Words[0].Text == "show" {
			for _, w := range c.Words[1:] {
				b.WriteString(shellscan.Show(w.Text) + "|")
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
	`cd /usr; cd lib; show $PWD; set -- a b; show $2 $1; unset CONC; show ${CONC:-gone}`,
	`P=a-b-c; show ${P//-/_}; printf -v Q '%s!' $P; show $Q`,
	`N=5; let N+=2; show $N $((N / 2)) $((N % 4)) $((N - 9)) $((-N)) $((N == 7 && N != 1))`,
	`[ ! -z "$CONC" ] && [ "$CONC" != 8 ] && show a; [[ $CONC =~ ^3 || $CONC -lt 1 ]] && show b`,
	`case $CONC in 32) show a;& 1) show b;; *) show c;; esac; : ${NEW:=n}; show $NEW $'a\tb'`,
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

func TestAProgramIsNotExpandedButItsShellIs(t *testing.T) {
	helper, err := shellscan.Parse("fix.sh", []byte("\npatch \"$1\"\n"))
	if err != nil {
		t.Fatal(err)
	}
	trace, err := shellscan.ReadPrograms([]shellscan.Program{
		{Args: []string{"serve", "$A b", "; rm x"}},
		{Args: []string{"sh", "-c", "show $A"}, Env: map[string]string{"A": "1 2"}},
		{Args: []string{"fix.sh", "a.diff"}},
	}, shellscan.Options{Include: func(string) *shellscan.File { return helper }})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, c := range trace.Commands {
		text := fmt.Sprintf("%s:%d ", c.File.Name, c.Line)
		for _, w := range c.Words {
			text += w.Text + "|"
		}
		got = append(got, text)
	}
	want := []string{":1 serve|$A b|; rm x|", ":2 sh|-c|show $A|", ":2 show|1|2|", ":3 fix.sh|a.diff|", "fix.sh:2 patch|a.diff|"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSame(t *testing.T) {
	parse := func(text string) *shellscan.File {
		f, err := shellscan.Parse("a.sh", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		return f
	}
	script := parse("serve --tp 8\n")
	if !shellscan.Same(script, parse("# why\n\n  serve   --tp 8\n")) {
		t.Error("a comment or a space makes a difference")
	}
	if shellscan.Same(script, parse("serve --tp 4\n")) {
		t.Error("a value makes no difference")
	}
}

func TestLimits(t *testing.T) {
	testbed.Slow(t)
	for name, text := range map[string]string{
		"size":    strings.Repeat("#", shellscan.MaxBytes+1),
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
	testbed.Slow(t)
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
