package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/infersweep/infersweep/internal/run/executor/local"
)

// takePort starts a server on the port that an engine writes to a file, and returns what ends it.
func (p *project) takePort(file string, run *call) (stop func()) {
	var port []byte
	p.await("the engine's port", func() bool {
		port, _ = os.ReadFile(filepath.Join(p.dir, file))
		return len(port) > 0 || run.ended()
	})
	stranger := p.start("infersweep", "sim", "--ttft=5ms", "--tpot=2ms", "--listen=127.0.0.1:"+strings.TrimSpace(string(port)))
	return stranger.interrupt
}

func TestAnotherServerOnTheEnginesPortIsNotMeasured(t *testing.T) {
	parallel(t)
	p := newProject(t)
	p.write("engine", "#!/bin/sh\necho $1 > port\nexec sleep 600")
	p.add("key", twoPoints, "engine: [./engine, '${port}']\nbench: {tokenizer: none}")
	run := p.start("infersweep", "run")
	stop := p.takePort("port", run)
	defer stop()
	p.contains(p.wait(run, 1).stderr.String(), "(infersweep) listens on it, which this job did not start")
	p.states(p.report(0, "runs", "show"), "failed 0")
}

// newTenant returns a project whose one job holds a GPU until the file "go" exists.
func newTenant(t *testing.T, locks, pool string) *project {
	p := newProject(t, local.LockDirVariable+"="+locks)
	p.write("infersweep.yaml", "pools: {box: {executor: local, gpus-per-node: 2"+pool+"}}")
	p.write("engine", `#!/bin/sh
echo "$CUDA_VISIBLE_DEVICES" > gpus
until [ -e go ]; do sleep 0.05; done
exec infersweep sim --ttft=5ms --tpot=2ms --listen=127.0.0.1:$1`)
	p.add("key", "tp: 1, conc-list: [1]", "engine: [./engine, '${port}']\nbench: {tokenizer: none}")
	return p
}

func (p *project) gpus() string {
	data, _ := os.ReadFile(filepath.Join(p.dir, "gpus"))
	return strings.TrimSpace(string(data))
}

func (p *project) startBoot() *call {
	run := p.start("infersweep", "run")
	p.await("the boot", func() bool { return p.gpus() != "" || run.ended() })
	return run
}

func TestTheSecondRunWaitsForTheGPUs(t *testing.T) {
	parallel(t)
	for name, end := range map[string]func(*project, *call){
		"until the first is done":   func(p *project, _ *call) { p.write("go", "") },
		"until the first is killed": func(p *project, run *call) { p.check(run.Process.Signal(syscall.SIGKILL)) },
	} {
		t.Run(name, func(t *testing.T) {
			locks := t.TempDir()
			first, second := newTenant(t, locks, ""), newTenant(t, locks, ", pack: true")
			holder := first.startBoot()
			second.write("go", "")
			waiter := second.start("infersweep", "run")
			second.await("word of the wait", func() bool { return strings.Contains(waiter.stderr.String(), "waiting") || waiter.ended() })
			second.contains(waiter.stderr.String(), fmt.Sprintf("in use by job 1-key of run %d", first.report(0, "runs", "show").ID), filepath.Base(first.dir))
			if second.gpus() != "" {
				t.Error("the second engine started beside the first")
			}
			end(first, holder)
			second.await("the second boot", func() bool { return second.gpus() != "" })
			if engines := first.pids("sim"); len(engines) > 0 {
				t.Errorf("the first engine still runs: %v", engines)
			}
			second.wait(waiter, 0)
		})
	}
}

func TestPackedRunsTakeDifferentGPUs(t *testing.T) {
	parallel(t)
	locks := t.TempDir()
	first, second := newTenant(t, locks, ", pack: true"), newTenant(t, locks, ", pack: true")
	a, b := first.startBoot(), second.startBoot()
	if first.gpus() != "0" || second.gpus() != "1" {
		t.Errorf("they have %q and %q", first.gpus(), second.gpus())
	}
	first.write("go", "")
	second.write("go", "")
	first.wait(a, 0)
	second.wait(b, 0)
}
