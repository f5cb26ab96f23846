package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/run/executor/kubernetes"
	"github.com/infersweep/infersweep/internal/testbed"
)

// hostLibrariesInPods lets a test binary that is not static run in the test image. A data race ends it.
const hostLibrariesInPods = `pod-patch: {spec: {
  volumes: [{name: lib, hostPath: {path: /lib}}, {name: lib64, hostPath: {path: /lib64}}],
  containers: [{name: main, env: [{name: GORACE, value: atexit_sleep_ms=0 halt_on_error=1}],
    volumeMounts: [{name: lib, mountPath: /lib, readOnly: true}, {name: lib64, mountPath: /lib64, readOnly: true}]}]}}`

// A kubeProject has a namespace of its own, in which its user has the shipped Role and no other right.
type kubeProject struct {
	*project
	cluster   *testbed.Cluster
	namespace string
}

var namespaces atomic.Int64

func newKubeProject(tb testing.TB, cluster *testbed.Cluster, pool string) kubeProject {
	tb.Helper()
	p := newNamespace(tb, cluster, fmt.Sprint("bench-", namespaces.Add(1)))
	p.setPool(pool)
	return p
}

func newNamespace(tb testing.TB, cluster *testbed.Cluster, name string) kubeProject {
	tb.Helper()
	p := kubeProject{newProject(tb, cluster.Env...), cluster, name}
	p.create(fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: %s}}
---
%s
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: user},
  roleRef: {kind: Role, name: infersweep}, subjects: [{kind: User, name: user}]}`, p.namespace, kubernetes.Role))
	return p
}

func (p kubeProject) setPool(pool string) {
	p.write("infersweep.yaml", fmt.Sprintf("pools: {box: {executor: kubernetes, namespace: %s, default-image: '%s', cpus-per-gpu: 0.01,\n  %s,\n  %s}}",
		p.namespace, testbed.Image, hostLibrariesInPods, pool))
}

func (p kubeProject) create(manifests string) {
	p.Helper()
	_, err := p.cluster.Admin("---\n"+manifests, "create", "--namespace", p.namespace, "--validate=false", "--filename=-")
	p.check(err)
}

func (p kubeProject) admin(args ...string) string {
	p.Helper()
	out, err := p.cluster.Admin("", append([]string{"--namespace", p.namespace}, args...)...)
	p.check(err)
	return out
}

// awaitCluster is await for a question that costs a call of kubectl.
func (p kubeProject) awaitCluster(what string, ready func(out string) bool, args ...string) {
	p.Helper()
	p.await(what, func() bool {
		out, err := p.cluster.Admin("", append([]string{"--namespace", p.namespace}, args...)...)
		if err == nil && ready(out) {
			return true
		}
		time.Sleep(500 * time.Millisecond)
		return false
	})
}

func (p kubeProject) awaitNothingLeft() {
	p.Helper()
	p.awaitCluster("the namespace to be empty", func(out string) bool { return out == "" }, "get", "jobs,pods,secrets", "--output=name")
}

// awaitMessage fails if the command ends without having said text.
func (p *project) awaitMessage(c *call, text string) {
	p.Helper()
	p.await(text, func() bool { return strings.Contains(c.stderr.String(), text) || c.ended() })
	p.contains(c.stderr.String(), text)
}

const (
	enginePods = "--selector=infersweep/engine"
	// scriptedSim is a recipe whose engine is the project's script, with this program, an address and the GPUs.
	scriptedSim = "engine: [./engine, '${infersweep}', '${host}:${port}', '${tp}']\nbench: {tokenizer: none}\n"
	startSim    = `exec "$1" sim --ttft=5ms --tpot=2ms --listen=$2`
)

func TestKubernetes(t *testing.T) {
	parallel(t)
	cluster := testbed.Kubernetes(t)
	// These share the cluster side by side. The kills come after them, since they stop its API server.
	t.Run("with only the Role", func(t *testing.T) {
		for name, test := range map[string]func(*testing.T, *testbed.Cluster){
			"jobs start and end while the run is away":        testJobsGoOnAlone,
			"roles are spread over pods":                      testRolesAcrossPods,
			"a job that waits says why, and can be cancelled": testCausesOfWaiting,
			"a job that fails says why":                       testCausesOfFailure,
			"the guide can be followed":                       testKubernetesGuide,
			"an eval gets its data":                           testEvalInPod,
			"an eviction is retried":                          testEviction,
			"nothing starts without the rights":               testRightsAndDryRun,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(t, cluster)
			})
		}
	})
	t.Run("no kill loses or doubles a point", func(t *testing.T) { testKubernetesKills(t, cluster) })
}

func testJobsGoOnAlone(t *testing.T, cluster *testbed.Cluster) {
	const token = "hf_0123456789"
	cache := t.TempDir()
	p := newKubeProject(t, cluster, "hub-cache: '"+cache+"'")
	p.env = append(p.env, "HF_TOKEN="+token)
	p.write("engine", `#!/bin/sh
