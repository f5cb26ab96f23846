package model

import (
	"slices"
	"testing"
)

func TestMainScore(t *testing.T) {
	filters := []string{"flexible-extract", "strict-match"}
	lenient := Score{Name: "em,flexible-extract", Value: new(0.9)}
	strict := Score{Name: "em,strict-match", Value: new(0.8), StdErr: new(0.0125)}
	for _, tc := range []struct {
		name string
		task TaskResult
		want string
	}{
		{"the strict score leads", TaskResult{Metric: "em", Filters: filters, Scores: []Score{lenient, strict}}, "80.00% ±1.25%"},
		{"a lenient score never stands in for it", TaskResult{Metric: "em", Filters: filters, Scores: []Score{lenient}}, "N/A"},
		{"with no filters it is the accuracy", TaskResult{Metric: "em", Scores: []Score{lenient, {Name: "acc", Value: new(0.5)}}}, "50.00%"},
		{"or else the first", TaskResult{Metric: "f1", Scores: []Score{lenient}}, "90.00%"},
		{"no scores", TaskResult{}, "N/A"},
	} {
		if got := tc.task.MainScore().String(); got != tc.want {
			t.Errorf("%s: got %s, want %s", tc.name, got, tc.want)
		}
	}
}

func TestMoreThanOneCutReplyInTwentyIsADoubt(t *testing.T) {
	codes := func(reasons []Reason) (all []string) {
		for _, r := range reasons {
			all = append(all, r.Code)
		}
		return all
	}
	for _, tc := range []struct {
		task          TaskResult
		doubts, notes []string
	}{
		{TaskResult{Asked: 100, EvalNotes: EvalNotes{Replies: &ReplyCounts{}}}, nil, nil},
		{TaskResult{Asked: 100, EvalNotes: EvalNotes{Replies: &ReplyCounts{CutOff: 5}}}, nil, []string{"cut-off"}},
		{TaskResult{Asked: 100, EvalNotes: EvalNotes{Replies: &ReplyCounts{CutOff: 6, Filtered: 1}}}, []string{"cut-off"}, []string{"filtered"}},
		{TaskResult{Asked: 10, Questions: 100, Limited: true, EvalNotes: EvalNotes{OtherData: true}}, []string{"limited", "other-data"}, nil},
	} {
		doubts, notes := codes(tc.task.Doubts()), codes(tc.task.Notes())
		if !slices.Equal(doubts, tc.doubts) || !slices.Equal(notes, tc.notes) || tc.task.MuchWasCut() != slices.Contains(tc.doubts, "cut-off") {
			t.Errorf("%+v: got doubts %q and notes %q", tc.task.Replies, doubts, notes)
		}
	}
}
