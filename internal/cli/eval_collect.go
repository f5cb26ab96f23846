package cli

import (
	"fmt"
	"io"

	"github.com/jedib0t/go-pretty/v6/table"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/upstream/artifact"
)

// printCollectedEvals prints the evals as a Markdown table, which a workflow can
// append to its summary.
func printCollectedEvals(w io.Writer, c artifact.Collected) {
	if c.EvalFile == "" {
		return
	}
	t := newTable(table.Row{"Model", "Hardware", "Framework", "Precision", "Spec decoding", "Layout", "Conc", "Task", "Score", "Flexible", "Questions", "Note"})
	for _, row := range c.Evals {
		cell := func(key string) string {
			if v, _ := row.Get(key); v != nil {
				return diag.Printable(fmt.Sprint(v))
			}
			return ""
		}
		layout := "tp" + cell("tp") + " ep" + cell("ep")
		if cell("is_multinode") == "true" {
			layout = fmt.Sprintf("%s×%s + %s×tp%s ep%s", cell("prefill_num_workers"), layout, cell("decode_num_workers"), cell("decode_tp"), cell("decode_ep"))
		}
		if dp := cell("dp_attention"); dp != "false" && dp != "none" {
			layout += " dpa"
		}
		note := ""
		if cell("verdict") == string(model.Suspect) {
			note = string(model.Suspect)
		}
		for _, flag := range []string{"other_data", "limited", "simulated"} { // the gravest last
			if cell(flag) == "true" {
				note = flag
			}
		}
		t.AppendRow(table.Row{
			cell("model"), cell("hw"), cell("framework"), cell("precision"), cell("spec_decoding"), layout, cell("conc"),
			cell("task"), rowScore(row, "score"), rowScore(row, "em_flexible"), cell("n_eff"), note,
		})
	}
	if len(c.Evals) > 0 {
		fmt.Fprintf(w, "%s\n\n", t.RenderMarkdown())
	}
	fmt.Fprintf(w, "wrote %s to %s\n", diag.Count(len(c.Evals), "eval"), c.EvalFile)
}

func rowScore(row ordered.Object, key string) (s model.Score) {
	if v, ok := row.Number(key); ok {
		s.Value = &v
	}
	if v, ok := row.Number(key + "_se"); ok {
		s.StdErr = &v
	}
	return s
}
