package compare

import (
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/store"
)

// RecordSide returns some records as one run, later than any other.
func RecordSide(name string, records []model.Point) Side {
	s, drawn := Side{Name: name, run: undated}, 0
	for _, c := range curve.Group(records) {
		stored := store.Curve{Key: c.Key, Run: undated}
		for _, p := range c.Points {
			drawn++
			stored.Points = append(stored.Points, store.Entry{ID: int64(drawn), Member: p, Run: undated})
		}
		s.Curves = append(s.Curves, stored)
	}
	for _, r := range records {
		s.noteFailed(curve.NewMember(r))
	}
	s.noteShortfall(0, drawn, len(records)-drawn)
	return s
}
