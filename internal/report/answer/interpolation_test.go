package answer_test

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/report/answer"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/metric"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
)

// A rule reads a frontier at x, which lies between the places before and at high.
type rule func(places []curve.Place, high int, x float64) float64

// straight is the rule that draws a straight line on two scales. back undoes scaleY.
func straight(scaleX, scaleY, back func(float64) float64) rule {
	return func(places []curve.Place, high int, x float64) float64 {
		a, b := places[high-1], places[high]
		share := (scaleX(x) - scaleX(a.X)) / (scaleX(b.X) - scaleX(a.X))
		return back(scaleY(a.Y) + share*(scaleY(b.Y)-scaleY(a.Y)))
	}
}

func rules() map[string]rule {
	same := func(v float64) float64 { return v }
	inverse := func(v float64) float64 { return 1 / v }
	return map[string]rule{
		"ours": func(places []curve.Place, high int, x float64) float64 {
			return curve.Between(places[high-1], places[high], x)
		},
		"spline": func(places []curve.Place, _ int, x float64) float64 {
			var xs, ys []float64
			for _, p := range places {
				xs, ys = append(xs, p.X), append(ys, p.Y)
			}
			return curve.NewSpline(xs, ys).At(x)
		},
		"linear":          straight(same, same, same),
		"linear in log x": straight(math.Log, same, same),
		"linear in 1/x":   straight(inverse, same, same),
		"power law":       straight(math.Log, math.Log, math.Exp),
		"linear cost":     straight(same, inverse, inverse),
	}
}

// leaveOneOut returns a rule's errors, as logarithms of ratios, at each inner point
// whose neighbours are from least to most times apart in x.
func leaveOneOut(fronts [][]curve.Place, read rule, least, most float64) (errs []float64) {
	for _, places := range fronts {
		for i := 1; i+1 < len(places); i++ {
			if apart := places[i+1].X / places[i-1].X; least <= apart && apart < most {
				rest := slices.Delete(slices.Clone(places), i, i+1)
				errs = append(errs, math.Log(read(rest, i, places[i].X)/places[i].Y))
			}
		}
	}
	return errs
}

// judgeErrors returns the mean and median size of errors, and the share over 10% too high.
func judgeErrors(errs []float64) (mean, median, tooHigh float64) {
	n := float64(len(errs))
	var sizes []float64
	for _, e := range errs {
		sizes = append(sizes, math.Abs(e))
		mean += math.Abs(e) / n
		if e > math.Log(1.1) {
			tooHigh += 1 / n
		}
	}
	slices.Sort(sizes)
	return mean, sizes[len(sizes)/2], tooHigh
}

func TestOurRuleOfInterpolationErrsLeast(t *testing.T) {
	testbed.Slow(t)
	var fronts [][]curve.Place
	for path, standing := range map[string]runfolder.Standing{"data/results/sweep-2025-11.tar.gz": "", "data/results/api/benchmarks.json.gz": runfolder.Official} {
		read(t, standing, []string{testbed.Shared(t, path)}, func(r *store.Reader) {
			for _, c := range must(answer.Scope{}.Curves(t.Context(), r)) {
				front := metric.NewFrontier(c.Members(), metric.UsualXAxis(model.Workload{}), metric.All[0], hardware.Default())
				if len(front.Places) > 2 {
					fronts = append(fronts, front.Places)
				}
			}
		})
	}
	all := rules()
	ours := leaveOneOut(fronts, all["ours"], 1, math.Inf(1))
	ourMean, _, ourTooHigh := judgeErrors(ours)
	t.Logf("%d points of %d frontiers", len(ours), len(fronts))
	for _, name := range slices.Sorted(maps.Keys(all)) {
		mean, median, tooHigh := judgeErrors(leaveOneOut(fronts, all[name], 1, math.Inf(1)))
		row := fmt.Sprintf("%-16s mean error %.1f%%, median %.1f%%", name, 100*math.Expm1(mean), 100*math.Expm1(median))
		for _, apart := range [][2]float64{{1, 2}, {2, 4}, {4, math.Inf(1)}} {
			errs := leaveOneOut(fronts, all[name], apart[0], apart[1])
			_, _, share := judgeErrors(errs)
			row += fmt.Sprintf("; %v apart, %.0f%% of %d too high", apart, 100*share, len(errs))
		}
		t.Log(row)
		if mean < ourMean || name == "spline" && tooHigh < 1.5*ourTooHigh {
			t.Errorf("%s has a mean error of %.3f and is too high in %.2f, where ours has %.3f and %.2f", name, mean, tooHigh, ourMean, ourTooHigh)
		}
	}
}
