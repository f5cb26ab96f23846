package evidence

import (
	"testing"

	"github.com/infersweep/infersweep/internal/gate/review"
	"github.com/infersweep/infersweep/internal/report/ingest"
)

func TestAScoreWithNoStatedErrorIsJudgedByItsQuestions(t *testing.T) {
	for _, tc := range []struct {
		after, questions float64
		want             review.EvalVerdict
	}{
		// For 200 questions, twice the error of the difference from 0.93 is about 0.06.
		{0.5, 200, review.Drop},
		{0.86, 200, review.Drop},
		{0.89, 200, review.Noise},
		{0.99, 200, review.Gain},
		{0.5, 0, review.Unjudged},
		{27, 200, review.Unjudged},
	} {
		scores := func(score float64) ingest.Scores {
			return ingest.Scores{Metrics: map[string]float64{"score": score, "n_eff": tc.questions}}
		}
		if got := evalVerdict(scores(0.93), scores(tc.after), nil); got != tc.want {
			t.Errorf("from 0.93 to %v of %v questions: got %s, want %s", tc.after, tc.questions, got, tc.want)
		}
	}
}
