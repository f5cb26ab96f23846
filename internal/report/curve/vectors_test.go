package curve_test

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

func TestFrontiersEqualUpstreams(t *testing.T) {
	var vectors struct {
		Fronts []struct {
			Name                string
			Better              struct{ X, Y string }
			Points, Front, Ours [][2]float64
		}
	}
	if err := runfolder.ReadJSON(testbed.Shared(t, "vectors/dashboard/pareto.json"), &vectors); err != nil || len(vectors.Fronts) == 0 {
		t.Fatalf("no vectors: %v", err)
	}
	for _, tc := range vectors.Fronts {
		var points []curve.Member
		for _, p := range tc.Points {
			points = append(points, at(p[0], p[1]))
		}
		direction := map[string]int{"higher": 0, "lower": 1}
		x, y := xMetric[direction[tc.Better.X]], yMetric[direction[tc.Better.Y]]
		got, want := [][2]float64{}, tc.Front
		for _, i := range curve.Frontier(points, x, y) {
			got = append(got, tc.Points[i])
		}
		if tc.Ours != nil {
			want = tc.Ours
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s, %v (-want +got):\n%s", tc.Name, tc.Better, diff)
		}
	}
}

// Rows of the forms that a run folder holds get upstream's names and topology.
func TestPointsEqualUpstreamsRows(t *testing.T) {
	forms := []string{
		"plain", "runner pool suffix", "prefix with precision", "model path only", "vendor precision, framework alias",
		"image with #", "disaggregated", "disagg alias", "decode workers override disagg false", "multi-node, aggregated",
	}
	var vectors struct {
		Rows []struct {
			Name     string
			Row      json.RawMessage
			Upstream map[string]any
		} `json:"benchmark_rows"`
	}
	if err := runfolder.ReadJSON(testbed.Shared(t, "vectors/dashboard/normalise.json"), &vectors); err != nil {
		t.Fatal(err)
	}
	checked := 0
	for _, tc := range vectors.Rows {
		if !slices.Contains(forms, tc.Name) {
			continue
		}
		var r resultjson.Record
		if err := json.Unmarshal(tc.Row, &r); err != nil {
			t.Fatalf("%s: %v", tc.Name, err)
		}
		var got map[string]any
		if data, err := json.Marshal(curve.NewMember(r.Point).Row()); err != nil || json.Unmarshal(data, &got) != nil {
			t.Fatalf("%s: no JSON: %v", tc.Name, err)
		}
		for key, want := range tc.Upstream {
			if value, ok := got[key]; !ok || !cmp.Equal(want, value) {
				t.Errorf("%s: %s is %v, want %v", tc.Name, key, value, want)
			}
		}
		checked++
	}
	if checked != len(forms) {
		t.Errorf("checked %d rows, want %d", checked, len(forms))
	}
}
