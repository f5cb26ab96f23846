package source

import (
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/result"
)

// PointOf returns a record as the store would hold it, so that a run's own
// report and the dashboard agree. It derives a replay's figures,
// which [curve.NewPoint] does not.
func PointOf(r result.Record) Point {
	if r.Agentic != nil {
		if f, err := decodeRow(encode(r)); err == nil {
			return f.finish(r, f.figures())
		}
	}
	return Point{Point: curve.NewPoint(r)}
}

// Curves returns the curves that some records lie on, as [curve.Group] orders them.
func Curves(records []result.Record) []curve.Curve {
	points := make([]curve.Point, len(records))
	for i, r := range records {
		points[i] = PointOf(r).Point
	}
	return curve.Group(points)
}
