package curve

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/result"
)

func TestEachRoleHasItsOwnCommand(t *testing.T) {
	got := Point{Launch: &result.Launch{Roles: []result.RoleLaunch{
		{Name: "prefill", Command: []string{"serve", "--tp=8"}, Env: map[string]string{"B": "x y", "A": "1"}},
		{Name: "router", Command: []string{"a=b/route"}},
	}}}.Commands()
	want := []Command{{"prefill", "A=1 B='x y' serve --tp=8"}, {"router", "'a=b/route'"}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("commands (-want +got):\n%s", diff)
	}
}
