package metric_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/metric"
)

// A piece is a stretch, as its frontier and the x and y of its two ends.
type piece struct {
	Frontier       int
	X0, Y0, X1, Y1 float64
}

func pieces(line []metric.Stretch) []piece {
	var out []piece
	for _, s := range line {
		out = append(out, piece{s.Frontier, s.From.X, s.From.Y, s.To.X, s.To.Y})
	}
	return out
}

func TestALineStepsOverAWideGap(t *testing.T) {
	line := frontier(at(20, 900), at(30, 400), at(90, 200)).Line(metric.UsualXAxis(model.Workload{}))
	if diff := cmp.Diff([]piece{{0, 20, 900, 30, 400}, {0, 30, 200, 90, 200}}, pieces(line)); diff != "" {
		t.Fatalf("Line (-want +got):\n%s", diff)
	}
	// Halfway between two neighbours lies their geometric mean.
	path := line[0].Path()
	if diff := cmp.Diff([2]float64{25, 600}, path[len(path)/2], nearly); diff != "" {
		t.Errorf("the middle of the path (-want +got):\n%s", diff)
	}
}

func TestAnEnvelopeChangesHandsWhereTwoLinesCross(t *testing.T) {
	steep, gentle := frontier(at(20, 900), at(30, 400)), frontier(at(20, 720), at(30, 500))
	got := metric.Envelope([]metric.Frontier{steep, gentle}, metric.UsualXAxis(model.Workload{}), metric.All[0])
	want := []piece{{0, 20, 900, 20, 900}, {0, 20, 900, 25, 600}, {1, 25, 600, 30, 500}}
	if diff := cmp.Diff(want, pieces(got), nearly); diff != "" {
		t.Errorf("Envelope (-want +got):\n%s", diff)
	}
}

func TestOneOutlierCrowdsAScale(t *testing.T) {
	if metric.Crowded([]float64{1, 2, 10}) || !metric.Crowded([]float64{1, 2, 11}) {
		t.Error("a scale is crowded once its highest value is over 5 times the median")
	}
}
