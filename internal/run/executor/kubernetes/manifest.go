package kubernetes

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/run/container"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/executor/kubernetes/depot"
	"github.com/infersweep/infersweep/internal/run/guard"
)

// The labels of what a run makes.
const (
	runLabel = "infersweep/run"
	// poolLabel is on all of a pool, depotLabel on its depot, and jobLabel on every try of a job.
	poolLabel  = "infersweep/pool"
	depotLabel = "infersweep/depot"
	jobLabel   = "infersweep/job"
	// tryLabel holds the name of the Job, on it and on its pods.
	tryLabel = "infersweep/try"
	// gpuHolderLabel is on the pods that run engines.
	gpuHolderLabel = "infersweep/engine"
	queueLabel     = "kueue.x-k8s.io/queue-name"
)

const (
	containerName = "main"
	// defaultImage has what a pod needs when its engine is this program: sh, wget and sha256sum.
	defaultImage = "busybox:1.37"
	hubCacheDir  = "/infersweep-hub"
	keyField     = "key"
)

// What a pod asks for with each GPU, if neither the pool nor the nodes say. It has no limit then.
const (
	defaultMilliCPUs = 100
	defaultMemoryMiB = 512
)

func runSelector(runID int64) string { return runLabel + "=" + strconv.FormatInt(runID, 10) }

func namePrefix(runID int64) string { return "infersweep-" + strconv.FormatInt(runID, 10) + "-" }

// labelValue turns a user's text into a short value that a label and a name may hold.
func labelValue(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text)))[:12] }

// A manifest is an object of the API, or a part of one.
type manifest = map[string]any

// A plan is what the manifests of one task are made from.
type plan struct {
	runID   int64
	task    executor.Task
	options Options
}

// depotFacts are what a job's manifest says of its depot.
type depotFacts struct {
	name, uid, address string
	// sha256 is the hash of the program, and arch its processor.
	sha256, arch string
}

func (p plan) image() string {
	if p.task.Image == container.NoImage || p.task.Image == "" {
		return cmp.Or(p.options.DefaultImage, defaultImage)
	}
	// Upstream's catalog writes some images as enroot takes them.
	return strings.Replace(p.task.Image, "#", "/", 1)
}

func (p plan) labels(name, label, value string) map[string]string {
	return map[string]string{
		"app.kubernetes.io/managed-by": "infersweep", runLabel: strconv.FormatInt(p.runID, 10), poolLabel: labelValue(p.task.Pool.Name),
		tryLabel: name, label: value,
	}
}

// podSpec returns what a depot's pod and a job's have in common, and its container.
func (p plan) podSpec(script string) (spec, main manifest) {
	main = manifest{
		"name": containerName, "image": p.image(), "command": []string{"sh", "-c", script},
		"terminationMessagePolicy": "FallbackToLogsOnError",
	}
	spec = manifest{
		"restartPolicy": "Never", "terminationGracePeriodSeconds": 5, "containers": []manifest{main},
		"automountServiceAccountToken": false,
		// A Service named vllm would set VLLM_PORT.
		"enableServiceLinks": false,
	}
	addVolume(spec, main, "infersweep", depot.Root, manifest{"emptyDir": manifest{}})
	selector := map[string]string{"kubernetes.io/os": "linux"}
	maps.Copy(selector, p.options.NodeSelector)
	spec["nodeSelector"] = selector
	if p.options.Tolerations != nil {
		spec["tolerations"] = p.options.Tolerations
	}
	for _, name := range p.options.PullSecrets {
		add(spec, "imagePullSecrets", manifest{"name": name})
	}
	return spec, main
}

// add appends to a list of a manifest.
func add(to manifest, field string, items ...manifest) {
	have, _ := to[field].([]manifest)
	to[field] = append(have, items...)
}

func addVolume(spec, main manifest, name, path string, source manifest) {
	source["name"] = name
	add(spec, "volumes", source)
	add(main, "volumeMounts", manifest{"name": name, "mountPath": path})
}

func variable(name, value string) manifest { return manifest{"name": name, "value": value} }

// hideGPUs is for a pod that asks for none. CUDA's images would see them all.
func hideGPUs() manifest { return variable("NVIDIA_VISIBLE_DEVICES", "void") }

