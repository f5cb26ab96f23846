package answer_test

import (
	"fmt"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/answer"
	"github.com/infersweep/infersweep/internal/report/reporttest"
	"github.com/infersweep/infersweep/internal/report/store"
)

func TestNoRateAboveAFailedOneIsRanked(t *testing.T) {
	failed := reporttest.Failed
	interrupted := func(p *model.Point) { p.Mark(model.Failed, model.Reason{Code: "interrupted", Message: "interrupted"}) }
	gap := []model.Point{atRate(2, 1), atRate(4, 1, failed), atRate(8, 1)}
	for _, tc := range []struct {
		name string
		runs [][]model.Point
		want string
	}{
		{"a failure between two rates", [][]model.Point{gap}, "2, missed at 4"},
		{"the lightest failed", [][]model.Point{{atRate(2, 1, failed), atRate(4, 1)}}, "none"},
		{"a later failure", [][]model.Point{{atRate(2, 1), atRate(4, 1)}, {atRate(2, 1), atRate(4, 1, failed)}}, "2, missed at 4"},
		{"a later run of other rates", [][]model.Point{gap, {atRate(16, 1)}}, "2, missed at 4"},
		{"measured again", [][]model.Point{gap, {atRate(4, 1)}}, "8, missed at 0"},
		{"another deployment's failure", [][]model.Point{{atRate(8, 1), atRate(4, 1, failed, onFourGPUs)}}, "8, missed at 0"},
		{"an interruption is no miss", [][]model.Point{{atRate(8, 1), atRate(4, 1, interrupted)}}, "8, missed at 0"},
	} {
		var dirs []string
		for i, points := range tc.runs {
			dirs = append(dirs, reporttest.Run(t, int64(i+1), fmt.Sprintf("2026-08-0%dT10:00:00Z", i+1), points...).Dir)
		}
		read(t, "", dirs, func(r *store.Reader) {
			got := "none"
			for _, e := range must(answer.Best(t.Context(), r, answer.Scope{}, answer.Question{}, prices())).Ranked {
				got = fmt.Sprintf("%g, missed at %g", e.Point.Rate, e.MissedRate)
			}
			equal(t, tc.name, got, tc.want)
		})
	}
}
