package e2e

import (
	"cmp"
	"encoding/json"
	"maps"
	"testing"

	"github.com/infersweep/infersweep/internal/experiment/adaptive"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
)

// batched is a recipe whose step takes 20 ms, and 10 ms more for each request in it.
// So a user gets 20 tokens a second at concurrency 3, and 16.7 at 4.
const batched = "args: [--weight-time=20ms, --decode-time=10ms]\nbench: {num-prompts: '${conc}', num-warmups: 0, random-range-ratio: 1}\n"

type searched struct {
	sweep.Report
	Adaptive adaptive.Summary
}

// search asks for the exit status that fits the report, since a busy machine can make any point suspect.
func (p *project) search(args ...string) (s searched) {
	p.Helper()
	c := p.start("infersweep", append(args, "--format", "json")...)
	p.await("the end of the search", c.ended)
	if err := json.Unmarshal([]byte(c.stdout.String()), &s); err != nil || s.State != runfolder.StateDone {
		p.Fatalf("the run is %q: %v\n%s", s.State, err, &c.stderr)
	}
	status := 0
	if s.Adaptive.Shortfall(len(s.Points)) != nil {
		status = 1
	}
	p.wait(c, status)
	return s
}

// wantWinner asks that the answer is the best measured point that gives a user this speed.
func (p *project) wantWinner(s searched, interactivity float64) {
	p.Helper()
	var best model.Point
	for _, point := range s.Points {
		meets := point.Verdict == model.Valid && point.Metrics[model.MedianInteractivity] >= interactivity
		if meets && point.Metrics[model.TotalThroughput] > best.Metrics[model.TotalThroughput] {
			best = point
		}
	}
	won := cmp.Or(s.Adaptive.Answers[0].Winner, &adaptive.Winner{})
	if won.Conc != best.Conc || won.Throughput.Value != best.Metrics[model.TotalThroughput] || s.Planned != len(s.Points) {
		p.Errorf("won by %+v, and the best of %d points, of %d planned, is at %d", won, len(s.Points), s.Planned, best.Conc)
	}
	shown := p.run(0, "runs", "show").stdout.String()
	p.contains(shown, "Skipped:", "The full grid would take about")
	if best.Conc > 0 {
		p.contains(shown, "launch: ", "from one boot")
	}
}

func TestAnAdaptiveRunIsKilledAndFindsItsAnswer(t *testing.T) {
	for name, open := range map[string]func(*testing.T) *project{
		"here": func(t *testing.T) *project { return newProject(t) },
		"over ssh": func(t *testing.T) *project {
			p, _ := newSSHProject(t, "gpus-per-node: 1", "one")
			return p
		},
	} {
		t.Run(name, func(t *testing.T) {
			parallel(t)
			p := open(t)
			p.add("key", "tp: 1, conc-list: [1, 2, 4, 8]", batched)
			killed := p.start("infersweep", "run", "--adaptive", "--interactivity", "18")
			p.await("a point", func() bool { return len(p.results()) > 0 })
			killed.kill()
			p.await("the end of the run", killed.ended)
			before := p.results()

			s := p.search("run", "--resume", "latest")
			p.wantWinner(s, 18)
			after := p.results()
			maps.DeleteFunc(after, func(path, _ string) bool { return before[path] == "" })
			if len(s.Jobs) != 1 || len(s.Skipped) == 0 || !maps.Equal(before, after) {
				t.Errorf("%d jobs and %d skipped points, or a finished point was measured again", len(s.Jobs), len(s.Skipped))
			}
		})
	}
}

func TestAnAdaptiveRunKeepsToItsBudgetAndItsFlags(t *testing.T) {
	parallel(t)
	p := newProject(t)
	p.add("key", "tp: 1, conc-list: [1, 2, 4]", "args: [--boot-time=1h]")
	p.contains(p.run(0, "run", "--adaptive", "--dry-run").stdout.String(), "3 points in 1 boot", "The search will take about", "assumes 9m0s a boot")
	p.contains(p.run(2, "run", "--adaptive", "--repeat", "2").stderr.String(), "takes no --repeat")
	p.contains(p.run(2, "run", "--adaptive", "--interactivity", "0").stderr.String(), "above 0")
	c := p.run(1, "run", "--adaptive", "--interactivity", "50", "--budget", "300ms")
	p.contains(c.stdout.String(), "it was not measured")
	p.contains(c.stderr.String(), "the budget does not pay")
	p.states(p.report(0, "runs", "show"), "done 0")
}

func TestAnAdaptiveRunOfLlamaServer(t *testing.T) {
	testbed.Slow(t)
	testbed.Program(t, "llama-server")
	p := newProject(t)
	p.run(0, "init", "--engine", "llama.cpp", "--model", testbed.TinyModel(t), "--isl", "16", "--osl", "4")
	// On a busy machine every point may be suspect, so this asks for no winner.
	s := p.search("run", "--adaptive")
	if s.Simulated || len(s.Jobs) != 1 || len(s.Points) < 3 || s.Planned != len(s.Points) || s.Adaptive.Costs.Run.GPUHours <= 0 {
		t.Errorf("%d jobs measured %d of %d points, in %v GPU-hours", len(s.Jobs), len(s.Points), s.Planned, s.Adaptive.Costs.Run.GPUHours)
	}
}
