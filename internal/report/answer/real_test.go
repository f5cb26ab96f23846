package answer_test

import (
	"math"
	"slices"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/report/answer"
	"github.com/infersweep/infersweep/internal/report/compare"
	"github.com/infersweep/infersweep/internal/report/metric"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
)

// coverage leaves each inner point out of each frontier, and returns the share
// of those points that lie within the noise of the reading at their place.
func coverage(t *testing.T, curves []store.Curve) float64 {
	x, covered, trials := must(metric.NewXAxis("", "", model.Workload{})), 0.0, 0.0
	for _, c := range curves {
		var front []store.Entry
		for _, i := range metric.NewFrontier(c.Members(), x, metric.All[0], hardware.Default()).Indexes() {
			front = append(front, c.Points[i])
		}
		for i := 1; i+1 < len(front); i++ {
			c.Points = slices.Delete(slices.Clone(front), i, i+1)
			q := question{By: "throughput", Interactivity: front[i].Metrics[x.Metric]}
			e := must(answer.Rank(answer.Subject{}, []store.Curve{c}, q, hardware.Default())).Ranked[0]
			trials++
			if truth := front[i].Metrics["tput_per_gpu"]; e.Interval[0] <= truth && truth <= e.Interval[1] {
				covered++
			}
		}
	}
	t.Logf("the noise covers %.0f of %.0f points", covered, trials)
	return covered / trials
}

func TestTheNovemberSweep(t *testing.T) {
	testbed.Slow(t)
	read(t, "", []string{testbed.Shared(t, "data/results/sweep-2025-11.tar.gz")}, func(r *store.Reader) {
		curves := must(answer.Scope{}.Curves(t.Context(), r))
		if share := coverage(t, curves); share < 0.88 || share > 0.97 {
			t.Errorf("the noise covers %.2f, want about nine in ten", share)
		}
	})
}

func TestThePublishedHistory(t *testing.T) {
	testbed.Slow(t)
	read(t, runfolder.Official, []string{testbed.Shared(t, "data/results/api/benchmarks.json.gz")}, func(r *store.Reader) {
		// These frontiers are thin, so their gaps are wide.
		if share := coverage(t, must(answer.Scope{}.Curves(t.Context(), r))); share < 0.85 {
			t.Errorf("the noise covers %.2f", share)
		}
		report := must(compare.WithHistory(t.Context(), r, must(compare.RunSide(t.Context(), r, 25763415816))))
		drop := report.Curves[slices.IndexFunc(report.Curves, func(c compare.Curve) bool { return c.Sequence() == "8k/1k" })]
		equal(t, "the H200 drop", []any{report.Verdict, report.LikeForLike, drop.Hardware, drop.Verdict, *drop.MedianChange, drop.Differences[0].What},
			[]any{compare.Regression, false, "h200", compare.Regression, -0.6582645519614945, "image"})

		// The cheapest way to 50 tok/s/user is a curve that was never measured that slow.
		scope, q := answer.Scope{Model: "dsr1", Sequence: "8k/1k"}, question{Interactivity: 50, MaxTTFT: 2}
		winner := must(answer.Best(t.Context(), r, scope, q, hardware.Default())).Ranked[0]
		equal(t, "the winner", []any{winner.Series, math.Round(winner.Interactivity)}, []any{"gb300_dynamo-trt_mtp", 69.0})

		verdicts, in2026 := map[string]compare.Verdict{}, map[compare.Verdict]int{}
		for _, sequence := range []string{"1k/1k", "1k/8k", "8k/1k"} {
			for _, line := range must(answer.Trends(t.Context(), r, answer.Scope{Sequence: sequence}, answer.TrendQuestion{}, hardware.Default())).Lines {
				for _, s := range line.Steps {
					verdicts[line.ID+" "+sequence+" "+s.Date] = s.Verdict
					if s.Date >= "2026" {
						in2026[s.Verdict]++
					}
				}
			}
		}
		t.Logf("verdicts of 2026: %v", in2026)
		equal(t, "changes in 2026", []int{in2026[compare.Regression], in2026[compare.Improvement]}, []int{10, 30})
		for step, want := range map[string]compare.Verdict{
			"h200_sglang~fp8 8k/1k 2026-05-13": compare.Regression, "h200_sglang~fp8 8k/1k 2026-05-17": compare.Improvement, "h200_sglang~fp8 1k/1k 2025-12-14": compare.NoChange,
			"mi300x_sglang~fp8 1k/1k 2026-01-05": compare.Regression, "mi325x_sglang~fp8 1k/1k 2026-01-05": compare.Regression,
		} {
			equal(t, step, verdicts[step], want)
		}

		workloads := []model.Workload{{Kind: model.FixedLength, ISL: 8192, OSL: 1024}}
		for _, row := range must(answer.Tiers(t.Context(), r, store.Query{Models: []string{"dsr1"}}, workloads, []float64{30, 100})) {
			if (row.Boundary == "unreachable") != (row.Tier > row.Fastest) || (row.Output == 0) != (row.Tier > row.Fastest) {
				t.Errorf("%+v", row)
			}
		}
	})
}

func TestAgenticCurvesAreRankedAtP90(t *testing.T) {
	testbed.Slow(t)
	read(t, "", []string{testbed.Shared(t, "data/results/agentic-2026-04.tar.gz")}, func(r *store.Reader) {
		got := must(answer.Best(t.Context(), r, answer.Scope{}, question{By: "throughput"}, hardware.Default()))
		if got.X.Metric != "p90_intvty" || len(got.Ranked) != 2 || got.Ranked[0].OffloadMode == got.Ranked[1].OffloadMode {
			t.Errorf("on %s, got %+v and %+v", got.X.Metric, got.Ranked, got.LeftOut)
		}
	})
}
