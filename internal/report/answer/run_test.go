package answer_test

import (
	"slices"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/answer"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/reporttest"
	"github.com/infersweep/infersweep/internal/report/store"
)

func TestARunsCountsAddUp(t *testing.T) {
	r := answer.NewRun(store.Run{Planned: 10, Valid: 4, Suspect: 2, Failed: 1, JobsEnded: 3, JobsFailed: 1})
	if got, want := []int{r.Measured, r.WithResults, r.NotMeasured, r.JobsSucceeded}, []int{7, 6, 3, 2}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if r := answer.NewRun(store.Run{Valid: 4}); r.NotMeasured != 0 {
		t.Errorf("a run with no plan lacks %d points", r.NotMeasured)
	}
}

func TestARowsOutputIsOverAllItsGPUs(t *testing.T) {
	p := reporttest.Record(4, 50, 900, reporttest.Figure(model.OutputThroughput, 400))
	p.Intervals = map[string]model.Interval{model.OutputThroughput: {360, 440}}
	if got := answer.NewRow(store.Entry{Member: curve.NewMember(p)}).Output; got != 400 {
		t.Errorf("one server gives %v, want 400", got)
	}
	p.Topology = model.WithRoles(model.Workers{Count: 1, GPUs: 2}, model.Workers{Count: 1, GPUs: 6})
	row := answer.NewRow(store.Entry{Member: curve.NewMember(p)})
	equal(t, "prefill and decode workers", []any{row.Output, row.OutputInterval}, []any{300.0, model.Interval{270, 330}})
}
