package kubernetes

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/telemetry"
	"github.com/infersweep/infersweep/internal/run/executor"
)

// Role is the manifest of all the rights that the executor needs.
//
//go:embed role.yaml
var Role string

// assumedGPUsPerNode is for a pool whose nodes cannot be listed.
const assumedGPUsPerNode = 8

// Describe checks the user's rights, and reads the nodes if the user may. The Role does not allow that.
func (c *cluster) Describe(ctx context.Context, pool executor.Pool) (executor.Description, error) {
	o, err := optionsOf(pool)
	if err != nil {
		return executor.Description{}, err
	}
	if err := checkRights(ctx, o.namespace()); err != nil {
		return executor.Description{}, err
	}
	var selector []string
	for _, label := range slices.Sorted(maps.Keys(o.NodeSelector)) {
		selector = append(selector, label+"="+o.NodeSelector[label])
	}
	var nodes list
	err = o.namespace().get(ctx, "/api/v1/nodes?"+url.Values{"labelSelector": {strings.Join(selector, ",")}}.Encode(), &nodes)
	if err != nil && strings.Contains(err.Error(), "(Forbidden)") {
		return executor.Description{
			Nodes: executor.UnknownNodes, GPUsPerNode: cmp.Or(pool.GPUsPerNode, assumedGPUsPerNode),
			TooSmallFix: "if the nodes have more GPUs, set the pool's gpus-per-node",
			UnknownGPUs: diag.WithFix(errors.New("you may not list the nodes, so their GPUs are not known"),
				"name the pool and the configs' runner after the GPU, such as h200, and give it gpus-per-node, cpus-per-gpu and memory-per-gpu"),
		}, nil
	}
	if err != nil {
		return executor.Description{}, diag.WithFix(err, "check the pool's node-selector in infersweep.yaml")
	}
	return describeNodes(nodes.Items, pool, o)
}

type rule struct {
	APIGroups []string `json:"apiGroups" yaml:"apiGroups"`
	Resources []string `json:"resources" yaml:"resources"`
	Verbs     []string `json:"verbs"     yaml:"verbs"`
}

func checkRights(ctx context.Context, n namespace) error {
	question, _ := json.Marshal(manifest{"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectRulesReview", "spec": manifest{"namespace": n.name}}) // plain data
	out, err := n.run(ctx, question, "create", "--raw", "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews", "--filename=-")
	if err != nil {
		return diag.WithFix(err, "make `kubectl get pods --namespace %s` work here, and check the pool's context", n.name)
	}
	var answer struct {
		Status struct {
			ResourceRules []rule
			// Incomplete is set where a cloud's own service grants rights too.
			Incomplete bool
		}
	}
	if err := json.Unmarshal(out, &answer); err != nil {
		return fmt.Errorf("read the rights in namespace %s: %w", n.name, err)
	}
	if missing := missingRights(answer.Status.ResourceRules); len(missing) > 0 && !answer.Status.Incomplete {
		return diag.WithFix(fmt.Errorf("in namespace %s you may not %s", n.name, strings.Join(missing, ", ")),
			"check the pool's namespace, or have the Role of docs/guides/kubernetes.md bound to you there")
	}
	return nil
}

// missingRights returns what the Role allows and these rules do not.
func missingRights(have []rule) (missing []string) {
	var role struct {
		Rules []rule `yaml:"rules"`
	}
	_ = yaml.Unmarshal([]byte(Role), &role) // a test reads it
	covers := func(names []string, name string) bool {
		return slices.Contains(names, name) || slices.Contains(names, "*")
	}
	for _, need := range role.Rules {
		for _, verb := range need.Verbs {
			allows := func(r rule) bool {
				return covers(r.APIGroups, need.APIGroups[0]) && covers(r.Resources, need.Resources[0]) && covers(r.Verbs, verb)
			}
			if !slices.ContainsFunc(have, allows) {
				missing = append(missing, verb+" "+need.Resources[0])
			}
		}
	}
	return missing
}