echo "shell: $(readlink /bin/sh), token: $HF_TOKEN, shared memory: $(stat -fc %T /dev/shm)"
until [ -e "$HF_HUB_CACHE/go" ]; do sleep 0.1; done
`+startSim)
	for _, key := range []string{"a", "b"} {
		p.add(key, "tp: 2, conc-list: [1, 2]", scriptedSim)
	}
	run := p.start("infersweep", "run")
	p.awaitMessage(run, "booting")
	p.awaitMessage(run, "anti-affinity") // the second job may not share the node
	run.kill()
	before := p.admin("get", "jobs,pods,secrets", "--output=yaml")
	p.contains(before, `nvidia.com/gpu: "2"`, "activeDeadlineSeconds")
	if strings.Contains(before, token) {
		t.Error("the token is in a manifest")
	}

	p.check(os.WriteFile(filepath.Join(cache, "go"), nil, 0o644))
	p.awaitCluster("both jobs to free their GPUs", func(out string) bool { return out == "Succeeded Succeeded" },
		"get", "pods", enginePods, "--output=jsonpath={.items[*].status.phase}")
	r := p.report(0, "run", "--resume", "latest")
	p.states(r, "done 2, done 2")
	p.contains(before, r.Jobs[0].Handle, r.Jobs[1].Handle)
	p.contains(p.read(r.Jobs[0].Log), "shell: busybox, token: [secret], shared memory: tmpfs")
	if node := r.Points[0].Node; node != "n1" {
		t.Errorf("the point was measured on %q", node)
	}
	p.awaitNothingLeft()
}

// addRoles gives the project a config that takes three pods of two GPUs.
func (p kubeProject) addRoles() {
	p.write("engine", "#!/bin/sh\necho \"in $(hostname)\"\n"+startSim)
	p.write("router", "#!/bin/sh\nln -s \"$1\" /tmp/test-router\nshift\nexec /tmp/test-router \"$@\"")
	p.add("key", "conc-list: [2, 4], prefill: {num-worker: 2, tp: 1, ep: 1, dp-attn: false}, decode: {num-worker: 2, tp: 2, ep: 1, dp-attn: false}", scriptedSim+`
