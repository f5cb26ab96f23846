package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/testbed"
)

// addCounted gives the project three jobs, whose engines note when they begin and end.
func (p *project) addCounted() {
	p.write("engine", `#!/bin/sh
echo begin >> order
trap 'echo end >> order; exit' TERM
infersweep sim --ttft=5ms --tpot=2ms --listen=127.0.0.1:$1 & wait`)
	for _, key := range []string{"a", "b", "c"} {
		p.add(key, "tp: 1, conc-list: [1]", "engine: [./engine, '${port}', '${model}']\nbench: {tokenizer: none, num-prompts: 4}")
	}
}

func (p *project) ranOneByOne() {
	p.Helper()
	p.states(p.report(0, "run"), "done 1, done 1, done 1")
	if got := p.read(p.dir + "/order"); got != strings.Repeat("begin\nend\n", 3) {
		p.Errorf("the engines overlapped:\n%s", got)
	}
}

func TestMaxJobsBoundsAPackedMachine(t *testing.T) {
	parallel(t)
	p := newProject(t)
	p.write("infersweep.yaml", "pools: {box: {executor: local, pack: true, max-jobs: 1}}")
	p.addCounted()
	p.ranOneByOne()
}

// withEvalData gives the project questions that no simulated reply answers.
func (p *project) withEvalData() {
	const question = `{"question": "What is 1 + 1?", "answer": "#### 2"}` + "\n"
	p.write("data/train.jsonl", strings.Repeat(question, 6))
	p.write("data/test.jsonl", strings.Repeat(question, 2))
}

// runEval runs the project's one eval, which finishes and misses its floor.
func (p *project) runEval() model.Eval {
	p.Helper()
	p.withEvalData()
	r := p.report(1, "run", "--evals-only", "--eval-data", "data")
	p.states(r, "done 1")
	record := r.Evals.Records[0]
	if len(record.Tasks) != 1 || record.Gate.Passed || !record.Simulated {
		p.Errorf("the eval's record is %+v", record)
	}
	return record
}

func TestSlurmsQueue(t *testing.T) {
	parallel(t)
	cluster := testbed.Slurm(t)

	t.Run("max-jobs bounds the jobs that are submitted", func(t *testing.T) {
		p := newSlurmProject(t, cluster, "max-jobs: 1")
		p.addCounted()
		p.ranOneByOne()
	})

	t.Run("waiting jobs are shown, cancelled and submitted anew", func(t *testing.T) {
		p := newSlurmProject(t, cluster, "max-jobs: 2, sbatch-options: [--hold]")
		p.addCounted()
		run := p.start("infersweep", "run")
		p.await("two jobs in the queue", func() bool { return strings.Count(run.stderr.String(), ": queued as job ") == 2 })
		first := p.queue()
		p.contains(run.stderr.String(), "1-a: queued as job "+slices.Min(first))
		p.check(run.Process.Kill())
		p.await("the run to end", run.ended)
		p.run(0, "runs", "cancel", "latest")
		p.states(p.report(0, "runs", "show"), "interrupted 0, interrupted 0, interrupted 0")
		if left := p.queue(); len(left) > 0 {
			t.Fatalf("the queue still holds %v", left)
		}

		resumed := p.start("infersweep", "run", "--resume", "latest")
		follower := p.start("true")
		for i := range 3 {
			p.await("a job in the queue", func() bool { return strings.Count(resumed.stderr.String(), ": queued as job ") > i })
			if i == 0 {
				follower = p.start("infersweep", "runs", "logs", "--follow")
			}
			p.wait(p.start("scontrol", "release", p.report(0, "runs", "show").Jobs[i].Handle), 0)
		}
		p.wait(resumed, 0)
		p.states(p.report(0, "runs", "show"), "done 1, done 1, done 1")
		p.contains(p.wait(follower, 0).stdout.String(), "==> 1-a/engine.log <==", "==> 3-c/engine.log <==")
	})

	t.Run("an eval runs on a node", func(t *testing.T) {
		p := newSlurmProject(t, cluster, "")
		p.add("key", twoPoints, quick()+"eval: {max-tokens: 8}")
		if record := p.runEval(); !strings.HasPrefix(record.Node, "n") {
			t.Errorf("it ran on %q", record.Node)
		}
	})
}
