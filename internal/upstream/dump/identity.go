package dump

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

// ourKeys are those that we add to upstream's rows, in a record and in the API.
var ourKeys = strings.Fields(`config_key label fingerprint verdict reasons notes simulated intervals launch node
	image_digest model_revision engine_version packed method_version api data traffic token_prices`)

// fromAPI reports whether the row has the API's names, not an artifact's.
func (f Row) fromAPI() bool { return f.has("hardware") && !f.has("hw") }

// identity reads all of a row but its figures and its topology. A row with no
// lengths takes those in the file's name.
func (f Row) identity(name string) (r model.Point, err error) {
	ours := Row{}
	for _, key := range ourKeys {
		if f.has(key) {
			ours[key] = f[key]
		}
	}
	if f.has("traffic") { // other tools give this key other meanings
		ours["request_rate"] = f["request_rate"]
	}
	if f.fromAPI() && f.has("limits") && !f.has("traffic") { // a closed loop's are no part of its curve
		ours["traffic"] = Row{"limits": f["limits"]}
	}
	if len(ours) > 0 {
		ours["framework"] = f.text("framework") // it names the launch's engine
		var record resultjson.Record
		if err := json.Unmarshal(encode(ours), &record); err != nil {
			return r, err
		}
		r = record.Point
	}
	if err := CheckVerdict(r.Verdict); err != nil {
		return r, err
	}
	// Upstream's eval rows say "unknown" for what is missing.
	known := func(keys ...string) string {
		if text := f.text(keys...); !strings.EqualFold(text, "unknown") {
			return text
		}
		return ""
	}
	r.Runner, r.Framework, r.Precision = known("hw", "hardware"), f.text("framework"), f.text("precision")
	r.ModelPrefix, r.ModelPath = known("infmax_model_prefix", "model_prefix"), known("model")
	if f.fromAPI() {
		r.ModelPrefix, r.ModelPath = r.ModelPath, f.text("model_path")
	}
	r.Image, r.RecipeFingerprint = f.text("image"), f.text("recipe_fingerprint")
	r.SpecDecoding = known("spec_decoding", "spec_method")
	if r.SpecDecoding == "" && strings.EqualFold(f.text("mtp"), "on") {
		r.SpecDecoding = "mtp"
	}
	r.Disagg = f.flag("disagg") || !f.has("disagg") && strings.HasPrefix(strings.ToLower(r.Framework), "dynamo-")
	r.Conc = f.whole(&err, "users", "conc")
	isl, osl := f.whole(&err, "isl"), f.whole(&err, "osl")
	if (isl == 0 || osl == 0) && r.Generates() {
		isl, osl = lengths(name)
	}
	r.Kind, r.ISL, r.OSL = cmp.Or(r.Kind, model.FixedLength), model.Length(isl), model.Length(osl)
	switch {
	case err != nil:
		return r, err
	case r.Runner == "":
		return r, errors.New("the row names no hardware")
	case r.ModelPrefix == "" && r.ModelPath == "":
		return r, errors.New("the row names no model")
	}
	if r.Hosted() {
		err = r.Prices.Check()
	}
	return r, cmp.Or(err, checkWorkload(r.Identity))
}

// checkWorkload refuses what would put a point on a wrong curve.
func checkWorkload(id model.Identity) error {
	limits := id.Traffic.Limits
	switch {
	case id.Traffic.OpenLoop != (id.Rate > 0) || id.Rate < 0:
		return errors.New("a request_rate above 0 and traffic.open_loop must go together")
	case min(id.Traffic.Burstiness, limits.TTFTMS, limits.TPOTMS, limits.E2ELMS) < 0:
		return errors.New("traffic has a negative number")
	case id.Traffic.OpenLoop && id.Traffic.Burstiness == 0 && id.Kind != model.Named:
		return errors.New("traffic needs a burstiness, unless data names the log that it replays")
	case limits.Any() && (limits.Attainment <= 0 || limits.Attainment > 1 || len(limits.List()) == 0):
		return errors.New("limits need a latency, and an attainment above 0 and at most 1")
	case id.Kind == model.Named && (id.Data.Name == "" || id.Data.Digest == ""):
		return errors.New("data needs a name and a digest")
	case !id.Generates() && id.API != model.Embeddings && id.API != model.Rerank:
		return fmt.Errorf("api %.40q is not embeddings or rerank", id.API)
	}
	return nil
}

// CheckVerdict refuses an unknown verdict. Upstream's rows have none.
func CheckVerdict(v model.Verdict) error {
	if v != "" && v != model.Valid && v != model.Suspect && v != model.Failed {
		return fmt.Errorf("verdict %q is not valid, suspect or failed", v)
	}
	return nil
}

// workers reads the sizes that start with prefix.
func (f Row) workers(prefix string, fault *error) model.Workers {
	size := func(name string) int { return f.whole(fault, prefix+name) }
	return model.Workers{
		Parallelism: model.Parallelism{
			TP: size("tp"), PP: size("pp"), DCPSize: size("dcp_size"), PCPSize: size("pcp_size"), EP: size("ep"),
			DPAttention: f.flag(prefix + "dp_attention"),
		},
		Count: size("num_workers"), GPUs: f.whole(fault, "num_"+prefix+"gpu"), Hardware: f.text(prefix + "hw"),
	}
}

// setTopology gives r the row's topology, and corrects two faults of upstream's: it counts
// TP × EP GPUs for a worker, and gives the eval of one server a worker of each role.
func (f Row) setTopology(r *model.Point, isEval bool) (err error) {
	if r.Hosted() {
		return nil
	}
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
			decode = model.Workers{} // a copy of the one role
		}
		for _, w := range []*model.Workers{&prefill, &decode} {
			if w.GPUs == 0 || isEval && f.fromAPI() && stated == 0 {
				w.GPUs = w.Count * max(w.WorkerGPUs(), w.EP)
			}
		}
		r.Topology = model.WithRoles(prefill, decode)
	}
	r.GPUs = cmp.Or(stated, r.GPUs)
	if r.GPUs == 0 && err == nil {
		return diag.WithFix(errors.New("the row does not say how many GPUs it used"), "give it tp, or the prefill and decode sizes")
	}
	return err
}

func setServer(r *model.Point, w model.Workers) {
	r.Parallelism = w.Parallelism
	r.GPUs = cmp.Or(w.GPUs, w.WorkerGPUs())
}
