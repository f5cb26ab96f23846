package numeral

import "testing"

func TestFiguresHaveThreeDigits(t *testing.T) {
	for v, want := range map[float64][2]string{
		0:        {"-", "-"},
		0.012345: {"0.0123", "0.0123"},
		12.345:   {"12.3", "12.3"},
		12345.6:  {"12346", "12,346"},
	} {
		if got := [2]string{Figure(v), Amount(v)}; got != want {
			t.Errorf("Figure and Amount of %v: got %q, want %q", v, got, want)
		}
	}
}
