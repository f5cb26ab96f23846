package srtslurm

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/upstream/engineargs"
)

// The roles of a recipe. Workers of RoleAgg both prefill and decode.
const (
	RolePrefill = "prefill"
	RoleDecode  = "decode"
	RoleAgg     = "agg"
)

// Mocker is Dynamo's simulated engine.
const Mocker = "mocker"

var roleNames = []string{RolePrefill, RoleDecode, RoleAgg}

// defaultGPUsPerNode is what srt-slurm assumes of a recipe that does not say.
const defaultGPUsPerNode = 4

// A Role is the workers of one kind, in either schema.
type Role struct {
	Name string
	// GPUs are those of one worker.
	Workers, GPUs int
	// Args are the engine's own settings.
	Args, Env ordered.Object
	// These are the keys that lead to Args, Env and Workers.
	ArgsKey, EnvKey, WorkersKey []string
}

// Engine names the engine that the workers run.
func (r Recipe) Engine() string {
	if r.mapping("roles") != nil || r.engine() != "" {
		return r.engine()
	}
	return cmp.Or(r.text("backend", "type"), "sglang")
}

// Roles returns the roles that have workers, the one that decodes last.
func (r Recipe) Roles() (roles []Role) {
	perNode := cmp.Or(r.count("resources", "gpus_per_node"), defaultGPUsPerNode)
	for _, name := range roleNames {
		role, nodes := r.role(name)
		switch {
		case role.Workers < 1:
			continue
		case role.GPUs > 0:
		case nodes > 0:
			role.GPUs = nodes * perNode / role.Workers
		case name == RoleDecode && len(roles) > 0: // on the nodes of prefill
			role.GPUs = roles[0].GPUs
		default:
			role.GPUs = perNode
		}
		role.Args, role.Env = r.mapping(role.ArgsKey...), r.mapping(role.EnvKey...)
		roles = append(roles, role)
	}
	return roles
}

func (r Recipe) role(name string) (role Role, nodes int) {
	if r.mapping("roles", name) != nil {
		return Role{
			Name: name, Workers: cmp.Or(r.count("roles", name, "workers"), 1), GPUs: r.count("roles", name, "gpus"),
			ArgsKey: []string{"roles", name, "args"}, EnvKey: []string{"roles", name, "env"}, WorkersKey: []string{"roles", name, "workers"},
		}, r.count("roles", name, "nodes")
	}
	long := strings.Replace(name, RoleAgg, "aggregated", 1)
	return Role{
		Name: name, Workers: r.count("resources", name+"_workers"), GPUs: r.count("resources", "gpus_per_"+name),
		ArgsKey: []string{"backend", r.Engine() + "_config", long}, EnvKey: []string{"backend", long + "_environment"}, WorkersKey: []string{"resources", name + "_workers"},
	}, r.count("resources", name+"_nodes")
}

// ArgKey returns the name of a flag as the role spells it, or as given if the role lacks it.
func (role Role) ArgKey(flag string) string {
	name := strings.TrimLeft(flag, "-")
	for _, m := range role.Args {
		if strings.ReplaceAll(m.Key, "_", "-") == name {
			return m.Key
		}
	}
	return name
}

// Arg returns the value of the first of these flags that the role has, or "".
func (role Role) Arg(flags ...string) string {
	for _, flag := range flags {
		if value := ordered.At(role.Args, role.ArgKey(flag)); value != nil {
			return engineargs.Word(value)
		}
	}
	return ""
}

// Context returns the most tokens that a request may have, or 0 if the role does not say.
func (role Role) Context() int {
	n, _ := strconv.Atoi(role.Arg("context-length", "max-model-len", "max-seq-len"))
	return max(0, n)
}

// Process returns what a worker of the role is given, without its program.
func (r Recipe) Process(role Role) model.Process {
	p := model.Process{Role: strings.Replace(role.Name, RoleAgg, model.RoleWorker, 1), Env: map[string]string{}}
	for _, m := range overlay(r.mapping("environment"), role.Env) {
		p.Env[m.Key] = engineargs.Word(m.Value)
	}
	if r.Engine() == "trtllm" {
		p.Options = role.Args
		return p
	}
	for _, m := range role.Args {
		if m.Value != nil && m.Value != false {
			p.Command = append(p.Command, argument(r.Engine(), m)...)
		}
	}
	return p
}

// CheckLabels says in what the recipe launches something else than a point
// with this identity is filed under. An alias of the cluster's fits anything.
func (r Recipe) CheckLabels(id model.Identity) error {
	if engine := r.Engine(); engine != Mocker && !strings.Contains(id.Framework, strings.Replace(engine, "trtllm", "trt", 1)) {
		key := []string{"backend", "type"}
		if r.engine() != "" {
			key = []string{"engine"}
		}
		return r.errorAt(key, "is %s, and the config's framework is %s", engine, id.Framework)
	}
	if weights, onHub := strings.CutPrefix(r.text("model", "path"), "hf:"); onHub && !strings.EqualFold(weights, id.ModelPath) {
		return r.errorAt([]string{"model", "path"}, "is %s, and the config's model is %s", weights, id.ModelPath)
	}
	if !r.mayRunImage(id.Image) {
		return r.errorAt([]string{"model", "container"}, "is %s, and the config's image is %s", r.text("model", "container"), id.Image)
	}
	for _, role := range r.Roles() {
		flag := role.firstOf("speculative-config", "speculative-algorithm", "speculative-algo")
		if flag != "" && id.SpecDecoding == "none" {
			return r.errorAt(role.keysOf(flag), "turns speculation on, and the row has no spec-decoding")
		}
	}
	return nil
}

