package e2e

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
)

func TestARecipeWithPricesIsAHostedAPI(t *testing.T) {
	parallel(t)
	p := newProject(t)
	_, url := p.serve("sim", "--ttft=5ms", "--tpot=2ms")
	p.add("key", twoPoints, "endpoint: "+url+"\nprices: {input: 2, output: 2}")
	r := p.report(0, "run")
	for _, point := range r.Points {
		_, perGPU := point.Metric(model.TotalThroughput)
		if cost := point.Metrics[model.TokenCost]; perGPU || point.GPUs != 0 || cost < 1.99 || cost > 2.01 {
			t.Errorf("%d GPUs, and the figures %v", point.GPUs, point.Metrics)
		}
	}
	if len(r.Points) != 2 {
		t.Errorf("%d points", len(r.Points))
	}

	dear := newProject(t)
	dear.add("key", twoPoints, "endpoint: "+url+"\nprices: {input: 2, output: 2}\nmax-spend: 0.0001")
	r = dear.report(1, "run")
	if len(r.Points) != 0 || r.Jobs[0].Cause.Code != model.SpendCap {
		t.Errorf("%d points, and the job %+v", len(r.Points), r.Jobs[0])
	}
}

func TestACapHoldsForTheWholeRunAndItsResumes(t *testing.T) {
	parallel(t)
	p := newProject(t)
	// A stream that breaks is charged its most, and its point is measured again at a resume.
	_, url := p.serve("sim", "--ttft=1ms", "--tpot=1ms", "--fault=cut-every=1")
	recipe := "endpoint: " + url + "\nprices: {input: 2, output: 2}\n"
	p.add("key", twoPoints, recipe)
	p.report(1, "run")
	var charges []struct{ USD float64 }
	for _, text := range p.files("../spend.json") {
		p.check(json.Unmarshal([]byte(text), &charges))
	}
	if len(charges) != 1 || charges[0].USD <= 0 || charges[0].USD > 0.5 {
		t.Fatalf("the charges are %v", charges)
	}
	p.write("recipes/key.yaml", recipe+fmt.Sprintf("max-spend: %.9f", charges[0].USD*1.01))
	r := p.report(1, "run", "--resume", "latest")
	p.contains(r.Jobs[0].Cause.Message, "that the run has spent")
}
