package experiment

import "github.com/infersweep/infersweep/internal/experiment/infer"

// Unplanned returns the [Variants] of some axes, with their settings and no jobs.
func Unplanned(axes []Axis) (variants []Variant) {
	for _, settings := range combine(axes) {
		variants = append(variants, Variant{Name: NewVariant(settings).Label, Settings: settings})
	}
	return variants
}

// MostPromising returns the index of the variant that a search would boot after these.
func MostPromising(axes []Axis, tried map[int]infer.Boot) int {
	return infer.MostPromising(gridOf(axes), tried)
}
