package e2e

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/runfolder"
)

func TestAResumeAppliesCorrectionsAndKeepsWhatStillHolds(t *testing.T) {
	parallel(t)
	p := newProject(t)
	p.add("a", twoPoints, quick())
	p.add("b", twoPoints, quick("--fault=crash-after=10"))
	p.add("c", twoPoints, quick()+"secrets: [ENGINE_LICENCE_KEY]")
	p.states(p.report(1, "run"), "done 2, failed 1")
	kept := p.files("1-a/*/*")

	p.write("recipes/b.yaml", quick("--tp=1"))
	p.add("later", twoPoints, quick())
	c := p.run(1, "run", "--resume", "latest")
	p.contains(c.stderr.String(), "have changed for 1 finished point", "ENGINE_LICENCE_KEY, which is not set")
	p.env = append(p.env, "ENGINE_LICENCE_KEY=0123456789")
	r := p.report(0, "run", "--resume", "latest")
	p.states(r, "done 2, done 2, done 2")
	if !maps.Equal(kept, p.files("1-a/*/*")) || len(r.Refusals) > 0 || r.Planned != 6 || len(r.Points) != 6 {
		t.Errorf("a was measured again, or the counts are wrong: %+v", r)
	}
	for _, point := range r.Points {
		if slices.ContainsFunc(point.Launch.Processes[0].Command, func(word string) bool { return strings.Contains(word, "crash") }) {
			t.Errorf("%s at %d has the launch from before the correction", point.ConfigKey, point.Conc)
		}
	}
	if before := p.files("2-b/attempts/*conc1/" + runfolder.RecordFile); len(before) != 1 {
		t.Errorf("the outdated point left %v", before)
	}
}

func TestAResumeKeepsAPointWhoseJobIsSplit(t *testing.T) {
	parallel(t)
	p := newProject(t)
	p.write("engine", `#!/bin/sh
exec infersweep sim --ttft=5ms --tpot=2ms --listen=127.0.0.1:$1 --fault=crash-after=$2`)
	recipe := func(limit string) string {
		return "engine: [./engine, '${port}', '" + limit + "']\nbench: {tokenizer: none, num-prompts: '${4 * conc}', num-warmups: 1}"
	}
	p.add("key", twoPoints, recipe("10"))
	p.states(p.report(1, "run"), "failed 1")
	kept := p.files("*/*conc1/*")
	p.write("recipes/key.yaml", recipe("${conc == 1 ? 10 : 1000}"))
	p.states(p.report(0, "run", "--resume", "latest"), "done 1, done 1")
	if !maps.Equal(kept, p.files("*/*conc1/*")) {
		t.Error("the point whose launch is the same was measured again")
	}
}

func TestAResumeNeverDropsAResultThatNothingReplaces(t *testing.T) {
	parallel(t)
	p := newProject(t)
	p.add("a", twoPoints, quick())
	p.add("b", twoPoints, quick("--fault=exit-at-boot"))
	p.states(p.report(1, "run"), "done 2, failed 0")
	p.write("recipes/a.yaml", quick()+"secrets: [ENGINE_LICENCE_KEY]")
	p.contains(p.run(1, "run", "--resume", "latest").stderr.String(), "of a, which the project no longer has or cannot run")
	p.states(p.report(0, "runs", "show"), "done 2, failed 0")
}

func TestAResumeNoticesChangedPrompts(t *testing.T) {
	parallel(t)
	p := newProject(t)
	p.write("prompts.jsonl", `{"prompt": "one"}`)
	p.add("key", "tp: 1, conc-list: [1]", "args: [--fault=exit-at-boot]\nbench: {dataset-path: prompts.jsonl}")
	r := p.report(1, "run")
	before := p.files("*/job.json")
	p.write("prompts.jsonl", `{"prompt": "two"}`)
	p.run(1, "run", "--resume", "latest")
	if maps.Equal(before, p.files("*/job.json")) {
		t.Error("the point kept its fingerprint")
	}
	// A run that does not keep its request, such as the bot's, cannot follow the change.
	p.check(os.Remove(filepath.Join(r.Dir, "request.json")))
	p.write("prompts.jsonl", `{"prompt": "three"}`)
	p.contains(p.run(1, "run", "--resume", "latest").stderr.String(), "prompts.jsonl has changed since the run was planned")
}

func TestADamagedRecordIsMeasuredAgain(t *testing.T) {
	parallel(t)
	p := newProject(t)
	p.add("key", twoPoints, quick())
	p.run(0, "run")
	paths := slices.Sorted(maps.Keys(p.results()))
	p.check(os.WriteFile(paths[0], nil, 0o644))
	p.check(os.WriteFile(paths[1], []byte("{}"), 0o644))
	p.contains(p.run(1, "runs", "show").stderr.String(), "conc1/result.json", "infersweep run --resume ")
	p.contains(p.run(0, "run", "--resume", "latest").stderr.String(), "conc1/result.json is damaged", "conc2/result.json is damaged")
	p.states(p.report(0, "runs", "show"), "done 2")
}
