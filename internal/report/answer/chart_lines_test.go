package answer_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/report/answer"
	"github.com/infersweep/infersweep/internal/report/reporttest"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
)

func engine(name string) reporttest.Edit {
	return func(r *model.Point) { r.Framework, r.ConfigKey = name, name }
}

func chartOf(t *testing.T, q answer.ChartQuestion, records ...model.Point) (chart answer.Chart) {
	t.Helper()
	read(t, "", []string{official(t, 1, "2026-08-01", records...)}, func(r *store.Reader) {
		chart = must(answer.Draw(t.Context(), r, answer.Scope{}, q, prices()))
	})
	return chart
}

func TestALineIsLogarithmicAndFlatOverAWideGap(t *testing.T) {
	line := chartOf(t, answer.ChartQuestion{}, record(64, 20, 900), record(16, 40, 400), record(4, 100, 200)).Curves[0].Line
	equal(t, "halfway", line[0].Path[len(line[0].Path)/2], [2]float64{30, 600})
	equal(t, "the wide gap", line[1], answer.Stretch{Curve: "b200_sglang~fp8", Flat: true, Path: [][2]float64{{40, 200}, {100, 200}}})
}

func TestAnEnvelopeNamesWhoHoldsEachStretch(t *testing.T) {
	latency := func(seconds float64) reporttest.Edit { return figure("median_e2el", seconds) }
	records := []model.Point{
		record(64, 20, 900, engine("a"), latency(40)), record(4, 40, 400, engine("a"), latency(20)),
		record(64, 20, 720, engine("b"), latency(40)), record(4, 40, 500, engine("b"), latency(20)),
		record(4, 90, 100, engine("c"), latency(5)), record(4, 30, 50, engine("d"), latency(30)),
		record(4, 30, 9000, simulated, latency(30)), record(4, 10, 5000, engine("e"), reporttest.Suspect, latency(1)),
	}
	for _, tc := range []struct {
		q    answer.ChartQuestion
		want []any
	}{
		{answer.ChartQuestion{}, []any{"a", [2]float64{20, 30}, "b", [2]float64{30, 40}, "c", [2]float64{40, 90}}},
		{answer.ChartQuestion{Metric: "costr", XMode: "e2e"}, []any{"c", [2]float64{5, 20}, "b", [2]float64{20, 30}, "a", [2]float64{30, 40}}},
	} {
		chart := chartOf(t, tc.q, records...)
		var got []any
		for _, h := range chart.Envelopes[0].Holders {
			got = append(got, h.ConfigKey, h.Range)
		}
		equal(t, "holders", got, tc.want)
		equal(t, "envelopes", []string{chart.Envelopes[0].Name, chart.Envelopes[1].Name}, []string{"B200", "B200 (simulated)"})
		var best []float64
		for _, c := range chart.Curves {
			for _, p := range c.Points {
				if p.OnEnvelope {
					best = append(best, p.Metrics[model.TotalThroughput])
				}
			}
		}
		equal(t, "points", slices.Sorted(slices.Values(best)), []float64{100, 500, 900, 9000})
	}
}

func TestOneOutlierMakesTheScaleLogarithmic(t *testing.T) {
	even := chartOf(t, answer.ChartQuestion{}, sweep(1)...)
	skewed := chartOf(t, answer.ChartQuestion{}, append(sweep(1), record(128, 10, 90000))...)
	equal(t, "scales", []bool{even.LogX, even.LogY, skewed.LogX, skewed.LogY}, []bool{false, false, false, true})
}

func TestWhatIsNotDrawnIsNamed(t *testing.T) {
	slow := figure("p90_intvty", 10)
	chart := chartOf(t, answer.ChartQuestion{Metric: "costr", Percentile: "p90"},
		record(4, 90, 200, slow), record(8, 60, 300), record(4, 90, 200, on("h200")), record(4, 90, 200, on("tpu9"), slow))
	equal(t, "sentences", chart.Undrawn, []string{
		"Not drawn, with no figure for “Interactivity, p90”: all of H200 (1 point); 1 of the 2 points of B200.",
		"Not drawn, with no rental price: all of tpu9 (1 point).",
	})
	equal(t, "status", []string{chart.Curves[0].Points[0].Status, chart.Curves[0].Points[1].Status}, []string{"frontier", "no_figure"})
}

func TestARunIsComparedWithItsOwnCurveOrTheNearest(t *testing.T) {
	fp4 := func(r *model.Point) { r.Precision, r.ConfigKey = "fp4", r.ConfigKey+"-fp4" }
	read(t, "", []string{
		official(t, 1, "2026-08-01", record(4, 9, 9, engine("a"), fp4), record(4, 9, 9, engine("b"), fp4), record(4, 9, 9), record(4, 9, 9, engine("z")), record(4, 9, 9, on("h200"))),
		reporttest.Run(t, 2, "2026-08-02T10:00:00Z", record(4, 9, 9)).Dir, reporttest.Run(t, 3, "2026-08-03T10:00:00Z", record(4, 9, 9, engine("new"))).Dir,
	}, func(r *store.Reader) {
		for id, want := range map[int64][]string{2: {"B200 SGLang FP8"}, 3: {"B200 SGLang FP8", "B200 a FP4", "B200 z FP8"}} {
			q := answer.ChartQuestion{Runs: []store.Run{must(r.Run(t.Context(), id))}}
			equal(t, "compared", compared(must(answer.Draw(t.Context(), r, answer.Scope{}, q, prices()))), want)
		}
	})
}

