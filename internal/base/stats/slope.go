package stats

// These are written out because gonum's stat package adds its matrices to every build.

// Slope returns that of the line of least squares through the points.
func Slope(x, y []float64) float64 { return covariance(x, y) / Variance(x) }

// Variance returns that of the population, not of the sample.
func Variance(values []float64) float64 { return covariance(values, values) }

func covariance(x, y []float64) float64 {
	n := float64(len(x))
	meanX, meanY := sum(x)/n, sum(y)/n
	products := 0.0
	for i := range x {
		products += (x[i] - meanX) * (y[i] - meanY)
	}
	return products / n
}
