package cli

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
)

func newMatrixCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "matrix",
		Short: "Expand configs into the rows of a sweep",
		Long: `Expand the configs of the master files into the rows of a sweep, without running any.

The flags and the JSON are those of InferenceX's generate_sweep_configs.py and
ci_priority.py. A flag shown with WORD... takes every word up to the next flag.`,
		Example: "  infersweep matrix full-sweep --format table",
	}
	cmd.AddCommand(newFullSweepCommand(), newTestConfigCommand(), newPriorityCommand())
	return cmd
}

func newFullSweepCommand() *cobra.Command {
	var common matrixFlags
	var o matrix.FullSweepOptions
	cmd := &cobra.Command{
		Use:   "full-sweep",
		Short: "Print the rows of all configs that pass the filters",
		Example: `  infersweep matrix full-sweep --format table --precision fp4 fp8 --max-conc 64
  infersweep matrix full-sweep --config-files configs/amd-master.yaml --single-node`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			switch {
			case o.StepSize <= 1:
				return wrongCall("--step-size must be above 1")
			case o.MinConc != nil && o.MaxConc != nil && *o.MinConc > *o.MaxConc:
				return wrongCall("--min-conc %d is above --max-conc %d", *o.MinConc, *o.MaxConc)
			}
			if o.Options, err = common.options(); err != nil {
				return err
			}
			if lacksConfigFiles(cmd) {
				return diag.WithFix(wrongCall("--config-files is needed beside upstream's other flags"),
					"name the files, or add --format json or --format table to read all of the project's")
			}
			return common.print(cmd, func(c *catalog.Catalog) ([]matrix.Row, []string, error) {
				if err := checkSeqLens(c, o.SeqLens); err != nil {
					return nil, nil, err
				}
				if cmd.Flags().Changed("format") { // any other call is upstream's, and gets its answer
					readAsMeant(c, &o)
				}
				rows, err := matrix.FullSweep(c, o)
				return rows, o.Unmatched(c), err
			})
		},
	}
	common.declare(cmd)
	wordsVar(cmd, &o.ModelPrefixes, "model-prefix", "keep configs whose key starts with one of these")
	wordsVar(cmd, &o.Precisions, "precision", "keep configs with one of these precisions")
	wordsVar(cmd, &o.Frameworks, "framework", "keep configs with one of these frameworks")
	wordsVar(cmd, &o.RunnerTypes, "runner-type", "keep configs with one of these runner labels")
	flags := cmd.Flags()
	flags.BoolVar(&o.SingleNode, "single-node", false, "keep single-node configs")
	flags.BoolVar(&o.MultiNode, "multi-node", false, "keep multi-node configs")
	flags.IntVar(&o.StepSize, "step-size", 2, "multiply the concurrency by `N` along a range")
	flags.Var(optionalInt{&o.MinConc}, "min-conc", "drop concurrencies below N")
	flags.Var(optionalInt{&o.MaxConc}, "max-conc", "drop concurrencies above N; a fixed-length item left with none runs at N")
	flags.Var(optionalInt{&o.MaxTP}, "max-tp", "drop single-node fixed-length items with a tp above N")
	flags.Var(optionalInt{&o.MaxEP}, "max-ep", "lower the ep of single-node fixed-length items to N")
	return cmd
}

// lacksConfigFiles reports whether the call is one that upstream refuses for
// want of --config-files. A bare call, and one with --format, are ours alone.
func lacksConfigFiles(cmd *cobra.Command) bool {
	flags := cmd.Flags()
	given := flags.NFlag()
	if flags.Changed("directory") {
		given--
	}
	return given > 0 && !flags.Changed("config-files") && !flags.Changed("format")
}

