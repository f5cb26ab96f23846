package matrix_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/upstream/matrixjson"
)

const policyYAML = `version: 1
base-score: 1.0005
adjustments:
  event: {push: 2}
  multi-node: 10
  agentic: 20
  precision: {fp8: 100}
  framework-prefix: {vl: 5000, vllm: 200, vllm-disagg: 5000}
  model-prefix: {m: 400}
labels:
  skip-queue: {name: urgent}
  checklist-complete: {names: [done], adjustment: 0.25}
  patchwork: {names: [patch], score: 0.5, waived-by: [waived]}
`

func readPolicy(text string) (*matrix.Policy, error) {
	return matrix.ReadPolicy(fstest.MapFS{"p.yaml": {Data: []byte(text)}}, "p.yaml")
}

func TestPriorityAddsWhatARowEarns(t *testing.T) {
	policy, err := readPolicy(policyYAML)
	if err != nil {
		t.Fatal(err)
	}
	row := sweep(t, config("a", catalog.Agentic, workers+", conc-list: [4]"), matrix.FullSweepOptions{})[0]
	row.Framework = "vllm-disagg"
	for _, tc := range []struct {
		name    string
		trigger matrix.Trigger
		want    float64
	}{
		{"the first whole prefix counts, and a half rounds up", matrix.Trigger{}, 731.001},
		{"an event and a label add", matrix.Trigger{Event: "push", Labels: []string{"done"}}, 733.251},
		{"criteria limit the row's own", matrix.Trigger{Criteria: []string{"agentic", "vllm"}}, 221.001},
		{"even when empty", matrix.Trigger{Event: "push", Criteria: []string{}}, 3.001},
		{"patchwork replaces all", matrix.Trigger{Event: "push", Labels: []string{"patch"}}, 0.5},
		{"unless waived", matrix.Trigger{Labels: []string{"waived"}, Criteria: []string{"patchwork"}}, 1.001},
	} {
		if got := policy.Priority(row, tc.trigger); got != tc.want {
			t.Errorf("%s: got %v, want %v", tc.name, got, tc.want)
		}
	}
}

func TestAnnotateReachesEveryRowOfAPlan(t *testing.T) {
	policy, _ := readPolicy(policyYAML)
	plan, _ := ordered.Decode([]byte(`{"single_node": {"8k1k": [{"runner": "r", "framework": "f"}]}, "note": {"runner": "r"}}`))
	out, err := policy.Annotate(plan, matrix.Trigger{QueueNamespace: "ns", Labels: []string{"urgent"}, PRNumber: new(7)})
	got, _ := matrixjson.Prioritized(out)
	token := sha256.Sum256([]byte(`ns:single_node/8k1k/0:{"framework":"f","runner":"r"}`))
	want := fmt.Sprintf(`{"single_node":{"8k1k":[{"runner":"r","framework":"f","priority":"1.001","queue-token":"%x","skip-queue-pr":7}]},"note":{"runner":"r"}}`, token[:16])
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
	if _, err := policy.Annotate(plan, matrix.Trigger{Criteria: []string{"fp4"}}); err == nil {
		t.Error("an unknown criterion passes")
	}
}

func TestAWrongPolicyIsRefusedWithItsPlace(t *testing.T) {
	for text, want := range map[string]string{
		strings.Replace(policyYAML, "version: 1", "version: 2", 1):   "p.yaml:1:10",
		strings.Replace(policyYAML, "push: 2", "push: high", 1):      "p.yaml:4:17",
		strings.Replace(policyYAML, "multi-node:", "multi_node:", 1): "p.yaml:5:3",
	} {
		if _, err := readPolicy(text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want a fault at %s", err, want)
		}
	}
}
