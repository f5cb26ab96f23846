package artifact

import (
	"os"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/upstream/lmeval"
)

// CollectAll writes the records under dir to agg_NAME.json, and the evals to
// agg_eval_NAME.json. Where there are evals and no records, or the name starts
// with "eval_", only the evals are written, and File is empty.
func CollectAll(dir, name string) (Collected, error) {
	c := Collected{Warnings: diag.List{}}
	name, evalsOnly := strings.CutPrefix(name, "eval_")
	rows, skipped, err := lmeval.Collect(dir)
	if err != nil {
		return c, &os.PathError{Op: "collect", Path: dir, Err: err}
	}
	hasEvals := evalsOnly || len(rows)+len(skipped) > 0
	if out := "agg_" + name + ".json"; !hasEvals || !evalsOnly && hasRecords(dir, out) {
		if c, err = Collect(dir, out); err != nil || !hasEvals {
			return c, err
		}
	}
	for _, unread := range skipped {
		c.Warnings.Warn(diag.Place{File: dir}, "bad-eval", "left out: "+unread.Error(), "")
	}
	c.EvalFile, c.Evals = "agg_eval_"+name+".json", rows
	_, err = writeJSON(c.EvalFile, rows)
	return c, err
}

func hasRecords(dir, out string) bool {
	var faults diag.List
	records, err := findRecords(dir, out, &faults)
	return len(records) > 0 || err != nil || faults.Err() != nil
}
