package metric_test

import (
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/metric"
	"github.com/infersweep/infersweep/internal/report/reporttest"
)

// prices make round figures: a GPU costs $3.60 an hour and draws 2 kW.
var prices = hardware.Table{Accelerators: map[string]hardware.Rates{
	"h200": {KW: 2, USDPerHour: map[string]float64{"hyperscaler": 3.6}},
	"b200": {KW: 4, USDPerHour: map[string]float64{"hyperscaler": 7.2}},
}}

func at(interactivity, throughput float64, edits ...reporttest.Edit) curve.Member {
	return curve.NewMember(reporttest.Record(8, interactivity, throughput, append([]reporttest.Edit{reporttest.On("h200")}, edits...)...))
}

func frontier(points ...curve.Member) metric.Frontier {
	return metric.NewFrontier(points, metric.UsualXAxis(model.Workload{}), metric.All[0], prices)
}

func TestCostAndEnergyFollowFromThroughput(t *testing.T) {
	got := metric.FiguresOf(at(50, 1000, reporttest.Figure(model.OutputThroughput, 250), reporttest.Figure(model.AveragePower, 600)), prices).Values()
	want := map[string]float64{"tpPerGpu": 1000, "tpPerMw": 500_000, "costh": 1, "jTotal": 2, "measuredAvgPower": 600}
	for _, suffix := range []string{"", "AllGpus"} {
		want["outputTputPerGpu"+suffix], want["outputTputPerMw"+suffix] = 250, 125_000
		want["costhOutput"+suffix], want["jOutput"+suffix] = 4, 8
	}
	if diff := cmp.Diff(want, got, nearly); diff != "" {
		t.Errorf("Values (-want +got):\n%s", diff)
	}
}

func TestAMetricThatLacksAnInputIsAbsent(t *testing.T) {
	got := metric.FiguresOf(at(50, 1000, reporttest.On("unpriced")), prices).Values()
	if diff := cmp.Diff(map[string]float64{"tpPerGpu": 1000}, got); diff != "" {
		t.Errorf("Values (-want +got):\n%s", diff)
	}
}

func TestADisaggregatedPointIsAlsoCountedOverAllItsGPUs(t *testing.T) {
	// 2 H200s take 4,000 input tokens a second, and 6 B200s give 1,200 output tokens.
	p := at(50, 650, reporttest.Figure(model.InputThroughput, 2000), reporttest.Figure(model.OutputThroughput, 200), func(p *model.Point) {
		p.Disagg = true
		p.Topology = model.WithRoles(
			model.Workers{Parallelism: model.Parallelism{TP: 2}, Count: 1, GPUs: 2},
			model.Workers{Parallelism: model.Parallelism{TP: 6}, Count: 1, GPUs: 6, Hardware: "b200"})
	})
	f := metric.FiguresOf(p, prices)
	got := []float64{f.Throughput(metric.Input), f.Throughput(metric.Output), f.Values()["outputTputPerGpu"], f.KW(), f.USDPerHour("hyperscaler")}
	if diff := cmp.Diff([]float64{500, 150, 200, 3.5, 6.3}, got, nearly); diff != "" {
		t.Errorf("input, output, output of a decode GPU, kW and price (-want +got):\n%s", diff)
	}
}

