package kubernetes

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/executor/remote"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
)

func poolOf(name, settings string) (executor.Pool, diag.List) {
	var faults diag.List
	options := readOptions(yamlnode.Parse("pool.yaml", []byte(settings), &faults).Fields())
	return executor.Pool{Name: name, Executor: Kind.Name}.WithOptions(options), faults
}

func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("missing %q in: %s", want, text)
		}
	}
}

// newTask returns a job of run 7, in a project of its own.
func newTask(tb testing.TB, name string, pool executor.Pool) executor.Task {
	tb.Helper()
	task := executor.Task{Name: name, Project: tb.TempDir(), Nodes: 1, GPUs: 1, Pool: pool}
	task.Dir = runfolder.JobDir(runfolder.RunDir(filepath.Join(task.Project, runfolder.RunsDir), 7), name)
	check(tb, errors.Join(os.MkdirAll(task.Dir, 0o755), os.WriteFile(runfolder.JobPath(task.Dir), []byte("{}"), 0o644)))
	return task
}

func TestAnotherProcessAttachesCollectsAndCleans(t *testing.T) {
	testbed.Slow(t)
	api, ctx := newFakeAPI(t), t.Context()
	pool, _ := poolOf("box", "namespace: bench")
	task := newTask(t, "1-a", pool)

	first := Kind.New(7, executor.Machine{}).(*cluster)
	defer first.Close()
	check(t, first.Stage(ctx, task))
	var err error
	task.Handle, err = first.Start(ctx, task)
	check(t, err)
	waiting, stop := context.WithCancelCause(ctx)
	task.Waiting = func(reason string) { stop(errors.New(reason)) }
	if _, err := first.Wait(waiting, task); err == nil || err.Error() != "a node (unschedulable): no GPU is free" {
		t.Errorf("the job waits for %v", err)
	}
	check(t, first.Collect(ctx, task))
	check(t, first.Close())

	check(t, os.WriteFile(runfolder.EngineLogPath(remote.AsStaged(api.depotRoot, task).Dir), []byte("booted"), 0o644))
	api.do(func() {
		api.put("pods", task.Handle, `{"phase": "Succeeded"}`)
		api.put("jobs", task.Handle, `{"conditions": [{"type": "Complete", "status": "True"}]}`)
	})
	second := Kind.New(7, executor.Machine{}).(*cluster)
	defer second.Close()
	if outcome, err := second.Wait(ctx, task); outcome != (executor.Outcome{}) || err != nil {
		t.Errorf("the job ended with %+v, %v", outcome, err)
	}
	check(t, second.Collect(ctx, task))
	if log, err := os.ReadFile(runfolder.EngineLogPath(task.Dir)); string(log) != "booted" {
		t.Errorf("the log came home as %q, %v", log, err)
	}
	check(t, second.Release(ctx, task))

	check(t, second.Stage(ctx, task))
	task.Handle, err = second.Start(ctx, task)
	check(t, errors.Join(err, second.Cancel(ctx, task)))
	task.Waiting = nil
	if outcome, _ := second.Wait(ctx, task); !strings.Contains(outcome.Problem, "deleted") {
		t.Errorf("a cancelled job ended with %+v", outcome)
	}
	api.do(func() {
		if len(api.objects["jobs"]) != 1 || len(api.labels) != 3 {
			t.Errorf("two tries should share a depot, and leave only that: %v are left of %v", api.objects["jobs"], api.labels)
		}
	})
	check(t, second.Clean(ctx, pool))
	api.do(func() {
		if len(api.objects["jobs"])+len(api.objects["pods"]) > 0 {
			t.Errorf("%v is left", api.objects)
		}
	})
}

func TestRightsAreCheckedBeforeAnythingStarts(t *testing.T) {
	api := newFakeAPI(t)
	pool, _ := poolOf("box", "namespace: bench")
	if found, err := Kind.New(0, executor.Machine{}).Describe(t.Context(), pool); found.GPUsPerNode != 8 || err != nil {
		t.Errorf("nodes that cannot be listed gave %+v, %v", found, err)
	}
	api.do(func() {
		api.rules = `{"apiGroups": ["", "batch"], "resources": ["*"], "verbs": ["get", "list", "watch", "create"]}`
	})
	_, err := Kind.New(0, executor.Machine{}).Describe(t.Context(), pool)
	if err == nil || err.Error() != "in namespace bench you may not deletecollection jobs" {
		t.Errorf("got %v", err)
	}
}

