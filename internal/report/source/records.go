package source

import (
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

// MemberOf returns a point as the store would give it, so that a run's own report
// and the dashboard agree. It derives a replay's figures, which [curve.NewMember] does not.
func MemberOf(p model.Point) curve.Member { return rowOf(p).Member() }

func rowOf(p model.Point) PointRow {
	row := PointRow{Row: curve.NewMember(p).Row()}
	if p.Kind == model.Replay {
		if f, err := decodeRow(encode(resultjson.Record{Point: p})); err == nil {
			row = f.finish(p, f.figures())
		}
	}
	row.Job, row.Folder = p.Job, p.Folder
	return row
}

// Curves returns the curves that some points lie on, as [curve.Group] orders them.
func Curves(points []model.Point) []curve.Curve {
	members := make([]curve.Member, len(points))
	for i, p := range points {
		members[i] = MemberOf(p)
	}
	return curve.Group(members)
}
