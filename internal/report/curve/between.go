package curve

import "math"

// Between returns the y at x on the line from one place to its neighbour on a
// frontier. The logarithm of y is linear in x, so a cost read in this way agrees
// with the throughput that it follows from.
//
// Of the rules tried on real frontiers with one point left out, this one has the
// least mean error, and it errs low more often than high.
func Between(a, b Place, x float64) float64 {
	return a.Y * math.Pow(b.Y/a.Y, (x-a.X)/(b.X-a.X))
}

// Reaches is the inverse of [Between]: the x at which that line has this y.
func Reaches(a, b Place, y float64) float64 {
	return a.X + (b.X-a.X)*math.Log(y/a.Y)/math.Log(b.Y/a.Y)
}

// Past these ratios of two neighbours, [Between] is often wrong by a fifth or more.
const (
	wideInX = 2
	wideInY = 4
)

// WideGap reports whether two neighbours are so far apart that what lies between
// them is a guess.
func WideGap(a, b Place) bool {
	return max(a.X/b.X, b.X/a.X) > wideInX || max(a.Y/b.Y, b.Y/a.Y) > wideInY
}
