package model

import (
	"encoding/json"
	"slices"
	"testing"
)

func TestAFailedVerdictStaysFailed(t *testing.T) {
	c := Check{Verdict: Valid}
	for i, step := range []struct{ mark, want Verdict }{{Suspect, Suspect}, {Failed, Failed}, {Suspect, Failed}} {
		c.Mark(step.mark, Reason{Code: "why"})
		if c.Verdict != step.want || len(c.Reasons) != i+1 {
			t.Errorf("after mark %d: got %+v, want %s", i+1, c, step.want)
		}
	}
}

func TestAPointHasNoJSONOfItsOwn(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("a point was written with Go's field names")
		}
	}()
	_, _ = json.Marshal(Point{})
}

func TestWorkloadsAreNamedAndSortedAsUpstreamDoes(t *testing.T) {
	all := []Workload{{Kind: Replay}, Lengths(8192, 1024), Lengths(1024, 8192), Lengths(1024, 1000)}
	slices.SortFunc(all, Workload.Compare)
	var got []string
	for _, w := range all {
		got = append(got, w.Sequence())
	}
	if want := []string{"1k/1000", "1k/8k", "8k/1k", "agentic-traces"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	data, err := json.Marshal([]Length{0, 1024})
	if string(data) != "[null,1024]" {
		t.Errorf("got %s, %v; want null for no length", data, err)
	}
}
