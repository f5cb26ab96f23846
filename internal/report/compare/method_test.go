package compare_test

import (
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/compare"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/reporttest"
)

func TestAChangeOfMethodIsNotBlamedOnTheEngine(t *testing.T) {
	side := func(tokPerGPU float64, version int, notes ...model.Reason) compare.Side {
		var points []curve.Member
		for _, conc := range []int{1, 2, 4} {
			r := reporttest.Record(conc, 50, tokPerGPU)
			r.Fingerprint, r.MethodVersion, r.Notes = "f", version, notes
			points = append(points, curve.NewMember(r))
		}
		return compare.PointSide("side", points)
	}
	if got := compare.Sides(side(100, 0), side(70, 1)).Verdict; got != compare.Regression {
		t.Errorf("an older record of ours is of version 1, yet the verdict is %s", got)
	}
	r := compare.Sides(side(100, 0), side(70, 2, model.Reason{Code: "sent-again", Message: "2 requests were sent again"}))
	if r.Verdict != compare.MethodChanged || !r.Fails() || r.LikeForLike || r.Curves[0].Pairs[0].Outlier {
		t.Errorf("got %+v", r)
	}
	remarks := strings.Join(r.Curves[0].Remarks(), "\n")
	for _, want := range []string{"Our method of measuring changed from version 1 to 2", "Note: 2 requests were sent again (base TP8 conc 1, 2, 4)"} {
		if !strings.Contains(remarks, want) {
			t.Errorf("no %q in:\n%s", want, remarks)
		}
	}
}
