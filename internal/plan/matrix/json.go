package matrix

import (
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/upstream/matrixjson"
)

// An object is a row's JSON while it is written.
type object struct{ ordered.Object }

func (o *object) add(key string, value any) {
	o.Object = append(o.Object, ordered.Member{Key: key, Value: value})
}

// addSet adds a value unless it is zero.
func addSet[T comparable](o *object, key string, value T) {
	if value != *new(T) {
		o.add(key, value)
	}
}

// JSON returns the row as upstream prints it, with its keys in upstream's
// order. The objects inside it are shared and must not be changed.
func (r Row) JSON() ordered.Object {
	const usualKeys = 24
	o := &object{make(ordered.Object, 0, usualKeys)}
	o.add("image", r.Image)
	o.add("model", r.Model)
	o.add("model-prefix", r.ModelPrefix)
	o.add("precision", r.Precision)
	o.add("framework", r.Framework)
	o.add("runner", r.Runner)
	switch r.Scenario {
	case catalog.Video:
		r.addVideo(o)
		return o.Object
	case catalog.Agentic:
		r.addAgentic(o)
	default:
		r.addFixed(o)
	}
	if r.Router != nil {
		o.add("router", r.Router.JSON())
	}
	addSet(o, "kv-p2p-transfer", r.KVP2PTransfer)
	r.addLater(o)
	r.addEval(o)
	return o.Object
}

func (r *Row) addFixed(o *object) {
	o.add("isl", r.ISL)
	o.add("osl", r.OSL)
	if r.MultiNode() {
		r.addWorkers(o)
		o.add("max-model-len", r.MaxModelLen)
	} else {
		r.addSizes(o)
		r.addOneConc(o)
		o.add("max-model-len", r.MaxModelLen)
		r.addModes(o)
	}
	o.add("exp-name", r.ExpName)
	o.add("disagg", r.Disagg)
	o.add("run-eval", r.RunEval)
}

func (r *Row) addAgentic(o *object) {
	if r.MultiNode() {
		r.addWorkers(o)
	} else {
		r.addSizes(o)
		r.addModes(o)
		r.addOneConc(o)
	}
	o.add("kv-offloading", r.KVOffloading)
	if r.dialect() < catalog.WithGPUs {
		o.add("total-cpu-dram-gb", r.TotalCPUDRAMGB)
	}
	o.add("duration", r.DurationSeconds)
	o.add("exp-name", r.ExpName)
	if r.MultiNode() {
		o.add("disagg", r.Disagg)
	}
	o.add("scenario-type", string(r.Scenario))
	if r.KVOffloadBackend != nil {
		o.add("kv-offload-backend", r.KVOffloadBackend.JSON())
	}
}

func (r *Row) addVideo(o *object) {
	addSet(o, "srt-recipe", r.SRTRecipe)
	o.add("spec", r.VideoSpec)
	addSet(o, "set", r.VideoSet)
	o.add("gpus", r.GPUs())
	o.add("conc-list", r.Conc)
	o.add("exp-name", r.ExpName)
	o.add("scenario-type", string(r.Scenario))
	o.add("spec-decoding", r.SpecDecoding)
	o.add("disagg", false)
	o.add("dp-attn", false)
	o.add("run-eval", false)
}

func (r *Row) addWorkers(o *object) {
	o.add("spec-decoding", r.SpecDecoding)
	o.add("prefill", r.Prefill.JSON())
	o.add("decode", r.Decode.JSON())
	o.add("conc", r.Conc)
}

func (r *Row) addSizes(o *object) {
	o.add("tp", r.TP)
	o.add("pp", r.PP)
	o.add("dcp-size", r.DCPSize)
	o.add("pcp-size", r.PCPSize)
}

func (r *Row) addModes(o *object) {
	o.add("ep", r.EP)
	o.add("dp-attn", r.DPAttention)
	o.add("spec-decoding", r.SpecDecoding)
}

func (r *Row) addOneConc(o *object) {
	if len(r.Conc) > 0 {
		o.add("conc", r.Conc[0])
	}
}

// addLater adds the keys of later dialects, which are all zero in the pinned one.
func (r *Row) addLater(o *object) {
	addSet(o, "gpus-per-worker", r.GPUsPerWorker)
	addSet(o, "srt-recipe", r.SRTRecipe)
	addSet(o, "eval-srt-recipe", r.EvalSRTRecipe)
	addSet(o, "power", r.Power)
	addSet(o, "cpu-power", r.CPUPower)
	addSet(o, "require-power", r.RequirePower && !r.EvalOnly)
	addSet(o, "node-count", r.NodeCount)
}

func (r *Row) addEval(o *object) {
	if r.Agentic() && r.Marked {
		o.add("run-eval", r.RunEval)
	}
	addSet(o, "eval-conc", r.EvalConc)
	addSet(o, "eval-all-concs", r.EvalAllConcs)
	if r.EvalFramework != "" {
		o.add("eval-framework", r.EvalFramework)
		o.add("eval-suite", r.EvalSuite)
	}
	addSet(o, "eval-only", r.EvalOnly)
}

// Marshal returns rows as upstream prints them: one JSON array on one line.
func Marshal(rows []Row) ([]byte, error) {
	return matrixjson.Matrix(len(rows), func(i int) ordered.Object { return rows[i].JSON() })
}
