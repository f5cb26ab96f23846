package lmeval

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

// Collect returns the rows that upstream's collect_eval_results.py makes
// of root and those of its children that hold a meta_env.json, and the rows of
// our own records at any depth. skipped explains each file that could not be read.
func Collect(root string) (rows []ordered.Object, skipped []error, err error) {
	rows = []ordered.Object{}
	err = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if name == "." && errors.Is(err, fs.ErrNotExist) {
			return nil // upstream's workflow has no folder when no job left a result
		} else if err != nil || !entry.IsDir() {
			return err
		}
		dir := filepath.Join(root, name)
		if name != "." && runfolder.HoldsSetAside(dir) {
			return fs.SkipDir
		}
		found, unread := folderRows(dir, !strings.Contains(name, "/"))
		rows, skipped = append(rows, found...), append(skipped, unread...)
		return nil
	})
	sortEvalRows(rows)
	return rows, skipped, err
}

func folderRows(dir string, nearRoot bool) (rows []ordered.Object, unread []error) {
	var meta ordered.Object
	err := readPythonJSON(runfolder.EvalMetaPath(dir), &meta)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, []error{err}
	}
	var record resultjson.Eval
	if err = runfolder.ReadJSON(runfolder.EvalRecordPath(dir), &record); err == nil {
		rows, err = rowsOf(record.Eval, dir)
	}
	switch unfinished := CheckFinished(dir); {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, []error{err}
	case unfinished != nil && record.Verdict != model.Failed:
		return nil, []error{unfinished}
	case err == nil:
		return rows, nil
	case !nearRoot:
		return nil, nil
	}
	files, unread := markedFiles(dir)
	return setRows(meta, files), unread
}

// IsOutput reports whether the JSON file at path is part of an eval's output.
func IsOutput(path string) bool {
	name := filepath.Base(path)
	_, err := os.Stat(runfolder.EvalMetaPath(filepath.Dir(path)))
	return name == runfolder.EvalAggregateFile || err == nil && (name == runfolder.EvalMetaFile || name == runfolder.EvalRecordFile || strings.HasPrefix(name, "results"))
}

// markedFiles reads the JSON files of dir that have lm_eval_version.
func markedFiles(dir string) (files []File, unread []error) {
	paths, err := jsonFiles(dir, "")
	if err != nil {
		return nil, []error{err}
	}
	for _, path := range paths {
		if file, err := ReadFile(path); file.marked {
			files = append(files, file)
		} else if err != nil && strings.HasPrefix(filepath.Base(path), "results") {
			unread = append(unread, err)
		}
	}
	return files, unread
}

// setRows makes rows of the newest file, or in a batch, of the newest file of
// each completed concurrency.
func setRows(meta ordered.Object, files []File) []ordered.Object {
	completed, batched := metaValue(meta, "eval_concs", nil).([]any)
	if list, ok := metaValue(meta, "completed_eval_concs", nil).([]any); ok {
		completed = list
	}
	byConc := map[int][]File{}
	for _, file := range files {
		if conc := BatchConc(file.Path); !batched {
			byConc[0] = append(byConc[0], file)
		} else if slices.ContainsFunc(completed, func(v any) bool { return fmt.Sprint(v) == fmt.Sprint(conc) }) {
			byConc[conc] = append(byConc[conc], file)
		}
	}
	var rows []ordered.Object
	for _, conc := range slices.Sorted(maps.Keys(byConc)) {
		if batched {
			meta.Set("conc", conc)
		}
		file := Newest(byConc[conc])
		for _, task := range file.Tasks {
			if !task.OnlyRecorded() {
				rows = append(rows, evalRow(meta, task, file.Path))
			}
		}
	}
	return rows
}

func metaValue(meta ordered.Object, key string, missing any) any {
	if v, _ := meta.Get(key); v != nil {
		return v
	}
	return missing
}