roles:
  router:
    command: [./router, "${infersweep}", "${host}:${port}"]
    args: [{each: prefill, args: ["http://${host}:${port}"]}, {each: decode, args: ["http://${host}:${port}"]}]`)
}

func testRolesAcrossPods(t *testing.T, cluster *testbed.Cluster) {
	p := newKubeProject(t, cluster, "gpus-per-node: 2, gather-seconds: 2")
	p.addRoles()
	p.create("{apiVersion: v1, kind: ResourceQuota, metadata: {name: gpus}, spec: {hard: {requests.nvidia.com/gpu: 2}}}")
	run := p.start("infersweep", "run")
	p.awaitMessage(run, "only 1 of the job's 3 pods had started after 2s, so this one gives its GPUs back")
	run.interrupt()
	p.wait(run, 1)

	p.admin("delete", "resourcequota", "gpus")
	p.setPool("gpus-per-node: 2")
	r := p.report(0, "run")
	p.states(r, "done 2")
	logs := p.files("*/*[0-9].log")
	pods := map[string]bool{}
	for _, log := range logs {
		pods[strings.Fields(log)[1]] = true
	}
	if len(logs) != 4 || len(pods) != 3 || r.Points[0].GPUs != 6 {
		t.Errorf("%d workers with %d GPUs ran in %v", len(logs), r.Points[0].GPUs, pods)
	}
	p.awaitNothingLeft()
}

func testCausesOfWaiting(t *testing.T, cluster *testbed.Cluster) {
	p := newKubeProject(t, cluster, "node-selector: {gpu: none-such}")
	p.add("key", twoPoints, quick())
	run := p.start("infersweep", "run")
	p.awaitMessage(run, "a node (unschedulable): 0/1 nodes are available: 1 node(s) didn't match Pod's node affinity/selector")
	run.kill()
	p.wait(run, -1)
	p.run(0, "runs", "cancel", "latest")
	p.awaitNothingLeft()

	p.setPool("")
	p.create(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: other}, spec: {terminationGracePeriodSeconds: 0,
  containers: [{name: a, image: '%s', resources: {limits: {nvidia.com/gpu: 2}}}]}}
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: gpus}, spec: {hard: {requests.nvidia.com/gpu: 2}}}`, testbed.Image))
	p.add("large", "tp: 4, conc-list: [1]", quick())
	run = p.start("infersweep", "run")
	p.awaitMessage(run, "waiting for room in the namespace: exceeded quota: gpus, requested: requests.nvidia.com/gpu=1")
	p.awaitMessage(run, "failed: the cluster refuses the pod: exceeded quota: gpus, requested: requests.nvidia.com/gpu=4")
	p.admin("delete", "pod", "other")
	p.wait(run, 1)
	p.states(p.report(0, "runs", "show"), "done 2, failed 0")
	p.awaitNothingLeft()
}

func testCausesOfFailure(t *testing.T, cluster *testbed.Cluster) {
	p := newKubeProject(t, cluster, "memory-per-gpu: 1Gi, pack: true")
	p.write("engine", "#!/bin/sh\nexec dd if=/dev/zero of=/dev/null bs=2047M count=1")
	p.add("absent1", twoPoints, quick())
	p.add("greedy", twoPoints, scriptedSim)
	p.add("absent2", twoPoints, quick())
	// The first image fails the depot, and the last one a job's own pod.
	configs := strings.NewReplacer("absent1: {image: none", "absent1: {image: 'localhost/absent:1'", "absent2: {image: none", "absent2: {image: 'localhost/absent:2'")
	p.write("configs/test-master.yaml", configs.Replace(p.configs))
	r := p.report(1, "run")
	p.states(r, "failed 0, failed 0, failed 0")
	var causes []string
	for _, job := range r.Jobs {
		causes = append(causes, job.Cause.Message+": "+job.Cause.Fix)
	}
	p.contains(strings.Join(causes, "\n"), "localhost/absent:1 cannot be pulled", "localhost/absent:2 cannot be pulled", "pull-secrets", "(OOMKilled): raise the pool's memory-per-gpu")
	p.awaitNothingLeft()
}

func testEvalInPod(t *testing.T, cluster *testbed.Cluster) {
	p := newKubeProject(t, cluster, "")
	p.add("key", twoPoints, quick()+"eval: {max-tokens: 8}")
	p.runEval()
	p.awaitNothingLeft()
}

func testEviction(t *testing.T, cluster *testbed.Cluster) {
	p := newKubeProject(t, cluster, "")
	p.addEndless("key")
	run := p.start("infersweep", "run")
	p.await("a point", func() bool { return len(p.results()) == 1 || run.ended() })
	first := p.results()
	pod := p.admin("get", "pods", enginePods, "--output=jsonpath={.items[0].metadata.name}")
	_, err := cluster.Admin(fmt.Sprintf(`{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": %q}}`, pod),
		"create", "--raw", "/api/v1/namespaces/"+p.namespace+"/pods/"+pod+"/eviction", "--filename=-")
	p.check(err)
	p.awaitMessage(run, "the pod was evicted")
	p.await("the second boot", func() bool { return len(p.files("*/attempts/*engine.log")) > 0 || run.ended() })
	run.interrupt()
	<-run.done
	for path, text := range first {
		if p.read(path) != text {
			t.Errorf("%s was measured again", path)
		}
	}
	if len(p.files("*/attempts/*engine.log")) == 0 {
		t.Errorf("the job was not tried again:\n%s", &run.stderr)
	}
	p.awaitNothingLeft()
}

