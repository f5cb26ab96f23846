package summary

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/report/store"
)

var near = cmpopts.EquateApprox(0, 5e-5)

func TestScores(t *testing.T) {
	eval := func(date string, conc int, score float64, verdict model.Verdict) store.Eval {
		metrics := map[string]float64{"em_strict": score, "em_strict_se": 0.01}
		return store.Eval{Scores: ingest.Scores{Conc: conc, Metrics: metrics, Verdict: verdict}, Run: store.Run{Date: date}}
	}
	const before, last = "2026-05-01", "2026-05-02"
	valid := func(conc int, score float64, repeats int) Score {
		return Score{Conc: conc, Score: score, StdErr: 0.01, Interval: model.Interval{score - 0.01, score + 0.01}, Repeats: repeats, Verdict: model.Valid}
	}
	for _, tc := range []struct {
		name  string
		evals []store.Eval
		want  []Score
	}{
		{
			"the last day's repeats are averaged, and their error does not shrink",
			[]store.Eval{eval(before, 4, 0.1, model.Valid), eval(last, 4, 0.9, model.Valid), eval(last, 4, 0.8, model.Valid)},
			[]Score{valid(4, 0.85, 2)},
		},
		{
			"each concurrency has its own, the highest first",
			[]store.Eval{eval(before, 4, 0.5, model.Valid), eval(last, 8, 0.9, model.Valid)},
			[]Score{valid(8, 0.9, 1), valid(4, 0.5, 1)},
		},
		{
			"a suspect eval is not averaged in",
			[]store.Eval{eval(last, 4, 0.9, model.Valid), eval(last, 4, 0.2, model.Suspect)},
			[]Score{valid(4, 0.9, 1)},
		},
		{
			"a day with only suspect evals shows the last, marked",
			[]store.Eval{eval(before, 4, 0.9, model.Valid), eval(last, 4, 0.4, model.Suspect), eval(last, 4, 0.2, model.Suspect)},
			[]Score{{Conc: 4, Score: 0.2, StdErr: 0.01, Interval: model.Interval{0.19, 0.21}, Repeats: 1, Verdict: model.Suspect}},
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if diff := cmp.Diff(tc.want, Scores(tc.evals), near, cmpopts.IgnoreFields(Score{}, "Name", "Series", "Parallelism", "Date")); diff != "" {
				t.Errorf("Scores (-want +got):\n%s", diff)
			}
		})
	}
}

func TestAMeanDoesNotHideAFailedGate(t *testing.T) {
	gated := func(passed bool) store.Eval {
		return store.Eval{Scores: ingest.Scores{Verdict: model.Valid, GatePassed: &passed}}
	}
	if got := Scores([]store.Eval{gated(false), gated(true)}); len(got) != 1 || *got[0].GatePassed {
		t.Errorf("got %+v, want one score whose gate failed", got)
	}
}

func TestSuccessRates(t *testing.T) {
	counts := []ingest.JobCount{
		{Hardware: "h200", Date: "2026-05-07", Succeeded: 0, Total: 90},
		{Hardware: "h200", Date: "2026-05-08", Succeeded: 3, Total: 4},
		{Hardware: "h200", Date: "2026-05-10", Succeeded: 5, Total: 6},
		{Hardware: "h200", Date: "2026-05-10", Succeeded: 10, Total: 10, Simulated: true},
		{Hardware: "b200", Date: "2026-05-10"},
	}
	today := time.Date(2026, 5, 10, 12, 0, 0, 0, time.UTC)
	got, err := SuccessRates(counts, Period{Range: "last-3-days"}, today)
	// The intervals are the textbook's for 10 and 8 of 10.
	want := Rates{"last-3-days", "2026-05-10", "2026-05-08", "2026-05-10", []Rate{
		{"h200", "H200 (simulated)", true, 10, 10, 1, model.Interval{0.7225, 1}},
		{"h200", "H200", false, 8, 10, 0.8, model.Interval{0.4902, 0.9433}},
	}}
	if diff := cmp.Diff(want, got, near); diff != "" || err != nil {
		t.Errorf("SuccessRates: %v (-want +got):\n%s", err, diff)
	}
	if got, _ := SuccessRates(counts, Period{}, today); got.Range != usualRange {
		t.Errorf("with recent jobs the range is %q", got.Range)
	}
	if got, _ := SuccessRates(counts, Period{}, today.AddDate(1, 0, 0)); got.Range != allTime || got.Rates[1].Total != 100 {
		t.Errorf("with only old jobs: %+v", got)
	}
	for period, jobs := range map[Period]int{{From: "2026-05-07", To: "2026-05-08"}: 94, {To: "2026-05-07"}: 90, {From: "2026-05-08", To: "2026-05-08"}: 4} {
		if got, err := SuccessRates(counts, period, today); err != nil || len(got.Rates) != 1 || got.Rates[0].Total != jobs {
			t.Errorf("%+v: got %+v, %v; want %d jobs", period, got, err, jobs)
		}
	}
	for _, period := range []Period{{Range: "soon"}, {From: "May"}, {From: "2026-05-08", To: "2026-05-07"}, {Range: allTime, To: "2026-05-07"}} {
		if _, err := SuccessRates(counts, period, today); err == nil {
			t.Errorf("%+v was taken", period)
		}
	}
}
