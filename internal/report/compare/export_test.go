package compare

import (
	"github.com/infersweep/infersweep/internal/report/source"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/result"
)

// RecordSide returns some records as one run, later than any other.
func RecordSide(name string, records []result.Record) Side {
	s, drawn := Side{Name: name, run: undated}, 0
	for _, c := range source.Curves(records) {
		stored := store.Curve{Key: c.Key, Run: undated}
		for _, p := range c.Points {
			drawn++
			stored.Points = append(stored.Points, store.Point{ID: int64(drawn), Point: p, Run: undated})
		}
		s.Curves = append(s.Curves, stored)
	}
	for _, r := range records {
		s.noteFailed(source.PointOf(r).Point)
	}
	s.noteShortfall(0, drawn, len(records)-drawn)
	return s
}
