package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v4"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/shell"
	"github.com/infersweep/infersweep/internal/measure/spend"
	"github.com/infersweep/infersweep/internal/project"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/upstream/engineargs"
)

// printPlan prints a dry run, whose exit status is 1 if it found a fault.
func printPlan(cmd *cobra.Command, format string, plan *sweep.Plan, cost project.Cost) error {
	manifests, err := plan.Manifests(cmd.Context())
	if err != nil {
		return err
	}
	if format == "json" {
		err = printJSON(cmd.OutOrStdout(), struct {
			project.Cost
			Jobs      []*sweep.Planned  `json:"jobs"`
			Faults    diag.List         `json:"faults"`
			Manifests []json.RawMessage `json:"manifests,omitempty"`
		}{cost, append([]*sweep.Planned{}, plan.Jobs...), plan.Faults.Sorted(), manifests})
	} else {
		for _, job := range plan.Jobs {
			printPlannedJob(cmd.OutOrStdout(), job)
		}
		err = printManifests(cmd.OutOrStdout(), manifests)
		printCost(cmd.OutOrStdout(), cost)
		cmd.PrintErr(plan.Faults.Text())
		suggestImport(cmd, plan)
	}
	if err == nil && plan.Faults.Err() != nil {
		return errReported
	}
	return err
}

func printPlannedJob(w io.Writer, job *sweep.Planned) {
	size := diag.Count(job.GPUs, "GPU")
	if job.Nodes > 1 {
		size = fmt.Sprintf("%d nodes of %s", job.Nodes, size)
	}
	if job.Refused {
		size += ", refused"
	}
	var points []string
	for _, p := range job.Points {
		points = append(points, p.Name)
	}
	fmt.Fprintf(w, "%s%s: pool %s (%s), %s\n  points: %s\n", job.Name, simulatedTag(job.Simulated), diag.Printable(job.Pool.Name), job.Pool.Executor, size, strings.Join(points, " "))
	if job.Launch.Endpoint != "" {
		fmt.Fprintf(w, "  endpoint: %s\n", diag.Printable(job.Launch.Endpoint))
	}
	if b := job.Launch.Billing; b.Prices.Any() {
		fmt.Fprintf(w, "  prices: %s; it spends at most %s\n", b.Prices, spend.Dollars(b.MaxSpendUSD))
	}
	if job.Launch.SRT != nil {
		client := "its own client"
		if job.Launch.SRT.OurClient {
			client = "infersweep"
		}
		fmt.Fprintf(w, "  srtctl: %s, measured by %s\n", diag.Printable(job.Recipe), client)
	}
	for _, p := range job.Launch.Processes {
		name := "launch"
		if job.Launch.Script != nil {
			// The rest of the contract repeats the config. --format json has it all.
			p.Env = map[string]string{"TP": p.Env["TP"], "EP_SIZE": p.Env["EP_SIZE"], "DP_ATTENTION": p.Env["DP_ATTENTION"], "CONC": p.Env["CONC"]}
		}
		if len(job.Launch.Processes) > 1 {
			name = fmt.Sprintf("%s, node %d", p.Name(), p.Node+1)
		}
		fmt.Fprintf(w, "  %s: %s\n", name, diag.Printable(shell.Line(p.Env, p.Command)))
		if len(p.Options) > 0 {
			fmt.Fprintf(w, "    options: %s\n", engineargs.JSON(p.Options))
		}
	}
	fmt.Fprintln(w)
}

// printManifests prints a stream of YAML documents, from "---" to "...".
func printManifests(w io.Writer, manifests []json.RawMessage) error {
	for _, manifest := range manifests {
		var value any
		if err := yaml.Unmarshal(manifest, &value); err != nil {
			return err
		}
		fmt.Fprintln(w, "---")
		encoder := yaml.NewEncoder(w)
		encoder.SetIndent(2)
		if err := errors.Join(encoder.Encode(value), encoder.Close()); err != nil {
			return err
		}
	}
	if len(manifests) > 0 {
		fmt.Fprint(w, "...\n\n")
	}
	return nil
}

func printCost(w io.Writer, c project.Cost) {
	fmt.Fprintf(w, "%s in %s; the largest job takes %s.\n", diag.Count(c.Points, "point"), diag.Count(c.Boots, "boot"), diag.Count(c.MostGPUs, "GPU"))
	if c.Refused > 0 {
		fmt.Fprintf(w, "%s cannot run.\n", diag.Count(c.Refused, "point"))
	}
	if c.Adaptive != nil {
		printSearchEstimate(w, *c.Adaptive)
		return
	}
	if c.GPUHours == nil {
		fmt.Fprintln(w, "No earlier run gives an estimate of the time.")
		return
	}
	fmt.Fprintf(w, "By earlier runs, %d of the boots will take %v in all, or %.2f GPU-hours.\n",
		c.EstimatedBoots, time.Duration(*c.JobHours*float64(time.Hour)).Round(time.Second), *c.GPUHours)
}
