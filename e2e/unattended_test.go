package e2e

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

func TestCtrlCOnAPipelineStillSavesTheRun(t *testing.T) {
	parallel(t)
	p := newProject(t)
	p.addEndless("key")
	reader, writer, err := os.Pipe()
	p.check(err)
	run := exec.Command("infersweep", "run")
	run.Dir, run.Env, run.Stdout, run.Stderr = p.dir, append(os.Environ(), p.env...), writer, writer
	p.check(run.Start())
	p.check(writer.Close())
	p.await("a point", func() bool { return len(p.results()) == 1 })
	p.check(reader.Close()) // as tee ends at Ctrl-C
	p.check(run.Process.Signal(os.Interrupt))
	_ = run.Wait() // the status is checked next
	if run.ProcessState.ExitCode() != 1 {
		t.Fatalf("the run ended with %v", run.ProcessState)
	}
	p.states(p.report(0, "runs", "show"), "interrupted 1")
	_, url := p.serve("serve", "--db", ".infersweep/results.db")
	p.contains(p.get(url+"/api/v1/benchmarks?model=key"), `"conc":1`)
}

func TestAnotherCtrlCLeavesAtOnce(t *testing.T) {
	parallel(t)
	p := newProject(t)
	p.write("engine", "#!/bin/sh\ntrap '' TERM; echo up; until [ -e go ]; do sleep 0.1; done")
	p.add("key", twoPoints, "engine: [./engine, '${port}']\nbench: {tokenizer: none}")
	run := p.start("infersweep", "run")
	p.await("the engine", func() bool { return len(p.files("*/engine.log")) == 1 })
	worker := p.pids("worker")[0]
	p.check(syscall.Kill(worker, syscall.SIGSTOP)) // so the run waits for it
	p.await("the run to leave", func() bool { run.interrupt(); return run.ended() })
	p.check(syscall.Kill(worker, syscall.SIGCONT))
	p.write("go", "")
	p.contains(run.stderr.String(), "Ending the jobs", "runs cancel")
	if how := run.ProcessState.Sys().(syscall.WaitStatus); how.Signal() != syscall.SIGINT {
		t.Errorf("the run ended with %v", run.ProcessState)
	}
}

func TestAKilledRunCanBeFollowedAndCancelledWhateverHasChanged(t *testing.T) {
	parallel(t)
	p := newProject(t)
	p.write("prompts.jsonl", `{"prompt": "one"}`)
	p.addEndless("first")
	p.add("second", "tp: 1, conc-list: [1]", "bench: {dataset-path: prompts.jsonl}")
	run := p.start("infersweep", "run")
	p.await("a point", func() bool { return len(p.results()) == 1 })
	follower := p.start("infersweep", "runs", "logs", "--follow")
	p.await("the log", func() bool { return strings.Contains(follower.stdout.String(), "==> 1-first/engine.log <==") })
	p.check(run.Process.Kill())
	p.wait(follower, 0) // though the second job never started

	p.write("prompts.jsonl", `{"prompt": "two"}`)
	p.contains(p.run(0, "runs", "cancel", "latest").stderr.String(), "interrupted")
	_, url := p.serve("serve", "--db", ".infersweep/results.db")
	p.contains(p.get(url+"/api/v1/benchmarks?model=first"), `"conc":1`)
}

func TestAKilledWorkerLeavesNoEvalTask(t *testing.T) {
	parallel(t)
	p := newProject(t)
	p.write("task", "#!/bin/sh\nsleep 600 &\necho asking; wait")
	p.add("key", twoPoints, "eval: {task: [./task]}")
	run := p.start("infersweep", "run", "--evals-only", "--retries", "0")
	p.await("the task", func() bool {
		return len(p.files("*/*/eval.log")) == 1 && strings.Contains(p.run(0, "runs", "logs").stdout.String(), "eval.log <==\nasking")
	})
	p.check(syscall.Kill(p.pids("worker")[0], syscall.SIGKILL))
	p.wait(run, 1)
	p.await("all processes to end", func() bool { return len(p.processes()) == 0 })
}

func TestJobsThatFailAlikeAreExplainedOnce(t *testing.T) {
	parallel(t)
	p := newProject(t)
	p.write("engine", "#!/bin/sh\necho loading $2; echo \"[pid $$] Error: $3\"; exit 1")
	for _, key := range []string{"a", "b", "c", "d", "e", "odd"} {
		fault := "no kernel"
		if key == "odd" {
			fault = "bad flag"
		}
		p.add(key, twoPoints, "engine: [./engine, '${port}', '${model}', "+fault+"]\nbench: {tokenizer: none}")
	}
	text := p.run(1, "run").stderr.String()
	p.contains(text, "job 1-a failed", "4 other jobs failed alike: 2-b, 3-c, 4-d, …", "job 6-odd failed", "Error: bad flag")
	if n := strings.Count(text, "no kernel"); n != 1 {
		t.Errorf("the one cause is shown %d times:\n%s", n, text)
	}
}