func testRightsAndDryRun(t *testing.T, cluster *testbed.Cluster) {
	p := newKubeProject(t, cluster, "queue: team, pull-secrets: [registry], hub-cache: weights, shared-memory: 8Gi, tolerations: [{key: gpu, operator: Exists}]")
	p.add("key", twoPoints, quick())
	plan := p.run(0, "run", "--dry-run").stdout.String()
	p.contains(plan, "kueue.x-k8s.io/queue-name: team", "claimName: weights", "sizeLimit: 8192Mi", "name: registry", "key: gpu", "path: /lib64")
	_, manifests, _ := strings.Cut(plan, "---\n")
	manifests, _, _ = strings.Cut(manifests, "...\n")
	if out, err := cluster.Admin(manifests, "create", "--dry-run=server", "--filename=-"); strings.Count(out, "job.batch/") != 2 {
		t.Errorf("the cluster takes the manifests as %q, %v", out, err)
	}
	p.contains(p.run(0, "doctor").stdout.String(), "2 points in 1 job can start")

	p.admin("delete", "rolebinding", "user")
	p.await("the right to go", func() bool {
		doctor := p.start("infersweep", "doctor")
		<-doctor.done
		return strings.Contains(doctor.stdout.String(), "you may not create jobs")
	})
	p.contains(p.run(1, "run").stderr.String(), "you may not create jobs", "nothing was started")
	p.awaitNothingLeft()
}

func testKubernetesGuide(t *testing.T, cluster *testbed.Cluster) {
	p := newNamespace(t, cluster, "bench")
	script := shellBlock.FindStringSubmatch(p.read("../docs/guides/kubernetes.md"))[1]
	p.contains(p.wait(p.start("sh", "-ec", script), 0).stdout.String(), "you may not list the nodes", "can start", "kind: Job")
}

func testKubernetesKills(t *testing.T, cluster *testbed.Cluster) {
	p, seen, random := newKubeProject(t, cluster, "pack: true"), goodResults{}, rand.New(rand.NewPCG(1, 2))
	const points = 24
	for _, key := range []string{"a", "b"} {
		p.add(key, "tp: 1, conc-list: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]", strings.Replace(quick(), "2ms", "30ms", 1))
	}
	victims := []string{"run", "link", "engine", "depot", "run", "engine"}
	random.Shuffle(len(victims), func(i, j int) { victims[i], victims[j] = victims[j], victims[i] })
	victims = append(victims, "API server") // last, since the jobs may well finish while it is away
	run := p.start("infersweep", "run", "--retries=9")
	for _, victim := range victims {
		// Each kill waits for one more point, so the sweep has got over the one before.
		before := len(seen)
		p.await("a point before the kill of the "+victim, func() bool {
			seen.audit(p.project)
			return len(seen) > before || len(seen) == points || run.ended()
		})
		if run.ended() {
			break
		}
		time.Sleep(time.Duration(random.IntN(500)) * time.Millisecond)
		t.Logf("killing the %s at %d points", victim, len(seen))
		p.kill(victim, run, random)
		if victim == "run" {
			<-run.done
			run = p.start("infersweep", "run", "--resume", "latest", "--retries=9")
		}
	}
	p.wait(run, 0)
	seen.complete(p.project, points)
	p.awaitNothingLeft()
}

func (p kubeProject) kill(victim string, run *call, random *rand.Rand) {
	switch victim {
	case "run":
		run.kill()
	case "link":
		for pid, args := range p.processes() {
			if slices.Contains(args, "--namespace="+p.namespace) {
				_ = syscall.Kill(pid, syscall.SIGKILL) // it may have ended
			}
		}
	case "API server":
		p.check(p.cluster.KillAPIServer())
	default:
		var pods []string
		p.awaitCluster("the list of pods", func(out string) bool {
			pods = strings.Fields(out)
			return true
		}, "get", "pods", "--selector=infersweep/"+victim, "--output=name")
		if len(pods) > 0 {
			p.admin("delete", "--wait=false", "--ignore-not-found", pods[random.IntN(len(pods))])
		}
	}
}
