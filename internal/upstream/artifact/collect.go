package artifact

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/lmeval"
	"github.com/infersweep/infersweep/internal/upstream/pyjson"
)

// identityKeys say what a record measured. Records are sorted by them, in this order.
var identityKeys = []string{
	"model", "hw", "framework", "precision", "spec_decoding", "image", "label", "config_key", "isl", "osl",
	"api", "data", "traffic",
	"disagg", "tp", "pp", "dcp_size", "pcp_size", "ep", "dp_attention",
	"num_prefill_gpu", "prefill_num_workers", "prefill_tp", "prefill_ep", "prefill_dp_attention",
	"num_decode_gpu", "decode_num_workers", "decode_tp", "decode_ep", "decode_dp_attention",
	"request_rate", "conc", "recipe_fingerprint", "fingerprint",
}

// Collected is the outcome of [Collect].
type Collected struct {
	File    string `json:"file"`
	Records int    `json:"records"`
	// Warnings names each file that was left out, or that repeats a point.
	Warnings diag.List `json:"warnings"`
	// Evals is the rows that [CollectAll] wrote to EvalFile.
	EvalFile string           `json:"eval_file,omitempty"`
	Evals    []ordered.Object `json:"evals,omitempty"`
}

type found struct {
	path     string
	identity []any
	record   ordered.Object
}

// Collect writes the records of all *.json files under dir, unchanged and
// sorted, as one array to the file out. A file that is no record, a copy of
// another or a failed point is left out with a warning. Broken files are a
// [diag.List], and then nothing is written. What a run has set aside is not read.
func Collect(dir, out string) (Collected, error) {
	var faults diag.List
	all, err := findRecords(dir, out, &faults)
	if err := cmp.Or(err, faults.Err()); err != nil {
		return Collected{}, err
	}
	slices.SortStableFunc(all, compare)
	records, copies := []any{}, map[[sha256.Size]byte]string{}
	for i, f := range all {
		data, err := pyjson.Canonical.Marshal(f.record)
		if err != nil {
			return Collected{}, err
		}
		at, sum := diag.Place{File: f.path}, sha256.Sum256(data)
		if first, ok := copies[sum]; ok {
			faults.Warn(at, "duplicate-record", "left out: it is a copy of "+first, "")
			continue
		}
		if i > 0 && compare(all[i-1], f) == 0 {
			faults.Warn(at, "repeated-point", "measures the same point as "+all[i-1].path+"; both are kept", "remove the one that should not count")
		}
		copies[sum], records = f.path, append(records, f.record)
	}
	_, err = writeJSON(out, records)
	return Collected{File: out, Records: len(records), Warnings: faults.Sorted()}, err
}

func findRecords(dir, out string, faults *diag.List) (all []found, err error) {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		// Upstream's workflow has no folder when no job left a result.
		faults.Warn(diag.Place{File: dir}, "no-folder", "does not exist, so there are no records", "")
		return nil, nil
	}
	earlier, _ := os.Stat(out) // nil if there is none
	// The separator makes the walk enter a link, and refuse a file.
	root := dir + string(filepath.Separator)
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != root && runfolder.HoldsSetAside(path) {
			return fs.SkipDir
		}
		if err != nil || entry.IsDir() || filepath.Ext(path) != ".json" || lmeval.IsOutput(path) {
			return err
		}
		if info, err := os.Stat(path); err == nil && os.SameFile(info, earlier) {
			return nil
		}
		if f, ok := readRecord(path, faults); ok {
			all = append(all, f)
		}
		return nil
	})
	return all, err
}

func readRecord(path string, faults *diag.List) (found, bool) {
	f, at := found{path: path}, diag.Place{File: path}
	var data json.RawMessage
	var v any
	err := runfolder.ReadJSON(path, &data)
	if err == nil {
		v, err = ordered.Decode(data)
	}
	if list, ok := errors.AsType[diag.List](err); ok {
		at, err = list[0].Place, errors.New(list[0].Message)
	}
	if err != nil {
		faults.Add(at, "bad-json", err.Error(), "make the file again, or move it out of the folder")
		return f, false
	}
	f.record, _ = v.(ordered.Object)
	switch {
	case ordered.At(f.record, "hw") == nil || ordered.At(f.record, "conc") == nil:
		faults.Warn(at, "not-a-record", "left out: it is not a record", "")
		return f, false
	case ordered.At(f.record, "verdict") == string(model.Failed):
		faults.Warn(at, "failed-point", "left out: the point failed", "")
		return f, false
	}
	for _, key := range identityKeys {
		f.identity = append(f.identity, ordered.At(f.record, key))
	}
	return f, true
}

func compare(a, b found) int {
	return slices.CompareFunc(a.identity, b.identity, func(x, y any) int {
		m, _ := ordered.Number(x)
		n, _ := ordered.Number(y)
		if m != n {
			return cmp.Compare(m, n)
		}
		return cmp.Compare(fmt.Sprint(x), fmt.Sprint(y))
	})
}
