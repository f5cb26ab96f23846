package kubernetes

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/fit"
)

// Options are the settings of a pool on Kubernetes.
type Options struct {
	Context   string `json:"context,omitempty"`
	Namespace string `json:"namespace"`

	NodeSelector map[string]string `json:"node_selector,omitempty"`
	// Tolerations and PodPatch are written as Kubernetes has them.
	Tolerations json.RawMessage `json:"tolerations,omitempty"`
	PodPatch    json.RawMessage `json:"pod_patch,omitempty"`
	// Queue names a LocalQueue of Kueue.
	Queue string `json:"queue,omitempty"`
	// HubCache names a volume claim, or with a leading slash a folder on each node.
	HubCache    string   `json:"hub_cache,omitempty"`
	PullSecrets []string `json:"pull_secrets,omitempty"`
	// DefaultImage is the image of a config that names none.
	DefaultImage string `json:"default_image,omitempty"`

	GPUResource     string `json:"gpu_resource,omitempty"`
	MilliCPUsPerGPU int    `json:"millicpus_per_gpu,omitempty"`
	MemoryMiBPerGPU int    `json:"memory_mib_per_gpu,omitempty"`
	SharedMemoryMiB int    `json:"shared_memory_mib,omitempty"`
	// GatherSeconds is how long a pod holds its GPUs for the other pods of its job.
	GatherSeconds int `json:"gather_s,omitempty"`
}

// The resources by which the vendors' device plugins offer GPUs.
const (
	nvidiaResource = "nvidia.com/gpu"
	amdResource    = "amd.com/gpu"
)

var settingNames = []string{
	"context", "namespace", "node-selector", "tolerations", "pod-patch", "queue", "hub-cache", "pull-secrets", "default-image",
	"gpu-resource", "cpus-per-gpu", "memory-per-gpu", "shared-memory", "gather-seconds",
}

var (
	namespacePattern = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`)
	namePattern      = regexp.MustCompile(`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`)
	sizePattern      = regexp.MustCompile(`^([1-9]\d{0,5})([MGT])i$`)
)

func readOptions(f *yamlnode.Fields) any {
	o := Options{
		Context:         f.Get("context").Scalar(),
		Namespace:       readName(f.Need("namespace"), namespacePattern),
		Queue:           readName(f.Get("queue"), namePattern),
		DefaultImage:    f.Get("default-image").Text(),
		GPUResource:     f.Get("gpu-resource").OneOf(nvidiaResource, amdResource),
		MilliCPUsPerGPU: readMilliCPUs(f.Get("cpus-per-gpu")),
		MemoryMiBPerGPU: readMiB(f.Get("memory-per-gpu")),
		SharedMemoryMiB: readMiB(f.Get("shared-memory")),
		GatherSeconds:   f.Get("gather-seconds").IntIn(1, 24*60*60),
		Tolerations:     readVerbatim(f.Get("tolerations"), yamlnode.List, "write a list, as in a pod's spec"),
		PodPatch:        readVerbatim(f.Get("pod-patch"), yamlnode.Mapping, "write a part of a pod, such as {spec: {runtimeClassName: nvidia}}"),
	}
	for _, pair := range f.Get("node-selector").Pairs() {
		if o.NodeSelector == nil {
			o.NodeSelector = map[string]string{}
		}
		o.NodeSelector[pair.Key.Scalar()] = pair.Value.Scalar()
	}
	for _, item := range f.Get("pull-secrets").Items() {
		o.PullSecrets = append(o.PullSecrets, readName(item, namePattern))
	}
	cache := f.Get("hub-cache")
	o.HubCache = cache.Scalar()
	if !strings.HasPrefix(o.HubCache, "/") {
		readName(cache, namePattern)
	}
	if runtime := f.Get("container"); runtime != nil {
		runtime.Fail("bad-option", "a job on Kubernetes already runs in its config's image", "remove this; pod-patch can add volumes")
	}
	return o
}

func readName(node *yamlnode.Node, pattern *regexp.Regexp) string {
	name := node.Scalar()
	if node != nil && !pattern.MatchString(name) {
		node.Fail("bad-value", "this is not a name that Kubernetes takes", "use lower-case letters, digits and hyphens")
	}
	return name
}

func readMilliCPUs(node *yamlnode.Node) int {
	cpus := node.Float()
	if node != nil && (cpus < 0.001 || cpus > 1024) {
		node.Fail("bad-value", "this is not a number of CPUs", "write it like 12 or 0.5")
		return 0
	}
	return int(cpus*1000 + 0.5)
}

func readMiB(node *yamlnode.Node) int {
	if node == nil {
		return 0
	}
	m := sizePattern.FindStringSubmatch(node.Scalar())
	if m == nil {
		node.Fail("bad-value", "this is not a size", "write it like 64Gi or 512Mi")
		return 0
	}
	n, _ := strconv.Atoi(m[1]) // the pattern has only digits
	return n << (10 * strings.Index("MGT", m[2]))
}

// readVerbatim returns a value that goes into manifests as it is. The API server checks its fields.
func readVerbatim(node *yamlnode.Node, kind yamlnode.Kind, fix string) json.RawMessage {
	if node == nil {
		return nil
	}
	if node.Kind() != kind {
		node.Fail("bad-value", node.Name()+" has the wrong shape", fix)
		return nil
	}
	if statesCredential(node) {
		node.Fail("secret-in-manifest", node.Name()+" holds a credential, which would be in every manifest", "export it in the shell that starts the run, or refer to a Secret with valueFrom")
	}
	data, _ := json.Marshal(node.Value()) // plain data
	return data
}

// statesCredential looks for the way in which a pod sets a variable: {name: HF_TOKEN, value: ...}.
func statesCredential(node *yamlnode.Node) bool {
	var children []*yamlnode.Node
	switch node.Kind() {
	case yamlnode.List:
		children = node.Items()
	case yamlnode.Mapping:
		name, value := node.Lookup("name"), node.Lookup("value")
		if name.Kind() == yamlnode.String && value.Kind() == yamlnode.String && secret.Is(name.Str(), value.Str()) {
			return true
		}
		for _, pair := range node.Pairs() {
			children = append(children, pair.Value)
		}
	default:
	}
	return slices.ContainsFunc(children, statesCredential)
}

func optionsOf(pool executor.Pool) (Options, error) {
	var o Options
	err := pool.ReadOptions(&o)
	return o, err
}

func (o Options) gatherTime() time.Duration {
	return cmp.Or(time.Duration(o.GatherSeconds)*time.Second, 10*time.Minute)
}

// gpuResource goes by the pool's name if the options do not say.
func (o Options) gpuResource(pool string) string {
	if o.GPUResource == "" && fit.GPUNamed(pool).Vendor == "AMD" {
		return amdResource
	}
	return cmp.Or(o.GPUResource, nvidiaResource)
}

// withoutQueueing keeps the node selector, which may choose the hardware.
func withoutQueueing(pool executor.Pool) executor.Pool {
	o, err := optionsOf(pool)
	if err != nil {
		return pool
	}
	o.Queue, o.GatherSeconds = "", 0
	return pool.WithOptions(o)
}
