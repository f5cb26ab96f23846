package metric

import (
	"math"
	"slices"

	"github.com/infersweep/infersweep/internal/report/curve"
)

// Best returns the index of the best of some frontiers on y, or -1 if all are
// empty. That is the one with the best mean of nine even samples over the range
// that all share or, if they share none, with the best single point. Of equals
// it is the first.
func Best(fronts []Frontier, y Metric) int {
	low, high := math.Inf(-1), math.Inf(1)
	for _, f := range fronts {
		if len(f.Places) > 0 {
			low, high = max(low, f.Range()[0]), min(high, f.Range()[1])
		}
	}
	best, bestScore := -1, 0.0
	for i, f := range fronts {
		if len(f.Places) == 0 {
			continue
		}
		score := slices.MinFunc(f.Places, func(a, b curve.Place) int { return curve.Better(a.Y, b.Y, y.LowerIsBetter) }).Y
		if low <= high {
			score = f.mean(y, low, high)
		}
		if best < 0 || curve.Better(score, bestScore, y.LowerIsBetter) < 0 {
			best, bestScore = i, score
		}
	}
	return best
}

func (f Frontier) mean(y Metric, low, high float64) float64 {
	const samples = 9
	sum := 0.0
	for i := range samples {
		v, _ := y.Of(f.At(low + (high-low)*float64(i)/(samples-1)).Figures) // every point of the frontier has y
		sum += v
	}
	return sum / samples
}

// BestPerChip reports for each curve whether it is the [Best] of its
// accelerator. Simulated curves compete only with each other.
func BestPerChip(keys []curve.Key, fronts []Frontier, y Metric) []bool {
	wins := make([]bool, len(keys))
	for i, key := range keys {
		sameChip := func(other curve.Key) bool { return other.Hardware == key.Hardware && other.Simulated == key.Simulated }
		if slices.IndexFunc(keys, sameChip) < i {
			continue
		}
		rivals := make([]Frontier, len(keys))
		for j, other := range keys {
			if sameChip(other) {
				rivals[j] = fronts[j]
			}
		}
		if best := Best(rivals, y); best >= 0 {
			wins[best] = true
		}
	}
	return wins
}
