package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/eval"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/model/floors"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/policy"
	"github.com/infersweep/infersweep/internal/project"
)

type evalGateOptions struct {
	thresholds, modelPrefix, metricPrefix, format string
	expectedConcs                                 []string
	minScore                                      float64
}

func newEvalGateCommand() *cobra.Command {
	var o evalGateOptions
	cmd := &cobra.Command{
		Use:   "gate [DIR]",
		Short: "Hold an eval's scores against their floors",
		Long: `Hold every results*.json in DIR against the project's thresholds.

The files may come from infersweep, lm-evaluation-harness or any program that
writes that shape. The exit status is 1 if a score is below its floor, missing
or not finite; if the last eval in DIR did not finish; if it was limited, or over
5% of its replies were cut off; or if a concurrency is missing.`,
		Example: `  infersweep eval gate results --model-prefix qwen3.5
  infersweep eval gate results --thresholds floors.yaml --expected-concs 16 32`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return o.run(cmd, project.RunPath(append(args, ".")[0]))
		},
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVar(&o.thresholds, "thresholds", "", "read the floors from `FILE` (default: the project's thresholds.yaml)")
	f.StringVar(&o.modelPrefix, "model-prefix", "", "whose floors apply (default: from meta_env.json, else $MODEL_PREFIX)")
	f.Float64Var(&o.minScore, "min-score", floors.DefaultMinScore, "the floor of a task that the thresholds do not name")
	f.StringVar(&o.metricPrefix, "metric-prefix", eval.DefaultMetricPrefix, "check the scores whose names start so")
	wordsVar(cmd, &o.expectedConcs, "expected-concs", "the concurrencies that must be there")
	formatVar(cmd, &o.format, "text", "json")
	return cmd
}

func (o *evalGateOptions) load() (t policy.Thresholds, err error) {
	if !(o.minScore >= 0 && o.minScore <= 1) {
		return t, wrongCall("--min-score must be a share from 0 to 1")
	}
	if o.thresholds == "" {
		if t, err = policy.LoadThresholds(os.DirFS(".")); err == nil && t.File == "" {
			err = catalog.CheckNotInside(".")
		}
	} else if data, unread := os.ReadFile(o.thresholds); unread != nil {
		err = fmt.Errorf("read the thresholds: %w", unread)
	} else {
		t, err = policy.ParseThresholds(o.thresholds, data)
	}
	t.MinScore = o.minScore
	return t, err
}

// expected reads --expected-concs, which upstream gives as one quoted word. As
// there, a bad list fails the gate, since a workflow computes it.
func (o *evalGateOptions) expected() (concs []int, err error) {
	concs, err = parseConcs(o.expectedConcs)
	if o.expectedConcs != nil && (err != nil || concs == nil || !eval.ValidConcs(concs)) {
		return nil, errors.New("--expected-concs must be distinct whole numbers above 0")
	}
	return concs, nil
}

func (o *evalGateOptions) run(cmd *cobra.Command, dir string) error {
	thresholds, err := o.load()
	if err != nil {
		return err
	}
	expected, err := o.expected()
	if err != nil {
		return err
	}
	recorded, modelPath := eval.ModelNames(dir)
	prefix := cmp.Or(o.modelPrefix, recorded, os.Getenv("MODEL_PREFIX"))
	if prefix == "" && thresholds.HasModel(modelPath) {
		prefix = modelPath
	}
	floors := thresholds.For(cmp.Or(prefix, modelPath))
	rules := eval.Rules{MetricPrefix: o.metricPrefix, Floor: floors.Of, UnknownTasks: floors.UnknownTasks}
	gate, files, err := rules.JudgeFolder(dir, expected)
	if err != nil {
		return err
	}
	raised := slices.ContainsFunc(gate.Checks, func(c model.GateCheck) bool { return strings.HasPrefix(c.Rule, "models.") })
	if models := thresholds.UnknownModels(nil); len(models) > 0 && !thresholds.HasModel(prefix) && !raised {
		gate.Notes = append(gate.Notes, model.Reason{
			Code: "unused-floor", Message: "these floors match no model of this eval: models." + strings.Join(models, ", models."),
			Fix: "if one is this model's, name it with --model-prefix",
		})
	}
	simulated := slices.ContainsFunc(eval.Tasks(files), func(t model.TaskResult) bool { return t.Simulated })
	if w := cmd.OutOrStdout(); o.format == "json" {
		err = printJSON(w, struct {
			model.Gate
			Thresholds  string `json:"thresholds,omitempty"`
			ModelPrefix string `json:"model_prefix,omitempty"`
			Simulated   bool   `json:"simulated,omitempty"`
		}{gate, thresholds.File, prefix, simulated})
	} else {
		fmt.Fprintf(w, "thresholds: %s; model prefix: %s\n", cmp.Or(thresholds.File, "none in this project"), diag.Printable(cmp.Or(prefix, "not known")))
		printGateChecks(w, gate)
		noteSimulatedEval(w, simulated)
		explainAll(w, "note", gate.Notes)
		printGateVerdict(w, gate)
	}
	if err == nil && !gate.Passed {
		return errReported
	}
	return err
}

func printGateChecks(w io.Writer, gate model.Gate) {
	if len(gate.Checks) == 0 {
		return
	}
	t := newTable(table.Row{"Task", "Metric", "Score", "Floor", "From", "Reached"}, 3, 4)
	for _, c := range gate.Checks {
		task, reached := c.Task, "no"
		if c.Conc > 0 {
			task += fmt.Sprint(", conc ", c.Conc)
		}
		if c.Passed {
			reached = "yes"
		}
		t.AppendRow(table.Row{diag.Printable(task), diag.Printable(c.Name), c.Score, fmt.Sprintf("%.2f%%", 100*c.Floor), diag.Printable(c.Rule), reached})
	}
	fmt.Fprintln(w, t.Render())
}

func printGateVerdict(w io.Writer, gate model.Gate) {
	if gate.Passed {
		fmt.Fprintln(w, "PASS")
	}
	for _, reason := range gate.Reasons {
		explain(w, "FAIL", reason)
	}
}
