package hardware

import (
	"math"
	"os"
	"testing"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/testbed"
)

func TestOnlyTheUsualCardHasItsChipsPrice(t *testing.T) {
	for name, want := range map[string]float64{
		"H100": 1.78, "cluster:b200-dgxc": 2.6, "NVIDIA GB300 NVL72": 3.3, "h100-sxm": 1.78, "RTX PRO 6000": 0.52,
		"h100-pcie": 0, "h200-nvl": 0, "h100-mig-1g": 0, "h1000": 0, "laptop": 0, "": 0,
	} {
		if got, ok := Default().Find(name).USDPerHour[Rental]; got != want || ok != (want > 0) {
			t.Errorf("%q costs %v, %v, want %v", name, got, ok, want)
		}
	}
}

func TestPricesAgreeWithTheirSource(t *testing.T) {
	data, err := os.ReadFile(testbed.Shared(t, "data", "hardware.json"))
	if err != nil {
		t.Fatal(err)
	}
	var source ordered.Object
	if err := source.UnmarshalJSON(data); err != nil {
		t.Fatal(err)
	}
	accelerators, _ := source.Get("accelerators")
	for _, a := range accelerators.(ordered.Object) {
		want, _ := a.Value.(ordered.Object).Number("costr")
		if got := Default().Find(a.Key).USDPerHour[Rental]; got != want {
			t.Errorf("%s costs %v, want %v", a.Key, got, want)
		}
	}
}

func TestCostPerMillion(t *testing.T) {
	// 1,000 tokens a second are 3.6 million an hour.
	if got := CostPerMillion(1.8, 1000); math.Abs(got-0.5) > 1e-12 {
		t.Errorf("got %v, want 0.5", got)
	}
}
