package e2e

import (
	"testing"

	"github.com/infersweep/infersweep/internal/model"
)

func TestARecipeSendsEveryAPI(t *testing.T) {
	parallel(t)
	p := newProject(t)
	for key, bench := range map[string]string{
		"embed":  "backend: openai-embeddings",
		"rank":   "backend: rerank, random-batch-size: 2",
		"images": "backend: anthropic-messages, images: 1, image-size: 64x64",
		"agent":  "backend: openai-responses",
	} {
		p.add(key, onePoint, "args: [--ttft=5ms, --tpot=1ms]\nbench: {num-prompts: 4, num-warmups: 0, "+bench+"}\n")
	}
	r := p.report(0, "run")
	curves := map[string]bool{}
	for _, point := range r.Points {
		curves[point.Workload.Sequence()] = true
		_, hasItems := point.Metric(model.ItemThroughput)
		_, hasTTFT := point.Metric("median_ttft")
		completed, _ := point.Metric(model.Completed)
		generates, requests := point.ConfigKey == "images" || point.ConfigKey == "agent", 4.0
		if point.ConfigKey == "rank" {
			requests = 2
		}
		if point.Generates() != generates || hasTTFT != generates || hasItems == generates || completed != requests {
			t.Errorf("%s gives %+v", point.ConfigKey, point)
		}
	}
	if len(curves) != 4 {
		t.Errorf("the curves are %v", curves)
	}
}
