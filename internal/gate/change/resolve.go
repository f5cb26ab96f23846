package change

import (
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/upstream/srtslurm"
)

// A pointIndex holds the points of one config.
type pointIndex struct {
	rows  map[string][]matrix.Row // by setup
	concs matrix.Concurrencies
}

func (s *Side) pointsOf(key string) *pointIndex {
	if index := s.points[key]; index != nil {
		return index
	}
	index := &pointIndex{rows: map[string][]matrix.Row{}, concs: matrix.Concurrencies{}}
	s.points[key] = index
	config := s.Catalog().Config(key)
	if config == nil {
		return index
	}
	for _, item := range s.Items(config) {
		for _, row := range item.Rows {
			id := row.SetupID()
			index.rows[id] = append(index.rows[id], row)
			index.concs.Add(row)
		}
	}
	return index
}

// ownRow returns this side's row for a point of any side.
func (s *Side) ownRow(row matrix.Row, conc int) (matrix.Row, bool) {
	for _, own := range s.pointsOf(row.Key).rows[row.SetupID()] {
		if slices.Contains(own.Conc, conc) {
			return own, true
		}
	}
	return matrix.Row{}, false
}

// HasPoint reports whether the catalog has a point, whose row may be of another side.
func (s *Side) HasPoint(row matrix.Row, conc int) bool {
	_, ok := s.ownRow(row, conc)
	return ok
}

// Resolve returns how a point is launched on the nodes of its runner. The error is a [diag.List].
func (s *Side) Resolve(row matrix.Row, conc int) (recipe.Resolved, error) {
	return s.ResolveOn(row, conc, s.Catalog().Runners.GPUsPerNode(row.Config.Runner), srtslurm.Options{})
}

// ResolveOn is [Side.Resolve] for a given pool. A node size of 0 means one machine.
func (s *Side) ResolveOn(row matrix.Row, conc, gpusPerNode int, srtctl srtslurm.Options) (recipe.Resolved, error) {
	target := recipe.Target{Row: row, Conc: conc, MaxConc: s.pointsOf(row.Key).concs.Max(row), GPUsPerNode: gpusPerNode, Srtctl: srtctl}
	var faults diag.List
	resolved, ok := s.Recipes().Resolve(target, &faults)
	if ok {
		return resolved, nil
	}
	file := s.Recipes().Locate(row).File
	for _, fault := range s.RecipeFaults {
		if fault.File == file {
			faults = append(faults, fault)
		}
	}
	return resolved, slices.DeleteFunc(faults, func(f diag.Fault) bool { return f.Severity != diag.Error })
}
