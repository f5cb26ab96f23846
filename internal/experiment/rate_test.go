package experiment

import (
	"errors"
	"testing"

	"github.com/infersweep/infersweep/internal/experiment/trial"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/testbed/sweeptest"
)

// atRate is a point on two GPUs, whose TTFT in seconds is a tenth of its rate.
func atRate(rate, attainment float64, reasons ...string) *model.Point {
	p := &model.Point{Check: model.Check{Verdict: model.Valid}, Metrics: model.Metrics{model.Attainment: attainment, model.MedianTTFT: rate / 10, model.TotalThroughput: rate}}
	p.Identity = p.AtRate(rate, 1, 0)
	p.GPUs, p.Traffic.Limits = 2, model.NewLimits(map[string]float64{model.TTFT: 500}, 0)
	for _, code := range reasons {
		p.Mark(model.Suspect, model.Reason{Code: code})
	}
	return p
}

func TestAVariantsFigureIsItsHighestRateForEachGPU(t *testing.T) {
	for _, tc := range []struct {
		name    string
		maxTTFT float64
		points  []*model.Point
		want    float64
	}{
		{"all pass", 0, []*model.Point{atRate(2, 1), atRate(4, 0.9)}, 2},
		{"too few are good", 0, []*model.Point{atRate(2, 1), atRate(4, 0.89)}, 1},
		{"a growing queue cannot pass", 0, []*model.Point{atRate(2, 1), atRate(4, 1, model.NotSustained)}, 1},
		{"a pass above a miss is luck", 0, []*model.Point{atRate(2, 1), atRate(4, 0), atRate(8, 1)}, 1},
		{"the goal's own limit holds too", 0.3, []*model.Point{atRate(2, 1), atRate(4, 1)}, 1},
		{"none passes", 0, []*model.Point{atRate(2, 0)}, 0},
		{"one is not measured", 0, []*model.Point{atRate(2, 1), nil}, 0},
	} {
		goal := &Goal{Maximize: trial.RequestRate.Name, MaxTTFT: tc.maxTTFT}
		if got := goal.read(tc.points).figure; got != tc.want {
			t.Errorf("%s: got %v, want %v", tc.name, got, tc.want)
		}
	}
	if got := (&Goal{}).read([]*model.Point{atRate(4, 0.5)}).figure; got != 0 {
		t.Errorf("a point outside its limits has the throughput %v for a goal", got)
	}
}

func TestVariantsAtTheSameRateHaveNoWinner(t *testing.T) {
	for change, wins := range map[float64]bool{0: false, 1: true} {
		s := &Summary{Goal: &Goal{Maximize: trial.RequestRate.Name}, Winner: &Winner{Variant: "a", Over: "b", Lead: &trial.Effect{Change: change}}}
		s.refuseTie()
		if (s.Winner != nil) != wins {
			t.Errorf("a lead of %v gave the winner %v", change, s.Winner)
		}
	}
}

func TestRatesAreRankedUnlessAnotherGoalIsGiven(t *testing.T) {
	design := func(recipe string, goal *Goal) (*Design, error) {
		r := Request{Axes: mustParse(t, "env.A=1,2"), Goal: goal}
		return NewDesign(r, sweeptest.Config{Recipe: recipe}.Plans(t, Variants(r.Axes)...))
	}
	const rates = "bench: {request-rate: [1, 2, 4]}"
	if d, err := design(rates, nil); err != nil || !d.Goal.ranksRates() || len(d.Cells) != 1 {
		t.Errorf("got %+v, %v", d, err)
	}
	if d, err := design(rates, &Goal{}); err != nil || len(d.Cells) != 3 {
		t.Errorf("got %+v, %v", d, err)
	}
	if _, err := design("", &Goal{Maximize: trial.RequestRate.Name}); !errors.Is(err, errNoRates) {
		t.Errorf("closed loops were ranked by rate: %v", err)
	}
}
