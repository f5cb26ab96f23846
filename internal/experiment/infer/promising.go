package infer

import (
	"maps"
	"slices"
)

// MostPromising returns the variant that [Search] would boot after these, by their
// indexes in the grid. At least one variant must be untried.
func MostPromising(grid Grid, tried map[int]Boot) int {
	s := newSearch(grid)
	for _, variant := range slices.Sorted(maps.Keys(tried)) {
		s.learn(variant, tried[variant])
	}
	variant, _ := s.next()
	return variant
}
