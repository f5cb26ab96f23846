package plot

import (
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/base/pyjson"
	"github.com/infersweep/infersweep/internal/report/source"
	"github.com/infersweep/infersweep/internal/result"
)

func record(x, y float64, verdict result.Verdict) result.Record {
	return result.Record{
		Identity: result.Identity{Hardware: "box", ModelPrefix: "m\x1b", ISL: 8, OSL: 8, Conc: int(y), GPUs: 1},
		Metrics:  pyjson.Object{{Key: "median_intvty", Value: x}, {Key: "tput_per_gpu", Value: y}},
		Check:    result.Check{Verdict: verdict, Simulated: true},
	}
}

func TestPointsStandAtTheirTicks(t *testing.T) {
	chart := Draw(source.Curves([]result.Record{
		record(10, 4000, result.Valid), record(40, 1000, result.Valid), record(30, 3000, result.Suspect), record(99, 99, result.Failed),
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
	if chart := Draw(source.Curves([]result.Record{record(0, 10, result.Valid)}), false); chart != "" {
		t.Errorf("got:\n%s", chart)
	}
}

func TestAReplayIsDrawnAsAgenticAtItsSlowTail(t *testing.T) {
	r := record(400, 1000, result.Valid)
	r.ISL, r.OSL, r.Metrics = 0, 0, append(r.Metrics, pyjson.Member{Key: "p90_itl", Value: 0.025})
	r.Agentic = pyjson.Object{{Key: "scenario_type", Value: result.AgenticScenario}, {Key: "kv_offloading", Value: "cpu"}}
	chart := Draw(source.Curves([]result.Record{r}), false)
	for _, want := range []string{", agentic-traces: ", " 40\n", "tokens/s a user (p90)", " offload "} {
		if !strings.Contains(chart, want) {
			t.Errorf("no %q in:\n%s", want, chart)
		}
	}
}
