package result

import (
	"path/filepath"
	"strconv"

	"github.com/infersweep/infersweep/internal/base/pyjson"
)

// The files that evals add to a run folder.
const (
	EvalAggregateFile = "agg_eval_all.json"
	EvalMetaFile      = "meta_env.json" // in an eval's folder, for upstream's tools
	EvalRecordFile    = "eval.json"     // in an eval's folder, written last
)

// A GateCheck is one score held against its floor.
type GateCheck struct {
	Task string `json:"task"`
	Score
	// Conc is set for one file of a batch.
	Conc  int     `json:"conc,omitempty"`
	Floor float64 `json:"floor"`
	// Rule is the entry of the thresholds that gave the floor.
	Rule   string `json:"rule"`
	Passed bool   `json:"passed"`
}

// A Gate is the verdict on an eval's scores. It has passed only if at least
// one score was checked and there is no reason against it.
type Gate struct {
	Passed  bool        `json:"passed"`
	Checks  []GateCheck `json:"checks"`
	Reasons []Reason    `json:"reasons,omitempty"`
	// Notes do not fail the gate. They tell of a few cut replies, and of floors that matched nothing.
	Notes []Reason `json:"notes,omitempty"`
}

// An EvalRecord is one eval of a row at one concurrency: the content of eval.json.
//
// Its verdict is about the measurement: failed if the eval did not finish, and
// suspect if [TaskResult.Doubts] finds any. Whether the scores
// are good enough is the gate's to say.
type EvalRecord struct {
	Identity
	Check
	Tasks  []TaskResult `json:"tasks"`
	Gate   Gate         `json:"gate"`
	Launch *Launch      `json:"launch,omitempty"`
	Node   string       `json:"node,omitempty"`
	// These are as in a [Record]. The phases are those before the eval.
	Phases        map[string]float64 `json:"phases,omitempty"`
	ImageDigest   string             `json:"image_digest,omitempty"`
	ModelRevision string             `json:"model_revision,omitempty"`
	EngineVersion string             `json:"engine_version,omitempty"`
	// Seconds is how long the eval took, without the engine's boot.
	Seconds float64 `json:"seconds,omitempty"`
}

// An Eval is an eval's record and its place in a run folder.
type Eval struct {
	Job, Name string
	// Dir holds the record, and the results and samples of its tasks.
	Dir    string
	Record EvalRecord
}

// Evals reads every finished eval, failed ones too, in order of job and name.
func (f *Folder) Evals() (evals []Eval, err error) {
	err = eachRecord(f, EvalRecordFile, func(job, name string, r EvalRecord) {
		evals = append(evals, Eval{job, name, filepath.Join(f.JobDir(job), name), r})
	})
	if err != nil {
		return nil, err
	}
	return evals, nil
}

// rows returns the record's items of agg_eval_all.json: one for each task,
// whether or not it passed the gate, and none if the eval did not finish.
func (r EvalRecord) rows(dir string) (rows []pyjson.Object, err error) {
	meta, err := r.EvalMeta()
	if err != nil || r.Verdict == Failed {
		return nil, err
	}
	for _, task := range r.Tasks {
		row := evalRow(meta, task, filepath.Join(dir, task.File))
		row.Set("verdict", string(r.Verdict))
		row.Set("gate_passed", r.Gate.Passed)
		rows = append(rows, row)
	}
	return rows, nil
}

// WriteEvalAggregate writes agg_eval_all.json, if the run has evals.
func (f *Folder) WriteEvalAggregate() error {
	evals, err := f.Evals()
	if err != nil || len(evals) == 0 {
		return err
	}
	all := []pyjson.Object{}
	for _, e := range evals {
		rows, err := e.Record.rows(filepath.Join("jobs", e.Job, e.Name))
		if err != nil {
			return err
		}
		all = append(all, rows...)
	}
	sortEvalRows(all)
	return WriteJSON(filepath.Join(f.Dir, EvalAggregateFile), all)
}

// EvalMeta returns the content of meta_env.json: upstream's keys with
// upstream's types, and the rest of the identity beside them.
func (id Identity) EvalMeta() (pyjson.Object, error) {
	prefill, decode := id.Workers()
	if !id.Multinode {
		prefill = Workers{TP: id.TP, PP: id.PP, DCPSize: id.DCPSize, PCPSize: id.PCPSize, EP: id.EP, DPAttention: id.DPAttention, Count: 1}
		decode = prefill
	}
	var meta pyjson.Object
	if err := pyjson.Convert(id, &meta); err != nil {
		return nil, err
	}
	sizes := func(prefix string, w Workers) {
		meta.Set(prefix+"tp", w.TP)
		meta.Set(prefix+"pp", max(w.PP, 1))
		meta.Set(prefix+"dcp_size", max(w.DCPSize, 1))
		meta.Set(prefix+"pcp_size", max(w.PCPSize, 1))
		meta.Set(prefix+"ep", w.EP)
		meta.Set(prefix+"dp_attention", w.DPAttention)
	}
	sizes("", prefill)
	sizes("prefill_", prefill)
	meta.Set("prefill_num_workers", prefill.Count)
	sizes("decode_", decode)
	meta.Set("decode_num_workers", decode.Count)
	meta.Set("isl", strconv.Itoa(id.ISL))
	meta.Set("osl", strconv.Itoa(id.OSL))
	return meta, nil
}
