package shell

import (
	"os/exec"
	"strings"
	"testing"
)

func TestAShellReadsBackTheSameWords(t *testing.T) {
	words := []string{"", "a b", "it's", `{"a": 1}`, "$HOME", "`echo x`", "*", "~", "#", "a;b", "two\nlines", `back\slash`, "--tp=8", "=x", "é"}
	for _, word := range words {
		line := Line(map[string]string{"VALUE": word, strings.Repeat("odd-", len(word)%2) + "name": "1"},
			[]string{"sh", "-c", `printf '%s|' "$VALUE" "$@"`, "sh", word})
		if out, err := exec.CommandContext(t.Context(), "sh", "-c", line).Output(); err != nil || string(out) != word+"|"+word+"|" {
			t.Errorf("%s printed %q; error: %v", line, out, err)
		}
	}
}
