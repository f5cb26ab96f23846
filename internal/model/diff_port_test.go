package model_test

import (
	"testing"

	"github.com/infersweep/infersweep/internal/model"
)

func TestAnArgumentAfterAPortStillCounts(t *testing.T) {
	launch := func(port, weights string) model.Launch {
		return model.Launch{Processes: []model.Process{{Command: []string{"serve", "--port", port, weights}}}}
	}
	if got := launch("1", "a").Diff(launch("2", "a")); len(got) != 0 {
		t.Errorf("a port makes a difference: %v", got)
	}
	if got := launch("1", "a").Diff(launch("1", "b")); len(got) != 1 || got[0].After != "serve b" {
		t.Errorf("got %v, want the program's argument", got)
	}
}
