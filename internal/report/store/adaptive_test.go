package store

import (
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/reporttest"
	"github.com/infersweep/infersweep/internal/runfolder"
)

func testAnAdaptiveRunLosesNothingAndItsAddedPointsGo(t *testing.T, db backend) {
	for _, later := range []reporttest.Edit{launched(), launched("--other")} {
		s := db.store(t)
		mustIngest(t, s, sweepOf(t, 1, monday, []int{2, 4, 8}, launched()), runfolder.Official)
		adaptive := sweepOf(t, 2, tuesday, []int{4, 6}, launched())
		adaptive.Run.Mode = runfolder.AdaptiveGoal
		adaptive.Run.Added = []model.Fingerprint{record(6, 1, 1, launched()).Fingerprint}
		if err := adaptive.SaveRun(); err != nil {
			t.Fatal(err)
		}
		mustIngest(t, s, adaptive, runfolder.Official)
		wantPoints(t, s, Query{}, "b200 run1 2", "b200 run2 4", "b200 run2 6", "b200 run1 8")

		mustIngest(t, s, sweepOf(t, 3, wednesday, []int{2, 4, 8}, later), runfolder.Official)
		wantPoints(t, s, Query{}, "b200 run3 2", "b200 run3 4", "b200 run3 8")
	}
}
