package answer_test

import (
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/model/floors"
	"github.com/infersweep/infersweep/internal/report/answer"
	"github.com/infersweep/infersweep/internal/report/reporttest"
	"github.com/infersweep/infersweep/internal/report/store"
)

func TestWhichFailedEvalsKeepACurveOut(t *testing.T) {
	type row = reporttest.Row
	differs := row{"task": "fidelity", "model_written": true, "gate_passed": false, "finding": "differs: the divergence is 0.17"}
	for name, tc := range map[string]struct {
		eval         row
		floors       map[string]float64
		winner, note string
	}{
		"it differs a little":        {reporttest.Eval(4, 0.98, differs), nil, "b200", "Its fidelity: differs: the divergence is 0.17."},
		"as much as 4-bit weights":   {reporttest.Eval(4, 0.8, differs), nil, "b200", "Its fidelity: differs"},
		"within the project's floor": {reporttest.Eval(4, 0.98, differs), map[string]float64{"fidelity": 0.95}, "b200", "Its fidelity: differs"},
		"below the project's floor":  {reporttest.Eval(4, 0.9, differs), map[string]float64{"fidelity": 0.95}, "h200", ""},
		"a fault of the tool parser": {reporttest.Eval(4, 0.96, differs, row{"task": "tools"}), nil, "h200", ""},
	} {
		dir := reporttest.Files(t, map[string]any{"agg.json": []row{reporttest.Point(4, 900), tc.eval, reporttest.Point(4, 100, row{"hw": "h200"})}})
		read(t, "", []string{dir}, func(r *store.Reader) {
			r.Floors = floors.Table{Default: tc.floors}
			got := must(answer.Best(t.Context(), r, answer.Scope{}, question{}, prices()))
			equal(t, name, got.Ranked[0].Hardware, tc.winner)
			if !strings.Contains(strings.Join(got.Notes, " "), tc.note) {
				t.Errorf("%s: the notes are %q", name, got.Notes)
			}
		})
	}
}
