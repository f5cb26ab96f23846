package metric_test

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/metric"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
)

var nearly = cmpopts.EquateApprox(1e-9, 0)

func vectors(t *testing.T, name string, into any) {
	t.Helper()
	if err := runfolder.ReadJSON(testbed.Shared(t, "vectors/dashboard", name), into); err != nil {
		t.Fatal(err)
	}
}

func point(chip string, metrics map[string]float64) curve.Member {
	return curve.Row{Key: curve.Key{Hardware: chip}, Conc: int(metrics["conc"]), Metrics: metrics, Verdict: model.Valid}.Member()
}

func byKey(t *testing.T, key string) metric.Metric {
	t.Helper()
	m, err := metric.ByKey(key)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func axis(t *testing.T, mode, percentile string) metric.XAxis {
	t.Helper()
	x, err := metric.NewXAxis(mode, percentile, model.Workload{})
	if err != nil {
		t.Fatal(err)
	}
	return x
}

func TestMetricsEqualUpstreams(t *testing.T) {
	var v struct {
		Points []struct {
			Input map[string]any
			Y     map[string]float64
		}
	}
	vectors(t, "metrics.json", &v)
	if len(v.Points) == 0 {
		t.Fatal("no vectors")
	}
	for _, tc := range v.Points {
		p := point(tc.Input["hardware"].(string), map[string]float64{})
		p.Disagg = tc.Input["disagg"].(bool)
		for name, value := range tc.Input {
			if number, ok := value.(float64); ok {
				p.Metrics[name] = number
			}
		}
		got := metric.FiguresOf(p, hardware.Default()).Values()
		maps.DeleteFunc(got, func(key string, _ float64) bool { return strings.HasSuffix(key, "AllGpus") })
		maps.DeleteFunc(tc.Y, func(_ string, v float64) bool { return v == 0 }) // upstream's stand-in for absent
		if diff := cmp.Diff(tc.Y, got, nearly); diff != "" {
			t.Errorf("%v (-want +got):\n%s", tc.Input, diff)
		}
	}
}

func TestSplinesEqualUpstreams(t *testing.T) {
	var v struct {
		Splines []struct {
			Name   string
			Xs, Ys []float64
			At     [][2]float64
		}
	}
	vectors(t, "interpolation.json", &v)
	if len(v.Splines) == 0 {
		t.Fatal("no vectors")
	}
	for _, tc := range v.Splines {
		for _, at := range tc.At {
			if got := curve.NewSpline(tc.Xs, tc.Ys).At(at[0]); !cmp.Equal(got, at[1], nearly) {
				t.Errorf("%s at %v is %v, want %v", tc.Name, at[0], got, at[1])
			}
		}
	}
}

func TestReadingsEqualUpstreams(t *testing.T) {
	var v struct {
		Curves []struct {
			Name, Hardware string
			Points         []map[string]float64
			At             []map[string]any      `json:"at_interactivity"`
			Trend          []map[string]*float64 `json:"trend_value"`
		}
	}
	vectors(t, "interpolation.json", &v)
	if len(v.Curves) == 0 {
		t.Fatal("no vectors")
	}
	for _, tc := range v.Curves {
		var points []curve.Member
		for _, metrics := range tc.Points {
			points = append(points, point(tc.Hardware, metrics))
		}
		front := metric.FrontierFor(points, axis(t, "", ""), byKey(t, "costh"), hardware.Default())
		for _, want := range tc.At {
			r, tier := front.SplineAt(want["target"].(float64)), want["tier"].(string)
			y := r.Figures.Values()
			got := map[string]any{
				"target": want["target"], "tier": tier, "value": y["tpPerGpu"], "output_tput": y["outputTputPerGpu"], "input_tput": y["inputTputPerGpu"],
				"cost_total": y[tier], "cost_input": y[tier+"i"], "cost_output": y[tier+"Output"], "tok_per_mw": y["tpPerMw"], "conc": float64(r.Figures.Conc()),
				"clamped": map[metric.Basis]any{metric.BelowRange: "below", metric.AboveRange: "above"}[r.Basis],
			}
			if diff := cmp.Diff(want, got, nearly); diff != "" {
				t.Errorf("%s (-want +got):\n%s", tc.Name, diff)
			}
		}
		for _, want := range tc.Trend {
			r := front.SplineAt(*want["target"])
			for _, key := range []string{"tpPerGpu", "costh", "jOutput", "tpPerMw"} {
				if got := r.Figures.Values()[key]; r.Basis.InRange() != (want[key] != nil) || want[key] != nil && !cmp.Equal(got, *want[key], nearly) {
					t.Errorf("%s: %s at %v is %v (%s), want %s", tc.Name, key, *want["target"], got, r.Basis, show(want[key]))
				}
			}
		}
	}
}

func show(v any) []byte {
	text, _ := json.Marshal(v)
	return text
}
