package cli

import (
	"slices"
	"testing"

	"github.com/infersweep/infersweep/internal/base/numeral"
)

func TestAListOfLengthsTellsThousandsFromItems(t *testing.T) {
	for text, want := range map[string][]int{
		"1k,8k": {1024, 8192}, "128,256": {128, 256}, "64,512": {64, 512}, "512,1,024": {512, 1024}, "64" + wordSeparator + "8,192": {64, 8192},
		"8,192": {8192}, "16,384": {16384}, "1,500": {1500}, "2,000 tokens": {2000}, ",": nil, "1,x": nil,
	} {
		var got []int
		err := numberList[int]{&got, numeral.Tokens.Int}.Set(text)
		if (err != nil) != (want == nil) || err == nil && !slices.Equal(got, want) {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
	}
}

func FuzzNumberList(f *testing.F) {
	f.Add("1,2.5 1k,inf")
	f.Fuzz(func(t *testing.T, text string) {
		var rates []float64
		if err := (numberList[float64]{&rates, numeral.RequestRate.Float}).Set(text); err == nil && len(rates) == 0 {
			t.Errorf("%q is an empty list", text)
		}
	})
}
