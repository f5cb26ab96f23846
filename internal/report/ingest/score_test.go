package ingest

import "testing"

func TestAScoreHasOnlyItsOwnStandardError(t *testing.T) {
	for _, tc := range []struct {
		name    string
		metrics map[string]float64
		want    float64
	}{
		{"the strict score's", map[string]float64{"em_strict": 0.9, "em_strict_se": 0.01, "score": 0.8, "score_se": 0.02}, 0.01},
		{"the plain score's", map[string]float64{"score": 0.8, "score_se": 0.02}, 0.02},
		{"never another score's", map[string]float64{"em_strict": 0.9, "score": 0.8, "score_se": 0.02}, 0},
	} {
		if got, stated := (Scores{Metrics: tc.metrics}).StdErr(); got != tc.want || stated != (tc.want > 0) {
			t.Errorf("%s: got %v, %t; want %v", tc.name, got, stated, tc.want)
		}
	}
}
