package cli

import (
	"os"

	"github.com/infersweep/infersweep/internal/model/floors"
	"github.com/infersweep/infersweep/internal/plan/policy"
)

// projectFloors returns the floors of the project in the working directory.
func projectFloors() (floors.Table, error) {
	thresholds, err := policy.LoadThresholds(os.DirFS("."))
	return thresholds.Table(), err
}
