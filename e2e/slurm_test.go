package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/infersweep/infersweep/internal/testbed"
)

func newSlurmProject(tb testing.TB, cluster, pool string) *project {
	tb.Helper()
	p := newProject(tb, cluster)
	p.write("infersweep.yaml", "pools: {box: {executor: slurm, "+pool+"}}")
	return p
}

// queue returns the ids of the jobs that have not ended.
func (p *project) queue() []string {
	p.Helper()
	return strings.Fields(p.wait(p.start("squeue", "-h", "-o", "%i"), 0).stdout.String())
}

func TestSlurm(t *testing.T) {
	parallel(t)
	cluster := testbed.Slurm(t)

	t.Run("jobs outlive the run, which attaches again", func(t *testing.T) {
		p := newSlurmProject(t, cluster, "partition: main")
		p.write("engine", "#!/bin/sh\nuntil [ -e go ]; do sleep 0.1; done\nexec infersweep sim --ttft=5ms --tpot=2ms --listen=127.0.0.1:$1")
		for _, key := range []string{"a", "b"} {
			p.add(key, "tp: 4, conc-list: [1, 2]", "engine: [./engine, '${port}', '${tp}']\nbench: {tokenizer: none}")
		}
		run := p.start("infersweep", "run")
		p.await("two engines", func() bool { return len(p.pids("guard")) == 2 })
		before := p.queue()
		p.check(run.Process.Kill())
		resumed := p.start("infersweep", "run", "--resume", "latest")
		p.await("the resume", func() bool { return strings.Contains(resumed.stderr.String(), "booting") })
		p.write("go", "")
		p.wait(resumed, 0)
		r := p.report(0, "runs", "show")
		p.states(r, "done 2, done 2")
		if !slices.Contains(before, r.Jobs[0].Handle) || !slices.Contains(before, r.Jobs[1].Handle) || r.Points[0].Node == r.Points[2].Node {
			t.Errorf("jobs %v became %+v", before, r.Jobs)
		}
	})

	t.Run("Ctrl-C cancels our jobs and no others", func(t *testing.T) {
		p := newSlurmProject(t, cluster, "")
		p.addEndless("key")
		run := p.start("infersweep", "run")
		p.await("a point", func() bool { return len(p.results()) == 1 })
		name := fmt.Sprint("infersweep-", p.report(0, "runs", "show").ID)
		namesake := strings.TrimSpace(p.wait(p.start("sbatch", "--parsable", "--hold", "--job-name="+name, "--wrap=true"), 0).stdout.String())
		run.interrupt()
		p.wait(run, 1)
		if !slices.Equal(p.queue(), []string{namesake}) {
			t.Errorf("the queue holds %v, want only %s", p.queue(), namesake)
		}
		p.wait(p.start("scancel", namesake), 0)
		p.states(p.report(0, "runs", "show"), "interrupted 1")
	})

	t.Run("a job has its share of the node's CPUs and memory", func(t *testing.T) {
		for pool, want := range map[string]string{"": "16 CPUs", "pack: true": "8 CPUs, 1800 MB"} {
			p := newSlurmProject(t, cluster, pool)
			p.write("engine", `#!/bin/sh
echo "$SLURM_CPUS_ON_NODE CPUs, $SLURM_MEM_PER_NODE MB"
exec infersweep sim --ttft=5ms --tpot=2ms --listen=127.0.0.1:$1`)
			p.add("key", "tp: 4, conc-list: [1]", "engine: [./engine, '${port}', '${tp}']\nbench: {tokenizer: none}")
			p.contains(p.read(p.report(0, "run").Jobs[0].Log), want)
		}
	})

	t.Run("nodes with another processor are found before anything starts", func(t *testing.T) {
		p := newSlurmProject(t, cluster, "")
		p.write("bin/scontrol", "#!/bin/sh\nfor n in 1 2 3 4; do echo NodeName=n$n Arch=riscv64; done")
		p.env = append(p.env, "PATH="+filepath.Join(p.dir, "bin")+":"+os.Getenv("PATH"))
		p.add("key", twoPoints, quick())
		p.contains(p.run(1, "run").stderr.String(), "are riscv64", "GOARCH=riscv64 go build", "[other-processor]", "nothing was started")
	})

	t.Run("what the cluster cannot hold is never submitted", func(t *testing.T) {
		p := newSlurmProject(t, cluster, "")
		p.add("wide", "tp: 16, conc-list: [1]", quick())
		p.contains(p.run(1, "run").stderr.String(), "up to 1 node with 16 GPUs each, and the pool has 4 with 8", "nothing was started")
		p.write("infersweep.yaml", "pools: {box: {executor: slurm, partition: mian}}")
		p.contains(p.run(1, "run").stderr.String(), `no partition "mian"`)
	})

	t.Run("prefill and decode workers are spread over nodes behind a router", func(t *testing.T) {
		p := newSlurmProject(t, cluster, "")
		p.write("engine", `#!/bin/sh
echo "on $SLURMD_NODENAME with $CUDA_VISIBLE_DEVICES"
[ -e stuck ] && [ "$CUDA_VISIBLE_DEVICES" = 4,5,6,7 ] && fault=--fault=never-ready
exec infersweep sim --ttft=5ms --tpot=2ms --listen=$1 $fault`)
		p.add("key", "conc-list: [2, 4], prefill: {num-worker: 2, tp: 4, ep: 1, dp-attn: false}, decode: {num-worker: 2, tp: 8, ep: 1, dp-attn: false}", `
engine: [./engine, "${host}:${port}", "${tp}"]
bench: {tokenizer: none}
roles:
  router:
    command: [test-router, "${host}:${port}"]
    args: [{each: prefill, args: ["http://${host}:${port}"]}, {each: decode, args: ["http://${host}:${port}"]}]`)
		r := p.report(0, "run")
		p.states(r, "done 2")
		if point := r.Points[0]; point.GPUs != 24 || point.Prefill.GPUs != 8 || len(point.Launch.Processes) != 3 {
			t.Errorf("the record is %+v", point)
		}
		nodes, devices := map[string]int{}, []string{}
		logs := p.files("*/*[0-9].log")
		for _, path := range slices.Sorted(maps.Keys(logs)) {
			words := strings.Fields(logs[path])
			nodes[words[1]]++
			devices = append(devices, words[3])
		}
		const all = "0,1,2,3,4,5,6,7"
		if len(nodes) != 3 || !slices.Equal(devices, []string{all, all, "0,1,2,3", "4,5,6,7"}) {
			t.Errorf("the workers ran on %v with %v", nodes, devices)
		}

		p.write("stuck", "")
		r = p.report(1, "run", "--boot-timeout", "15s")
		if cause := r.Jobs[0].Cause.Message; !strings.HasPrefix(cause, "prefill1 on n") || strings.Contains(cause, "decode") {
			t.Errorf("the cause does not name who is missing: %s", cause)
		}
	})
}

// router is the program test-router: it listens at its first argument, and
// deals requests to the URLs that follow. All must be healthy when it starts.
func router() {
	var proxies []*httputil.ReverseProxy
	for _, arg := range os.Args[2:] {
		target, _ := url.Parse(arg)
		response, err := http.Get(arg + "/health")
		if err != nil || response.Body.Close() != nil || response.StatusCode != http.StatusOK {
			fmt.Println("not ready:", arg, err)
			os.Exit(1)
		}
		proxies = append(proxies, httputil.NewSingleHostReverseProxy(target))
	}
	var turn atomic.Int64
	fmt.Println(http.ListenAndServe(os.Args[1], http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).EnableFullDuplex()
		proxies[int(turn.Add(1))%len(proxies)].ServeHTTP(w, r)
	})))
}
