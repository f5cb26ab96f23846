package e2e

import (
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
)

const twoPoints = "tp: 1, conc-list: [1, 2]"

func TestEachFailureIsExplainedAndTheOthersGoOn(t *testing.T) {
	p := newProject(t)
	p.write("infersweep.yaml", "pools: {box: {executor: local, pack: true}}")
	p.add("missing", twoPoints, "engine: [no-such-engine, '${port}']\nbench: {tokenizer: none}")
	p.add("exits", twoPoints, quick("--fault=exit-at-boot"))
	p.add("unready", twoPoints, quick("--fault=never-ready")+"timeouts: {boot: 5s}")
	p.add("dies", twoPoints, quick("--fault=crash-after=10"))
	p.add("hangs", twoPoints, quick("--fault=hang-after=3")+"timeouts: {point: 2s}")
	p.add("refuses", twoPoints, quick("--fault=reject-every=3"))
	p.add("good", twoPoints, quick())
	p.contains(p.run(1, "run").stderr.String(),
		`job 1-missing failed: the engine could not be started: exec: "no-such-engine"`,
		"job 2-exits failed: the engine exited with status 1 while booting",
		"| infersweep: simulated fault: out of memory while loading the weights",
		"job 3-unready failed: the engine did not get ready within 5s", `| simulated engine: loading model "unready"`,
		"job 4-dies failed: the engine exited with status 1 during point 32_8-conc2",
		"| infersweep: simulated fault: illegal memory access",
		"job 5-hangs failed: point 32_8-conc1 did not end within 2s",
		"job 6-refuses failed: point 32_8-conc1 failed:", "run --resume")

	r := p.report(0, "runs", "show", "latest")
	p.states(r, "failed 0, failed 0, failed 0, failed 1, failed 0, failed 0, done 2")
	for _, point := range r.Points {
		if _, has := point.Metric("tput_per_gpu"); has == (point.Verdict == model.Failed) {
			t.Errorf("a point has speeds exactly if it did not fail: %+v", point)
		}
	}
	p.contains(p.run(0, "runs", "logs", "latest", "dies").stdout.String(), "==> 4-dies/engine.log <==", "illegal memory access")
	p.contains(p.run(0, "runs", "list").stdout.String(), "failed", "(simulated)")
}

// With this fault of the engine and these settings of bench, the first of
// twoPoints is quick. The second hangs after a few replies, at no cost in CPU.
const (
	hangFault       = "--fault=hang-after=20"
	hangSecondPoint = "num-prompts: '${conc == 1 ? 4 : 40}', num-warmups: 0"
)

// addEndless gives the project a job whose second point never ends.
func (p *project) addEndless(key string) {
	p.add(key, twoPoints, "args: [--ttft=5ms, --tpot=2ms, "+hangFault+"]\nbench: {"+hangSecondPoint+"}")
}

func TestStoppingKeepsFinishedPointsAndLeavesNoProcess(t *testing.T) {
	parallel(t)
	for name, stop := range map[string]func(*project, *call){
		"Ctrl-C":      func(_ *project, c *call) { c.interrupt() },
		"runs cancel": func(p *project, _ *call) { p.run(0, "runs", "cancel", "latest") },
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.addEndless("first")
			p.add("second", twoPoints, quick())
			run := p.start("infersweep", "run")
			p.await("a point", func() bool { return len(p.results()) == 1 })
			p.contains(p.run(1, "run", "--resume", "latest").stderr.String(), "another process is running it")
			stop(p, run)
			p.wait(run, 1)
			if len(p.processes()) > 0 {
				t.Errorf("still running when the run had ended: %v", p.processes())
			}
			r := p.report(0, "runs", "show")
			p.states(r, "interrupted 1, interrupted 0")
			if r.State != runfolder.StateInterrupted || len(r.Points) != 1 {
				t.Errorf("the run is %s with %d points", r.State, len(r.Points))
			}
			p.contains(p.read(filepath.Join(r.Dir, runfolder.AggregateFile)), `"conc": 1`)
			_, url := p.serve("serve", "--db", ".infersweep/results.db")
			p.contains(p.get(url+"/api/v1/benchmarks?model=first"), `"conc":1`)
		})
	}
}

func TestAKilledRunTakesItsWorkersWithIt(t *testing.T) {
	parallel(t)
	p := newProject(t)
	p.addEndless("only")
	run := p.start("infersweep", "run")
	p.await("a point", func() bool { return len(p.results()) == 1 })
	p.check(run.Process.Kill())
	p.await("the workers to end", func() bool { return run.ended() && len(p.processes()) == 0 })
	if r := p.report(0, "runs", "show"); r.State != "abandoned" || len(r.Points) != 1 {
		t.Errorf("the run is %s with %d points", r.State, len(r.Points))
	}
	_, url := p.serve("serve")
	p.contains(p.get(url+"/api/v1/runs"), `"state":"abandoned"`)
}

