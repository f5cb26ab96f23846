package e2e

import (
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/executor/local"
	"github.com/infersweep/infersweep/internal/testbed"
)

// withHosts gives the project machines that its ssh reaches, and on which its folder
// is empty. They have the project's variables, but for its Hub cache, and then env.
func (p *project) withHosts(env []string, names ...string) testbed.SSHHosts {
	p.Helper()
	theirs := slices.Concat([]string{"PATH=" + os.Getenv("PATH")}, p.env, []string{"HF_HUB_CACHE=", local.LockDirVariable + "="}, env)
	hosts := testbed.SSH(p.TB, p.dir, theirs, names...)
	path := os.Getenv("PATH")
	for _, variable := range p.env {
		if value, ok := strings.CutPrefix(variable, "PATH="); ok {
			path = value
		}
	}
	p.env = append(p.env, "PATH="+hosts.Bin+":"+path)
	return hosts
}

func newSSHProject(t *testing.T, pool string, names ...string) (*project, testbed.SSHHosts) {
	p := newProject(t)
	p.write("infersweep.yaml", fmt.Sprintf("pools: {box: {executor: ssh, hosts: [%s], %s}}", strings.Join(names, ", "), pool))
	return p, p.withHosts(nil, names...)
}

func (p *project) writeThere(home, name, text string) {
	p.Helper()
	path := filepath.Join(home, name)
	p.check(os.MkdirAll(filepath.Dir(path), 0o755))
	p.check(os.WriteFile(path, []byte(text), 0o755))
}

// leftThere fails if a host still has anything of a job, or a file with one of the secrets.
func (p *project) leftThere(hosts testbed.SSHHosts, secrets ...string) {
	p.Helper()
	for name, home := range hosts.Homes {
		p.check(fs.WalkDir(os.DirFS(home), ".", func(path string, e fs.DirEntry, err error) error {
			if strings.Contains(path, "/jobs/") {
				p.Errorf("%s still has %s", name, path)
			}
			if err == nil && e.Type().IsRegular() && e.Name() != "infersweep" &&
				slices.ContainsFunc(secrets, func(s string) bool { return strings.Contains(p.read(filepath.Join(home, path)), s) }) {
				p.Errorf("%s has a secret in %s", name, path)
			}
			return err
		}))
	}
}

// links returns the project's processes of ssh.
func (p *project) links() (pids []int) {
	for pid, args := range p.processes() {
		if filepath.Base(args[0]) == "ssh" {
			pids = append(pids, pid)
		}
	}
	slices.Sort(pids)
	return pids
}

// gatedEngine starts once its host has the file ~/go.
const gatedEngine = "#!/bin/sh\nuntil [ -e ~/go ]; do sleep 0.05; done\nexec infersweep sim --ttft=5ms --tpot=2ms --listen=127.0.0.1:$1"