func TestTheGuideHasTheRole(t *testing.T) {
	guide, err := os.ReadFile(filepath.Join(testbed.Root(t), "docs/guides/kubernetes.md"))
	check(t, err)
	contains(t, string(guide), Role)
}

func TestBadSettingsAreRefused(t *testing.T) {
	for settings, want := range map[string]string{
		"namespace: a/../b":                       "not a name",
		"{namespace: a, memory-per-gpu: 64G}":     "not a size",
		"{namespace: a, cpus-per-gpu: 0}":         "not a number of CPUs",
		"{namespace: a, hub-cache: ./weights}":    "not a name",
		"{namespace: a, tolerations: {key: gpu}}": "wrong shape",
		"{namespace: a, container: docker}":       "already runs in",
		"{namespace: a, pod-patch: {spec: {containers: [{name: main, env: [{name: HF_TOKEN, value: hf_0123456789}]}]}}}": "holds a credential",
	} {
		_, faults := poolOf("box", settings)
		contains(t, faults.Text(), want)
	}
}

func TestAJobAsksForWhatItNeeds(t *testing.T) {
	for _, tc := range []struct {
		name, pool, settings string
		wants                []string
	}{
		{"by default", "h200", "namespace: a", []string{
			`"limits":{"nvidia.com/gpu":4}`, `"cpu":"400m"`, `"medium":"Memory"`, `"activeDeadlineSeconds":3600`, `"parallelism":2`,
			`"podAntiAffinity"`, `"image":"example.org/engine:1"`, `"values":["n7"]`,
		}},
		{"a pool's name gives the vendor", "mi355x", "namespace: a", []string{`"limits":{"amd.com/gpu":4}`}},
		{"as the pool says", "h200", `{namespace: a, cpus-per-gpu: 1.5, memory-per-gpu: 2Gi, shared-memory: 1Gi, queue: q, hub-cache: weights,
  pull-secrets: [login], node-selector: {zone: 1}, tolerations: [{key: k}]}`, []string{
			`"limits":{"memory":"8192Mi","nvidia.com/gpu":4}`, `"cpu":"6000m"`, `"sizeLimit":"1024Mi"`, `"kueue.x-k8s.io/queue-name":"q"`,
			`"claimName":"weights"`, `"imagePullSecrets":[{"name":"login"}]`, `"zone":"1"`, `"tolerations":[{"key":"k"}]`,
		}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			pool, faults := poolOf(tc.pool, tc.settings)
			pool.Node = "n7"
			task := executor.Task{Name: "1-a", Image: "example.org#engine:1", Nodes: 2, GPUs: 4, Pool: pool, TimeLimit: time.Hour, Env: map[string]string{"HF_TOKEN": "hf_x"}}
			both, err := manifests(t.Context(), task)
			check(t, errors.Join(err, faults.Err()))
			contains(t, string(both[1]), tc.wants...)
			if depot := string(both[0]); strings.Contains(depot, `/gpu":`) || strings.Contains(depot+string(both[1]), "hf_x") {
				t.Errorf("a depot with a GPU, or a secret: %s", both)
			}
		})
	}
}

func objectOf(t *testing.T, text string) *object {
	t.Helper()
	o := new(object)
	check(t, json.Unmarshal([]byte(text), o))
	return o
}

func TestAPodSaysWhyItFailed(t *testing.T) {
	main := func(state string) string {
		return `"containerStatuses": [{"name": "main", "image": "e:1", "state": ` + state + `}]`
	}
	for _, tc := range []struct {
		status, problem string
		retried         bool
	}{
		{main(`{"running": {}}`), "", false},
		{main(`{"terminated": {"exitCode": 75}}`), "", false},
		{main(`{"terminated": {"exitCode": 0, "reason": "OOMKilled"}}`), "OOMKilled", false},
		{main(`{"waiting": {"reason": "ErrImagePull", "message": "not found"}}`), "e:1 cannot be pulled: not found", false},
		{main(`{"waiting": {"reason": "ErrImagePull", "message": "429 Too Many Requests"}}`), "cannot be pulled", true},
		{main(`{"terminated": {"exitCode": 69, "message": "lost"}}`), "status 69: lost", true},
		{main(`{"terminated": {"exitCode": 1, "message": "mislabelled"}}`), "mislabelled", false},
		{`"conditions": [{"type": "DisruptionTarget", "status": "True", "message": "drained"}]`, "evicted: drained", true},
		{`"phase": "Failed", "reason": "Evicted", "message": "low on memory"`, "low on memory", true},
		{`"phase": "Failed", "reason": "DeadlineExceeded"`, "time limit", false},
	} {
		got := podFailure(objectOf(t, `{"status": {`+tc.status+`}}`), false)
		if (got == nil) != (tc.problem == "") || got != nil && (!strings.Contains(got.Problem, tc.problem) || got.Machine != tc.retried) {
			t.Errorf("%s gave %+v", tc.status, got)
		}
		if want := tc.problem == "OOMKilled" || strings.HasSuffix(tc.problem, "not found"); got != nil && got.Infeasible != want {
			t.Errorf("%s gave %+v, and should be infeasible: %v", tc.status, got, want)
		}
	}
}

