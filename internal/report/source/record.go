package source

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/topology"
	"github.com/infersweep/infersweep/internal/result"
)

// ourKeys are those that we add to upstream's rows, in a record and in the API.
var ourKeys = strings.Fields(`config_key label fingerprint verdict reasons notes simulated intervals launch node
	image_digest model_revision engine_version packed method_version`)

// fromAPI reports whether the row has the API's names, not an artifact's.
func (f fields) fromAPI() bool { return f.has("hardware") && !f.has("hw") }

// record reads all of a row but its figures and its topology. A row with no
// lengths takes those in name.
func (f fields) record(name string) (r result.Record, err error) {
	ours := fields{}
	for _, key := range ourKeys {
		if f.has(key) {
			ours[key] = f[key]
		}
	}
	if len(ours) > 0 {
		if err := json.Unmarshal(encode(ours), &r); err != nil {
			return r, err
		}
	}
	if err := checkVerdict(r.Verdict); err != nil {
		return r, err
	}
	// Upstream's eval rows say "unknown" for what is missing.
	known := func(keys ...string) string {
		if text := f.text(keys...); !strings.EqualFold(text, "unknown") {
			return text
		}
		return ""
	}
	r.Hardware, r.Framework, r.Precision = known("hw", "hardware"), f.text("framework"), f.text("precision")
	r.ModelPrefix, r.Model = known("infmax_model_prefix", "model_prefix"), known("model")
	if f.fromAPI() {
		r.ModelPrefix, r.Model = r.Model, f.text("model_path")
	}
	r.Image, r.RecipeFingerprint = f.text("image"), f.text("recipe_fingerprint")
	if r.SpecDecoding = known("spec_decoding", "spec_method"); r.SpecDecoding == "" && strings.EqualFold(f.text("mtp"), "on") {
		r.SpecDecoding = "mtp"
	}
	r.Disagg = f.flag("disagg") || !f.has("disagg") && strings.HasPrefix(strings.ToLower(r.Framework), "dynamo-")
	r.Conc, r.ISL, r.OSL = f.whole(&err, "users", "conc"), f.whole(&err, "isl"), f.whole(&err, "osl")
	if r.ISL == 0 || r.OSL == 0 {
		r.ISL, r.OSL = lengths(name)
	}
	switch {
	case err != nil:
		return r, err
	case r.Hardware == "":
		return r, errors.New("the row names no hardware")
	case r.ModelPrefix == "" && r.Model == "":
		return r, errors.New("the row names no model")
	}
	return r, nil
}

func checkVerdict(v result.Verdict) error {
	if v != "" && v != result.Valid && v != result.Suspect && v != result.Failed {
		return fmt.Errorf("verdict %q is not valid, suspect or failed", v)
	}
	return nil
}

// workers reads the sizes that start with prefix.
func (f fields) workers(prefix string, fault *error) result.Workers {
	size := func(name string) int { return f.whole(fault, prefix+name) }
	return result.Workers{
		TP: size("tp"), PP: size("pp"), DCPSize: size("dcp_size"), PCPSize: size("pcp_size"), EP: size("ep"),
		DPAttention: f.flag(prefix + "dp_attention"), Count: size("num_workers"),
		GPUs: f.whole(fault, "num_"+prefix+"gpu"), Hardware: f.text(prefix + "hw"),
	}
}

// place gives r the row's topology, and mends two faults of upstream's: it counts
// TP × EP GPUs for a worker, and gives the eval of one server a worker of each role.
func (f fields) place(r *result.Record, isEval bool) (err error) {
	prefill, decode := f.workers("prefill_", &err), f.workers("decode_", &err)
	stated, multinode := f.whole(&err, "num_gpus"), f.flag("is_multinode")
	oneServer := !multinode && prefill.Count+decode.Count == 0
	if isEval && !multinode && prefill.Count <= 1 && decode.Count == 1 {
		oneServer, r.Disagg = true, r.Disagg && !f.fromAPI()
	}
	switch {
	case !f.has("prefill_tp"):
		r.Multinode = multinode
		setServer(r, f.workers("", &err))
	case oneServer:
		if prefill.GPUs == prefill.TP*prefill.EP {
			prefill.GPUs = 0
		}
		setServer(r, prefill)
	default:
		if f.fromAPI() && !r.Disagg {
			decode = result.Workers{} // a copy of the one role
		}
		for _, w := range []*result.Workers{&prefill, &decode} {
			if w.GPUs == 0 || isEval && f.fromAPI() && stated == 0 {
				w.GPUs = w.Count * max(topology.GPUs(w.TP, w.PP, w.PCPSize), w.EP)
			}
		}
		r.SetWorkers(prefill, decode)
	}
	if r.GPUs = cmp.Or(stated, r.GPUs); r.GPUs == 0 && err == nil {
		return diag.WithFix(errors.New("the row does not say how many GPUs it used"), "give it tp, or the prefill and decode sizes")
	}
	return err
}

func setServer(r *result.Record, w result.Workers) {
	r.TP, r.PP, r.DCPSize, r.PCPSize, r.EP, r.DPAttention = w.TP, w.PP, w.DCPSize, w.PCPSize, w.EP, w.DPAttention
	r.GPUs = cmp.Or(w.GPUs, topology.GPUs(w.TP, w.PP, w.PCPSize))
}