func TestRolesRunAcrossHostsThatShareNoDisk(t *testing.T) {
	parallel(t)
	const token = "hf_0123456789abcdef"
	p, hosts := newSSHProject(t, "", "gpu1", "gpu2")
	p.env = append(p.env, "HF_TOKEN="+token, "OPENAI_API_KEY=sk-0123456789abcdef")
	for name, home := range hosts.Homes {
		p.writeThere(home, "bin/nvidia-smi", strings.ReplaceAll(fourGPUs, "GPU-$n", "GPU-"+name+"-$n"))
	}
	p.write("tools/helper.sh", `say() { echo "on $(uname -n) with $CUDA_VISIBLE_DEVICES, token $HF_TOKEN, key '$OPENAI_API_KEY', $(ls "$INFERSWEEP_TEST" | wc -l) files of the project"; }`)
	p.write("tools/engine.sh", "#!/bin/sh\n. tools/helper.sh\nsay\nexec infersweep sim --ttft=5ms --tpot=2ms --listen=$1")
	p.add("key", "conc-list: [2, 4], prefill: {num-worker: 2, tp: 2, ep: 1, dp-attn: false}, decode: {num-worker: 1, tp: 4, ep: 1, dp-attn: false}", `
engine: [tools/engine.sh, "${host}:${port}", "${tp}"]
bench: {tokenizer: none}
roles:
  router:
    command: [test-router, "${host}:${port}"]
    args: [{each: prefill, args: ["http://${host}:${port}"]}, {each: decode, args: ["http://${host}:${port}"]}]`)
	p.contains(p.wait(p.start("sh", "-c", "infersweep doctor; true"), 0).stdout.String(), "2 machines", "4 × NVIDIA H100", "2 points in 1 job can start")

	run := p.start("infersweep", "run")
	p.await("the run's end", func() bool {
		for _, args := range p.processes() {
			if strings.Contains(strings.Join(args, " "), token) {
				t.Fatalf("a command line has the token: %v", args)
			}
		}
		return run.ended()
	})
	p.wait(run, 0)
	r := p.report(0, "runs", "show")
	p.states(r, "done 2")
	var logs string
	for _, log := range p.files("*/*[0-9].log") {
		logs += log
	}
	const rest = ", token [secret], key '', 0 files of the project"
	p.contains(logs, "on gpu1 with 0,1"+rest, "on gpu1 with 2,3"+rest, "on gpu2 with 0,1,2,3"+rest)
	for _, point := range r.Points {
		joules, _ := point.Metric("total_gpu_energy_j")
		seconds, _ := point.Metric("duration")
		gap := slices.ContainsFunc(point.PowerReasons, func(r model.Reason) bool { return r.Code == "sampling_gap_exceeded" })
		if math.Abs(joules-2*1000*seconds) > 0.01 && !gap || point.Node != "gpu1" {
			t.Errorf("%v J in %v s, from two hosts of 1000 W: %+v", joules, seconds, point)
		}
	}
	p.leftThere(hosts, token)
}

func TestJobsOnHostsOutliveTheRun(t *testing.T) {
	parallel(t)
	p, hosts := newSSHProject(t, "gpus-per-node: 2", "gpu1", "gpu2")
	p.write("engine", gatedEngine)
	for _, key := range []string{"a", "b", "c"} {
		p.add(key, "tp: 1, conc-list: [1]", "engine: [./engine, '${port}', "+key+"]\nbench: {tokenizer: none}")
	}
	run := p.start("infersweep", "run")
	p.await("two boots", func() bool {
		return strings.Count(run.stderr.String(), "booting") == 2 && strings.Count(run.stderr.String(), "queued") == 3 || run.ended()
	})
	run.kill()
	for _, home := range hosts.Homes {
		p.writeThere(home, "go", "")
	}
	// The third job was still waiting, and starts with nobody to see to it.
	p.await("the jobs' ends", func() bool { return len(p.processes()) == 0 })
	p.states(p.report(0, "runs", "show"), "done 1, done 1, done 1")
	before := p.results()
	r := p.report(0, "run", "--resume", "latest")
	goodResults(before).audit(p)
	if r.Jobs[0].Node != "gpu1" || r.Jobs[1].Node != "gpu2" || len(p.files("*/attempts/*")) > 0 {
		t.Errorf("the jobs are %+v", r.Jobs)
	}
	p.leftThere(hosts)
}

func TestARecordThatWasSwappedOnAHostIsMeasuredAgain(t *testing.T) {
	parallel(t)
	p, hosts := newSSHProject(t, "gpus-per-node: 2", "gpu1")
	p.write("engine", gatedEngine)
	p.add("a", "tp: 1, conc-list: [1, 2]", "engine: [./engine, '${port}']\nbench: {tokenizer: none, num-prompts: 4}")
	run := p.start("infersweep", "run")
	p.await("the boot", func() bool { return strings.Contains(run.stderr.String(), "booting") || run.ended() })
	run.kill()
	home := hosts.Homes["gpu1"]
	p.writeThere(home, "go", "")
	p.await("the job's end", func() bool { return len(p.processes()) == 0 })
	records, err := filepath.Glob(home + "/.cache/infersweep/remote/jobs/*/*/project/.infersweep/runs/*/jobs/*/*/result.json")
	if len(records) != 2 {
		t.Fatalf("the host has the records %v: %v", records, err)
	}
	first := p.read(records[0])
	p.writeThere("/", records[1], first)
	p.writeThere("/", filepath.Join(records[0], "../../unplanned/result.json"), first)

	r := p.report(0, "run", "--resume", "latest")
	if len(r.Points) != 2 || r.Points[0].Conc == r.Points[1].Conc {
		t.Errorf("the points are %+v", r.Points)
	}
	if events := fmt.Sprint(p.files("../events.jsonl")); !strings.Contains(events, "its conc is 1, and the plan's is 2") {
		t.Errorf("the events give no cause: %s", events)
	}
	p.leftThere(hosts)
}