// depotJob returns the Job of a pool's depot. It has the image of the first job
// that needs it, so a cluster has to reach no other.
func (p plan) depotJob(ctx context.Context, name string) ([]byte, error) {
	spec, main := p.podSpec(depot.AwaitScript)
	add(main, "env", hideGPUs())
	if p.options.Tolerations == nil {
		// A pod that asks for a GPU is given this toleration by the cluster.
		spec["tolerations"] = []manifest{{"key": p.gpuResource(), "operator": "Exists", "effect": "NoSchedule"}}
	}
	labels := p.labels(name, depotLabel, labelValue(p.task.Pool.Name))
	template := manifest{"spec": spec, "metadata": manifest{
		"labels":      labels,
		"annotations": manifest{"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "karpenter.sh/do-not-disrupt": "true"},
	}}
	job := manifest{
		"apiVersion": "batch/v1", "kind": "Job",
		"metadata": manifest{"name": name, "namespace": p.options.Namespace, "labels": labels},
		// A depot that has failed takes its jobs with it.
		"spec": manifest{"backoffLimit": 0, "ttlSecondsAfterFinished": 60, "template": template},
	}
	// The pool's patch holds for the depot too, less what is meant for an engine.
	own := manifest{"$patch": "replace", "requests": manifest{"cpu": "50m", "memory": "128Mi"}, "limits": manifest{"cpu": "1", "memory": "2Gi"}}
	if p.options.PodPatch == nil {
		delete(own, "$patch")
		main["resources"] = own
		return json.Marshal(job)
	}
	return p.patched(ctx, job, p.options.PodPatch, manifest{"spec": manifest{
		"hostNetwork": nil, "resourceClaims": nil, "containers": []manifest{{"name": containerName, "resources": own}},
	}})
}

// job returns the Job of one try of the task.
func (p plan) job(ctx context.Context, name string, d depotFacts) ([]byte, error) {
	spec, main := p.podSpec(depot.JoinScript)
	spec["activeDeadlineSeconds"] = max(1, int(p.task.TimeLimit.Seconds())) // from the pod's start, so not in a queue
	spec["affinity"] = p.affinity(name)
	if selector, ok := spec["nodeSelector"].(map[string]string); ok {
		selector["kubernetes.io/arch"] = d.arch
	}
	main["resources"] = p.resources()
	add(main, "env",
		variable(depot.AddressVariable, d.address), variable(depot.ProgramVariable, d.sha256), variable(depot.TryVariable, name),
		manifest{"name": depot.KeyVariable, "valueFrom": manifest{"secretKeyRef": manifest{"name": d.name, "key": keyField}}},
		manifest{"name": depot.OwnAddressVariable, "valueFrom": manifest{"fieldRef": manifest{"fieldPath": "status.podIP"}}},
		manifest{"name": guard.NodeVariable, "valueFrom": manifest{"fieldRef": manifest{"fieldPath": "spec.nodeName"}}})
	if p.task.GPUs == 0 {
		add(main, "env", hideGPUs())
	}
	p.addVolumes(spec, main)

	labels := p.labels(name, jobLabel, labelValue(p.task.Name))
	podLabels := maps.Clone(labels)
	podLabels[gpuHolderLabel] = "true"
	if p.options.Queue != "" {
		labels[queueLabel] = p.options.Queue
	}
	job := manifest{
		"apiVersion": "batch/v1", "kind": "Job",
		"metadata": manifest{
			"name": name, "namespace": p.options.Namespace, "labels": labels,
			"annotations": manifest{"infersweep/name": p.task.Name}, "ownerReferences": ownedBy(d),
		},
		"spec": manifest{
			// The sweep counts its own retries. A pod that gave its GPUs back is queued again.
			"backoffLimit": 0, "completionMode": "Indexed", "completions": p.task.Nodes, "parallelism": p.task.Nodes,
			"podFailurePolicy": manifest{"rules": []manifest{{
				"action": "Ignore", "onExitCodes": manifest{"containerName": containerName, "operator": "In", "values": []int{depot.ExitIncomplete}},
			}}},
			"template": manifest{"metadata": manifest{"labels": podLabels}, "spec": spec},
		},
	}
	if p.options.PodPatch == nil {
		return json.Marshal(job)
	}
	return p.patched(ctx, job, p.options.PodPatch)
}

func (p plan) addVolumes(spec, main manifest) {
	shared := manifest{"medium": "Memory"}
	if size := p.options.SharedMemoryMiB; size > 0 {
		shared["sizeLimit"] = fmt.Sprintf("%dMi", size)
	}
	addVolume(spec, main, "shared-memory", "/dev/shm", manifest{"emptyDir": shared})
	cache := manifest{"emptyDir": manifest{}}
	if name := p.options.HubCache; strings.HasPrefix(name, "/") {
		cache = manifest{"hostPath": manifest{"path": name, "type": "DirectoryOrCreate"}}
	} else if name != "" {
		cache = manifest{"persistentVolumeClaim": manifest{"claimName": name}}
	}
	addVolume(spec, main, "hub-cache", hubCacheDir, cache)
	add(main, "env", variable("HF_HUB_CACHE", hubCacheDir))
}

func (p plan) gpuResource() string { return p.options.gpuResource(p.task.Pool.Name) }

// resources sets no limit on CPUs, since a throttled load generator would time itself.
func (p plan) resources() manifest {
	shares, nodes := max(1, p.task.GPUs), p.task.Pool.Share
	memory := fmt.Sprintf("%dMi", shares*cmp.Or(p.options.MemoryMiBPerGPU, nodes.MemoryMiB, defaultMemoryMiB))
	requests := manifest{"cpu": fmt.Sprintf("%dm", shares*cmp.Or(p.options.MilliCPUsPerGPU, 1000*nodes.CPUs, defaultMilliCPUs)), "memory": memory}
	limits := manifest{}
	if p.options.MemoryMiBPerGPU > 0 {
		limits["memory"] = memory
	}
	if p.task.GPUs > 0 {
		limits[p.gpuResource()] = p.task.GPUs
	}
	return manifest{"requests": requests, "limits": limits}
}

// affinity keeps other jobs of ours off the node, unless the pool packs them.
func (p plan) affinity(name string) manifest {
	affinity := manifest{}
	if !p.task.Pool.Pack {
		others := []manifest{{"key": gpuHolderLabel, "operator": "Exists"}, {"key": tryLabel, "operator": "NotIn", "values": []string{name}}}
		affinity["podAntiAffinity"] = manifest{"requiredDuringSchedulingIgnoredDuringExecution": []manifest{
			{"topologyKey": "kubernetes.io/hostname", "labelSelector": manifest{"matchExpressions": others}},
		}}
	}
	if node := p.task.Pool.Node; node != "" {
		affinity["nodeAffinity"] = manifest{"requiredDuringSchedulingIgnoredDuringExecution": manifest{"nodeSelectorTerms": []manifest{
			{"matchFields": []manifest{{"key": "metadata.name", "operator": "In", "values": []string{node}}}},
		}}}
	}
	return affinity
}

func ownedBy(d depotFacts) []manifest {
	return []manifest{{"apiVersion": "batch/v1", "kind": "Job", "name": d.name, "uid": d.uid}}
}

// keySecret returns the Secret by which a depot and its jobs' pods know each other.
func keySecret(d depotFacts, key string) []byte {
	data, _ := json.Marshal(manifest{ // plain data
		"apiVersion": "v1", "kind": "Secret", "immutable": true, "stringData": manifest{keyField: key},
		"metadata": manifest{"name": d.name, "ownerReferences": ownedBy(d)},
	})
	return data
}

// patched merges patches into the pod of a Job, by Kubernetes' own rules. It asks no server.
func (p plan) patched(ctx context.Context, job manifest, patches ...any) ([]byte, error) {
	data, err := json.Marshal(job)
	if err != nil {
		return nil, err
	}
	for _, patch := range patches {
		whole, _ := json.Marshal(manifest{"spec": manifest{"template": patch}}) // plain data
		data, err = p.options.namespace().run(ctx, data, "patch", "--local", "--filename=-", "--type=strategic", "--output=json", "--patch="+string(whole))
		if err != nil {
			return nil, diag.WithFix(fmt.Errorf("apply the pod-patch: %w", err), "correct it in infersweep.yaml; our container is named %s", containerName)
		}
	}
	return data, nil
}
