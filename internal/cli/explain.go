package cli

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	explainer "github.com/infersweep/infersweep/internal/experiment/explain"
	"github.com/infersweep/infersweep/internal/experiment/trial"
	"github.com/infersweep/infersweep/internal/project"
	"github.com/infersweep/infersweep/internal/run/sweep"
)

type explainOptions struct {
	explainer.Request
	sweep              sweep.Options
	imagesFile, format string
	least              float64
	dryRun             bool
}

func newExplainCommand() *cobra.Command {
	var o explainOptions
	cmd := &cobra.Command{
		Use:   "explain GOOD BAD",
		Short: "Find which change made the difference between two runs",
		Long: `List all that differs between two runs, which needs no GPU. Then boot the point
that moved most again, reverting one change at a time, and give each change's
effect with its interval. A run's id may be "latest" or "previous".

The verdict is explained, noise or undecided, and each of them exits 0. The boots
make a run of their own, which "run --resume" goes on with after Ctrl-C.`,
		Example: `  infersweep explain previous latest --dry-run
  infersweep explain 1767225600000123 latest --budget 4h --format markdown
  infersweep explain 1767225600000123 latest --images-file nightlies.txt`,
		Args: cobra.ExactArgs(2),
		RunE: o.run,
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.BoolVar(&o.dryRun, "dry-run", false, "only list what differs")
	f.Var(secondsFlag{&o.Budget}, "budget", "GPU time to spend, such as 4h (default: 30 boots, and 12 more for each change)")
	wordsVar(cmd, &o.Images, "images", "bisect these images, in order from the good run's to the bad run's")
	f.StringVar(&o.imagesFile, "images-file", "", "read those images from `FILE`, one a line; - is standard input")
	choiceVar(cmd, &o.Metric, "metric", "the figure to explain; without this flag, a fixed request rate has its latency explained",
		trial.Throughput.Name, trial.OutputThroughput.Name, trial.Interactivity.Name, trial.TTFT.Name, trial.Latency.Name)
	f.StringVar(&o.Config, "config", "", "take the point from the config with this `KEY`")
	f.IntVar(&o.Conc, "conc", 0, "take the point with this concurrency")
	f.Float64Var(&o.least, "min-effect", 100*trial.Least, "the smallest change that counts, in `PERCENT`")
	f.BoolVar(&o.AnyNode, "any-node", false, "do not wait for the nodes that the two runs had")
	f.IntVar(&o.sweep.Retries, "retries", 2, "further tries of a boot after a fault of its machine")
	formatVar(cmd, &o.format, "text", "json", "markdown")
	cmd.MarkFlagsMutuallyExclusive("images", "images-file")
	return cmd
}

func (o *explainOptions) parse(cmd *cobra.Command) (err error) {
	if o.Least = o.least / 100; !(o.Least > 0 && o.Least < 1) {
		return wrongCall("--min-effect must be above 0 and below 100")
	} else if min(o.Conc, o.sweep.Retries) < 0 {
		return wrongCall("--conc and --retries cannot be negative")
	} else if o.Images, err = explainer.ParseImages(o.Images); err != nil {
		return wrongCall("--images: %w", err)
	}
	if !cmd.Flags().Changed("metric") {
		o.Metric = "" // the point decides
	}
	switch o.imagesFile {
	case "":
	case "-":
		o.Images, err = explainer.ReadImages("standard input", cmd.InOrStdin())
	default:
		file, openErr := os.Open(o.imagesFile)
		if openErr != nil {
			return openErr
		}
		defer file.Close()
		o.Images, err = explainer.ReadImages(o.imagesFile, file)
	}
	return err
}

func (o *explainOptions) run(cmd *cobra.Command, args []string) error {
	if err := o.parse(cmd); err != nil {
		return err
	}
	c, err := project.OpenCase(args[0], args[1], o.Request)
	if err != nil {
		return err
	}
	list := c.List()
	if o.dryRun {
		return printExplanation(cmd.OutOrStdout(), o.format, list)
	}
	if c.Obstacle() != "" {
		printErr := printExplanation(cmd.OutOrStdout(), o.format, list)
		skipped, err := project.SaveExplanation(cmd.Context(), c, list)
		explainSkipped(cmd, skipped)
		return errors.Join(printErr, err)
	}
	printDifferences(cmd.ErrOrStderr(), list)
	out, err := project.Explain(cmd.Context(), c, shownOn(cmd, o.sweep))
	return printOutcome(cmd, o.format, out, err)
}

func printExplanation(w io.Writer, format string, r *explainer.Report) error {
	switch format {
	case "json":
		return printJSON(w, r)
	case "markdown":
		_, err := io.WriteString(w, r.Markdown())
		return err
	}
	printDifferences(w, r)
	sayf(w, "%s", r.Conclusion())
	for _, note := range r.Remarks() {
		sayf(w, "%s", note)
	}
	return nil
}

func printDifferences(w io.Writer, r *explainer.Report) {
	const widest = 60
	sayf(w, "%s", r.Heading())
	for _, rows := range r.Tables() {
		t := newTable(printableRow(rows[0]))
		t.SetColumnConfigs([]table.ColumnConfig{{Number: 2, WidthMax: widest}, {Number: 3, WidthMax: widest}})
		for _, cells := range rows[1:] {
			t.AppendRow(printableRow(cells))
		}
		fmt.Fprintf(w, "\n%s\n", t.Render())
	}
	fmt.Fprintln(w)
}
