package sweep

import "testing"

func TestALabelNamesTheAcceleratorThatItsCurveDoes(t *testing.T) {
	m := Machine{Name: "NVIDIA H200"}
	for label, want := range map[string]bool{
		"h200": false, "h200_0": false, "cluster:h200-dgxc": false, "H200-cw_3": false, "laptop": false,
		"b200": true, "b200_0": true, "cluster:mi355x-amds": true,
	} {
		if got := m.differsFrom(label, false); got != want || m.differsFrom(label, true) != want {
			t.Errorf("an H200 differs from %q: got %t, want %t", label, got, want)
		}
	}
}

func TestOnlyAnUnknownCardTakesItsPoolsWord(t *testing.T) {
	m := Machine{Name: "NVIDIA Graphics Device"}
	if m.differsFrom("b200", true) || !m.differsFrom("b200", false) {
		t.Error("want it refused as a B200 unless the pool is declared")
	}
}
