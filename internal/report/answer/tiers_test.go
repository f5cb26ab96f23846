package answer_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/answer"
	"github.com/infersweep/infersweep/internal/report/reporttest"
	"github.com/infersweep/infersweep/internal/report/store"
)

func TestTiersAreReadOnEachAcceleratorsFrontier(t *testing.T) {
	output := func(conc int, speed, tokens float64) model.Point {
		return record(conc, speed, 2*tokens, figure(model.OutputThroughput, tokens))
	}
	workloads := []model.Workload{model.Lengths(1024, 1024), model.Lengths(8192, 1024)}
	read(t, "", []string{official(t, 1, "2026-08-01", output(64, 20, 300), output(16, 40, 200), output(4, 60, 100))}, func(r *store.Reader) {
		rows := must(answer.Tiers(t.Context(), r, store.Query{Models: []string{"dsr1"}}, workloads, []float64{10, 30, 70}))
		var got []string
		for _, row := range rows {
			got = append(got, fmt.Sprintf("%s %s %s %g", row.Hardware, row.Workload, row.Boundary, row.Output))
		}
		equal(t, "rows", got, []string{"b200 1024x1024 clamped_low 300", "b200 1024x1024 interpolated 250", "b200 1024x1024 unreachable 0"})

		// The output is 0.2 × 300 + 0.4 × 250, and input adds a quarter. The workload with no results has no weight.
		weights := answer.Weights{Tiers: []float64{0.2, 0.4, 0.4}, Workloads: []float64{0.5, 0.5}, Alpha: 0.25}
		equal(t, "scores", weights.Scores(rows, workloads), []answer.TierScore{{
			Hardware: "b200", Score: 200, ByWorkload: map[string]*float64{"1024x1024": new(160.0), "8192x1024": nil},
			Covered: 1, Unreachable: 1, Clamped: 1, LatestDate: "2026-08-01", OldestDate: "2026-08-01",
		}})
	})
}

func TestATierSaysWhenARankingWouldNotTakeItsFigure(t *testing.T) {
	point := func(conc int, speed, tokens float64) reporttest.Row {
		return reporttest.Point(conc, 2*tokens, reporttest.Row{"median_intvty": speed, "output_tput_per_gpu": tokens})
	}
	for score, want := range map[float64]bool{0: true, 0.95: false} {
		dir := reporttest.Files(t, map[string]any{"agg.json": []reporttest.Row{point(64, 10, 300), point(16, 40, 200), point(4, 60, 100), reporttest.Eval(4, score)}})
		read(t, "", []string{dir}, func(r *store.Reader) {
			workload := must(answer.Scope{}.Curves(t.Context(), r))[0].Workload
			rows := must(answer.Tiers(t.Context(), r, store.Query{Models: []string{"dsr1"}}, []model.Workload{workload}, []float64{30, 50}))
			equal(t, "marks", []bool{rows[0].WideGap, rows[1].WideGap, rows[1].FailedEval}, []bool{true, false, want})
		})
	}
}

func TestAScopeRefusesANameThatNoCurveHas(t *testing.T) {
	read(t, "", []string{official(t, 1, "2026-08-01", append(sweep(1), sweep(1, on("h200"))...)...)}, func(r *store.Reader) {
		known := answer.Scope{Hardware: []string{"H200"}}
		if curves := must(known.Curves(t.Context(), r)); known.CheckNames(t.Context(), r) != nil || len(curves) != 1 || curves[0].Hardware != "h200" {
			t.Errorf("H200 gives %d curves", len(curves))
		}
		err := answer.Scope{Hardware: []string{"h200", "b300"}}.CheckNames(t.Context(), r)
		if !errors.As(err, new(answer.QuestionError)) || !strings.Contains(err.Error(), `"b300"`) {
			t.Errorf("got %v, want b300 refused", err)
		}
	})
}
