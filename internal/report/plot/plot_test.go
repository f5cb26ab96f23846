package plot

import (
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/reporttest"
)

func record(x, y float64, verdict model.Verdict) model.Point {
	return model.Point{
		Identity: model.Identity{Runner: "box", ModelPrefix: "m\x1b", Workload: model.Lengths(8, 8), Conc: int(y), Topology: model.Topology{GPUs: 1}},
		Metrics:  model.Metrics{"median_intvty": x, "tput_per_gpu": y},
		Check:    model.Check{Verdict: verdict, Simulated: true},
	}
}

func TestPointsStandAtTheirTicks(t *testing.T) {
	chart := Draw(curve.Group([]model.Point{
		record(10, 4000, model.Valid), record(40, 1000, model.Valid), record(30, 3000, model.Suspect), record(99, 99, model.Failed),
	}), false)
	lines := strings.Split(chart, "\n")
	for _, want := range []struct {
		row, column int
		tick        string
		marker      rune
	}{{1, 16, "4k", '●'}, {5, 48, "3k", '?'}, {13, 64, "1k", '●'}} {
		line := []rune(lines[want.row])
		if !strings.Contains(string(line[:8]), want.tick) || len(line) < 10+want.column || line[9+want.column] != want.marker {
			t.Errorf("want %c in column %d at %s:\n%s", want.marker, want.column, want.tick, chart)
		}
	}
	if !strings.HasSuffix(lines[0], "(simulated)") || !strings.HasSuffix(lines[19], " 40") || strings.Contains(chart, "\x1b") {
		t.Errorf("wrong title or axis:\n%s", chart)
	}
}

func TestNoChartWithoutAPlaceablePoint(t *testing.T) {
	if chart := Draw(curve.Group([]model.Point{record(0, 10, model.Valid)}), false); chart != "" {
		t.Errorf("got:\n%s", chart)
	}
}

func TestAReplayIsDrawnAsAgenticAtItsSlowTail(t *testing.T) {
	r := record(400, 1000, model.Valid)
	r.Metrics["p90_itl"] = 0.025
	r.Workload, r.KVOffloading = model.Workload{Kind: model.Replay}, "cpu"
	chart := Draw(curve.Group([]model.Point{r}), false)
	for _, want := range []string{", agentic-traces: ", " 40\n", "tokens/s a user (p90)", " offload "} {
		if !strings.Contains(chart, want) {
			t.Errorf("no %q in:\n%s", want, chart)
		}
	}
}

func TestAHostedAPIIsNotSaidToLackASpeed(t *testing.T) {
	api := record(80, 4, model.Valid)
	api.Prices = model.TokenPrices{Input: 1, Output: 1}
	api.Metrics = model.Metrics{"median_intvty": 80, model.RequestThroughput: 3}
	curves := curve.Group([]model.Point{record(10, 1000, model.Valid), api})
	if chart := Draw(curves, false); !strings.Contains(chart, ": not drawn, since a hosted API has no figure for each GPU") {
		t.Errorf("wrong legend:\n%s", chart)
	}
}

func TestAnOutlierFlattensNothingAndUndrawnPointsAreNamed(t *testing.T) {
	chart := Draw(curve.Group([]model.Point{
		record(10, 64000, model.Valid), record(20, 1000, model.Valid), record(40, 250, model.Valid), record(0, 7, model.Valid),
	}), false)
	lines := strings.Split(chart, "\n")
	if !strings.Contains(lines[0], "log scale") || !strings.Contains(chart, "1 point not drawn, with no median tokens/s a user") {
		t.Errorf("wrong title or legend:\n%s", chart)
	}
	// Over the wide gap, the line keeps to the row of the faster point.
	if row := lines[9]; !strings.Contains(row, "· · · ") || !strings.Contains(row, "●") {
		t.Errorf("no flat line to the second point:\n%s", chart)
	}
}

func TestRatesAndEmbeddingsHaveTheirOwnAxes(t *testing.T) {
	chart := Draw(curve.Group([]model.Point{
		reporttest.AtRate(2, 1), reporttest.AtRate(8, 0, reporttest.NotSustained), reporttest.Embeddings(1, 0.1, 10), reporttest.Embeddings(8, 0.2, 40),
	}), false)
	for _, want := range []string{"requests/s offered", "? not sustained", "embeddings-512: texts/s a GPU"} {
		if !strings.Contains(chart, want) || strings.Contains(chart, "tokens/s") {
			t.Errorf("want %q and no tokens:\n%s", want, chart)
		}
	}
}