func compared(chart answer.Chart) (names []string) {
	for _, c := range chart.Curves {
		if c.Compared {
			names = append(names, c.Name)
		}
	}
	return names
}

func TestAChartSaysWhatWasAsked(t *testing.T) {
	equal(t, "no filter", chartOf(t, answer.ChartQuestion{}, sweep(1)...).Asked, "The latest results, as of 2026-08-01, with no filter.")
	scope := answer.Scope{Hardware: []string{"b200", "h200"}, Precisions: []string{"fp8"}, When: store.Query{Date: "2026-07-01"}}
	equal(t, "filters", scope.Describe("2026-08-01"), "The results as of 2026-07-01, of only: hardware b200 or h200; precision fp8.")
}

func TestThePublishedCharts(t *testing.T) {
	testbed.Slow(t)
	newConfig := func(r *model.Point) { r.Runner, r.Framework, r.ISL = "mi355x", "new", 8192 }
	paths := []string{testbed.Shared(t, "data/results/api/benchmarks.json.gz"), testbed.Shared(t, "data/results/api/evaluations.json.gz")}
	read(t, runfolder.Official, append(paths, reporttest.Run(t, 1, "2020-01-01T10:00:00Z", record(4, 50, 500, newConfig)).Dir), func(r *store.Reader) {
		draw := func(scope answer.Scope, q answer.ChartQuestion) answer.Chart {
			return must(answer.Draw(t.Context(), r, scope, q, hardware.Default()))
		}
		scope := answer.Scope{Model: "dsr1", Sequence: "8k/1k"}
		chart := draw(scope, answer.ChartQuestion{})
		equal(t, "scale and date", []any{chart.LogY, chart.Asked}, []any{true, "The latest results, as of " + chart.Dates[0] + ", with no filter."})
		checkOutputOnly(t, chart)
		checkFailedEvals(t, chart)
		checkEnvelopes(t, chart, func(target float64) answer.Ranking {
			return must(answer.Best(t.Context(), r, scope, answer.Question{By: "throughput", Interactivity: target}, hardware.Default()))
		})

		slowTail := draw(scope, answer.ChartQuestion{Percentile: "p90"})
		if !strings.Contains(slowTail.Undrawn[0], "all of GB200") {
			t.Errorf("GB200 vanishes without a word: %q", slowTail.Undrawn)
		}
		for _, c := range slowTail.Curves {
			for _, p := range c.Points {
				equal(t, c.Name+" has no figure", p.Status == "no_figure", p.X == 0)
			}
		}

		beside := compared(draw(scope, answer.ChartQuestion{Runs: []store.Run{must(r.Run(t.Context(), 1))}}))
		otherKind := func(name string) bool { return !strings.HasPrefix(name, "MI355X") || !strings.Contains(name, "FP8") }
		if len(beside) != 3 || slices.ContainsFunc(beside, otherKind) {
			t.Errorf("a new MI355X FP8 config stands beside %q", beside)
		}

		scope.When.Date = "2025-12-12"
		checkOutputOnly(t, draw(scope, answer.ChartQuestion{}))
		scope.Hardware, scope.Frameworks = []string{"gb200"}, []string{"dynamo-sglang"}
		scope.Precisions = []string{"fp8"}
		points := draw(scope, answer.ChartQuestion{}).Curves[0].Points
		busiest := points[slices.IndexFunc(points, func(p answer.ChartRow) bool { return p.Conc == 4096 })]
		equal(t, "output at concurrency 4096", math.Round(busiest.Output), 241)
	})
}

func checkFailedEvals(t *testing.T, chart answer.Chart) {
	failed := 0
	for _, c := range chart.Curves {
		for _, p := range c.Points {
			if slices.ContainsFunc(p.Notes, func(note model.Reason) bool { return note.Code == "failed-eval" }) {
				failed++
				equal(t, c.Name+" failed an eval, and is on the envelope", p.OnEnvelope, false)
			}
		}
	}
	if failed == 0 {
		t.Error("no point has a note of its failed eval")
	}
}

// checkOutputOnly takes a chart of 8k/1k, where a ninth of all tokens are output.
func checkOutputOnly(t *testing.T, chart answer.Chart) {
	for _, c := range chart.Curves {
		for _, p := range c.Points {
			if c.Framework != "new" && math.Abs(9*p.Output/p.Y-1) > 0.1 {
				t.Errorf("%s at concurrency %d: output only is %g, of %g", c.Name, p.Conc, p.Output, p.Y)
			}
		}
	}
}

// checkEnvelopes holds each stretch to the best of its accelerator in a ranking.
func checkEnvelopes(t *testing.T, chart answer.Chart, rank func(target float64) answer.Ranking) {
	hardwareOf := map[string]string{}
	for _, c := range chart.Curves {
		hardwareOf[c.ID] = c.Hardware
	}
	for _, e := range chart.Envelopes {
		if e.Name != "MI355X" && e.Name != "B200" {
			continue
		}
		for _, s := range e.Line[1:] {
			middle := s.Path[len(s.Path)/2]
			ranked := rank(middle[0]).Ranked
			best := ranked[slices.IndexFunc(ranked, func(entry answer.Entry) bool { return entry.Hardware == hardwareOf[s.Curve] })]
			equal(t, e.Name, []any{s.Curve, middle[1]}, []any{best.ID, best.Value})
		}
	}
}
