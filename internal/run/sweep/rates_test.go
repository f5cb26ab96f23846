package sweep_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/testbed/sweeptest"
)

// planBench plans three concurrencies, by which the launch is sized.
func planBench(t *testing.T, bench string) *sweep.Plan {
	config := sweeptest.Config{Item: "tp: 1, conc-list: [4, 16, 64]", Recipe: "args: ['--max-batch=${conc}']\nbench: {" + bench + "}"}
	return config.Plans(t, sweep.Variant{})[0]
}

func TestARecipesLoadsReplaceTheConcurrenciesOnOneBoot(t *testing.T) {
	for bench, want := range map[string]string{
		"request-rate: [8, 0.5, 2 req/s]":                          "rate0.5 0.5 req/s 100; rate2 2 req/s 120; rate8 8 req/s 480; ",
		"request-rate: '${conc / 4}', duration: 90":                "rate16 16 req/s 0; ",
		"request-rate: 3, max-concurrency: 8, num-prompts: 30":     "rate3 3 req/s, cap 8 30; ",
		"request-rate: 3, search: true, goodput: {ttft: 500}":      "search 3 req/s 180; ",
		"search: true, goodput: 'ttft:500 tpot:30', attainment: 1": "search conc 64 640; ",
	} {
		plan := planBench(t, bench)
		if len(plan.Jobs) != 1 || !strings.Contains(fmt.Sprint(plan.Jobs[0].Launch.Processes), "--max-batch=64") {
			t.Errorf("%s gave %d jobs\n%s", bench, len(plan.Jobs), plan.Faults.Text())
			continue
		}
		var job worker.Job // as every executor passes it on
		data, _ := json.Marshal(plan.Jobs[0].Job)
		if err := json.Unmarshal(data, &job); err != nil {
			t.Fatal(err)
		}
		var got string
		for _, p := range job.Points {
			got += fmt.Sprintf("%s %s %d; ", strings.TrimPrefix(p.Name, "100_10-"), p.Identity.Load(), p.Workload.Traits().Requests)
		}
		if got != want {
			t.Errorf("%s gave %q, want %q", bench, got, want)
		}
	}
}

func TestARatesFingerprintCoversItsTrafficAndNotTheOtherRates(t *testing.T) {
	first := func(bench string) model.Fingerprint {
		return planBench(t, bench).Jobs[0].Points[0].Identity.Fingerprint
	}
	alone := first("request-rate: 2")
	if first("request-rate: [4, 2]") != alone {
		t.Error("another rate in the list would have this one measured again")
	}
	for _, more := range []string{".1", ", burstiness: 0.5", ", duration: 60", ", goodput: {ttft: 1}", ", max-concurrency: 9"} {
		if first("request-rate: 2"+more) == alone {
			t.Errorf("%q leaves the fingerprint as it is", more)
		}
	}
}

func TestAWrongLoadIsRefusedBeforeABoot(t *testing.T) {
	for bench, want := range map[string]string{
		"request-rate: []":                "must be a number of requests a second",
		"request-rate: '1,500'":           "must be a number of requests a second",
		"request-rate: [1, 0]":            "positive",
		"request-rate: [1, inf]":          "inf alone",
		"request-rate: [2, 2.0]":          "twice",
		"request-rate: 1, burstiness: 0":  "positive",
		"burstiness: 2":                   "need a request-rate",
		"search: true":                    "needs limits",
		"attainment: 0.5":                 "needs --goodput",
		"goodput: {ttft: 0}":              "limits in milliseconds",
		"goodput: {itl: 5}":               "cannot limit",
		"goodput: ttft:5, attainment: 90": "must be a share",
		"duration: -1":                    "negative",
		"request-rate: [1, 2], search: true, goodput: ttft:5": "one request-rate",
	} {
		if plan := planBench(t, bench); len(plan.Jobs) > 0 || !strings.Contains(plan.Faults.Text(), want) {
			t.Errorf("%s gave %d jobs and %q, want %q", bench, len(plan.Jobs), plan.Faults.Text(), want)
		}
	}
}