func TestResumeMeasuresOnlyWhatIsMissing(t *testing.T) {
	parallel(t)
	p := newProject(t)
	p.write("engine", `#!/bin/sh
[ -e repaired ] || fault=--fault=crash-after=10
exec infersweep sim --ttft=5ms --tpot=2ms --listen=127.0.0.1:$1 $fault`)
	p.add("key", twoPoints, "engine: [./engine, '${port}']\nbench: {tokenizer: none, num-prompts: '${4 * conc}', num-warmups: 1}")
	p.states(p.report(1, "run"), "failed 1")
	kept := p.files("*/*conc1/*")

	p.write("repaired", "")
	r := p.report(0, "run", "--resume", "latest")
	p.states(r, "done 2")
	if !maps.Equal(kept, p.files("*/*conc1/*")) || r.Points[1].Launch.Processes[0].Command[0] != "./engine" || !r.Points[1].Simulated {
		t.Errorf("the first point was measured again, or the second by another launch: %+v", r.Points[1])
	}
	if failed := p.files("*/attempts/*conc2/" + runfolder.RecordFile); len(failed) != 1 {
		t.Errorf("the failed try left %v", failed)
	}
}

func TestOnlyFaultsOfTheMachineAreRetried(t *testing.T) {
	parallel(t)
	p := newProject(t)
	// The engine's parent is its guard, whose loss is what a dying node looks like.
	p.write("engine", "#!/bin/sh\necho >> $2; [ $2 = machine ] && kill -9 $PPID; exit 1")
	for _, key := range []string{"machine", "bug"} {
		p.add(key, twoPoints, "engine: [./engine, '${port}', "+key+"]\nbench: {tokenizer: none}")
	}
	p.states(p.report(1, "run", "--retries", "2"), "failed 0, failed 0")
	if machine, bug := p.read(filepath.Join(p.dir, "machine")), p.read(filepath.Join(p.dir, "bug")); len(machine) != 3 || len(bug) != 1 {
		t.Errorf("%d and %d tries, want 3 and 1", len(machine), len(bug))
	}
}

func TestCanaryAndFailFastSpareTheRest(t *testing.T) {
	parallel(t)
	p := newProject(t)
	p.add("large", "tp: 1, conc-list: [4]", quick())
	p.add("small", twoPoints, quick("--fault=exit-at-boot"))
	p.add("last", "tp: 1, conc-list: [2]", quick())
	p.states(p.report(1, "run", "--canary"), "interrupted 0, failed 0, interrupted 0")
	p.states(p.report(1, "run", "--fail-fast"), "done 1, failed 0, interrupted 0")
	p.states(p.report(0, "run", "large", "last", "--canary"), "done 1, done 1")
}

func TestHoldKeepsAFailedEngineUp(t *testing.T) {
	parallel(t)
	p := newProject(t)
	p.add("key", twoPoints, quick("--fault=error-every=2"))
	run := p.start("infersweep", "run", "--hold")
	held := regexp.MustCompile(`held at (\S+)`)
	p.await("the hold", func() bool { return held.MatchString(run.stderr.String()) || run.ended() })
	url := held.FindStringSubmatch(run.stderr.String())[1]
	p.contains(p.get(url+"/v1/models"), `"key"`)
	run.interrupt()
	p.contains(p.wait(run, 1).stderr.String(), "job 1-key failed: point 32_8-conc1 failed")
	if response, err := http.Get(url); err == nil {
		_ = response.Body.Close()
		t.Error("the engine outlived the run")
	}
}

func TestASecretReachesTheEngineAndNoFile(t *testing.T) {
	parallel(t)
	const secret = "s3cret-value-0123"
	p := newProject(t, "MY_TOKEN="+secret)
	p.write("engine", "#!/bin/sh\necho \"token: $MY_TOKEN\"; exit 1")
	p.add("key", twoPoints, "engine: [./engine, '${port}']\nsecrets: [MY_TOKEN]\nbench: {tokenizer: none}")
	p.contains(p.run(1, "run").stderr.String(), "token: [secret]")
	p.check(filepath.WalkDir(p.dir, func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.Contains(p.read(path), secret) {
			t.Errorf("%s holds the secret", path)
		}
		return err
	}))
	p.env = p.env[:len(p.env)-1]
	p.contains(p.run(1, "run").stderr.String(), "needs the variable MY_TOKEN", "nothing was started")
}

func TestANewerRunFolderIsRefusedUntouched(t *testing.T) {
	parallel(t)
	p := newProject(t)
	p.write(runfolder.RunsDir+"/7/run.json", `{"format_version": 99}`)
	for _, args := range [][]string{{"run", "--resume", "7"}, {"runs", "show", "7"}, {"runs", "cancel", "7"}, {"worker", runfolder.RunsDir + "/7/jobs/1"}} {
		p.contains(p.run(1, args...).stderr.String(), "format version 99", "use a newer infersweep")
	}
	if entries, _ := os.ReadDir(filepath.Join(p.dir, runfolder.RunsDir, "7")); len(entries) != 1 {
		t.Errorf("the folder now holds %v", entries)
	}
}

func TestAnEngineThatIsRunningAlreadyIsMeasuredAndLeftRunning(t *testing.T) {
	parallel(t)
	p := newProject(t)
	engine, url := p.serve("sim", "--ttft=5ms", "--tpot=2ms")
	p.add("key", twoPoints, "endpoint: "+url)
	for range 2 { // the second run must not find the first one's prompts cached
		r := p.report(0, "run")
		if rate, ok := r.Points[0].EngineMetrics["cache_hit_rate"]; !r.Simulated || !ok || rate != 0 {
			t.Errorf("simulated: %v; engine metrics: %v", r.Simulated, r.Points[0].EngineMetrics)
		}
	}
	p.check(engine.Process.Signal(syscall.Signal(0)))
}