// CheckTP says if the workers of a role state another tensor-parallel size than their row.
// Some engines count all of a worker's GPUs in it, and under attention's data parallelism some only a part.
func (r Recipe) CheckTP(name string, row model.Parallelism) error {
	for _, role := range r.Roles() {
		flag := role.firstOf("tensor-parallel-size", "tp-size", "tp")
		if role.Name != name || flag == "" || row.DPAttention {
			continue
		}
		if tp := role.Arg(flag); tp != strconv.Itoa(row.TP) && tp != strconv.Itoa(row.WorkerGPUs()) {
			return r.errorAt(role.keysOf(flag), "is %s, and the row has tp: %d", tp, row.TP)
		}
	}
	return nil
}

// firstOf returns the first of these flags that the role has, or "".
func (role Role) firstOf(flags ...string) string {
	for _, flag := range flags {
		if role.Arg(flag) != "" {
			return flag
		}
	}
	return ""
}

// keysOf returns the keys that lead to a flag of the role.
func (role Role) keysOf(flag string) []string {
	return append(slices.Clone(role.ArgsKey), role.ArgKey(flag))
}

// GPUs returns those of all workers that prefill, and of all that only decode.
func (r Recipe) GPUs() (prefill, decode int) {
	for _, role := range r.Roles() {
		if role.Name == RoleDecode {
			decode += role.Workers * role.GPUs
		} else {
			prefill += role.Workers * role.GPUs
		}
	}
	return prefill, decode
}

// CheckRoles says if the recipe has no workers, or is disaggregated and its row is not, or the reverse.
func (r Recipe) CheckRoles(disaggregated bool) error {
	switch prefill, decode := r.GPUs(); {
	case prefill < 1 || decode < 0:
		return r.errorAt([]string{"resources"}, "gives no workers that prefill")
	case disaggregated && decode == 0:
		return r.errorAt([]string{"resources"}, "gives no decode workers, and the row has some")
	case !disaggregated && decode > 0:
		return r.errorAt([]string{"resources"}, "gives decode workers, and the row has none")
	}
	return nil
}

// A Size is what a row says of the workers of a role. GPUs are those of one worker.
type Size struct{ Workers, GPUs int }

// Bind completes a fragment of later upstream as its launcher does: with the row's
// model, image and precision, and with the sizes that the fragment leaves out.
// gpusPerNode is used if the fragment states none.
func (r Recipe) Bind(id model.Identity, sizes map[string]Size, gpusPerNode int) Recipe {
	fill := func(value any, keys ...string) {
		if ordered.At(r.Fields, keys...) == nil {
			r = r.With(value, keys...)
		}
	}
	fill("hf:"+id.ModelPath, "model", "path")
	fill(id.Image, "model", "container")
	fill(id.Precision, "model", "precision")
	for _, part := range [][3]string{{"model", "repo", id.ModelPath}, {"container", "image", strings.Replace(id.Image, "#", "/", 1)}} {
		if r.mapping("identity", part[0]) != nil {
			fill(part[2], "identity", part[0], part[1])
		}
	}
	perNode := cmp.Or(max(0, r.count("resources", "gpus_per_node")), gpusPerNode, defaultGPUsPerNode)
	fill(perNode, "resources", "gpus_per_node")
	for _, name := range roleNames {
		if size := sizes[name]; size.GPUs > 0 && r.mapping("roles", name) != nil {
			fill(size.Workers, "roles", name, "workers")
			fill(size.GPUs, "roles", name, "gpus")
			fill(size.nodes(perNode, ordered.At(r.Fields, "resources", "spread_workers") == true), "roles", name, "nodes")
		}
	}
	return r
}

// nodes packs whole workers into nodes.
func (s Size) nodes(perNode int, spread bool) int {
	if spread || s.GPUs >= perNode {
		return s.Workers * ((s.GPUs + perNode - 1) / perNode)
	}
	workersPerNode := perNode / s.GPUs
	return (s.Workers + workersPerNode - 1) / workersPerNode
}

const fabricPrefix = "@fabric."

// WithFabric replaces each value "@fabric.NAME" by the cluster's.
func (r Recipe) WithFabric(fabric ordered.Object) (Recipe, error) {
	var failure error
	var replace func(value any, keys []string) any
	replace = func(value any, keys []string) any {
		switch v := value.(type) {
		case ordered.Object:
			v = slices.Clone(v)
			for i, m := range v {
				v[i].Value = replace(m.Value, append(slices.Clone(keys), m.Key))
			}
			return v
		case []any:
			v = slices.Clone(v)
			for i, item := range v {
				v[i] = replace(item, keys)
			}
			return v
		case string:
			if !strings.Contains(v, fabricPrefix) {
				return v
			}
			switch own := ordered.At(fabric, strings.TrimPrefix(v, fabricPrefix)); own.(type) {
			case nil, []any, ordered.Object:
				failure = cmp.Or(failure, r.errorAt(keys, "is %s, and runners.yaml gives the cluster no such single value under slurm.srt-slurm.fabric", v))
			default:
				return engineargs.Word(own)
			}
		}
		return value
	}
	r.Fields, _ = replace(r.Fields, nil).(ordered.Object)
	return r, failure
}
