package server

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/result"
)

func TestAShellReadsBackTheSameLaunch(t *testing.T) {
	words := []string{"", "a b", "it's", `{"a": 1}`, "$HOME", "`echo x`", "*", "~", "#", "a;b", "two\nlines", `back\slash`, "--tp=8", "=x", "é"}
	for _, word := range words {
		line := shellLine(result.RoleLaunch{
			Command: []string{"sh", "-c", `printf '%s|' "$VALUE" "$@"`, "sh", word},
			Env:     map[string]string{"VALUE": word, strings.Repeat("odd-", len(word)%2) + "name": "1"},
		})
		if out, err := exec.CommandContext(t.Context(), "sh", "-c", line).Output(); err != nil || string(out) != word+"|"+word+"|" {
			t.Errorf("%s printed %q; error: %v", line, out, err)
		}
	}
}

func TestEachRoleHasItsOwnCommand(t *testing.T) {
	got := commands(&result.Launch{Roles: []result.RoleLaunch{
		{Name: "prefill", Command: []string{"serve", "--tp=8"}, Env: map[string]string{"B": "x y", "A": "1"}},
		{Name: "router", Command: []string{"a=b/route"}},
	}})
	want := []command{{"prefill", "A=1 B='x y' serve --tp=8"}, {"router", "'a=b/route'"}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("commands (-want +got):\n%s", diff)
	}
}
