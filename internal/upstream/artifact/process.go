// Package artifact makes the files that upstream's workflows pass from job to
// job, as its process_result.py and collect_results.py do: a record from a raw
// file and the environment, and one array from many records.
package artifact

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/power"
	"github.com/infersweep/infersweep/internal/upstream/pyjson"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

// Processed is the outcome of [Process].
type Processed struct {
	// JSON is the content of the record's file.
	JSON     []byte
	Warnings []string
	// Failure is set when the point failed, or lacks power that is required.
	// Both files are written all the same.
	Failure error
}

// Process reads R.json in the working folder, where R is $RESULT_FILENAME, and
// writes agg_R.json and power_validation_R.json. A wrong environment or raw
// file is an error, and then nothing is written.
func Process(lookupEnv func(string) (string, bool)) (Processed, error) {
	env := environment{lookup: lookupEnv}
	name := env.required("RESULT_FILENAME")
	id := env.identity()
	if err := env.err(); err != nil {
		return Processed{}, err
	}
	r, err := readRaw(name+".json", id)
	if err != nil {
		return Processed{}, err
	}
	audit, err := addPower(&r, name+".json", &env)
	if err != nil {
		return Processed{}, err
	}
	record, err := resultjson.Record{Point: r}.Object()
	if err != nil {
		return Processed{}, err
	}
	for _, m := range env.asTyped {
		record.Set(m.Key, m.Value)
	}
	if _, err := writeJSON("power_validation_"+name+".json", audit); err != nil {
		return Processed{}, err
	}
	p := Processed{Warnings: env.warnings}
	p.judge(r, slices.Contains([]string{"1", "true", "yes"}, strings.ToLower(env.optional("REQUIRE_POWER"))))
	p.JSON, err = writeJSON("agg_"+name+".json", record)
	return p, err
}

func (p *Processed) judge(r model.Point, requirePower bool) {
	for _, reason := range r.Reasons {
		p.Warnings = append(p.Warnings, fmt.Sprintf("%s: %s [%s]", r.Verdict, reason.Message, reason.Code))
	}
	for _, reason := range r.PowerReasons {
		p.Warnings = append(p.Warnings, fmt.Sprintf("no power: %s [%s]", reason.Message, reason.Code))
	}
	if r.Verdict == model.Failed {
		p.Failure = errors.New("the point failed, so its record has no speeds")
	} else if requirePower && len(r.PowerReasons) > 0 {
		p.Failure = errors.New("power is not valid, and REQUIRE_POWER is set")
	}
}

func readRaw(path string, id model.Identity) (model.Point, error) {
	var raw ordered.Object
	if err := runfolder.ReadJSON(path, &raw); errors.Is(err, fs.ErrNotExist) {
		return model.Point{}, diag.WithFix(err, "set RESULT_FILENAME to the raw file's name without .json")
	} else if err != nil {
		return model.Point{}, err
	}
	var faults diag.List
	at := diag.Place{File: path}
	conc, _ := resultjson.RawNumber(raw, "max_concurrency")
	if conc < 1 || conc > math.MaxInt32 {
		faults.Add(at, "bad-raw-file", "max_concurrency is not a positive number, and a record needs one", "measure with --max-concurrency")
	}
	modelID, _ := raw.Get("model_id")
	id.Conc = int(conc)
	if id.ModelPath, _ = modelID.(string); id.ModelPath == "" {
		faults.Add(at, "bad-raw-file", "model_id is missing", "use the file that `infersweep bench --save-result` writes")
	}
	verdict, _ := raw.Get("verdict")
	for _, key := range []string{"total_token_throughput", "output_throughput"} {
		if n, ok := resultjson.RawNumber(raw, key); (!ok || n < 0) && verdict != string(model.Failed) {
			faults.Add(at, "bad-raw-file", key+" is not a number of 0 or more", "measure again")
		}
	}
	if err := faults.Err(); err != nil {
		return model.Point{}, err
	}
	return resultjson.FromRaw(id, raw)
}

func addPower(r *model.Point, rawPath string, env *environment) (ordered.Object, error) {
	if r.Multinode {
		return power.AddPackage(r, rawPath, power.Package{
			Dir:        cmp.Or(env.optional("POWER_ARTIFACT_DIR"), "LOGS/power"),
			ResultRoot: cmp.Or(env.optional("POWER_RESULT_ROOT"), "LOGS"),
			Commit:     env.optional("POWER_PRODUCER_SHA"),
		})
	}
	// The last is where upstream's containers mount the checkout.
	logs := []string{cmp.Or(env.optional("GPU_METRICS_CSV"), "gpu_metrics.csv"), "gpu_metrics.csv", "/workspace/gpu_metrics.csv"}
	found := slices.IndexFunc(logs, func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && info.Mode().IsRegular()
	})
	return power.AddCSV(r, rawPath, logs[max(found, 0)])
}

// writeJSON writes v as upstream does, and returns the bytes.
func writeJSON(path string, v any) ([]byte, error) {
	data, err := pyjson.Style{Indent: 2}.Marshal(v)
	if err != nil {
		return nil, fmt.Errorf("write %s: %w", path, err)
	}
	return data, runfolder.WriteBytes(path, data)
}
