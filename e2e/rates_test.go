package e2e

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/model"
)

// One slot serves at most 100 of these requests a second, and a slow machine only lowers that.
const oneSlot = "args: [--max-batch=1, --weight-time=1250us]\n"

func TestARecipesRatesShareABootAndAnOverloadIsNotSustained(t *testing.T) {
	parallel(t)
	p := newProject(t)
	p.add("listed", "tp: 1, conc-list: [1, 2]", oneSlot+"bench: {request-rate: [40, 400], num-prompts: 40, goodput: {e2el: 600000}}")
	p.add("searched", "tp: 1, conc-list: [1, 2]", "args: [--ttft=5ms, --tpot=2ms]\nbench: {search: true, goodput: {e2el: 600000}}")
	r := p.report(0, "run")
	if len(r.Jobs) != 2 || len(r.Points) != 3 {
		t.Fatalf("got %d jobs and %d points", len(r.Jobs), len(r.Points))
	}
	low, high, found := r.Points[0], r.Points[1], r.Points[2]
	if low.Load() != (model.Load{Rate: 40}) || high.Load() != (model.Load{Rate: 400}) || high.WithinLimits() || high.Metrics[model.Attainment] != 1 {
		t.Errorf("got %s, and %s with %v", low.Load(), high.Load(), high.Reasons)
	}
	if found.Conc != 2 || found.Metrics[model.Searched] != 1 {
		t.Errorf("the search found %s", found.Load())
	}
	before := p.results()
	p.report(0, "run", "--resume", "latest")
	if diff := cmp.Diff(before, p.results()); diff != "" {
		t.Errorf("a resume measured again:\n%s", diff)
	}
}
