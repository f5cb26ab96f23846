package stats

import (
	"math"
	"slices"
)

const (
	// batches is how many runs of neighbouring values a sample is cut into. The
	// runs are taken as independent, though the values inside one are not.
	batches = 10
	// fewest is the smallest sample that gets an interval.
	fewest = 5
)

// studentT is the 97.5th percentile of Student's t, by degrees of freedom.
var studentT = [batches]float64{4: 2.776445, 5: 2.570582, 6: 2.446912, 7: 2.364624, 8: 2.306004, 9: 2.262157}

// MeanInterval returns the interval of the mean of values, which are in order
// of time, by the method of batch means.
func MeanInterval(values []float64) (low, high float64, ok bool) {
	return RatioInterval(values, slices.Repeat([]float64{1}, len(values)))
}

// RatioInterval returns the interval of sum(over) / sum(under), for pairs that
// are in order of time.
func RatioInterval(over, under []float64) (low, high float64, ok bool) {
	n, total := len(over), sum(under)
	if n < fewest || total <= 0 {
		return 0, 0, false
	}
	ratio, k, squares := sum(over)/total, min(n, batches), 0.0
	for b := range k {
		from, to := b*n/k, (b+1)*n/k
		residual := sum(over[from:to]) - float64(ratio*sum(under[from:to]))
		squares += float64(residual * residual)
	}
	half := studentT[k-1] * math.Sqrt(squares*float64(k)/float64(k-1)) / total
	return ratio - half, ratio + half, true
}

// PercentileInterval returns the interval of the p-th percentile of values,
// which are in order of time. It is Woodruff's: the interval of the share of
// values below the percentile, read back through the sample. There is none
// when it would reach past the smallest or the largest value, which takes about
// 8 values for the median, 50 for p90, 600 for p99 and 6,000 for p99.9.
func PercentileInterval(values []float64, p float64) (low, high float64, ok bool) {
	if len(values) < fewest {
		return 0, 0, false
	}
	sorted := slices.Sorted(slices.Values(values))
	n, share, point := float64(len(values)), p/100, Percentile(sorted, p)
	below := make([]float64, len(values))
	for i, v := range values {
		if v <= point {
			below[i] = 1
		}
	}
	from, to, _ := MeanInterval(below)
	independent := 1.96*math.Sqrt(share*(1-share)/n) + 1/n
	half := max((to-from)/2, independent)
	if share-half < 0 || share+half > 1 {
		return 0, 0, false
	}
	return Percentile(sorted, 100*(share-half)), Percentile(sorted, 100*(share+half)), true
}

func sum(values []float64) float64 {
	total := 0.0
	for _, v := range values {
		total += v
	}
	return total
}
