// Package stats holds the statistics that results are made of.
//
// Percentiles, deviations and random draws equal NumPy's, because upstream's
// figures and workloads are defined by them. Confidence intervals are ours.
// They are at 95%, and allow for neighbouring samples being alike, as the
// latencies of requests that shared a batch are.
//
// Products are converted to float64 before they are added, which stops the
// compiler fusing the two steps and keeps the bits the same on every processor.
package stats

import "math"

// Percentile returns the p-th percentile of sorted, which must not be empty,
// by linear interpolation between the two nearest ranks.
func Percentile(sorted []float64, p float64) float64 {
	low, high, part := ranks(len(sorted), p)
	return between(sorted[low], sorted[high], part)
}

// ranks returns the two positions among n sorted values that the p-th
// percentile lies between, and how far it is from the first.
func ranks(n int, p float64) (low, high int, part float64) {
	whole, part := math.Modf(float64(n-1) * (p / 100))
	return int(whole), min(int(whole)+1, n-1), part
}

// between interpolates from the nearer end, as NumPy does.
func between(a, b, part float64) float64 {
	if part >= 0.5 {
		return b - float64((b-a)*(1-part))
	}
	return a + float64((b-a)*part)
}

// A Number is a type that samples are kept in.
type Number interface {
	~float32 | ~float64 | ~uint32 | ~int64
}

// A Summary describes a sample. An empty sample has a Count of 0 and nothing else.
type Summary struct {
	Count       int
	Mean        float64
	Deviation   float64   // of the population, not of the sample
	Percentiles []float64 // in the order asked for
}

// Summarize describes the values of all parts as one sample. No value may be
// negative. It neither copies nor reorders them, so a sample may fill most of
// memory, and its percentiles are exact all the same.
func Summarize[T Number](parts [][]T, percentiles ...float64) Summary {
	var s Summary
	for _, part := range parts {
		sum := 0.0
		for _, v := range part {
			sum += float64(v)
		}
		s.Count += len(part)
		s.Mean += sum
	}
	if s.Count == 0 {
		return s
	}
	s.Mean /= float64(s.Count)
	for _, part := range parts {
		squares := 0.0
		for _, v := range part {
			d := float64(v) - s.Mean
			squares += float64(d * d)
		}
		s.Deviation += squares
	}
	s.Deviation = math.Sqrt(s.Deviation / float64(s.Count))

	var wanted []int
	for _, p := range percentiles {
		low, high, _ := ranks(s.Count, p)
		wanted = append(wanted, low, high)
	}
	values := selectRanks(parts, wanted)
	for i, p := range percentiles {
		_, _, part := ranks(s.Count, p)
		s.Percentiles = append(s.Percentiles, between(values[2*i], values[2*i+1], part))
	}
	return s
}
