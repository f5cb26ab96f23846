package matrixjson

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/base/ordered"
)

func object(t *testing.T, text string) (o ordered.Object) {
	t.Helper()
	if err := o.UnmarshalJSON([]byte(text)); err != nil {
		t.Fatal(err)
	}
	return o
}

func sum(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func TestAMatrixIsOneLineOfASCII(t *testing.T) {
	rows := []ordered.Object{object(t, `{"z":"é","a":[1,2]}`), object(t, `{"a":1.0}`)}
	for n, want := range map[int]string{0: "[]\n", 2: `[{"z": "\u00e9", "a": [1, 2]}, {"a": 1.0}]` + "\n"} {
		if got, err := Matrix(n, func(i int) ordered.Object { return rows[i] }); string(got) != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func TestHashesAreOfSortedCompactJSON(t *testing.T) {
	row := object(t, `{"tp": 2, "conc": 4, "image": "é", "exp-name": "x"}`)
	if got, want := Fingerprint(row), sum(`{"image":"\u00e9","tp":2}`); got != want {
		t.Errorf("the fingerprint is %s, want %s", got, want)
	}
	got := QueueToken("run", []string{"evals", "0"}, row)
	if want := sum(`run:evals/0:{"conc":4,"exp-name":"x","image":"\u00e9","tp":2}`)[:32]; got != want {
		t.Errorf("the queue token is %s, want %s", got, want)
	}
}

func TestAPlanSortsRowsIntoListsAndFillsInDefaults(t *testing.T) {
	single := PlanRow{object(t, `{"isl":1}`), "1k1k"}
	multi := PlanRow{object(t, `{"isl":1,"prefill":{"tp":1,"hardware":null},"eval-only":true}`), "1k1k"}
	agentic := PlanRow{object(t, `{"tp":2}`), "agentic"}
	got, err := Plan([]PlanRow{single, agentic}, []PlanRow{multi, agentic}, object(t, `{"base_ref":"é"}`))
	if err != nil {
		t.Fatal(err)
	}
	// The fingerprint is of the row as it was generated, without the defaults.
	want := `{"single_node":{"1k1k":[{"isl":1,"eval-only":false,"recipe-fingerprint":"` + sum(`{"isl":1}`) + `"}],` +
		`"agentic":[{"tp":2,"recipe-fingerprint":"` + sum(`{"tp":2}`) + `"}]},"multi_node":{},"evals":[],"agentic_evals":[{"tp":2}],` +
		`"multinode_evals":[{"isl":1,"prefill":{"tp":1,"additional-settings":[]},"eval-only":true,"eval-all-concs":false}],` +
		`"multinode_agentic_evals":[],"changelog_metadata":{"base_ref":"é"}}`
	if diff := cmp.Diff(want, string(got)); diff != "" {
		t.Errorf("Plan (-want +got):\n%s", diff)
	}
}