func TestACostsIntervalComesFromThatOfThroughput(t *testing.T) {
	p := at(50, 1000, func(p *model.Point) { p.Intervals = map[string]model.Interval{model.TotalThroughput: {800, 1250}} })
	got, ok := byKey(t, "y_costh").Interval(p, metric.FiguresOf(p, prices))
	if want := (model.Interval{0.8, 1.25}); !ok || !cmp.Equal(got, want, nearly) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEachMetricHasItsOwnKeyAndAFigureThatTheRegistryKnows(t *testing.T) {
	seen := map[string]bool{}
	for _, m := range metric.All {
		source, known := model.LookupMetric(m.Source())
		if !known || source.Title == "" || m.Unit == "" || seen[m.Key] {
			t.Errorf("%+v follows from %+v", m, source)
		}
		seen[m.Key] = true
		if higher := m.Kind == metric.Throughput || m.Kind == metric.PerMegawatt; m.LowerIsBetter == higher {
			t.Errorf("%s gets better in the wrong direction", m.Key)
		}
	}
	if got, want := byKey(t, "costhOutput").Label, "Cost per million output tokens (decode GPUs only), hyperscaler"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if _, err := metric.ByKey("tpPerGpus"); err == nil || !strings.Contains(diag.Fix(err), "tpPerGpu") {
		t.Errorf("a mistyped key gives %v", err)
	}
}

func TestTheWorkloadChoosesThePercentile(t *testing.T) {
	if got := metric.UsualXAxis(model.Lengths(8, 8)).Metric; got != "median_intvty" {
		t.Errorf("fixed lengths are read at %s", got)
	}
	got, err := metric.NewXAxis(metric.TTFT, "", model.Workload{Kind: model.Replay})
	want := metric.XAxis{Mode: "ttft", Percentile: "p90", Metric: "p90_ttft", Label: "Time to first token, p90", Unit: "s", LowerIsBetter: true}
	if err != nil || got != want {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
	for _, bad := range [][2]string{{"speed", ""}, {"", "p50"}} {
		if _, err := metric.NewXAxis(bad[0], bad[1], model.Workload{}); err == nil {
			t.Errorf("%q is accepted", bad)
		}
	}
}

func TestAFrontierIsReadAtItsPointsBetweenThemAndNeverBeyond(t *testing.T) {
	f := frontier(at(30, 1000), at(10, 3000), at(20, 2000), at(15, 500), at(90, 9000, reporttest.Suspect))
	if diff := cmp.Diff([]int{1, 2, 0}, f.Indexes()); diff != "" {
		t.Errorf("Indexes (-want +got):\n%s", diff)
	}
	for _, tc := range []struct {
		target, throughput float64
		basis              metric.Basis
	}{{5, 3000, metric.BelowRange}, {20, 2000, metric.AtPoint}, {25, 1000 * math.Sqrt2, metric.Interpolated}, {31, 1000, metric.AboveRange}} {
		r := f.At(tc.target)
		got := []float64{r.Figures.Throughput(metric.Total), r.Figures.Values()["costh"]}
		if want := []float64{tc.throughput, 1000 / tc.throughput}; r.Basis != tc.basis || !cmp.Equal(got, want, nearly) {
			t.Errorf("at %g: got %v (%s), want %v (%s)", tc.target, got, r.Basis, want, tc.basis)
		}
	}
}

func TestMeasuredEnergyIsInterpolatedOnItsOwnFrontier(t *testing.T) {
	joules := func(v float64) reporttest.Edit { return reporttest.Figure(model.JoulesPerTotalToken, v) }
	points := []curve.Member{at(10, 1, joules(1.0/3)), at(20, 1, joules(1.0/2)), at(30, 1, joules(1))}
	y := byKey(t, "measuredJPerTotalToken")
	got, _ := y.Of(metric.FrontierFor(points, axis(t, "", ""), y, prices).At(25).Figures)
	if !cmp.Equal(got, 1/math.Sqrt2, nearly) {
		t.Errorf("got %v J/tok, want %v", got, 1/math.Sqrt2)
	}
}

func TestAPointThatIsFastOnlyAfterALongWaitIsOffTheFrontier(t *testing.T) {
	endToEnd := func(v float64) reporttest.Edit { return reporttest.Figure("median_e2e_norm_intvty", v) }
	got := frontier(at(20, 2000, endToEnd(18)), at(90, 1000, endToEnd(5)), at(40, 900, endToEnd(35))).Indexes()
	if diff := cmp.Diff([]int{0, 2}, got); diff != "" {
		t.Errorf("Indexes (-want +got):\n%s", diff)
	}
}
