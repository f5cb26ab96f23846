package result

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

	"github.com/infersweep/infersweep/internal/base/pyjson"
)

// CollectEvals returns the rows that upstream's collect_eval_results.py makes
// of root and those of its children that hold a meta_env.json, and the rows of
// our own records at any depth. skipped explains each file that could not be read.
func CollectEvals(root string) (rows []pyjson.Object, skipped []error, err error) {
	rows = []pyjson.Object{}
	err = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if name == "." && errors.Is(err, fs.ErrNotExist) {
			return nil // upstream's workflow has no folder when no job left a result
		} else if err != nil || !entry.IsDir() {
			return err
		}
		found, unread := folderRows(filepath.Join(root, name), !strings.Contains(name, "/"))
		rows, skipped = append(rows, found...), append(skipped, unread...)
		return nil
	})
	sortEvalRows(rows)
	return rows, skipped, err
}

func folderRows(dir string, nearRoot bool) (rows []pyjson.Object, unread []error) {
	var meta pyjson.Object
	err := readPythonJSON(filepath.Join(dir, EvalMetaFile), &meta)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, []error{err}
	}
	var record EvalRecord
	if err = ReadJSON(filepath.Join(dir, EvalRecordFile), &record); err == nil {
		rows, err = record.rows(dir)
	}
	switch unfinished := CheckEvalFinished(dir); {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, []error{err}
	case unfinished != nil && record.Verdict != Failed:
		return nil, []error{unfinished}
	case err == nil:
		return rows, nil
	case !nearRoot:
		return nil, nil
	}
	files, unread := markedFiles(dir)
	return setRows(meta, files), unread
}

// IsEvalFile reports whether the JSON file at path is part of an eval's output.
func IsEvalFile(path string) bool {
	name := filepath.Base(path)
	_, err := os.Stat(filepath.Join(filepath.Dir(path), EvalMetaFile))
	return name == EvalAggregateFile || err == nil && (name == EvalMetaFile || name == EvalRecordFile || strings.HasPrefix(name, "results"))
}

// markedFiles reads the JSON files of dir that have lm_eval_version.
func markedFiles(dir string) (files []EvalFile, unread []error) {
	paths, err := jsonFiles(dir, "")
	if err != nil {
		return nil, []error{err}
	}
	for _, path := range paths {
		if file, err := ReadEvalFile(path); file.marked {
			files = append(files, file)
		} else if err != nil && strings.HasPrefix(filepath.Base(path), "results") {
			unread = append(unread, err)
		}
	}
	return files, unread
}

// setRows makes rows of the newest file, or in a batch, of the newest file of
// each completed concurrency.
func setRows(meta pyjson.Object, files []EvalFile) []pyjson.Object {
	completed, batched := metaValue(meta, "eval_concs", nil).([]any)
	if list, ok := metaValue(meta, "completed_eval_concs", nil).([]any); ok {
		completed = list
	}
	byConc := map[int][]EvalFile{}
	for _, file := range files {
		if conc := BatchConc(file.Path); !batched {
			byConc[0] = append(byConc[0], file)
		} else if slices.ContainsFunc(completed, func(v any) bool { return fmt.Sprint(v) == fmt.Sprint(conc) }) {
			byConc[conc] = append(byConc[conc], file)
		}
	}
	var rows []pyjson.Object
	for _, conc := range slices.Sorted(maps.Keys(byConc)) {
		if batched {
			meta.Set("conc", conc)
		}
		file := NewestEvalFile(byConc[conc])
		for _, task := range file.Tasks {
			rows = append(rows, evalRow(meta, task, file.Path))
		}
	}
	return rows
}

func metaValue(meta pyjson.Object, key string, missing any) any {
	if v, _ := meta.Get(key); v != nil {
		return v
	}
	return missing
}

// evalRow is one item of agg_eval_all.json: upstream's keys in upstream's
// order, then the rest of meta, then our notes.
func evalRow(meta pyjson.Object, task TaskResult, source string) pyjson.Object {
	row := identityColumns(meta, task.Model)
	row.Set("task", task.Task)
	strict, flexible, accuracy := task.namedScores()
	value := func(s Score) any {
		if s.Value == nil {
			return nil
		}
		return *s.Value
	}
	stderr := func(s Score) any {
		if s.Value != nil && s.StdErr == nil && task.Asked == 1 {
			return "N/A" // as lm-eval has it
		}
		return value(Score{Value: s.StdErr})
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
	for _, flag := range []pyjson.Member{{Key: "limited", Value: task.Limited}, {Key: "other_data", Value: task.OtherData}, {Key: "simulated", Value: task.Simulated}} {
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
	if many, _ := task.cuts(); many != nil {
		row.Set("verdict", string(Suspect))
		row.Set("reasons", task.Doubts())
	}
	return row
}

func identityColumns(meta pyjson.Object, model string) pyjson.Object {
	text := func(key, missing string) string { return fmt.Sprint(metaValue(meta, key, missing)) }
	whole := func(key string, missing int) int {
		if n, ok := RawNumber(meta, key); ok {
			return int(n)
		}
		return missing
	}
	multinode := strings.EqualFold(text("is_multinode", ""), "true")
	var row pyjson.Object
	row.Set("is_multinode", multinode)
	row.Set("model_prefix", text("infmax_model_prefix", "unknown"))
	row.Set("model", cmp.Or(model, text("model", "unknown")))
	row.Set("hw", strings.ToUpper(text("hw", "unknown")))
	row.Set("framework", strings.ToLower(text("framework", "unknown")))
	row.Set("precision", strings.ToLower(text("precision", "unknown")))
	row.Set("spec_decoding", text("spec_decoding", "unknown"))
	row.Set("isl", whole("isl", 0))
	row.Set("osl", whole("osl", 0))
	row.Set("tp", whole("tp", whole("prefill_tp", 1)))
	row.Set("ep", whole("ep", whole("prefill_ep", 1)))
	for _, role := range []string{RolePrefill, RoleDecode} {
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

// namedScores picks the scores that upstream has names for.
func (t TaskResult) namedScores() (strict, flexible, accuracy Score) {
	if len(t.Filters) == 0 {
		if accuracy = t.Score("acc"); accuracy.Value == nil {
			strict = t.Score(t.Metric)
		}
	}
	for _, f := range t.Filters {
		if strings.Contains(f, "strict") || strings.Contains(f, "resolved") {
			strict = t.Score(t.Metric + "," + f)
		} else if strings.Contains(f, "flex") || strings.Contains(f, "extract") {
			flexible = t.Score(t.Metric + "," + f)
		}
	}
	return strict, flexible, accuracy
}

// MainScore returns the score that stands for the task: the strict one, else
// the accuracy, else the first.
func (t TaskResult) MainScore() Score {
	strict, _, accuracy := t.namedScores()
	switch {
	case strict.Value != nil, strict.Name != "" && len(t.Filters) > 0: // a lenient score must not stand in for a broken strict one
		return strict
	case accuracy.Value != nil:
		return accuracy
	case len(t.Scores) > 0:
		return t.Scores[0]
	}
	return Score{}
}

// sortEvalRows puts rows in the order of upstream's tables.
func sortEvalRows(rows []pyjson.Object) {
	keys := strings.Fields(`is_multinode model_prefix hw framework precision spec_decoding isl osl tp ep
		prefill_num_workers decode_tp decode_ep decode_num_workers conc task source`)
	slices.SortStableFunc(rows, func(a, b pyjson.Object) int {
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