// describeNodes reads what the device plugins offer, and the labels that the vendors' operators set.
func describeNodes(nodes []*object, pool executor.Pool, o Options) (executor.Description, error) {
	resource := o.gpuResource(pool.Name)
	offering := func(resource string) []*object {
		return slices.DeleteFunc(slices.Clone(nodes), func(node *object) bool { return quantity(node.Status.Allocatable[resource]) < 1 })
	}
	withGPUs := offering(resource)
	for _, other := range []string{nvidiaResource, amdResource} {
		if len(withGPUs) == 0 && pool.GPUsPerNode == 0 && len(offering(other)) > 0 {
			return executor.Description{}, diag.WithFix(fmt.Errorf("the nodes offer %s, and no %s", other, resource), "give the pool gpu-resource: %s", other)
		}
	}
	found := executor.Description{
		Nodes:       cmp.Or(len(withGPUs), len(nodes)),
		TooSmallFix: "check the pool's node-selector and that the nodes offer " + resource + "; if the cluster adds nodes on demand, set gpus-per-node",
	}
	if pool.GPUsPerNode > 0 {
		found.Nodes = executor.UnknownNodes // more may be added on demand
	}
	products := map[string]bool{}
	for _, node := range withGPUs {
		found = withNode(found, node, int(quantity(node.Status.Allocatable[resource])))
		products[found.Machine.Name] = true
		if replicas, _ := strconv.Atoi(node.Metadata.Labels["nvidia.com/gpu.replicas"]); replicas > 1 {
			return found, diag.WithFix(fmt.Errorf("node %s shares each GPU between %d pods", node.Metadata.Name, replicas), "give the pool a node-selector for nodes with whole GPUs")
		}
	}
	delete(products, "")
	if len(products) > 1 {
		err := diag.WithFix(fmt.Errorf("the nodes have different GPUs: %s", strings.Join(slices.Sorted(maps.Keys(products)), ", ")),
			"give the pool a node-selector for one kind")
		return executor.Description{UnknownGPUs: err}, err
	}
	if len(withGPUs) == 0 {
		found.UnknownGPUs = diag.WithFix(fmt.Errorf("no node offers %s", resource), "%s", found.TooSmallFix)
	} else if len(products) == 0 {
		found.UnknownGPUs = diag.WithFix(fmt.Errorf("the nodes have %d %s, and no label says of which kind", found.GPUsPerNode, resource),
			"name the pool and the configs' runner after the GPU, such as h200")
	}
	found.GPUsPerNode = cmp.Or(found.GPUsPerNode, pool.GPUsPerNode)
	for i := range found.GPUsPerNode {
		found.Machine.Devices = append(found.Machine.Devices, strconv.Itoa(i))
	}
	return found, nil
}

// withNode counts one more node. A job's share is half of what goes with its
// GPUs, which leaves room for the cluster's own pods. It is no limit.
func withNode(d executor.Description, node *object, gpus int) executor.Description {
	has, labels := node.Status.Allocatable, node.Metadata.Labels
	share := executor.Share{CPUs: int(quantity(has["cpu"])) / 2 / gpus, MemoryMiB: int(quantity(has["memory"])/(1<<20)) / 2 / gpus, OfGPUs: gpus}
	if d.Share.OfGPUs > 0 {
		share = executor.Share{CPUs: min(d.Share.CPUs, share.CPUs), MemoryMiB: min(d.Share.MemoryMiB, share.MemoryMiB), OfGPUs: max(d.Share.OfGPUs, gpus)}
	}
	d.Share, d.GPUsPerNode = share, share.OfGPUs
	if product := cmp.Or(labels["nvidia.com/gpu.product"], labels["amd.com/gpu.product-name"]); product != "" {
		d.Machine.Name = strings.NewReplacer("-", " ", "_", " ").Replace(product)
		d.Machine.Driver = labels["nvidia.com/cuda.driver-version.full"]
		d.Machine.MemoryMiB, _ = strconv.Atoi(labels["nvidia.com/gpu.memory"]) // absent is 0
	}
	d.Machine.Vendor = telemetry.NVIDIA
	if quantity(has[amdResource]) > 0 {
		d.Machine.Vendor = telemetry.AMD
	}
	return d
}
