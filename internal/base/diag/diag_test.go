package diag

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTextSortsAndUnderlines(t *testing.T) {
	var l List
	l.Warn(Place{File: "b.yaml"}, "empty", "nothing here", "")
	at := Place{File: "a.yaml", Line: 5, Column: 11, Width: 5, Source: "  runner: mi355\x1b"}
	l.Add(at, "unknown-runner", `runner "mi355" is unknown`, `did you mean "mi355x"?`)
	l = append(l, l[1])
	want := `a.yaml:5:11: runner "mi355" is unknown [unknown-runner]
  5 |   runner: mi355␛
    |           ^~~~~
  fix: did you mean "mi355x"?
b.yaml: warning: nothing here [empty]
1 fault and 1 warning in 2 files
`
	if diff := cmp.Diff(want, l.Text()); diff != "" {
		t.Errorf("Text (-want +got):\n%s", diff)
	}
	if l.Err() == nil || l[:1].Err() != nil {
		t.Error("Err must be nil exactly when there are only warnings")
	}
}

func TestLongLineIsCutAroundTheFault(t *testing.T) {
	var l List
	l.Add(Place{File: "a", Line: 1, Column: 5001, Width: 1, Source: strings.Repeat("é", 5000) + "X" + strings.Repeat("é", 5000)}, "r", "m", "")
	lines := strings.Split(l.Text(), "\n")
	source := []rune(lines[1])
	if caret := strings.Index(lines[2], "^"); len(source) > 200 || source[caret] != 'X' {
		t.Errorf("the caret is not under the fault:\n%s", l.Text())
	}
}

func TestSuggest(t *testing.T) {
	known := []string{"tp", "dp-attn", "conc-list"}
	for word, want := range map[string]string{
		"dp_attn":   `did you mean "dp-attn"?`,
		"cnoc-list": `did you mean "conc-list"?`,
		"TP":        `did you mean "tp"?`,
		"pt":        `did you mean "tp"?`,
		"banana":    "use one of tp, dp-attn, conc-list",
	} {
		if got := Suggest(word, known); got != want {
			t.Errorf("Suggest(%q) = %q, want %q", word, got, want)
		}
	}
}

func TestFixSurvivesWrapping(t *testing.T) {
	cause := errors.New("refused")
	err := fmt.Errorf("connect: %w", WithFix(cause, "start port %d", 80))
	if Fix(err) != "start port 80" || !errors.Is(err, cause) || Fix(cause) != "" {
		t.Errorf("Fix = %q of %v", Fix(err), err)
	}
}

func TestBriefCountsWhatItLeavesOut(t *testing.T) {
	var l List
	for line := range 5 {
		l.Add(Place{File: "f", Line: line + 1}, "common", "again", "")
	}
	l.Warn(Place{File: "f", Line: 9}, "rare", "once", "")
	want := "f:1: again [common]\nf:2: again [common]\nf:9: warning: once [rare]\nand 3 more [common]; see all\n5 faults and 1 warning in 1 file\n"
	if got := l.Brief(2, "see all"); got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}

func TestAmongManyNamesThoseWithTheSamePartsAreSuggested(t *testing.T) {
	known := append(strings.Fields(strings.Repeat("other ", 30)), "m-fp8-b200-vllm", "m-fp4-b200-vllm", "m-fp8-h100-vllm")
	for word, want := range map[string]string{
		"m-b200":  `did you mean "m-fp8-b200-vllm" or "m-fp4-b200-vllm"?`,
		"m-mi300": `use one of the 33 known names, such as "other"`,
		"--":      `use one of the 33 known names, such as "other"`,
	} {
		if got := Suggest(word, known); got != want {
			t.Errorf("%s: got %s", word, got)
		}
	}
}
