package server

import (
	"net/http"
	"testing"

	"github.com/infersweep/infersweep/internal/model/floors"
)

func TestEveryRouteHoldsScoresAgainstTheStoresFloors(t *testing.T) {
	site, s := teamSite(t)
	s.Floors = floors.Table{Default: map[string]float64{"gsm8k": 0.99}}
	const judged = `{"floor": 0.99, "gate_passed": false}`
	wantKeys(t, get[[]object](t, site, "evaluations", http.StatusOK)[0], judged)
	for _, route := range []string{"scores", "runs/13"} {
		wantKeys(t, get[struct{ Scores []object }](t, site, route, http.StatusOK).Scores[0], judged)
	}
	ranking := get[struct {
		LeftOut []struct{ Reason object } `json:"left_out"`
	}](t, site, "best?sequence=1k/1k", http.StatusOK)
	wantKeys(t, ranking.LeftOut[0].Reason, `{"code": "failed_eval"}`)
}