func TestCancellingEndsJobsOnAHost(t *testing.T) {
	parallel(t)
	p, hosts := newSSHProject(t, "", "gpu1")
	p.addEndless("first")
	p.add("second", twoPoints, quick())
	run := p.start("infersweep", "run")
	p.await("a point of a job that still runs", func() bool { return len(p.results()) == 1 || run.ended() })
	for _, pid := range p.links() {
		p.check(syscall.Kill(pid, syscall.SIGKILL))
	}
	run.interrupt()
	p.wait(run, 1)
	p.states(p.report(0, "runs", "show"), "interrupted 1, interrupted 0")
	p.leftThere(hosts)
}

func TestTwoUsersOfAHostNeverShareAGPU(t *testing.T) {
	parallel(t)
	first, hosts := newSSHProject(t, "gpus-per-node: 2", "gpu1")
	second := newProject(t, first.env[len(first.env)-1]) // with the same ssh
	second.write("infersweep.yaml", "pools: {box: {executor: ssh, hosts: [gpu1], gpus-per-node: 2, pack: true, folder: ~/other}}")
	for _, p := range []*project{first, second} {
		p.write("engine", gatedEngine)
		p.add("key", "tp: 1, conc-list: [1]", "engine: [./engine, '${port}']\nbench: {tokenizer: none}")
	}
	holder := first.start("infersweep", "run")
	first.await("the boot", func() bool { return strings.Contains(holder.stderr.String(), "booting") || holder.ended() })
	waiter := second.start("infersweep", "run")
	second.await("word of the wait", func() bool { return strings.Contains(waiter.stderr.String(), "waiting") || waiter.ended() })
	second.contains(waiter.stderr.String(), fmt.Sprintf("in use by job 1-key of run %d", first.report(0, "runs", "show").ID))
	if workers := first.pids("worker"); len(workers) != 1 {
		t.Errorf("the host has the workers %v", workers)
	}
	first.writeThere(hosts.Homes["gpu1"], "go", "")
	first.wait(holder, 0)
	second.wait(waiter, 0)
}

func TestDataFromOutsideTheProjectReachesAHost(t *testing.T) {
	parallel(t)
	p, _ := newSSHProject(t, "", "gpu1")
	p.add("key", twoPoints, quick()+"eval: {max-tokens: 8}\nreplay: {duration: 1s, warmup-requests: 0}")
	p.write("infersweep.yaml", "pools: {'*': {executor: ssh, hosts: [gpu1]}}")
	p.write("configs/runners.yaml", "labels: {box: [gpu1], 'cluster:box': [gpu1]}\nhardware: {'cluster:box': {gpus-per-node: 2, available-cpu-dram-mib: 8000}}")
	p.write("configs/test-master.yaml", strings.NewReplacer("runner: box", "runner: 'cluster:box'", "scenarios: {",
		"scenarios: {agentic-coding: [{search-space: [{tp: 1, kv-offloading: none, conc-list: [1]}]}], ").Replace(p.configs))
	p.writeGrowingTrace("trace.jsonl")
	p.states(p.report(0, "run", "--scenario-type", "agentic-coding", "--trace", p.dir+"/trace.jsonl"), "done 1")

	p.write("configs/test-master.yaml", p.configs)
	p.withEvalData()
	r := p.report(1, "run", "--evals-only", "--eval-data", p.dir+"/data")
	p.states(r, "done 1")
	if len(r.Evals.Records[0].Tasks) != 1 {
		t.Errorf("the eval's record is %+v", r.Evals.Records[0])
	}
}

