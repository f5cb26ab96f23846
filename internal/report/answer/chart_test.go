package answer_test

import (
	"path/filepath"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/answer"
	"github.com/infersweep/infersweep/internal/report/compare"
	"github.com/infersweep/infersweep/internal/report/metric"
	"github.com/infersweep/infersweep/internal/report/reporttest"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/runfolder"
)

func sweep(scale float64, edits ...reporttest.Edit) []model.Point {
	return []model.Point{record(4, 90, 200*scale, edits...), record(16, 50, 500*scale, edits...), record(64, 20, 900*scale, edits...)}
}

func official(t *testing.T, id int64, day string, records ...model.Point) string {
	return reporttest.Stand(t, reporttest.Run(t, id, day+"T10:00:00Z", records...), runfolder.Official).Dir
}

func TestOverlaysMoveNoOfficialCurve(t *testing.T) {
	other := func(r *model.Point) { r.ModelPrefix = "other" }
	read(t, "", []string{
		official(t, 1, "2026-08-01", append(sweep(1), sweep(1, on("h200"))...)...), official(t, 2, "2026-08-02", sweep(2)...),
		reporttest.Run(t, 3, "2026-08-03T10:00:00Z", sweep(9)...).Dir, reporttest.Run(t, 4, "2026-08-04T10:00:00Z", sweep(1, other)...).Dir,
	}, func(r *store.Reader) {
		draw := func(scope answer.Scope, dates []string, ids ...int64) (answer.Chart, map[string]bool) {
			q := answer.ChartQuestion{Dates: dates}
			for _, id := range ids {
				q.Runs = append(q.Runs, must(r.Run(t.Context(), id)))
			}
			chart, best := must(answer.Draw(t.Context(), r, scope, q, prices())), map[string]bool{}
			for _, c := range chart.Curves {
				best[c.ID+" "+c.Name] = c.BestPerChip
				equal(t, c.ID, c.Frontier, []int{2, 1, 0})
			}
			return chart, best
		}
		_, got := draw(answer.Scope{}, []string{"2026-08-01", "2026-08-01", "2026-08-02"}, 3)
		equal(t, "curves", got, map[string]bool{
			"b200_sglang~fp8 B200 SGLang FP8": true, "h200_sglang~fp8 H200 SGLang FP8": true,
			"b200_sglang~fp8~r3 B200 SGLang FP8 · unofficial run 3": false, "b200_sglang~fp8~r1 B200 SGLang FP8 · 2026-08-01": false,
		})
		chart, _ := draw(answer.Scope{}, nil, 4)
		equal(t, "a model that only the run has", []any{chart.Model, chart.Models, len(chart.Curves)}, []any{"other", []string{"DeepSeek-R1-0528", "other"}, 1})
		_, got = draw(answer.Scope{Hardware: []string{"H200"}, Serving: []string{"single-node"}, Speculation: []string{"stp"}}, nil, 3)
		equal(t, "filtered", got, map[string]bool{"h200_sglang~fp8 H200 SGLang FP8": true})
		for _, scope := range []answer.Scope{{Serving: []string{"disagg", "multi-node"}}, {Speculation: []string{"mtp"}}, {Model: "unknown"}, {Sequence: "9/9"}} {
			if chart, got := draw(scope, nil); len(got) > 0 || len(chart.Models) != 1 {
				t.Errorf("%+v gives %v, and offers %v", scope, got, chart.Models)
			}
		}
	})
}

// A point that lacks a value on an axis is left out, and not drawn at zero.
func TestTheFrontierIsThatOfTheAxesShown(t *testing.T) {
	ttft := func(seconds float64) reporttest.Edit { return figure("p90_ttft", seconds) }
	read(t, "", []string{official(t, 1, "2026-08-01", record(4, 90, 200, ttft(2)), record(8, 70, 300), record(16, 50, 500, ttft(1)), record(64, 20, 1000, ttft(5)))}, func(r *store.Reader) {
		c := must(answer.Draw(t.Context(), r, answer.Scope{}, answer.ChartQuestion{Metric: "y_costr", XMode: "ttft", Percentile: "p90"}, prices())).Curves[0]
		equal(t, "frontier", c.Frontier, []int{2, 3})
		equal(t, "places", []float64{c.Points[1].X, c.Points[3].X, c.Points[3].Y}, []float64{0, 5, 1})
	})
}

func TestATrendMarksRegressionsAndTheirEntries(t *testing.T) {
	drop := official(t, 2, "2026-08-02", append(sweep(0.8), sweep(1, on("h200"))...)...)
	write(t, filepath.Join(drop, runfolder.ChangelogFile), `{"base_ref": "a", "head_ref": "b", "entries": [
		{"config-keys": ["ba*"], "description": ["New image"], "pr-link": "https://example.com/1"}, {"config-keys": ["h200"], "description": ["First H200"]}]}`)
	read(t, "", []string{official(t, 1, "2026-08-01", sweep(1)...), drop, official(t, 3, "2026-08-03", record(4, 90, 200))}, func(r *store.Reader) {
		lines := must(answer.Trends(t.Context(), r, answer.Scope{}, answer.TrendQuestion{Interactivity: 50}, prices())).Lines
		var got [][]any
		for _, s := range append(lines[0].Steps, lines[1].Steps...) {
			step := []any{s.Date, s.Value, s.Verdict, len(s.Lost)}
			for _, c := range s.Changelog {
				step = append(step, c.Description)
			}
			got = append(got, step)
		}
		equal(t, "steps", got, [][]any{
			{"2026-08-01", 500.0, compare.NoBaseline, 0}, {"2026-08-02", 400.0, compare.Regression, 0, "New image"},
			{"2026-08-03", 400.0, compare.TooFewPoints, 0}, // the curve keeps its other points
			{"2026-08-02", 500.0, compare.NoBaseline, 0, "First H200"},
		})
	})
}

func TestATrendHasNoValueInAWideGap(t *testing.T) {
	read(t, "", []string{official(t, 1, "2026-08-01", record(64, 10, 800), record(4, 50, 200))}, func(r *store.Reader) {
		step := must(answer.Trends(t.Context(), r, answer.Scope{}, answer.TrendQuestion{Interactivity: 30}, prices())).Lines[0].Steps[0]
		equal(t, "step", []any{step.Basis, step.Value, step.Gap}, []any{metric.InWideGap, 0.0, [2]float64{10, 50}})
	})
}
