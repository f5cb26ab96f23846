package numeral

import (
	"math"
	"strconv"
	"strings"
	"testing"
)

func TestNumbersAreReadAsMeant(t *testing.T) {
	for _, tc := range []struct {
		unit Unit
		text string
		want float64
	}{
		{Plain, "2,000", 2000}, {Plain, "1,234,567.5", 1234567.5}, {Plain, "2 000", 2000}, {Plain, "2\u202f000", 2000}, {Plain, "2_000", 2000},
		{Plain, "010", 10}, {Plain, "-.5", -0.5}, {Plain, "1e3", 1000}, {Count, "2k users", 2000}, {Tokens, "8K", 8192},
		{TokenRate, "50 tok/s", 50}, {TokenRate, "50tok/s/user", 50}, {TokenRate, "1.5M tokens/s", 1.5e6}, {RequestRate, "inf", math.Inf(1)},
		{Dollars, "$2.50", 2.5}, {Megawatts, "500 kW", 0.5}, {Share, "90%", 0.9}, {Percent, "3 %", 3}, {Concurrency, "1,024", 1024},
	} {
		if got, err := tc.unit.Float(tc.text); got != tc.want || err != nil {
			t.Errorf("%q is read as %v (%v), want %v", tc.text, got, err, tc.want)
		}
	}
}

func TestWhatMayMeanTwoThingsIsRefused(t *testing.T) {
	for text, unit := range map[string]Unit{
		"1,5": Plain, "0,500": Plain, "2,500": Dollars, "4,128": Concurrency, "1k": Concurrency, "50 ms": TokenRate,
		"": Plain, ".": Plain, "NaN": Plain, "1e999": Plain, "1 2": Plain, "1.000,5": Plain,
	} {
		if got, err := unit.Float(text); err == nil {
			t.Errorf("%q is read as %v", text, got)
		}
	}
	for _, text := range []string{"1.5", "2.000", "9223372036854775808", "inf"} {
		if got, err := Plain.Int(text); err == nil {
			t.Errorf("%q is read as the whole number %d", text, got)
		}
	}
}

func TestSplit(t *testing.T) {
	for text, want := range map[string]string{
		"1,2": "1|2", "4,128": "4|128", "1, 2 4": "1|2|4", "2,000": "2,000", "512,1,024,2,048": "512|1,024|2,048", "1,000,000": "1,000,000", "1 024": "1|024",
	} {
		if got := strings.Join(Split(text), "|"); got != want {
			t.Errorf("Split(%q) = %s, want %s", text, got, want)
		}
	}
}

func FuzzFloat(f *testing.F) {
	f.Add("1,234.5e1 tok/s")
	f.Fuzz(func(t *testing.T, text string) {
		got, err := TokenRate.Float(text)
		if want, plainErr := strconv.ParseFloat(text, 64); err == nil && plainErr == nil && got != want {
			t.Errorf("%q is read as %v, want %v", text, got, want)
		}
	})
}
