package server

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestScoreboard(t *testing.T) {
	site, _ := teamSite(t)
	for query, want := range map[string]string{
		"":                                 "[{13 false valid} {13 false suspect}]",
		"model=dsr1&unofficialRun=14":      "[{13 false valid} {13 false suspect} {14 true valid}]",
		"unofficialRun=13":                 "[{13 true valid} {13 true suspect}]",
		"unofficialRun=14&date=2026-08-02": "[{14 true valid}]",
		"hardware=h200":                    "[]",
		"vendor=AMD":                       "[]",
		"vendor=amd,NVIDIA":                "[{13 false valid} {13 false suspect}]",
		"task=other":                       "[]",
	} {
		got := get[struct {
			Scores []struct {
				Run     string `json:"run_id"`
				Overlay bool
				Verdict string
			}
		}](t, site, "scores?"+query, http.StatusOK)
		if diff := cmp.Diff(want, fmt.Sprint(got.Scores)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", query, diff)
		}
	}
	wantKeys(t, get[object](t, site, "scores?model=dsr1", http.StatusOK), `{"model": "DeepSeek-R1-0528", "task": "gsm8k", "dates": ["2026-08-03"]}`)
	wantKeys(t, get[object](t, serve(t), "scores", http.StatusOK), `{"models": [], "scores": []}`)
	get[object](t, site, "scores?unofficialRun=99", http.StatusNotFound)
	get[object](t, site, "success-rates?range=soon", http.StatusBadRequest)
}

func TestChoicesAreThoseOfOneModelAndWorkload(t *testing.T) {
	site, _ := teamSite(t)
	got := get[object](t, site, "choices?model=dsr1&sequence=1k/1k", http.StatusOK)
	wantKeys(t, got, `{"dates": ["2026-08-03", "2026-08-02", "2026-08-01"]}`)
	filters, _ := got["filters"].(object)
	wantKeys(t, filters, `{
		"vendor": [{"value": "NVIDIA", "text": "NVIDIA"}],
		"hardware": [{"value": "b200", "text": "B200"}, {"value": "h200", "text": "H200"}],
		"framework": [{"value": "sglang", "text": "SGLang"}],
		"speculation": [{"value": "stp", "text": "Off"}]}`)
}