func newTestConfigCommand() *cobra.Command {
	var common matrixFlags
	var o matrix.TestConfigOptions
	var concs []string
	cmd := &cobra.Command{
		Use:     "test-config --config-keys KEY...",
		Short:   "Print the rows of the configs named",
		Example: "  infersweep matrix test-config --config-keys 'qwen3.5-*-sglang' --conc 4 64 --format table",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if len(o.Keys) == 0 {
				return wrongCall("--config-keys is required")
			}
			if o.Conc, err = parseConcs(concs); err != nil {
				return err
			}
			if o.Options, err = common.options(); err != nil {
				return err
			}
			return common.print(cmd, func(c *catalog.Catalog) ([]matrix.Row, []string, error) {
				if err := checkSeqLens(c, o.SeqLens); err != nil {
					return nil, nil, err
				}
				rows, err := matrix.TestConfig(c, o)
				if _, is := errors.AsType[matrix.ExpNameError](err); is {
					return nil, nil, asWrongCall(err)
				}
				return rows, o.Unmatched(c), err
			})
		},
	}
	wordsVar(cmd, &o.Keys, "config-keys", "the config keys, or patterns with * and ?")
	wordsVar(cmd, &concs, "conc", "keep only these concurrencies")
	wordsVar(cmd, &o.ExpNames, "exp-names", "keep only the rows of these names, each of which must name exactly one")
	common.declare(cmd)
	return cmd
}

// matrixFlags are the flags that both sweeps take.
type matrixFlags struct {
	files                        catalog.Files
	scenarios, seqLens           []string
	nodeFilter, format           string
	noEvals, evalsOnly, allEvals bool
	trimConc, smoke              bool
}

func (m *matrixFlags) declare(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	formatVar(cmd, &m.format, "json", "table")
	catalogFilesVar(cmd, &m.files)
	wordsVar(cmd, &m.scenarios, "scenario-type", "keep only these scenarios: fixed-seq-len, agentic-coding")
	wordsVar(cmd, &m.seqLens, "seq-lens", "keep fixed-length rows of these lengths, such as 8k1k or 128/32")
	flags.StringVar(&m.nodeFilter, "runner-node-filter", "", "give a row for each node whose name holds `TEXT`")
	flags.BoolVar(&m.noEvals, "no-evals", false, "mark no row for an accuracy eval")
	flags.BoolVar(&m.evalsOnly, "evals-only", false, "print only the rows marked for an eval")
	flags.BoolVar(&m.allEvals, "all-evals", false, "mark every row that can have an eval, and print only those")
	flags.BoolVar(&m.trimConc, "trim-conc", false, "keep the lowest concurrency of each setup, with any eval of that setup")
	flags.BoolVar(&m.smoke, "smoke", false, "print the lowest concurrency of each setup, and then the marked evals as rows of their own")
}

func catalogFilesVar(cmd *cobra.Command, files *catalog.Files) {
	wordsVar(cmd, &files.Masters, "config-files", "the master files (default: every configs/*-master.yaml)")
	cmd.Flags().StringVar(&files.Runners, "runner-config", "", "the runners `FILE` (default: "+catalog.RunnersFile+")")
}

func (m *matrixFlags) options() (o matrix.Options, err error) {
	o.RunnerNodeFilter, o.TrimConc = m.nodeFilter, m.trimConc
	if o.Scenarios, err = parseScenarios(m.scenarios); err != nil {
		return o, err
	}
	for _, typed := range m.seqLens {
		name, ok := catalog.ParseSeqLen(typed)
		if !ok {
			return o, diag.WithFix(wrongCall("--seq-lens cannot be %q", typed), "give an input and an output length, such as 8k1k or 128/32")
		}
		o.SeqLens = append(o.SeqLens, name)
	}
	switch {
	case m.smoke && (m.trimConc || m.noEvals || m.evalsOnly || m.allEvals):
		return o, wrongCall("--smoke cannot go with --trim-conc, --no-evals, --evals-only or --all-evals")
	case m.smoke:
		o.Evals = matrix.Smoke
	case m.noEvals && (m.evalsOnly || m.allEvals):
		return o, wrongCall("--no-evals cannot go with --evals-only or --all-evals")
	case m.noEvals:
		o.Evals = matrix.NoEvals
	case m.allEvals:
		o.Evals = matrix.AllEvals
	case m.evalsOnly:
		o.Evals = matrix.EvalsOnly
	}
	return o, nil
}

func (m *matrixFlags) load() (*catalog.Catalog, error) {
	if m.files.Masters == nil {
		if err := catalog.CheckFolder("."); err != nil {
			return nil, err
		}
	}
	return catalog.LoadFiles(m.files.Or(catalog.Find(os.DirFS("."))))
}
