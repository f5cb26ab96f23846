package stats

import (
	"math"
	"testing"
)

func TestStudentTMatchesTheTables(t *testing.T) {
	for _, c := range []struct {
		df          int
		alpha, want float64
	}{{1, 0.05, 12.706}, {2, 0.05, 4.303}, {4, 0.01, 4.604}, {30, 0.001, 3.646}, {1000, 0.05, 1.962}} {
		if got := StudentT(c.df, c.alpha); math.Abs(got-c.want) > 0.001 {
			t.Errorf("StudentT(%d, %v) = %v, want %v", c.df, c.alpha, got, c.want)
		}
	}
}
