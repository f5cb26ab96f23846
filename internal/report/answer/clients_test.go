package answer_test

import (
	"strings"
	"testing"
)

func TestARankingTellsOfDifferentClients(t *testing.T) {
	for label, want := range map[string]bool{"tuned · measured by AIPerf": false, "measured by GuideLLM": true, "tuned": true} {
		first, second := record(4, 50, 1000), record(4, 50, 900, on("h200"))
		first.Label, second.Label = "measured by AIPerf", label
		notes := strings.Join(rankUpstreams(question{}, first, second).Notes, " ")
		equal(t, label, strings.Contains(notes, "different clients (AIPerf; "), want)
	}
}