// evalRow is one item of agg_eval_all.json: upstream's keys in upstream's
// order, then the rest of meta, then our notes.
func evalRow(meta ordered.Object, task model.TaskResult, source string) ordered.Object {
	row := identityColumns(meta, task.Model)
	row.Set("task", task.Task)
	strict, flexible, accuracy := task.NamedScores()
	value := func(s model.Score) any {
		if s.Value == nil {
			return nil
		}
		return *s.Value
	}
	stderr := func(s model.Score) any {
		if s.Value != nil && s.StdErr == nil && task.Asked == 1 {
			return "N/A" // as lm-eval has it
		}
		return value(model.Score{Value: s.StdErr})
	}
	row.Set("em_strict", value(strict))
	row.Set("em_strict_se", stderr(strict))
	row.Set("em_flexible", value(flexible))
	row.Set("em_flexible_se", stderr(flexible))
	row.Set("n_eff", nil)
	if task.Asked > 0 {
		row.Set("n_eff", task.Asked)
	}
	row.Set("source", source)

	score, name := task.MainScore(), any(nil)
	switch {
	case strict.Value != nil:
		name = "em_strict"
	case accuracy.Value != nil:
		name = "accuracy"
	case score.Value != nil:
		name = score.Name
	}
	row.Set("score", value(score))
	row.Set("score_name", name)
	row.Set("score_se", stderr(score))

	for _, m := range meta.Without("infmax_model_prefix", "eval_concs", "completed_eval_concs", "failed_eval_concs") {
		if _, taken := row.Get(m.Key); !taken {
			row = append(row, m)
		}
	}
	for _, flag := range []ordered.Member{{Key: "limited", Value: task.Limited}, {Key: "other_data", Value: task.OtherData}, {Key: "simulated", Value: task.Simulated}, {Key: "model_written", Value: task.ModelWritten}} {
		if flag.Value == true {
			row.Set(flag.Key, true)
		}
	}
	if task.Replies != nil {
		row.Set("replies", task.Replies)
	}
	if notes := task.Notes(); notes != nil {
		row.Set("notes", notes)
	}
	if finding := task.Finding(); finding != "" {
		row.Set("finding", finding)
	}
	if len(task.Failures()) > 0 {
		row.Set("gate_passed", false)
	}
	if task.MuchWasCut() {
		row.Set("verdict", string(model.Suspect))
		row.Set("reasons", task.Doubts())
	}
	return row
}

func identityColumns(meta ordered.Object, modelPath string) ordered.Object {
	text := func(key, missing string) string { return fmt.Sprint(metaValue(meta, key, missing)) }
	whole := func(key string, missing int) int {
		if n, ok := resultjson.RawNumber(meta, key); ok {
			return int(n)
		}
		return missing
	}
	multinode := strings.EqualFold(text("is_multinode", ""), "true")
	var row ordered.Object
	row.Set("is_multinode", multinode)
	row.Set("model_prefix", text("infmax_model_prefix", "unknown"))
	row.Set("model", cmp.Or(modelPath, text("model", "unknown")))
	row.Set("hw", strings.ToUpper(text("hw", "unknown")))
	row.Set("framework", strings.ToLower(text("framework", "unknown")))
	row.Set("precision", strings.ToLower(text("precision", "unknown")))
	row.Set("spec_decoding", text("spec_decoding", "unknown"))
	row.Set("isl", whole("isl", 0))
	row.Set("osl", whole("osl", 0))
	row.Set("tp", whole("tp", whole("prefill_tp", 1)))
	row.Set("ep", whole("ep", whole("prefill_ep", 1)))
	for _, role := range []string{model.RolePrefill, model.RoleDecode} {
		row.Set(role+"_tp", whole(role+"_tp", whole("tp", 1)))
		row.Set(role+"_ep", whole(role+"_ep", whole("ep", 1)))
		row.Set(role+"_num_workers", whole(role+"_num_workers", 1))
	}
	row.Set("conc", whole("conc", 0))

	both := strings.ToLower(text("dp_attention", "none"))
	prefill, decode := strings.ToLower(text("prefill_dp_attention", both)), strings.ToLower(text("decode_dp_attention", both))
	if multinode && prefill == decode {
		both = prefill
	} else if multinode {
		both = "prefill=" + prefill + ",decode=" + decode
	}
	row.Set("dp_attention", both)
	row.Set("prefill_dp_attention", prefill)
	row.Set("decode_dp_attention", decode)
	return row
}

// sortEvalRows puts rows in the order of upstream's tables.
func sortEvalRows(rows []ordered.Object) {
	keys := strings.Fields(`is_multinode model_prefix hw framework precision spec_decoding isl osl tp ep
		prefill_num_workers decode_tp decode_ep decode_num_workers conc task source`)
	slices.SortStableFunc(rows, func(a, b ordered.Object) int {
		for _, key := range keys {
			x, _ := a.Number(key)
			y, _ := b.Number(key)
			if c := cmp.Or(cmp.Compare(x, y), strings.Compare(fmt.Sprint(metaValue(a, key, "")), fmt.Sprint(metaValue(b, key, "")))); c != 0 {
				return c
			}
		}
		return 0
	})
}
