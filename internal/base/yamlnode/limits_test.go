package yamlnode

import (
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/base/diag"
)

func TestFilesThatAreRefusedUnparsed(t *testing.T) {
	for text, want := range map[string]string{
		"a: [" + strings.Repeat("1,", MaxMarks) + "1]": "more than 500,000 commas",
		strings.Repeat("-\n", MaxMarks+1):              "too many values",
		"a\x00:\x00 \x00\xe9\x00\n\x00":                "may be UTF-16 with no byte order mark",
	} {
		var faults diag.List
		if n := Parse("f.yaml", []byte(text), &faults); n != nil || !strings.Contains(faults.Text(), want) {
			t.Errorf("%.20q gives %s", text, faults.Text())
		}
	}
}
