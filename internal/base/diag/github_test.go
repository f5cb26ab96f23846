package diag_test

import (
	"testing"

	"github.com/infersweep/infersweep/internal/base/diag"
)

func TestGitHubKeepsEachFaultOnOneLine(t *testing.T) {
	var faults diag.List
	faults.Add(diag.Place{File: "a,b:c%.yaml", Line: 3, Column: 5, Width: 4}, "bad-link", "100%\r\n::notice::x", "try again")
	faults.Warn(diag.Place{File: "z.yaml"}, "empty", "no entries", "")
	want := "::error file=lab/a%2Cb%3Ac%25.yaml,line=3,col=5,endColumn=8,title=bad-link::100%25␍␊::notice::x%0Afix: try again\n" +
		"::warning file=lab/z.yaml,title=empty::no entries\n"
	if got := faults.GitHub("lab"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
