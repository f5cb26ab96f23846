package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// The expected values of the next three tests are NumPy's.

func TestSummaryEqualsNumPys(t *testing.T) {
	got := Summarize([][]float64{{10, 2}, nil, {4, 1, 3}}, 0, 50, 90, 99.9, 100)
	want := Summary{5, 4, 3.1622776601683795, []float64{1, 3, 7.6000000000000005, 9.976000000000003, 10}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("Summarize (-want +got):\n%s", diff)
	}
	if got := Summarize([][]float64{nil}, 50); got.Count != 0 || got.Percentiles != nil {
		t.Errorf("an empty sample gave %v", got)
	}
}

func TestIntegerDrawsEqualNumPys(t *testing.T) {
	draw := func(r *Rand, n, low, high int) (values []int) {
		for range n {
			values = append(values, r.Between(low, high))
		}
		return values
	}
	r := NewRand(0)
	draw(r, 3, 5, 5) // a range of one value uses no output
	if got := draw(r, 5, 819, 1024); !slices.Equal(got, []int{991, 866, 936, 1011, 886}) {
		t.Errorf("seed 0 drew %v", got)
	}
	r = NewRand(7)
	draw(r, 3, 0, 9)
	if got := draw(r.Fork(), 3, 0, 1<<31-1); !slices.Equal(got, []int{1529827137, 2110871976, 717900294}) {
		t.Errorf("the fork drew %v", got)
	}
}

func TestGammaDrawsEqualNumPys(t *testing.T) {
	for shape, want := range map[float64][]float64{
		1:   {2.1003776899141418, 1.8108060029175876},
		0.5: {4.6699035504085336, 0.019706470206288705},
		3:   {5.573664637458064, 4.705976339876367},
	} {
		r, draws := NewRand(7), make([]float64, 200)
		for i := range draws {
			draws[i] = r.Gamma(shape, 2)
		}
		if diff := cmp.Diff(want, draws[198:], cmpopts.EquateApprox(1e-12, 0)); diff != "" {
			t.Errorf("shape %v (-want +got):\n%s", shape, diff)
		}
	}
}

func TestPercentilesOfPartsEqualThoseOfTheSortedWhole(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		var parts [][]float64
		for range 1 + r.IntN(6) {
			part := make([]float64, 1+r.IntN(200))
			for i := range part {
				part[i] = []float64{0, 20, 20 + r.Float64()*1e-12, math.Exp(r.NormFloat64() * 30)}[r.IntN(4)]
			}
			parts = append(parts, part)
		}
		before, p := slices.Concat(parts...), 100*r.Float64()
		sorted := slices.Sorted(slices.Values(before))
		want := []float64{Percentile(sorted, p), Percentile(sorted, 50), sorted[len(sorted)-1]}
		if got := Summarize(parts, p, 50, 100).Percentiles; !slices.Equal(got, want) {
			t.Fatalf("p%v: got %v, want %v", p, got, want)
		}
		if !slices.Equal(before, slices.Concat(parts...)) {
			t.Fatal("the sample was reordered")
		}
	}
}

func TestIntervalsCoverTheTruthEvenWhenNeighboursAreAlike(t *testing.T) {
	const trials = 400
	intervals := map[string]func([]float64) (float64, float64, bool){
		"mean":   MeanInterval,
		"median": func(v []float64) (float64, float64, bool) { return PercentileInterval(v, 50) },
	}
	for name, interval := range intervals {
		for _, wave := range []int{1, 20} {
			r, covered := rand.New(rand.NewPCG(3, 4)), 0
			for range trials {
				var values []float64
				for len(values) < 400 {
					values = append(values, slices.Repeat([]float64{100 + r.NormFloat64()}, wave)...)
				}
				if low, high, ok := interval(values); ok && low <= 100 && 100 <= high {
					covered++
				}
			}
			if share := float64(covered) / trials; share < 0.91 || share > 0.99 {
				t.Errorf("%s, in waves of %d: covered %.3f, want about 0.95", name, wave, share)
			}
		}
	}
}

func TestTooFewSamplesGiveNoInterval(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for _, tc := range []struct {
		n    int
		p    float64
		want bool
	}{{4, 50, false}, {40, 50, true}, {40, 99, false}, {2000, 99, true}, {2000, 99.9, false}} {
		values := make([]float64, tc.n)
		for i := range values {
			values[i] = r.Float64()
		}
		if _, _, ok := PercentileInterval(values, tc.p); ok != tc.want {
			t.Errorf("p%v of %d values: interval %v, want %v", tc.p, tc.n, ok, tc.want)
		}
	}
	if _, _, ok := MeanInterval([]float64{1, 2, 3, 4}); ok {
		t.Error("the mean of 4 values has an interval")
	}
}
