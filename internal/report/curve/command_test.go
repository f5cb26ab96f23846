package curve

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/model"
)

func TestEachRoleHasItsOwnCommand(t *testing.T) {
	var m Member
	m.Launch = &model.Launch{Processes: []model.Process{
		{Role: "prefill", Command: []string{"serve", "--tp=8"}, Env: map[string]string{"B": "x y", "A": "1"}},
		{Role: "router", Command: []string{"a=b/route"}},
	}}
	got := m.Commands()
	want := []Command{{"prefill", "A=1 B='x y' serve --tp=8"}, {"router", "'a=b/route'"}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("commands (-want +got):\n%s", diff)
	}
}
