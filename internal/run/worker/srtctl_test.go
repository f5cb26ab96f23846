package worker

import (
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

func TestSrtctlGetsThePoolsSettings(t *testing.T) {
	job := Job{
		Pool:   executor.Pool{Srtctl: executor.SrtctlOptions{NoPreflight: true}},
		Launch: recipe.Launch{SRT: &recipe.SRTJob{SetupScript: "setup.sh"}},
		Points: []Point{{Name: "a"}},
	}
	s, err := job.HandOver(t.TempDir())
	if err != nil || !strings.HasSuffix(strings.Join(s.Command, " "), " --setup-script=setup.sh --no-preflight") {
		t.Errorf("got %+v, %v", s, err)
	}
}
