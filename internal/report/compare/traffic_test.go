package compare_test

import (
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/compare"
	"github.com/infersweep/infersweep/internal/report/reporttest"
)

func TestRatesAreJudgedByLatencyAndLimits(t *testing.T) {
	at := reporttest.AtRate
	rates := func(edits ...reporttest.Edit) []model.Point {
		return []model.Point{at(0.2, 1, edits...), at(0.4, 1, edits...), at(4, 0.91, edits...)}
	}
	slower := func(r *model.Point) { r.Metrics[model.MedianE2EL] *= 1.25 }
	search := func(rate, missed float64) []model.Point {
		return []model.Point{at(rate, 1, reporttest.Figure(model.Searched, 1), reporttest.Figure(model.MissedRate, missed))}
	}
	embeddings := func(scale float64) []model.Point {
		noTokens := func(r *model.Point) { delete(r.Metrics, model.TotalThroughput) }
		return []model.Point{reporttest.Embeddings(1, 1, scale, noTokens), reporttest.Embeddings(2, 1, 2*scale, noTokens), reporttest.Embeddings(4, 1, 3*scale, noTokens)}
	}
	for _, tc := range []struct {
		name          string
		before, after []model.Point
		want          compare.Verdict
		says          string
	}{
		{"the same", rates(), rates(), compare.NoChange, "0.4 req/s"},
		{"equal throughput, and slower", rates(), rates(slower), compare.Regression, "median speed -20.0% over 3 points"},
		{"one rate falls behind", rates(), []model.Point{at(4, 1, reporttest.NotSustained)}, compare.Regression, "4 req/s (not sustained)"},
		{"one rate clearly misses", rates(), []model.Point{at(4, 0.6)}, compare.Regression, "60.0% of requests within the limits, from 91.0%"},
		{"a bare miss may be chance", rates(), []model.Point{at(0.2, 1), at(0.4, 1), at(4, 0.89)}, compare.NoChange, ""},
		{"a rate recovers", []model.Point{at(4, 1, reporttest.NotSustained)}, rates(), compare.Improvement, "Now within the limits"},
		{"other rates are not paired", rates(), []model.Point{at(0.3, 1, slower)}, compare.TooFewPoints, "New: base TP8 0.3 req/s"},
		{"a search finds less", search(16, 18), search(8, 9), compare.Regression, "the search found 16 req/s before"},
		{"a renamed data set is the same", rates(reporttest.Named("a", "ab")), rates(reporttest.Named("b", "ab")), compare.NoChange, ""},
		{"embeddings vote on texts", embeddings(10), embeddings(5), compare.Regression, "texts/s/GPU"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			report := between(tc.before, tc.after)
			text := strings.ReplaceAll(report.Markdown(), `\`, "")
			if report.Verdict != tc.want || !strings.Contains(text, tc.says) {
				t.Errorf("want %s and %q, got %s:\n%s", tc.want, tc.says, report.Verdict, text)
			}
		})
	}
}