func TestARefusalIsAwaitedOnlyIfItMayPass(t *testing.T) {
	for refusal, want := range map[string]bool{
		"exceeded quota: q, requested: nvidia.com/gpu=8, used: nvidia.com/gpu=4, limited: nvidia.com/gpu=8":     true,
		"exceeded quota: q, requested: cpu=500m,memory=2Gi, used: cpu=1,memory=0, limited: cpu=1,memory=1500Mi": false,
		"failed quota: q: must specify limits.cpu for: main":                                                    false,
		"violates PodSecurity":        false,
		"status unknown for quota: q": true,
	} {
		w := &watch{jobs: map[string]*watchedJob{}, listed: map[resource]bool{jobs: true, pods: true}}
		w.setJob(objectOf(t, `{"metadata": {"name": "j"}}`), false)
		w.setWarning(objectOf(t, `{"involvedObject": {"kind": "Job", "name": "j"}, "reason": "FailedCreate", "message": "pods j-1 is forbidden: `+refusal+`"}`))
		if s := w.look("j"); (s.outcome() == nil) != want || s.waitingFor() != "room in the namespace: "+refusal {
			t.Errorf("%s gave %+v, waiting for %s", refusal, s.outcome(), s.waitingFor())
		}
	}
}

func TestOneNameMeansOneImage(t *testing.T) {
	c := &cluster{imageIDs: map[string]string{}}
	with := func(digest string) sighting {
		return sighting{pods: []*object{objectOf(t, `{"status": {"containerStatuses": [{"name": "main", "image": "e:1", "imageID": "e@sha256:`+digest+`"}]}}`)}}
	}
	first, again, other := c.otherImage(with("aa")), c.otherImage(with("aa")), c.otherImage(with("bb"))
	if first != nil || again != nil || other == nil {
		t.Errorf("the images are %v", c.imageIDs)
	}
}

func TestNodesAreDescribed(t *testing.T) {
	node := func(resource, labels string) *object {
		return objectOf(t, `{"metadata": {"labels": {`+labels+`}}, "status": {"allocatable": {"cpu": "95500m", "memory": "1Ti", "`+resource+`": "8"}}}`)
	}
	h200 := node(nvidiaResource, `"nvidia.com/gpu.product": "NVIDIA-H200", "nvidia.com/gpu.memory": "143771"`)
	found, err := describeNodes([]*object{h200, h200, node("none", "")}, executor.Pool{}, Options{})
	share := executor.Share{CPUs: 5, MemoryMiB: 64 << 10, OfGPUs: 8}
	if m := found.Machine; err != nil || found.Nodes != 2 || found.Share != share || m.Name != "NVIDIA H200" || len(m.Devices) != 8 || m.MemoryMiB != 143771 {
		t.Errorf("got %+v, %v", found, err)
	}
	for want, nodes := range map[string][]*object{
		"different GPUs: NVIDIA H200, NVIDIA L4": {h200, node(nvidiaResource, `"nvidia.com/gpu.product": "NVIDIA-L4"`)},
		"shares each GPU":                        {node(nvidiaResource, `"nvidia.com/gpu.replicas": "4"`)},
		"offer amd.com/gpu":                      {node(amdResource, "")},
	} {
		if _, err := describeNodes(nodes, executor.Pool{}, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzRefusal(f *testing.F) {
	f.Add("exceeded quota: q, requested: cpu=500m,memory=2Gi, used: cpu=1, limited: cpu=1e3")
	f.Fuzz(func(t *testing.T, text string) {
		mayPass(text)
		if amount := quantity(text); amount < 0 {
			t.Errorf("%q is %v", text, amount)
		}
	})
}
