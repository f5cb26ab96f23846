package model

import (
	"slices"
	"testing"
)

func TestATaskIsNotGivenAnothersReasons(t *testing.T) {
	differs, fault, general := Reason{Message: "fidelity: differs"}, Reason{Message: `tools, case "a": no id`}, Reason{Message: "conc 4: it has no file"}
	e := Eval{Tasks: []TaskResult{{Task: "fidelity"}, {Task: "tools"}, {Task: "gsm8k"}}, Gate: Gate{Reasons: []Reason{differs, fault, general}}}
	for task, want := range map[string][]Reason{"fidelity": {differs, general}, "tools": {fault, general}, "gsm8k": {general}} {
		if got := e.GateReasonsFor(task); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", task, got, want)
		}
	}
}
