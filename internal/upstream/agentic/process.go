package agentic

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/pyjson"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

// IsJob reports whether upstream's variables describe an agentic job.
func IsJob(getenv func(string) string) bool {
	if scenario := getenv("SCENARIO_TYPE"); scenario != "" {
		return scenario == resultjson.AgenticScenario
	}
	return getenv("KV_OFFLOADING") != "" && cmp.Or(getenv("ISL"), "0") == "0"
}

// Process aggregates the export in $RESULT_DIR, for the job that upstream's
// variables describe, into $AGENTIC_OUTPUT_DIR/$RESULT_FILENAME.json. It returns
// the point and the file's content.
func Process(getenv func(string) string) (*Report, []byte, error) {
	env := environment{get: getenv}
	name, id, offload := env.required("RESULT_FILENAME"), env.identity(), env.offload()
	if env.faults != nil {
		return nil, nil, diag.WithFix(errors.New(strings.Join(env.faults, "; ")), "`infersweep replay aggregate --help` lists the variables")
	}
	dir, outputDir := cmp.Or(getenv("RESULT_DIR"), "results"), cmp.Or(getenv("AGENTIC_OUTPUT_DIR"), ".")
	export, err := ReadExport(dir)
	if err != nil {
		return nil, nil, err
	}
	p, err := export.Aggregate(id, offload, findLogs(dir))
	if err != nil {
		return nil, nil, err
	}
	shaped, err := p.Upstream()
	if err != nil {
		return nil, nil, err
	}
	data, err := pyjson.Style{Indent: 2}.Marshal(round(shaped))
	if err := cmp.Or(err, os.MkdirAll(outputDir, 0o755)); err != nil {
		return nil, nil, err
	}
	return p, data, runfolder.WriteBytes(filepath.Join(outputDir, name+".json"), data)
}

// round keeps five decimals of each float, and makes a whole one an integer.
func round(v any) any {
	switch v := v.(type) {
	case float64:
		v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'f', 5, 64), 64) // it was a float just now
		if size := math.Abs(v); size >= 1 && size < 1<<62 && v == math.Trunc(v) {
			return int64(v)
		}
		return v
	case ordered.Object:
		for i := range v {
			v[i].Value = round(v[i].Value)
		}
	case []any:
		for i := range v {
			v[i] = round(v[i])
		}
	}
	return v
}

// An environment reads the variables of an agentic job. Unlike those of a
// fixed-length one, nearly all have defaults, and an empty one is not set.
type environment struct {
	get    func(string) string
	faults []string
}

func (e *environment) fault(format string, args ...any) {
	e.faults = append(e.faults, fmt.Sprintf(format, args...))
}

func (e *environment) required(name string) string {
	if e.get(name) == "" {
		e.fault("%s is not set", name)
	}
	return e.get(name)
}

func (e *environment) flag(name string) bool {
	return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(e.get(name)))
}

func (e *environment) integer(name string, least, otherwise int) int {
	const most = 1<<15 - 1 // four of them multiply within an int
	text := strings.TrimSpace(e.get(name))
	if text == "" {
		return otherwise
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		e.fault("%s is %q, not an integer from %d to %d", name, text, least, most)
	}
	return n
}

func (e *environment) identity() model.Identity {
	id := model.Identity{
		Runner: e.get("RUNNER_TYPE"), Conc: e.integer("CONC", 0, 0), Image: e.get("IMAGE"), RecipeFingerprint: e.get("RECIPE_FINGERPRINT"),
		ModelPath: e.get("MODEL"), ModelPrefix: e.get("MODEL_PREFIX"), Framework: e.get("FRAMEWORK"), Precision: e.get("PRECISION"),
		SpecDecoding: cmp.Or(e.get("SPEC_DECODING"), "none"), Disagg: e.flag("DISAGG"),
		Router: e.component("ROUTER_METADATA", true), KVTransfer: e.get("KV_P2P_TRANSFER"),
	}
	if e.flag("IS_MULTINODE") {
		prefill, decode := e.workers("PREFILL_"), e.workers("DECODE_")
		if (prefill.Hardware == "") != (decode.Hardware == "") {
			e.fault("PREFILL_HARDWARE and DECODE_HARDWARE must be given together")
		}
		id.Topology = model.WithRoles(prefill, decode)
		return id
	}
	id.TP, id.EP, id.DPAttention = e.integer("TP", 0, 1), e.integer("EP_SIZE", 0, 1), e.flag("DP_ATTENTION")
	id.PP, id.DCPSize, id.PCPSize = e.integer("PP_SIZE", 1, 1), e.integer("DCP_SIZE", 1, 1), e.integer("PCP_SIZE", 1, 1)
	id.GPUs = id.WorkerGPUs()
	return id
}

func (e *environment) workers(prefix string) model.Workers {
	w := model.Workers{
		Count: e.integer(prefix+"NUM_WORKERS", 0, 0),
		Parallelism: model.Parallelism{
			TP: e.integer(prefix+"TP", 0, 0), EP: e.integer(prefix+"EP", 0, 1), PP: e.integer(prefix+"PP_SIZE", 1, 1),
			DCPSize: e.integer(prefix+"DCP_SIZE", 1, 1), PCPSize: e.integer(prefix+"PCP_SIZE", 1, 1), DPAttention: e.flag(prefix + "DP_ATTN"),
		},
		Hardware: e.get(prefix + "HARDWARE"),
	}
	w.GPUs = w.Count * w.WorkerGPUs()
	return w
}

// component reads an object of a name and a version.
func (e *environment) component(name string, needsVersion bool) (o ordered.Object) {
	text := e.get(name)
	if text == "" || text == "null" {
		return nil
	}
	filled := func(key string) bool {
		v, _ := o.Get(key)
		s, _ := v.(string)
		return s != ""
	}
	if o.UnmarshalJSON([]byte(text)) != nil || !filled("name") || len(o) > 2 || (needsVersion || len(o) == 2) && !filled("version") {
		e.fault("%s must be a JSON object of name and version, both strings that are not empty", name)
	}
	return o
}

func (e *environment) offload() Offload {
	o := Offload{e.required("KV_OFFLOADING"), e.component("KV_OFFLOAD_BACKEND_METADATA", false), e.integer("TOTAL_CPU_DRAM_GB", 0, 0)}
	backend := e.get("KV_OFFLOAD_BACKEND")
	switch named, _ := o.Backend.Get("name"); {
	case o.Mode == "":
	case o.Mode == "none":
		if backend != "" || o.Backend != nil {
			e.fault("KV_OFFLOAD_BACKEND and its metadata must be empty when KV_OFFLOADING is none")
		}
	case backend == "" || backend == "none" || o.Backend == nil:
		e.fault("KV_OFFLOADING is %q, which needs KV_OFFLOAD_BACKEND and KV_OFFLOAD_BACKEND_METADATA", o.Mode)
	case named != backend:
		e.fault("KV_OFFLOAD_BACKEND is not the name in KV_OFFLOAD_BACKEND_METADATA")
	}
	return o
}
