package worker

import (
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/upstream/srtslurm"
)

func TestSrtctlGetsThePoolsSettings(t *testing.T) {
	job := Job{
		Pool:   executor.Pool{Srtctl: srtslurm.Options{NoPreflight: true}},
		Launch: model.Launch{SRT: &model.SRTJob{SetupScript: "setup.sh"}},
		Points: []PointSpec{{Name: "a", Workload: &workload.Fixed{}}},
	}
	s, err := job.HandOver(t.TempDir())
	if err != nil || !strings.HasSuffix(strings.Join(s.Command, " "), " --setup-script=setup.sh --no-preflight") {
		t.Errorf("got %+v, %v", s, err)
	}
}