func TestWhatAHostLacksIsSaidBeforeAnythingStarts(t *testing.T) {
	parallel(t)
	p, hosts := newSSHProject(t, "gpus-per-node: 1", "gpu1", "gpu2")
	p.add("key", twoPoints, "engine: [no-such-engine, '${port}']\nbench: {tokenizer: none}")
	refusal := func(wants ...string) {
		t.Helper()
		p.contains(p.run(1, "run").stderr.String(), append(wants, "nothing was started")...)
	}
	refusal(`needs the program "no-such-engine" on gpu1`)

	p.writeThere(hosts.Homes["gpu1"], "bin/nvidia-smi", fourGPUs)
	p.writeThere(hosts.Homes["gpu2"], "bin/nvidia-smi", strings.ReplaceAll(fourGPUs, "H100", "H200"))
	refusal("give each kind of GPU a pool of its own")

	p.writeThere(hosts.Homes["gpu2"], "bin/uname", "#!/bin/sh\necho Linux riscv64")
	refusal("a build of infersweep for linux-riscv64", "GOARCH=riscv64 go build")

	p.check(os.WriteFile(hosts.KnownHosts, nil, 0o644))
	refusal("Host key verification failed", "make `ssh gpu1 true` work")
}

func TestAnEngineRunsInPodmanOnAHost(t *testing.T) {
	testbed.Slow(t)
	p := newProject(t)
	hosts := p.withHosts([]string{testbed.Podman(t)}, "gpu1")
	p.write("infersweep.yaml", "pools: {box: {executor: ssh, hosts: [gpu1], gpus-per-node: 1, container: podman, "+hostLibraries+"}}")
	p.addContained(testbed.Image, "")
	r := p.report(0, "run")
	p.states(r, "done 2")
	p.contains(p.read(r.Jobs[0].Log), "shell: busybox, token: [secret], mode: a, $b")
	home := hosts.Homes["gpu1"]
	kernels, _ := filepath.Glob(home + "/.cache/infersweep/remote/cache/compile-cache/*/kernel")
	if _, err := os.Stat(home + "/.cache/huggingface/hub/weights"); err != nil || len(kernels) != 1 || !strings.HasPrefix(r.Points[0].ImageDigest, "sha256:") {
		t.Errorf("Hub cache: %v; compile cache: %v; digest: %q", err, kernels, r.Points[0].ImageDigest)
	}
	p.leftThere(hosts, "hf_0123456789")

	p.write("infersweep.yaml", "pools: {box: {executor: ssh, hosts: [gpu1], gpus-per-node: 1}}")
	p.contains(p.run(0, "run", "--dry-run", "--format", "json").stdout.String(), `"runtime"`)
}

func TestNoKillOverSSHLosesOrDoublesAPoint(t *testing.T) {
	parallel(t)
	all := map[*project]testbed.SSHHosts{}
	killAtRandom(1, 20, []string{"run", "link", "agent", "link", "worker"}, func() *project {
		p, hosts := newSSHProject(t, "", "gpu1")
		all[p] = hosts
		return p
	})
	for p, hosts := range all {
		p.leftThere(hosts)
	}
}

func TestCPUBuildOverSSH(t *testing.T) {
	engine := realEngines[0]
	engine.run(t, func(p *project, _ realEngine) {
		hosts := p.withHosts([]string{"HF_HUB_CACHE=" + filepath.Join(testbed.EnginesDir(p.TB), "hub")}, "gpu1")
		p.run(0, "init", "--ssh", "gpu1", "--engine", engine.name, "--model", testbed.SmallModel, "--isl", "32", "--osl", "4")
		r := p.report(0, "run", "--conc", "1")
		p.states(r, "done 1")
		point := r.Points[0]
		p.trusted(point)
		if point.Node != "gpu1" || len(point.ModelRevision) != 40 || !strings.Contains(point.EngineVersion, engine.version) {
			p.Errorf("the record is %+v", point)
		}
		p.leftThere(hosts)
	})
}
