package infer

import "math"

// A Factor is one of the things that a grid varies.
type Factor struct {
	// Places puts each value on a line from 0 to 1. It holds NaN for values that
	// have no order.
	Places []float64
}

// A Grid is every combination of its factors' values. Variants are numbered with
// the last factor changing fastest.
type Grid []Factor

// Size counts the variants.
func (g Grid) Size() int {
	size := 1
	for _, f := range g {
		size *= len(f.Places)
	}
	return size
}

// Levels returns the index of each factor's value in a variant.
func (g Grid) Levels(variant int) []int {
	levels := make([]int, len(g))
	for i := len(g) - 1; i >= 0; i-- {
		variant, levels[i] = variant/len(g[i].Places), variant%len(g[i].Places)
	}
	return levels
}

// A similarity says how alike two variants should be, from 0 to 1: if the factors'
// effects add up, and if they depend on each other.
type similarity struct{ apart, joint float64 }

// similarities returns the similarity of a variant with each variant.
func (g Grid) similarities(variant int) []similarity {
	all := []similarity{{0, 1}}
	for i, level := range g.Levels(variant) {
		var wider []similarity
		for _, k := range all {
			for other, place := range g[i].Places {
				alike := 0.0
				if d := place - g[i].Places[level]; other == level {
					alike = 1
				} else if !math.IsNaN(d) {
					alike = 0.9 * math.Exp(-2*d*d)
				}
				wider = append(wider, similarity{k.apart + alike/float64(len(g)), k.joint * (1 + alike) / 2})
			}
		}
		all = wider
	}
	return all
}

// A surface is a Gaussian process over a grid: a belief about every variant's
// score, from those of the few that were measured.
type surface struct {
	// scale is how much variants differ, and joint the share of that which is
	// not a sum of single effects. noise is the error of one score.
	scale, joint, noise float64

	mean, variance []float64
	// updates are the columns by which each score lowered the covariance.
	updates [][]float64
	// fit is the log-likelihood of the scores so far.
	fit float64
}

// levelVariance leaves the level of the whole surface open.
const levelVariance = 1

func newSurface(size int, scale, joint, noise float64) *surface {
	s := &surface{scale: scale, joint: joint, noise: noise, mean: make([]float64, size), variance: make([]float64, size)}
	for i := range s.variance {
		s.variance[i] = s.prior(similarity{1, 1}, true)
	}
	return s
}

func (s *surface) prior(k similarity, same bool) float64 {
	shared := (1-s.joint)*k.apart + s.joint*k.joint
	if same {
		shared += s.joint / 8 // what is a variant's own
	}
	return levelVariance + s.scale*s.scale*shared
}

func (s *surface) learn(variant int, similarities []similarity, score float64) {
	lesson := make([]float64, len(similarities))
	for i, k := range similarities {
		lesson[i] = s.prior(k, i == variant)
	}
	for _, earlier := range s.updates {
		weight := earlier[variant]
		for i, v := range earlier {
			lesson[i] -= weight * v
		}
	}
	spread := math.Sqrt(lesson[variant] + s.noise*s.noise)
	surprise := (score - s.mean[variant]) / spread
	s.fit -= surprise*surprise/2 + math.Log(spread)
	for i := range lesson {
		lesson[i] /= spread
		s.mean[i] += lesson[i] * surprise
		s.variance[i] -= lesson[i] * lesson[i]
	}
	s.updates = append(s.updates, lesson)
}

// expectedGain is the expected gain of a variant over a score.
func (s *surface) expectedGain(variant int, over float64) float64 {
	spread := math.Sqrt(max(s.variance[variant], 1e-12))
	z := (s.mean[variant] - over) / spread
	return spread * (z*math.Erfc(-z/math.Sqrt2)/2 + math.Exp(-z*z/2)/math.Sqrt(2*math.Pi))
}
