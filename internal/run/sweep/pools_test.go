package sweep

import (
	"testing"

	"github.com/infersweep/infersweep/internal/run/executor"
)

func TestALabelNamesTheAcceleratorThatItsCurveDoes(t *testing.T) {
	m := executor.Machine{Name: "NVIDIA H200"}
	for label, want := range map[string]bool{
		"h200": false, "h200_0": false, "cluster:h200-dgxc": false, "H200-cw_3": false, "laptop": false,
		"b200": true, "b200_0": true, "cluster:mi355x-amds": true,
	} {
		if got := differsFrom(m, label, false); got != want || differsFrom(m, label, true) != want {
			t.Errorf("an H200 differs from %q: got %t, want %t", label, got, want)
		}
	}
}

func TestOnlyAnUnknownCardTakesItsPoolsWord(t *testing.T) {
	m := executor.Machine{Name: "NVIDIA Graphics Device"}
	if differsFrom(m, "b200", true) || !differsFrom(m, "b200", false) {
		t.Error("want it refused as a B200 unless the pool is declared")
	}
}
