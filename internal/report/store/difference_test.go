package store

import (
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/reporttest"
	"github.com/infersweep/infersweep/internal/runfolder"
)

func TestARefusedRunIsToldWhatDiffers(t *testing.T) {
	for want, edit := range map[string]reporttest.Edit{
		"in the version of infersweep's method (99, was ": func(r *model.Point) { r.MethodVersion = 99 },
		"in the image (other:2, was ":                     func(r *model.Point) { r.Image = "other:2" },
		"in the launch (arg --fast)":                      launched("--fast"),
	} {
		s := backend(sqlite).store(t)
		mustIngest(t, s, sweepOf(t, 1, monday, []int{1, 2}, launched()), runfolder.Official)
		_, err := s.Ingest(t.Context(), sweepOf(t, 2, tuesday, []int{1}, launched(), edit).Dir, runfolder.Official)
		wantError(t, err, want)
	}
}
