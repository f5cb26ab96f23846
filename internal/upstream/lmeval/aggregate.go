package lmeval

import (
	"path/filepath"
	"strconv"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

// rowsOf returns an eval's items of agg_eval_all.json: one for each task that compared or scored,
// whether or not it passed the gate, and none if the eval did not finish.
func rowsOf(r model.Eval, dir string) (rows []ordered.Object, err error) {
	meta, err := Meta(r.Identity)
	if err != nil || r.Verdict == model.Failed {
		return nil, err
	}
	for _, task := range r.Tasks {
		if task.OnlyRecorded() {
			continue
		}
		row := evalRow(meta, task, filepath.Join(dir, task.File))
		row.Set("verdict", string(r.Verdict))
		row.Set("gate_passed", r.Passed(task))
		rows = append(rows, row)
	}
	return rows, nil
}

// WriteAggregate writes agg_eval_all.json, if the run has evals.
func WriteAggregate(f *runfolder.Folder) error {
	evals, err := f.Evals()
	if err != nil || len(evals) == 0 {
		return err
	}
	all := []ordered.Object{}
	for _, e := range evals {
		rows, err := rowsOf(e, runfolder.PointDir(runfolder.JobDir("", e.Job), e.Folder))
		if err != nil {
			return err
		}
		all = append(all, rows...)
	}
	sortEvalRows(all)
	return runfolder.WriteJSON(runfolder.EvalAggregatePath(f.Dir), all)
}

// Meta returns the content of meta_env.json: upstream's keys with upstream's types,
// and the rest of the identity beside them.
func Meta(id model.Identity) (ordered.Object, error) {
	prefill, decode := id.Prefill, id.Decode
	if !id.Multinode {
		prefill = model.Workers{Parallelism: id.Parallelism, Count: 1}
		decode = prefill
	}
	var meta ordered.Object
	if err := ordered.Convert(resultjson.Identity{Identity: id}, &meta); err != nil {
		return nil, err
	}
	sizes := func(prefix string, p model.Parallelism) {
		meta.Set(prefix+"tp", p.TP)
		meta.Set(prefix+"pp", p.PP)
		meta.Set(prefix+"dcp_size", p.DCPSize)
		meta.Set(prefix+"pcp_size", p.PCPSize)
		meta.Set(prefix+"ep", p.EP)
		meta.Set(prefix+"dp_attention", p.DPAttention)
	}
	sizes("", prefill.Explicit())
	sizes("prefill_", prefill.Explicit())
	meta.Set("prefill_num_workers", prefill.Count)
	sizes("decode_", decode.Explicit())
	meta.Set("decode_num_workers", decode.Count)
	meta.Set("isl", strconv.Itoa(int(id.ISL)))
	meta.Set("osl", strconv.Itoa(int(id.OSL)))
	return meta, nil
}
