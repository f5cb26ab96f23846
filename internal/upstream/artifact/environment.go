package artifact

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
)

// An environment reads upstream's variables, and gathers all that is wrong
// with them.
type environment struct {
	lookup                    func(string) (string, bool)
	missing, faults, warnings []string
	// asTyped holds the record's keys that upstream copies without reading them.
	asTyped ordered.Object
}

func (e *environment) err() error {
	faults := e.faults
	if len(e.missing) > 0 {
		faults = append([]string{"missing environment variables: " + strings.Join(e.missing, ", ")}, faults...)
	}
	if len(faults) == 0 {
		return nil
	}
	return diag.WithFix(errors.New(strings.Join(faults, "; ")), "`infersweep results process --help` lists the variables")
}

func (e *environment) fault(format string, args ...any) {
	e.faults = append(e.faults, fmt.Sprintf(format, args...))
}

func (e *environment) optional(name string) string {
	text, _ := e.lookup(name)
	return text
}

// required takes an empty value as a value, as upstream does.
func (e *environment) required(name string) string {
	text, ok := e.lookup(name)
	if !ok {
		e.missing = append(e.missing, name)
	}
	return text
}

// mostOfAny keeps a product of three sizes within an int.
const mostOfAny = 1<<21 - 1

func (e *environment) integer(name string, least int) int {
	text := e.required(name)
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if _, set := e.lookup(name); set && (err != nil || n < least || n > mostOfAny) {
		e.fault("%s is %q, not an integer from %d to %d", name, text, least, mostOfAny)
	}
	return n
}

func (e *environment) size(name string) int {
	if _, set := e.lookup(name); !set {
		return 1
	}
	return e.integer(name, 1)
}

func (e *environment) dpAttention(name, key string) bool {
	text := e.required(name)
	e.asTyped.Set(key, text)
	return strings.EqualFold(text, "true")
}

func (e *environment) identity() model.Identity {
	id := model.Identity{
		Runner:            e.required("RUNNER_TYPE"),
		Framework:         e.required("FRAMEWORK"),
		Precision:         e.required("PRECISION"),
		SpecDecoding:      e.required("SPEC_DECODING"),
		Workload:          model.Lengths(e.integer("ISL", 0), e.integer("OSL", 0)),
		Disagg:            strings.EqualFold(e.required("DISAGG"), "true"),
		ModelPrefix:       e.required("MODEL_PREFIX"),
		Image:             e.required("IMAGE"),
		RecipeFingerprint: e.optional("RECIPE_FINGERPRINT"),
		Router:            e.router(),
		KVTransfer:        e.optional("KV_P2P_TRANSFER"),
	}
	switch {
	case strings.EqualFold(e.optional("IS_MULTINODE"), "true"):
		prefill, decode := e.workers(model.RolePrefill, 1), e.workers(model.RoleDecode, 0)
		if (prefill.Hardware == "") != (decode.Hardware == "") {
			e.fault("PREFILL_HARDWARE and DECODE_HARDWARE must be given together")
		}
		id.Topology = model.WithRoles(prefill, decode)
	case id.Disagg:
		e.fault("DISAGG=true needs IS_MULTINODE=true")
	default:
		id.TP, id.EP = e.integer("TP", 1), e.integer("EP_SIZE", 0)
		id.DPAttention = e.dpAttention("DP_ATTENTION", "dp_attention")
		id.PP, id.DCPSize, id.PCPSize = e.size("PP_SIZE"), e.size("DCP_SIZE"), e.size("PCP_SIZE")
		id.GPUs = id.WorkerGPUs()
	}
	return id
}

func (e *environment) workers(role string, leastGPUs int) model.Workers {
	prefix := strings.ToUpper(role) + "_"
	w := model.Workers{
		GPUs:  e.integer(prefix+"GPUS", leastGPUs),
		Count: e.integer(prefix+"NUM_WORKERS", 0),
		Parallelism: model.Parallelism{
			TP: e.integer(prefix+"TP", 0), EP: e.integer(prefix+"EP", 0), DPAttention: e.dpAttention(prefix+"DP_ATTN", role+"_dp_attention"),
			PP: e.size(prefix + "PP_SIZE"), DCPSize: e.size(prefix + "DCP_SIZE"), PCPSize: e.size(prefix + "PCP_SIZE"),
		},
		Hardware: e.optional(prefix + "HARDWARE"),
	}
	if each := w.WorkerGPUs(); w.GPUs > 0 && w.GPUs != w.Count*each {
		e.warnings = append(e.warnings, fmt.Sprintf("%sGPUS is %d, but workers × TP × PP × PCP is %d; the figures a GPU use %[2]d", prefix, w.GPUs, w.Count*each))
	}
	return w
}

func (e *environment) router() (router ordered.Object) {
	text := e.optional("ROUTER_METADATA")
	if text == "" || text == "null" {
		return nil
	}
	filled := func(key string) bool {
		v, _ := router.Get(key)
		s, _ := v.(string)
		return s != ""
	}
	if router.UnmarshalJSON([]byte(text)) != nil || len(router) != 2 || !filled("name") || !filled("version") {
		e.fault("ROUTER_METADATA must be a JSON object of exactly name and version, both strings that are not empty")
	}
	return router
}
