package hardware_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/model/hardware"
)

const ownTable = "as-of: 2026-09-01\naccelerators:\n  H200: {usd-per-hour: {rental: 2}, kw: 1.2}\n"

func TestATableReadsAlikeHoweverSaved(t *testing.T) {
	clean, err := hardware.Parse("p.yaml", []byte(ownTable))
	if rates := clean.Find("h200"); err != nil || rates.KW != 1.2 || rates.USDPerHour["rental"] != 2 || rates.USDPerHour["neocloud"] != 0 {
		t.Fatalf("got %+v, %v", rates, err)
	}
	saved, err := hardware.Parse("p.yaml", []byte("\uFEFF"+strings.ReplaceAll(ownTable, "\n", "\r\n\r\n")))
	if err != nil || !reflect.DeepEqual(clean, saved) {
		t.Errorf("got %+v, %v", saved, err)
	}
}

func TestWrongFiguresAreRefused(t *testing.T) {
	for right, wrong := range map[string]string{"1.2": "1200", "rental: 2": "rental: 0", "rental": "rent", "2026-09-01": "May", "kw": "watts", "1.2}": ".nan}"} {
		if _, err := hardware.Parse("p.yaml", []byte(strings.Replace(ownTable, right, wrong, 1))); err == nil || !strings.Contains(err.Error(), "p.yaml:") {
			t.Errorf("%s: got %v, want a fault with its place", wrong, err)
		}
	}
	for _, list := range []string{"h200", "=2", "h200=0", "h200=NaN", "h200=2,"} {
		if _, err := hardware.ParseOwn(list, ""); err == nil {
			t.Errorf("%q was taken", list)
		}
	}
}

func TestOwnFiguresLeaveTheSharedTableAlone(t *testing.T) {
	before := hardware.Default().Find("h200").USDPerHour["rental"]
	own := hardware.Default().With(hardware.Own{USDPerHour: map[string]float64{"h200": 99}})
	if own.Find("h200").USDPerHour["rental"] != 99 || hardware.Default().Find("h200").USDPerHour["rental"] != before {
		t.Errorf("own: %+v; shared: %+v", own.Find("h200"), hardware.Default().Find("h200"))
	}
}
