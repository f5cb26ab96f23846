package series

import (
	"testing"

	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/measure/load/metrics"
	"github.com/infersweep/infersweep/internal/measure/load/prompts"
	"github.com/infersweep/infersweep/internal/model"
)

func TestPromptsWithAPrefixHaveACurveOfTheirOwn(t *testing.T) {
	for _, tc := range []struct {
		prompts     prompts.Spec
		given, want string
	}{
		{prompts.Spec{}, "prod", "prod"},
		{prompts.Spec{SharedPrefix: 0.9}, "", "90% shared prefix"},
		{prompts.Spec{SharedPrefix: 0.9}, "prod", "prod, 90% shared prefix"},
		{prompts.Spec{PrefixLen: 100}, "", "100-token shared prefix"},
		{prompts.Spec{SharedPrefix: 0.9, Traffic: prompts.Traffic{Turns: 2}}, "", ""},
	} {
		m := &load.Measurement{Spec: load.Spec{Concurrency: 1, Prompts: tc.prompts}, Report: &metrics.Report{}}
		if got := (Deployment{Label: tc.given}).identity(m, model.Lengths(200, 4)).Label; got != tc.want {
			t.Errorf("got the label %q, want %q", got, tc.want)
		}
	}
}

func TestAPointIsNotNamedByALengthThatADistributionSets(t *testing.T) {
	c := &Call{OutputLens: []int{3, 4}}
	spec := load.Spec{Concurrency: 2, Prompts: prompts.Spec{InputLen: 1024, OutputLen: 3}}
	spec.Prompts.InputDist = "uniform:min=5,max=9"
	if got := c.pointName(spec); got != "out-3-conc-2" {
		t.Errorf("got %s", got)
	}
}

func TestEachAPIHasACurveOfItsOwn(t *testing.T) {
	for _, tc := range []struct {
		backend string
		turns   int
		want    string
	}{
		{"", 0, "prod"},
		{"sglang", 0, "prod"},
		{load.ChatBackend, 0, "prod, chats"},
		{"openai-responses", 0, "prod, responses"},
		{"anthropic-messages", 0, "prod, messages"},
		{"openai-embeddings", 0, "prod"},
		{load.ChatBackend, 2, "prod"},
		{"openai-responses", 2, "prod, responses"},
	} {
		c := call(t, "random-input-len", "random-output-len")
		c.Spec.Backend, c.Spec.Prompts.Turns = tc.backend, tc.turns
		c.Concurrencies, c.Deployment = []int{1}, Deployment{Label: "prod"}
		outcome, err := c.Run(t.Context(), silent{})
		if err != nil {
			t.Fatal(err)
		}
		points, err := outcome.Folder.Points()
		if err != nil || len(points) != 1 {
			t.Fatalf("got %d points, %v", len(points), err)
		}
		if got := points[0].Label; got != tc.want {
			t.Errorf("%s with %d turns: got the label %q, want %q", tc.backend, tc.turns, got, tc.want)
		}
	}
}
